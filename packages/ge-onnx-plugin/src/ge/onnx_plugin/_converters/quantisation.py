"""Quantised operators, as element-wise arithmetic around integer products."""

import ml_dtypes
import numpy as np

from ge.graph import DType, Value, is_float
from ge.onnx_plugin._converters.convolution import convolve
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, converter
from ge.ops import axis_of

_FLOAT32 = np.dtype(np.float32)


@converter("QuantizeLinear")
def quantize_linear(c: Conversion) -> Value:
    scale, zero = c.input(1), c.optional(2)
    dtype = zero.dtype if zero else element_type(c.attrs.get("output_dtype") or 2)
    work = element_type(c.attrs["precision"]) if c.attrs.get("precision") else scale.dtype
    work = work if is_float(work) and work.itemsize > 1 else _FLOAT32
    steps = c.main("RealDiv", c.cast(c.x, work), _spread(c, c.cast(scale, work)))
    return _rounded(c, steps, zero and _spread(c, c.cast(zero, _FLOAT32)), dtype)


@converter("DequantizeLinear")
def dequantize_linear(c: Conversion) -> Value:
    scale, zero = c.input(1), c.optional(2)
    dtype = element_type(c.attrs["output_dtype"]) if c.attrs.get("output_dtype") else scale.dtype
    steps = c.cast(c.x, _FLOAT32)
    if not _is_zero(zero):
        steps = c.op("Sub", steps, _spread(c, c.cast(c.input(2), _FLOAT32)))
    return c.cast(c.main("Mul", steps, _spread(c, c.cast(scale, _FLOAT32))), dtype)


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
    return _rounded(c, steps, c.cast(zero, _FLOAT32), zero.dtype)


def _rounded(c: Conversion, steps: Value, zero: Value | None, dtype: DType) -> Value:
    steps = c.cast(steps, _FLOAT32)
    steps = steps if is_float(dtype) else c.op("Rint", steps)
    steps = c.op("Add", steps, zero) if zero else steps
    if is_float(dtype):
        return c.op("OnnxCast", steps, to=dtype.name, saturate=bool(c.attrs.get("saturate", True)))
    limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    return c.cast(c.op("ClipByValue", steps, limits.min, limits.max), dtype)


def _spread(c: Conversion, parameter: Value) -> Value:
    """A scale or zero point for the tensor, an axis or blocks, made to broadcast with `c.x`."""
    if c.has_rank(parameter) and parameter.shape in ((), (1,)):
        return _followed_by(c, parameter, 0)
    axis = c.attrs.get("axis", 1)
    if block := c.attrs.get("block_size"):
        blocks = c.op("FloorDiv", c.op("Range", 0, c.size(c.x, axis), 1), block)
        return c.op("GatherV2", parameter, blocks, axis)
    if not (c.has_rank(c.x) and c.has_rank(parameter)):
        rank = c.size(c.shape(c.x), 0)
        axes = c.op("Range", 0, rank, 1)
        along = c.op("Equal", axes, axis if axis >= 0 else c.op("Add", rank, axis))
        return c.op("Reshape", parameter, c.op("SelectV2", along, -1, 1))
    later_axes = -axis - 1 if axis < 0 else c.x.rank - axis_of(axis, c.x.rank) - 1
    return _followed_by(c, parameter, later_axes)


def _followed_by(c: Conversion, parameter: Value, unit_axes: int) -> Value:
    """A vector with unit axes after it. A lone element becomes a scalar."""
    if parameter.rank != 1:
        return parameter
    return c.op("Reshape", parameter, [] if parameter.shape == (1,) else [-1] + [1] * unit_axes)


def _by_row(c: Conversion, parameter: Value | None) -> Value | None:
    return parameter and _followed_by(c, parameter, 1)


def _is_zero(value: Value | None) -> bool:
    return value is None or (value.is_constant and not np.any(np.asarray(value.constant, float)))
