"""Quantised operators. Products are integer products, with element-wise arithmetic around them."""

import numpy as np

from ge.graph import Value, is_float
from ge.onnx_plugin._converters.convolution import convolve
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, converter

_FLOAT32 = np.dtype(np.float32)


@converter("QuantizeLinear")
def quantize_linear(c: Conversion) -> Value:
    zero, precision = c.optional(2), c.attrs.get("precision")
    dtype = zero.dtype if zero else element_type(c.attrs.get("output_dtype") or 2)
    return c.main(
        "OnnxQuantizeLinear",
        *c.inputs,
        to=dtype.name,
        precision=element_type(precision).name if precision else "",
        saturate=bool(c.attrs.get("saturate", True)),
        **_granularity(c),
    )


@converter("DequantizeLinear")
def dequantize_linear(c: Conversion) -> Value:
    asked = c.attrs.get("output_dtype")
    dtype = element_type(asked) if asked else c.input(1).dtype
    return c.main("OnnxDequantizeLinear", *c.inputs, to=dtype.name, **_granularity(c))


def _granularity(c: Conversion) -> dict[str, int]:
    return {name: c.attrs[name] for name in ("axis", "block_size") if name in c.attrs}


@converter("MatMulInteger")
def matmul_integer(c: Conversion) -> Value:
    a = _centred(c, c.x, _by_row(c, c.optional(2)))
    return c.main("BatchMatMulV2", a, _centred(c, c.input(1), c.optional(3)))


@converter("QLinearMatMul")
def quantized_matmul(c: Conversion) -> Value:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = map(c.input, range(8))
    product = c.main("BatchMatMulV2", _centred(c, a, _by_row(c, a_zero)), _centred(c, b, b_zero))
    return _rescaled(c, product, _by_row(c, a_scale), b_scale, y_scale, y_zero)


@converter("ConvInteger")
def conv_integer(c: Conversion) -> Value:
    weight, zero = c.input(1), c.optional(3)
    weight = _centred(c, weight, zero and _followed_by(c, zero, weight.rank - 1))
    return convolve(c, _centred(c, c.x, c.optional(2)), weight, None)


@converter("QLinearConv")
def quantized_conv(c: Conversion) -> Value:
    x, x_scale, x_zero, weight, w_scale, w_zero, y_scale, y_zero = map(c.input, range(8))
    centred = _centred(c, weight, _followed_by(c, w_zero, weight.rank - 1))
    total = convolve(c, _centred(c, x, x_zero), centred, c.optional(8))
    return _rescaled(c, total, x_scale, _followed_by(c, w_scale, weight.rank - 2), y_scale, y_zero)


def _centred(c: Conversion, x: Value, zero: Value | None) -> Value:
    """`x` less its zero point, in a type in which sums of products are exact."""
    wide = _FLOAT32 if is_float(x.dtype) else np.int32
    if zero is None or _is_zero(zero):
        return c.cast(x, wide)
    return c.op("Sub", c.cast(x, wide), c.cast(zero, wide))


def _rescaled(
    c: Conversion, total: Value, left: Value | None, right: Value, scale: Value, zero: Value
) -> Value:
    assert left is not None
    left, right, scale = (c.cast(value, _FLOAT32) for value in (left, right, scale))
    factor = c.op("RealDiv", c.op("Mul", left, right), scale)
    steps = c.op("Mul", c.cast(total, _FLOAT32), factor)
    return c.op("OnnxQuantizeLinear", steps, np.float32(1), zero, to=zero.dtype.name)


def _followed_by(c: Conversion, parameter: Value, unit_axes: int) -> Value:
    """A vector with unit axes after it. A lone element becomes a scalar."""
    if parameter.rank != 1:
        return parameter
    return c.op("Reshape", parameter, [] if parameter.shape == (1,) else [-1] + [1] * unit_axes)


def _by_row(c: Conversion, parameter: Value | None) -> Value | None:
    return parameter and _followed_by(c, parameter, 1)


def _is_zero(value: Value | None) -> bool:
    return value is None or (value.is_constant and not np.any(np.asarray(value.constant, float)))
