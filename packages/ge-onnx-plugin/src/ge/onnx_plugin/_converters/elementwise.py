"""Arithmetic, comparisons, activations and casts."""

import functools
from collections.abc import Mapping

import numpy as np

from ge.graph import DataType, DType, Value, is_float, to_data_type
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, Converter, converter

_SAME_NAME = """
    Abs Acos Acosh Add Asin Asinh Atan Atanh BitwiseAnd BitwiseOr BitwiseXor Ceil Cos Cosh Equal Erf
    Exp Expm1 Floor Greater HardSwish Identity Less Log Log1p Mish Mul Neg Reciprocal Relu Round
    Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Tan Tanh
"""
_RENAMED = {
    "And": "LogicalAnd",
    "BitwiseNot": "Invert",
    "Div": "RealDiv",
    "GreaterOrEqual": "GreaterEqual",
    "IsNaN": "IsNan",
    "LessOrEqual": "LessEqual",
    "Not": "LogicalNot",
    "Or": "LogicalOr",
    "Where": "SelectV2",
    "Xor": "NotEqual",
}
_SELU_DEFAULTS = (float(np.float32(1.6732632423543772)), float(np.float32(1.0507009873554805)))


def direct(source: str, target: str, attrs: Mapping[str, str] | None = None) -> Converter:
    """The same inputs in the same order. `attrs` gives the ONNX name of each GE attribute."""

    @converter(source)
    def convert(c: Conversion) -> Value:
        return c.main(target, *c.inputs, **{k: c.attrs[v] for k, v in (attrs or {}).items()})

    return convert


CONVERTERS = [
    *(direct(name, name) for name in _SAME_NAME.split()),
    *(direct(source, target) for source, target in _RENAMED.items()),
    direct("Celu", "CeluV2", {"alpha": "alpha"}),
    direct("Elu", "Elu", {"alpha": "alpha"}),
    direct("Gelu", "GeluV2", {"approximate": "approximate"}),
    direct("HardSigmoid", "HardSigmoid", {"alpha": "alpha", "beta": "beta"}),
    direct("LeakyRelu", "LeakyRelu", {"negative_slope": "alpha"}),
    direct("Shrink", "Shrink", {"lambd": "lambd", "bias": "bias"}),
    direct("Swish", "Swish", {"scale": "alpha"}),
    direct("ThresholdedRelu", "ThresholdedRelu", {"alpha": "alpha"}),
]


def _chain(c: Conversion, type: str) -> Value:
    *earlier, last = (c.input(index) for index in range(len(c.inputs)))
    if not earlier:
        return c.main("Identity", last)
    return c.main(type, functools.reduce(functools.partial(c.op, type), earlier), last)


@converter("Max")
def maximum(c: Conversion) -> Value:
    return _chain(c, "Maximum")


@converter("Min")
def minimum(c: Conversion) -> Value:
    return _chain(c, "Minimum")


@converter("Sum")
def total(c: Conversion) -> Value:
    return _chain(c, "Add")


@converter("Mean")
def mean(c: Conversion) -> Value:
    return c.op("RealDiv", _chain(c, "Add"), len(c.inputs))


@converter("Mod")
def mod(c: Conversion) -> Value:
    return c.main("Mod" if c.attrs["fmod"] else "FloorMod", *c.inputs)


@converter("BitShift")
def bit_shift(c: Conversion) -> Value:
    types = {"LEFT": "LeftShift", "RIGHT": "RightShift"}
    return c.main(types[c.choice("direction", types)], *c.inputs)


@converter("Pow")
def power(c: Conversion) -> Value:
    base, exponent = c.x, c.input(1)
    common = np.dtype(np.float64) if is_float(exponent.dtype) > is_float(base.dtype) else base.dtype
    if is_float(base.dtype) and base.dtype.itemsize < 4 and not _fits(exponent, base.dtype):
        # Only if need be: the cast back rounds, where the engine would have kept float32.
        common = np.dtype(np.float32)
    return c.cast(c.main("Pow", c.cast(base, common), c.cast(exponent, common)), base.dtype)


def _fits(x: Value, dtype: DType) -> bool:
    """Whether `dtype` is known to hold the elements of `x` exactly."""
    if x.dtype == dtype or x.constant is None:
        return x.dtype == dtype
    with np.errstate(over="ignore"):
        return np.array_equal(x.constant.astype(dtype).astype(np.float64), x.constant)


@converter("Selu")
def selu(c: Conversion) -> Value:
    alpha, gamma = c.attrs["alpha"], c.attrs["gamma"]
    if (alpha, gamma) == _SELU_DEFAULTS:
        return c.main("Selu", c.x)
    return c.main("Elu", c.x, alpha=alpha, scale=gamma)


@converter("PRelu")
def prelu(c: Conversion) -> Value:
    """GE's takes one slope per channel; ONNX's broadcasts from the last axis."""
    x, slope = c.x, c.input(1)
    if slope.is_constant:
        aligned = (1,) * (x.rank - slope.rank) + slope.shape
        if all(size == 1 for axis, size in enumerate(aligned) if axis != 1):
            return c.main("PRelu", x, np.ravel(slope.constant))  # type: ignore[arg-type]
    return c.main("SelectV2", c.op("Less", x, 0), c.op("Mul", x, slope), x)


@converter("Clip", until=10)
def clip_to_attributes(c: Conversion) -> Value:
    return c.main("ClipByValue", c.x, c.attrs["min"], c.attrs["max"])


@converter("Clip", since=11)
def clip(c: Conversion) -> Value:
    low, high = c.optional(1), c.optional(2)
    if low and high:
        return c.main("ClipByValue", c.x, low, high)
    if low or high:
        return c.main("Maximum" if low else "Minimum", c.x, low or high)
    return c.main("Identity", c.x)


@converter("IsInf")
def is_inf(c: Conversion) -> Value:
    positive, negative = c.attrs["detect_positive"], c.attrs["detect_negative"]
    if positive and negative:
        return c.main("IsInf", c.x)
    if positive or negative:
        signed = c.op("Greater" if positive else "Less", c.x, 0)
        return c.main("LogicalAnd", c.op("IsInf", c.x), signed)
    return c.main("Fill", c.shape(c.x), np.False_)


@converter("Cast")
def cast(c: Conversion) -> Value:
    return _cast(c, element_type(c.attrs["to"]))


@converter("CastLike")
def cast_like(c: Conversion) -> Value:
    return _cast(c, c.input(1).dtype)


def _cast(c: Conversion, dtype: np.dtype) -> Value:
    """GE's `Cast` neither saturates nor reads and writes text, and lacks some of ONNX's types."""
    tiny_float = is_float(dtype) and dtype.itemsize == 1
    text = "O" in (dtype.kind, c.x.dtype.kind)
    if not tiny_float and not text and to_data_type(dtype) is not DataType.DT_UNDEFINED:
        return c.main("Cast", c.x, dst_type=to_data_type(dtype))
    return c.main(
        "OnnxCast",
        c.x,
        to="string" if dtype.kind == "O" else dtype.name,
        saturate=bool(c.attrs.get("saturate", True)),
        round_mode=c.attrs.get("round_mode", "up"),
    )


@converter("BitCast")
def bit_cast(c: Conversion) -> Value:
    dtype = element_type(c.attrs["to"])
    if dtype.itemsize != c.x.dtype.itemsize:
        raise ValueError(f"{c.x.dtype} and {dtype} differ in width")
    if to_data_type(dtype) is DataType.DT_UNDEFINED:
        raise NotImplementedError(f"GE has no name for {dtype}")
    return c.main("Bitcast", c.x, type=to_data_type(dtype))
