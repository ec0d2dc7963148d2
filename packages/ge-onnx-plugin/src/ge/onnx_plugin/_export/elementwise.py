"""Element-wise operators: by another name, or as a formula."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ge.graph import is_float
from ge.onnx_plugin._export.rules import exports
from ge.onnx_plugin._export.writer import Writer
from ge.onnx_plugin._types import element_number
from ge.ops.families import Casts, Identities

_SAME_NAME = """
    Abs Acos Acosh Add Asin Asinh Atan Atanh Cos Cosh Div Equal Erf Greater HardSwish Less Mish Mul
    Neg Pow Reciprocal Relu Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Tan Tanh IsInf
"""
_RENAMED = {name: name for name in _SAME_NAME.split()} | {
    "AddV2": "Add",
    "GreaterEqual": "GreaterOrEqual",
    "IsNan": "IsNaN",
    "LessEqual": "LessOrEqual",
    "Maximum": "Max",
    "Minimum": "Min",
    "RealDiv": "Div",
}
_LOGICAL = {"BitwiseAnd": "And", "BitwiseOr": "Or", "BitwiseXor": "Xor", "Invert": "Not"}
_ROUNDING = {"Floor": "Floor", "Ceil": "Ceil", "Rint": "Round", "Round": "Round"}

# Each takes the writer, the operator, and the node's inputs.
_FORMULAS: dict[str, Callable[..., str]] = {
    "Addcdiv": lambda w, op, x, a, b, k: w.Add(x, w.Div(w.Mul(k, a), b)),
    "Addcmul": lambda w, op, x, a, b, k: w.Add(x, w.Mul(w.Mul(k, a), b)),
    "Adds": lambda w, op, x: w.Add(x, op.value),
    "Axpy": lambda w, op, a, b: w.Add(a, w.Mul(b, op.alpha)),
    "AxpyV2": lambda w, op, a, b, alpha: w.Add(a, w.Mul(b, alpha)),
    "CeluV2": lambda w, op, x: w.Celu(x, alpha=op.alpha),
    "FastGelu": lambda w, op, x: w.Mul(x, w.Sigmoid(w.Mul(x, 1.702))),
    "Gelu": lambda w, op, x: w.Gelu(x, approximate="tanh"),
    "GeluV2": lambda w, op, x: w.Gelu(x, approximate=op.approximate),
    "HardSigmoid": lambda w, op, x: w.HardSigmoid(x, alpha=op.alpha, beta=op.beta),
    "IsFinite": lambda w, op, x: w.Not(w.Or(w.IsNaN(x), w.IsInf(x))),
    "LeakyRelu": lambda w, op, x: w.LeakyRelu(x, alpha=op.negative_slope),
    "Lerp": lambda w, op, a, b, weight: w.Add(a, w.Mul(weight, w.Sub(b, a))),
    "LogSigmoid": lambda w, op, x: w.Neg(w.Softplus(w.Neg(x))),
    "LogicalAnd": lambda w, op, a, b: w.And(w.cast(a, bool), w.cast(b, bool)),
    "LogicalNot": lambda w, op, x: w.Not(w.cast(x, bool)),
    "LogicalOr": lambda w, op, a, b: w.Or(w.cast(a, bool), w.cast(b, bool)),
    "MaskedFill": lambda w, op, x, mask, value: w.Where(w.cast(mask, bool), value, x),
    "Mod": lambda w, op, a, b: w.Mod(a, b, fmod=1),
    "Muls": lambda w, op, x: w.Mul(x, op.value),
    "NotEqual": lambda w, op, a, b: w.Xor(a, b) if a.dtype == bool else w.Not(w.Equal(a, b)),
    "OnesLike": lambda w, op, x: w.Expand(1, w.Shape(x)),
    "Power": lambda w, op, x: w.Pow(_affine(w, x, op.scale, op.shift), np.float32(op.power)),
    "Relu6": lambda w, op, x: w.Clip(x, 0, 6),
    "Rsqrt": lambda w, op, x: w.Reciprocal(w.Sqrt(x)),
    "SelectV2": lambda w, op, condition, a, b: w.Where(w.cast(condition, bool), a, b),
    "Shrink": lambda w, op, x: w.Shrink(x, lambd=op.lambd, bias=op.bias),
    "Square": lambda w, op, x: w.Mul(x, x),
    "SquaredDifference": lambda w, op, a, b: w.Mul(gap := w.Sub(a, b), gap),
    "Swish": lambda w, op, x: w.Mul(x, w.Sigmoid(_affine(w, x, op.scale))),
    "Threshold": lambda w, op, x: w.cast(w.Greater(x, _threshold(op)), x.dtype),
    "ThresholdV2": lambda w, op, x, t, other=None: w.Where(w.LessOrEqual(x, t), other or 0, x),
    "ThresholdedRelu": lambda w, op, x: w.ThresholdedRelu(x, alpha=op.alpha),
    "Trunc": lambda w, op, x: _truncated(w, x, x.dtype),
    "TruncateDiv": lambda w, op, a, b: _truncated(w, w.Div(a, b), a.dtype),
    "ZerosLike": lambda w, op, x: w.Expand(0, w.Shape(x)),
}


@exports(*_RENAMED)
def renamed(w: Writer, op: Any) -> str:
    return w.node(_RENAMED[op.node.type], op.node.inputs)[0]


@exports(*_FORMULAS)
def formula(w: Writer, op: Any) -> str:
    return _FORMULAS[op.node.type](w, op, *op.node.inputs)


@exports(Identities, "IdentityN")
def identity(w: Writer, op: Any) -> list[str]:
    return [w.tensor(value) for value in op.node.inputs]


@exports(Casts)
def cast(w: Writer, op: Casts) -> str:
    saturate = 0 if op.y.dtype.itemsize == 1 and is_float(op.y.dtype) else None
    return w.Cast(op.x, to=element_number(op.y.dtype), saturate=saturate)


@exports("Bitcast")
def bit_cast(w: Writer, op: Any) -> str:
    if op.x.dtype.itemsize != op.y.dtype.itemsize:
        raise NotImplementedError("ONNX's BitCast cannot change the width")
    w.document.require(26)
    return w.BitCast(op.x, to=element_number(op.y.dtype))


@exports("AddN")
def add_n(w: Writer, op: Any) -> str:
    total, *rest = map(w.tensor, op.node.inputs)
    for term in rest:
        total = w.Add(total, term)
    return total


@exports(*_LOGICAL)
def bitwise(w: Writer, op: Any) -> str:
    type = op.node.type
    on_integers = "BitwiseNot" if type == "Invert" else type
    return w.node(_LOGICAL[type] if op.y.dtype == bool else on_integers, op.node.inputs)[0]


@exports("LeftShift", "RightShift")
def shift(w: Writer, op: Any) -> str:
    if op.x.dtype.kind == "i":
        w.document.require(28)
    return w.BitShift(*op.node.inputs, direction=op.node.type.removesuffix("Shift").upper())


@exports(*_ROUNDING)
def rounding(w: Writer, op: Any) -> str:
    if decimals := op.node.attrs.get("decimals"):
        return w.Div(w.Round(w.Mul(op.x, 10.0**decimals)), 10.0**decimals)
    return w.node(_ROUNDING[op.node.type], [op.x])[0] if is_float(op.x.dtype) else w.tensor(op.x)


@exports("FloorMod")
def floor_mod(w: Writer, op: Any) -> str:
    if not is_float(op.y.dtype):
        return w.Mod(op.x1, op.x2)
    rest = w.Mod(op.x1, op.x2, fmod=1)
    crosses = w.Less(w.Mul(w.Sign(rest), w.Sign(op.x2)), 0)
    return w.Where(crosses, w.Add(rest, op.x2), rest)


@exports("FloorDiv")
def floor_div(w: Writer, op: Any) -> str:
    if is_float(op.y.dtype):
        return w.Floor(w.Div(op.x1, op.x2))
    return w.Div(w.Sub(op.x1, w.Mod(op.x1, op.x2)), op.x2)


@exports("ClipByValue", "ClipByValueV2")
def clip(w: Writer, op: Any) -> str:
    x, low, high = op.node.inputs
    if low.shape == high.shape == ():
        return w.Clip(x, low, high)
    return w.Min(w.Max(x, low), high)


@exports("Exp")
def exp(w: Writer, op: Any) -> str:
    factor = 1 if op.base == -1 else math.log(op.base)
    return w.Exp(_affine(w, op.x, op.scale * factor, op.shift * factor))


@exports("Log")
def log(w: Writer, op: Any) -> str:
    factor = 1 if op.base == -1 else 1 / math.log(op.base)
    return _affine(w, w.Log(_affine(w, op.x, op.scale, op.shift)), factor)


@exports("Expm1")
def expm1(w: Writer, op: Any) -> str:
    """This and `log1p` are formulas that stay accurate near 0, as few runtimes have opset 29."""
    half = w.Tanh(w.Mul(op.x, 0.5))
    near_zero = w.Div(w.Mul(half, 2), w.Sub(1, half))
    return w.Where(w.Less(w.Abs(op.x), 1), near_zero, w.Sub(w.Exp(op.x), 1))


@exports("Log1p")
def log1p(w: Writer, op: Any) -> str:
    rounded = w.Add(op.x, 1)
    kept = w.Sub(rounded, 1)
    corrected = w.Where(w.Equal(kept, 0), op.x, w.Mul(w.Log(rounded), w.Div(op.x, kept)))
    return w.Where(w.Less(w.Abs(op.x), 1), corrected, w.Log(rounded))


@exports("Elu", "Celu")
def elu(w: Writer, op: Any) -> str:
    if op.node.type == "Celu":
        above, below, inner = op.alpha3, op.alpha1, 1 / op.alpha2
    elif op.input_scale != 1:
        above, below, inner = op.scale, op.scale * op.alpha, op.input_scale
    elif op.scale != 1:
        return w.Selu(op.x, alpha=op.alpha, gamma=op.scale)
    else:
        return w.Elu(op.x, alpha=op.alpha)
    negative = w.Mul(w.Sub(w.Exp(_affine(w, op.x, inner)), 1), below)
    return w.Where(w.Greater(op.x, 0), _affine(w, op.x, above), negative)


@exports("SoftplusV2")
def softplus(w: Writer, op: Any) -> str:
    scaled = _affine(w, op.x, op.beta)
    smooth = _affine(w, w.Softplus(scaled), 1 / op.beta)
    return w.Where(w.Greater(scaled, op.threshold), op.x, smooth)


@exports("PRelu")
def prelu(w: Writer, op: Any) -> str:
    x, weight = op.node.inputs
    if weight.rank == 1 and x.rank > 2 and not op.node.input_format(0).name.endswith("WC"):
        weight = w.shaped(weight, [-1] + [1] * (x.rank - 2))
    return w.PRelu(x, weight)


@exports("BiasAdd")
def bias_add(w: Writer, op: Any) -> str:
    return w.Add(op.x, w.shaped(op.bias, [-1] + [1] * (op.x.rank - op.channel_axis - 1)))


@exports("Select")
def select(w: Writer, op: Any) -> str:
    condition, a, b = op.node.inputs
    if condition.rank == 1 and a.rank > 1:
        return w.Where(w.shaped(condition, [-1] + [1] * (a.rank - 1), bool), a, b)
    return w.Where(w.cast(condition, bool), a, b)


@exports("NanToNum")
def nan_to_num(w: Writer, op: Any) -> str:
    y = w.Where(w.IsInf(op.x), w.Where(w.Greater(op.x, 0), op.posinf, op.neginf), op.x)
    return w.Where(w.IsNaN(op.x), op.nan, y)


@exports("GLU", "SwiGlu")
def gate(w: Writer, op: Any) -> str:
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
