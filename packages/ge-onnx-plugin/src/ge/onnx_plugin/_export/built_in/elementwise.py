"""Element-wise operators: by another name, or as a formula."""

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

# Each takes the writer, the operator, and the node's inputs.
_FORMULAS: dict[type[Operator], Callable[..., str]] = {
    library.Addcdiv: lambda w, op, x, a, b, k: w.Add(x, w.Div(w.Mul(k, a), b)),
    library.Addcmul: lambda w, op, x, a, b, k: w.Add(x, w.Mul(w.Mul(k, a), b)),
    library.Adds: lambda w, op, x: w.Add(x, op.value),
    library.Axpy: lambda w, op, a, b: w.Add(a, w.Mul(b, op.alpha)),
    library.AxpyV2: lambda w, op, a, b, alpha: w.Add(a, w.Mul(b, alpha)),
    library.CeluV2: lambda w, op, x: w.Celu(x, alpha=op.alpha),
    library.FastGelu: lambda w, op, x: w.Mul(x, w.Sigmoid(w.Mul(x, 1.702))),
    library.Gelu: lambda w, op, x: w.Gelu(x, approximate="tanh"),
    library.GeluV2: lambda w, op, x: w.Gelu(x, approximate=op.approximate),
    library.HardSigmoid: lambda w, op, x: w.HardSigmoid(x, alpha=op.alpha, beta=op.beta),
    library.IsFinite: lambda w, op, x: w.Not(w.Or(w.IsNaN(x), w.IsInf(x))),
    library.LeakyRelu: lambda w, op, x: w.LeakyRelu(x, alpha=op.negative_slope),
    library.Lerp: lambda w, op, a, b, weight: w.Add(a, w.Mul(weight, w.Sub(b, a))),
    library.LogSigmoid: lambda w, op, x: w.Neg(w.Softplus(w.Neg(x))),
    library.LogicalAnd: lambda w, op, a, b: w.And(w.cast(a, bool), w.cast(b, bool)),
    library.LogicalNot: lambda w, op, x: w.Not(w.cast(x, bool)),
    library.LogicalOr: lambda w, op, a, b: w.Or(w.cast(a, bool), w.cast(b, bool)),
    library.MaskedFill: lambda w, op, x, mask, value: w.Where(w.cast(mask, bool), value, x),
    library.Mod: lambda w, op, a, b: w.Mod(a, b, fmod=1),
    library.Muls: lambda w, op, x: w.Mul(x, op.value),
    library.NotEqual: lambda w, op, a, b: w.Xor(a, b) if a.dtype == bool else w.Not(w.Equal(a, b)),
    library.OnesLike: lambda w, op, x: w.Expand(1, w.Shape(x)),
    library.Power: lambda w, op, x: w.Pow(_affine(w, x, op.scale, op.shift), np.float32(op.power)),
    library.Relu6: lambda w, op, x: w.Clip(x, 0, 6),
    library.Rsqrt: lambda w, op, x: w.Reciprocal(w.Sqrt(x)),
    library.SelectV2: lambda w, op, condition, a, b: w.Where(w.cast(condition, bool), a, b),
    library.Shrink: lambda w, op, x: w.Shrink(x, lambd=op.lambd, bias=op.bias),
    library.Square: lambda w, op, x: w.Mul(x, x),
    library.SquaredDifference: lambda w, op, a, b: w.Mul(gap := w.Sub(a, b), gap),
    library.Swish: lambda w, op, x: w.Mul(x, w.Sigmoid(_affine(w, x, op.scale))),
    library.Threshold: lambda w, op, x: w.cast(w.Greater(x, _threshold(op)), x.dtype),
    library.ThresholdV2: lambda w, op, x, t, other=None: w.Where(
        w.LessOrEqual(x, t), other or 0, x
    ),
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


@export_rule(families.Identities, library.IdentityN)
def identity(w: Writer, op: families.Identities | library.IdentityN) -> list[str]:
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


@export_rule(library.AddN)
def add_n(w: Writer, op: library.AddN) -> str:
    total, *rest = map(w.tensor, op.node.inputs)
    for term in rest:
        total = w.Add(total, term)
    return total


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


@export_rule(library.Elu, library.Celu)
def elu(w: Writer, op: library.Elu | library.Celu) -> str:
    if isinstance(op, library.Celu):
        above, below, inner = op.alpha3, op.alpha1, 1 / op.alpha2
    elif op.input_scale != 1:
        above, below, inner = op.scale, op.scale * op.alpha, op.input_scale
    elif op.scale != 1:
        return w.Selu(op.x, alpha=op.alpha, gamma=op.scale)
    else:
        return w.Elu(op.x, alpha=op.alpha)
    negative = w.Mul(w.Sub(w.Exp(_affine(w, op.x, inner)), 1), below)
    return w.Where(w.Greater(op.x, 0), _affine(w, op.x, above), negative)


@export_rule(library.SoftplusV2)
def softplus(w: Writer, op: library.SoftplusV2) -> str:
    scaled = _affine(w, op.x, op.beta)
    smooth = _affine(w, w.Softplus(scaled), 1 / op.beta)
    return w.Where(w.Greater(scaled, op.threshold), op.x, smooth)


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


@export_rule(library.Select)
def select(w: Writer, op: library.Select) -> str:
    condition, a, b = filter(None, op.node.inputs)
    if condition.rank == 1 and a.rank > 1:
        return w.Where(w.shaped(condition, [-1] + [1] * (a.rank - 1), bool), a, b)
    return w.Where(w.cast(condition, bool), a, b)


@export_rule(library.NanToNum)
def nan_to_num(w: Writer, op: library.NanToNum) -> str:
    y = w.Where(w.IsInf(op.x), w.Where(w.Greater(op.x, 0), op.posinf, op.neginf), op.x)
    return w.Where(w.IsNaN(op.x), op.nan, y)


@export_rule(library.GLU, library.SwiGlu)
def gate(w: Writer, op: library.GLU | library.SwiGlu) -> str:
    first, second = w.node("Split", [op.x], 2, axis=op.dim, num_outputs=2)
    if op.node.type == "GLU":
        return w.Mul(first, w.Sigmoid(second))
    return w.Mul(w.Mul(first, w.Sigmoid(first)), second)


def _affine(w: Writer, x: Any, scale: float, shift: float = 0) -> str:
    y = w.tensor(x) if scale == 1 else w.Mul(x, scale)
    return y if shift == 0 else w.Add(y, shift)


def _threshold(op: Any) -> float:
    return op.threshold if is_float(op.x.dtype) else math.floor(op.threshold)


def _truncated(w: Writer, x: Any, dtype: Any) -> str:
    return w.Mul(w.Sign(x), w.Floor(w.Abs(x))) if is_float(dtype) else w.tensor(x)
