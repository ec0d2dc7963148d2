"""Element-wise operators: by another name, or as a formula."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ge.graph import is_float
from ge.onnx_plugin._export.rules import ExportRule, export_rule
from ge.onnx_plugin._export.writer import Writer
from ge.onnx_plugin._types import element_number
from ge.ops import Operator, families, library

_SAME_NAME = (
    *(library.Abs, library.Acos, library.Acosh, library.Add, library.Asin, library.Asinh),
    *(library.Atan, library.Atanh, library.Cos, library.Cosh, library.Div, library.Equal),
    *(library.Erf, library.Greater, library.HardSwish, library.IsInf, library.Less, library.Mish),
    *(library.Mul, library.Neg, library.Pow, library.Reciprocal, library.Relu, library.Selu),
    *(library.Sigmoid, library.Sign, library.Sin, library.Sinh, library.Softplus),
    *(library.Softsign, library.Sqrt, library.Sub, library.Tan, library.Tanh),
)
_RENAMED = {operator: operator.__name__ for operator in _SAME_NAME} | {
    library.AddV2: "Add",
    library.GreaterEqual: "GreaterOrEqual",
    library.IsNan: "IsNaN",
    library.LessEqual: "LessOrEqual",
    library.Maximum: "Max",
    library.Minimum: "Min",
    library.RealDiv: "Div",
}
_BITWISE = {
    library.BitwiseAnd: "And",
    library.BitwiseOr: "Or",
    library.BitwiseXor: "Xor",
    library.Invert: "Not",
}
_ROUNDING = {
    library.Ceil: "Ceil",
    library.Floor: "Floor",
    library.Rint: "Round",
    library.Round: "Round",
}

_ERFINV_CENTRAL = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087),
    *(-0.00125372503, -0.00417768164, 0.246640727, 1.50140941),
)
_ERFINV_TAIL = (
    *(-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773),
    *(-0.0076224613, 0.00943887047, 1.00167406, 2.83297682),
)

# Each takes the writer, the operator, and the node's inputs.
_FORMULAS: dict[type[Operator], Callable[..., str]] = {
    library.CeluV2: lambda w, op, x: w.Celu(x, alpha=op.alpha),
    library.Gelu: lambda w, op, x: w.Gelu(x, approximate="tanh"),
    library.GeluV2: lambda w, op, x: w.Gelu(x, approximate=op.approximate),
    library.HardSigmoid: lambda w, op, x: w.HardSigmoid(x, alpha=op.alpha, beta=op.beta),
    library.IsFinite: lambda w, op, x: w.Not(w.Or(w.IsNaN(x), w.IsInf(x))),
    library.LeakyRelu: lambda w, op, x: w.LeakyRelu(x, alpha=op.negative_slope),
    library.LogicalAnd: lambda w, op, a, b: w.And(w.cast(a, bool), w.cast(b, bool)),
    library.LogicalNot: lambda w, op, x: w.Not(w.cast(x, bool)),
    library.LogicalOr: lambda w, op, a, b: w.Or(w.cast(a, bool), w.cast(b, bool)),
    library.Mod: lambda w, op, a, b: w.Mod(a, b, fmod=1),
    library.NotEqual: lambda w, op, a, b: w.Xor(a, b) if a.dtype == bool else w.Not(w.Equal(a, b)),
    library.OnesLike: lambda w, op, x: w.Expand(1, w.Shape(x)),
    library.Relu6: lambda w, op, x: w.Clip(x, 0, 6),
    library.Rsqrt: lambda w, op, x: w.Reciprocal(w.Sqrt(x)),
    library.SelectV2: lambda w, op, condition, a, b: w.Where(w.cast(condition, bool), a, b),
    library.Shrink: lambda w, op, x: w.Shrink(x, lambd=op.lambd, bias=op.bias),
    library.Square: lambda w, op, x: w.Mul(x, x),
    library.Swish: lambda w, op, x: w.Mul(x, w.Sigmoid(_affine(w, x, op.scale))),
    library.ThresholdedRelu: lambda w, op, x: w.ThresholdedRelu(x, alpha=op.alpha),
    library.Trunc: lambda w, op, x: _truncated(w, x, x.dtype),
    library.TruncateDiv: lambda w, op, a, b: _truncated(w, w.Div(a, b), a.dtype),
    library.ZerosLike: lambda w, op, x: w.Expand(0, w.Shape(x)),
}


def _renamed(operator: type[Operator], name: str) -> ExportRule:
    return ExportRule((operator,), lambda w, op: w.node(name, op.node.inputs))


def _formula(operator: type[Operator], formula: Callable[..., str]) -> ExportRule:
    return ExportRule((operator,), lambda w, op: formula(w, op, *op.node.inputs))


def _bitwise(operator: type[Operator], name: str) -> ExportRule:
    def write(w: Writer, op: Operator) -> list[str]:
        return w.node(
            name if op.node.outputs[0].dtype == bool else f"Bitwise{name}", op.node.inputs
        )

    return ExportRule((operator,), write)


def _rounding(operator: type[Operator], name: str) -> ExportRule:
    def write(w: Writer, op: library.Ceil | library.Floor | library.Rint | library.Round) -> str:
        if decimals := op.node.attrs.get("decimals"):
            return w.Div(w.Round(w.Mul(op.x, 10.0**decimals)), 10.0**decimals)
        return w.node(name, [op.x])[0] if is_float(op.x.dtype) else w.tensor(op.x)

    return ExportRule((operator,), write)


RULES = [
    *itertools.starmap(_renamed, _RENAMED.items()),
    *itertools.starmap(_formula, _FORMULAS.items()),
    *itertools.starmap(_bitwise, _BITWISE.items()),
    *itertools.starmap(_rounding, _ROUNDING.items()),
]


@export_rule(families.Identities)
def identity(w: Writer, op: families.Identities) -> list[str]:
    return [w.tensor(value) for value in op.node.inputs]


@export_rule(families.Casts)
def cast(w: Writer, op: families.Casts) -> str:
    saturate = 0 if op.y.dtype.itemsize == 1 and is_float(op.y.dtype) else None
    return w.Cast(op.x, to=element_number(op.y.dtype), saturate=saturate)


@export_rule(library.Bitcast)
def bit_cast(w: Writer, op: library.Bitcast) -> str:
    if op.x.dtype.itemsize != op.y.dtype.itemsize:
        raise NotImplementedError("ONNX's BitCast cannot change the width")
    return w.BitCast(op.x, to=element_number(op.y.dtype))


@export_rule(library.LeftShift, library.RightShift)
def shift(w: Writer, op: library.LeftShift | library.RightShift) -> str:
    return w.BitShift(*op.node.inputs, direction=op.node.type.removesuffix("Shift").upper())


@export_rule(library.FloorMod)
def floor_mod(w: Writer, op: library.FloorMod) -> str:
    if not is_float(op.y.dtype):
        return w.Mod(op.x1, op.x2)
    rest = w.Mod(op.x1, op.x2, fmod=1)
    crosses = w.Less(w.Mul(w.Sign(rest), w.Sign(op.x2)), 0)
    return w.Where(crosses, w.Add(rest, op.x2), rest)


@export_rule(library.FloorDiv)
def floor_div(w: Writer, op: library.FloorDiv) -> str:
    if is_float(op.y.dtype):
        return w.Floor(w.Div(op.x1, op.x2))
    return w.Div(w.Sub(op.x1, w.Mod(op.x1, op.x2)), op.x2)


@export_rule(library.ClipByValue, library.ClipByValueV2)
def clip(w: Writer, op: library.ClipByValue | library.ClipByValueV2) -> str:
    x, low, high = filter(None, op.node.inputs)
    if low.shape == high.shape == ():
        return w.Clip(x, low, high)
    return w.Min(w.Max(x, low), high)


@export_rule(library.Atan2)
def angle(w: Writer, op: library.Atan2) -> str:
    """The reciprocal tells -0 from 0."""
    y, x = op.x1, op.x2
    is_left, is_below = (w.Or(w.Less(v, 0), w.Less(w.Reciprocal(v), 0)) for v in (x, y))
    rise, run = w.Abs(y), w.Abs(x)
    acute = w.Atan(w.Where(w.Equal(rise, run), w.Sign(rise), w.Div(rise, run)))
    size = w.Where(is_left, w.Sub(math.pi, acute), acute)
    return w.Where(is_below, w.Neg(size), size)


@export_rule(library.Erfinv)
def inverse_error_function(w: Writer, op: library.Erfinv) -> str:
    """By Giles (2010). The expansion needs `Erf` in float64, which ONNX Runtime lacks."""
    (x,) = filter(None, op.node.inputs)
    if x.dtype != np.float32:
        raise NotImplementedError("the polynomials are for float32")

    def polynomial(t: str, coefficients: tuple[float, ...]) -> str:
        return functools.reduce(lambda p, c: w.Add(w.Mul(p, t), c), coefficients, w.tensor(0))

    t = w.Neg(w.Log(w.Mul(w.Sub(1, x), w.Add(1, x))))
    central = polynomial(w.Sub(t, 2.5), _ERFINV_CENTRAL)
    tail = w.Where(w.IsInf(t), t, polynomial(w.Sub(w.Sqrt(t), 3), _ERFINV_TAIL))
    return w.Mul(w.Where(w.Less(t, 5), central, tail), x)


@export_rule(library.Exp)
def exp(w: Writer, op: library.Exp) -> str:
    factor = 1 if op.base == -1 else math.log(op.base)
    return w.Exp(_affine(w, op.x, op.scale * factor, op.shift * factor))


@export_rule(library.Log)
def log(w: Writer, op: library.Log) -> str:
    factor = 1 if op.base == -1 else 1 / math.log(op.base)
    return _affine(w, w.Log(_affine(w, op.x, op.scale, op.shift)), factor)


@export_rule(library.Expm1)
def expm1(w: Writer, op: library.Expm1) -> str:
    """This and `log1p` are formulas that stay accurate near 0, as few runtimes have opset 29."""
    half = w.Tanh(w.Mul(op.x, 0.5))
    near_zero = w.Div(w.Mul(half, 2), w.Sub(1, half))
    return w.Where(w.Less(w.Abs(op.x), 1), near_zero, w.Sub(w.Exp(op.x), 1))


@export_rule(library.Log1p)
def log1p(w: Writer, op: library.Log1p) -> str:
    rounded = w.Add(op.x, 1)
    kept = w.Sub(rounded, 1)
    corrected = w.Where(w.Equal(kept, 0), op.x, w.Mul(w.Log(rounded), w.Div(op.x, kept)))
    return w.Where(w.Less(w.Abs(op.x), 1), corrected, w.Log(rounded))


@export_rule(library.Elu)
def elu(w: Writer, op: library.Elu) -> str:
    if op.input_scale != 1:
        negative = w.Mul(w.Sub(w.Exp(w.Mul(op.x, op.input_scale)), 1), op.alpha)
        return _affine(w, w.Where(w.Greater(op.x, 0), op.x, negative), op.scale)
    if op.scale != 1:
        return w.Selu(op.x, alpha=op.alpha, gamma=op.scale)
    return w.Elu(op.x, alpha=op.alpha)


@export_rule(library.PRelu)
def prelu(w: Writer, op: library.PRelu) -> str:
    x, weight = filter(None, op.node.inputs)
    if w.shape_of(x) == ():
        return w.PRelu(x, w.shaped(weight, []))
    if weight.rank == 1 and x.rank > 2 and not op.node.input_format(0).name.endswith("WC"):
        return w.PRelu(x, w.shaped(weight, [-1] + [1] * (x.rank - 2)))
    return w.PRelu(x, weight)


@export_rule(library.BiasAdd)
def bias_add(w: Writer, op: library.BiasAdd) -> str:
    return w.Add(op.x, w.shaped(op.bias, [-1] + [1] * (op.x.rank - op.channel_axis - 1)))


def _affine(w: Writer, x: Any, scale: float, shift: float = 0) -> str:
    y = w.tensor(x) if scale == 1 else w.Mul(x, scale)
    return y if shift == 0 else w.Add(y, shift)


def _truncated(w: Writer, x: Any, dtype: Any) -> str:
    return w.Mul(w.Sign(x), w.Floor(w.Abs(x))) if is_float(dtype) else w.tensor(x)
