"""Element-wise operators. Each is a function of its operator and its operands' values."""

import functools
import operator
from collections.abc import Callable
from math import inf
from math import log as natural_log
from typing import Any

from ge.graph import is_float
from ge.ops.families import Casts
from ge_engine_cpu._codegen import math
from ge_engine_cpu._codegen.values import Operand, Val, intrinsic, maximum, minimum, select
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import Load, apply
from ge_engine_cpu._tensors.views import View

_Table = dict[str, Callable[..., Val]]


def _clip(x: Val, low: Operand, high: Operand) -> Val:
    return minimum(maximum(x, low), high)


def _safe_divisor(b: Val) -> Val:
    """Dividing by 0, or the lowest integer by -1, would trap. Both leave no remainder instead."""
    return select(b.equals(0) | b.equals(-1) if b.dtype.kind == "i" else b.equals(0), 1, b)


def _quotient(a: Val, b: Val) -> Val:
    if a.dtype.kind == "f":
        return a / b
    quotient = a // _safe_divisor(b)
    return select(
        b.equals(0), 0, select(b.equals(-1), -a, quotient) if b.dtype.kind == "i" else quotient
    )


def _remainder(a: Val, b: Val) -> Val:
    return a % (b if a.dtype.kind == "f" else _safe_divisor(b))


def _rounded_the_wrong_way(a: Val, b: Val) -> Val:
    rest = _remainder(a, b)
    return rest.differs(0) & ((rest < 0) ^ (b < 0))


def _floor_quotient(a: Val, b: Val) -> Val:
    if a.dtype.kind == "f":
        return intrinsic("floor", a / b)
    return _quotient(a, b) - _rounded_the_wrong_way(a, b).to(a.dtype)


def _shifted(x: Val, count: Val, shift: Callable[[Val, Operand], Val]) -> Val:
    """A count outside the width shifts every bit out, where LLVM's result would be undefined."""
    most = x.dtype.itemsize * 8 - 1
    inside = (count >= 0) & (count <= most)
    moved = shift(x, select(inside, count, most))
    return select(inside, moved, shift(moved, 1))


def _rounding(name: str) -> Callable[..., Val]:
    return lambda op, x: intrinsic(name, x) if x.dtype.kind == "f" else x


def _power(x: Val, exponent: Val | float) -> Val:
    known = exponent.constant if isinstance(exponent, Val) else exponent
    if known in (1, 2, 3, 4):
        return functools.reduce(Val.__mul__, [x] * int(known))
    return intrinsic("pow", x, exponent)


def _softplus(x: Val) -> Val:
    return maximum(x, 0.0) + math.log1p(math.exp(-abs(x)))


def _affine(op: Any, x: Val) -> Val:
    return x if (op.scale, op.shift) == (1, 0) else x * op.scale + op.shift


def _log_of_base(op: Any) -> float:
    return 1.0 if op.base == -1 else natural_log(op.base)


_ON_ANY: _Table = {
    "Equal": lambda op, a, b: a.equals(b),
    "NotEqual": lambda op, a, b: a.differs(b),
    "Less": lambda op, a, b: a < b,
    "LessEqual": lambda op, a, b: a <= b,
    "Greater": lambda op, a, b: a > b,
    "GreaterEqual": lambda op, a, b: a >= b,
    "LogicalAnd BitwiseAnd": lambda op, a, b: a & b,
    "LogicalOr BitwiseOr": lambda op, a, b: a | b,
    "BitwiseXor": lambda op, a, b: a ^ b,
    "LeftShift": lambda op, x, count: _shifted(x, count, operator.lshift),
    "RightShift": lambda op, x, count: _shifted(x, count, operator.rshift),
    "LogicalNot Invert": lambda op, x: ~x,
    "SelectV2": lambda op, condition, a, b: select(condition, a, b),
    "MaskedFill": lambda op, x, mask, value: select(mask, value, x),
    "ZerosLike": lambda op, x: x.f.constant(0, x.dtype),
    "OnesLike": lambda op, x: x.f.constant(1, x.dtype),
    "Add AddV2 AddN": lambda op, *terms: functools.reduce(Val.__add__, terms),
    "Sub": lambda op, a, b: a - b,
    "Mul": lambda op, a, b: a * b,
    "Div RealDiv": lambda op, a, b: _quotient(a, b),
    "TruncateDiv": lambda op, a, b: _rounding("trunc")(op, _quotient(a, b)),
    "FloorDiv": lambda op, a, b: _floor_quotient(a, b),
    "Mod": lambda op, a, b: _remainder(a, b),
    "FloorMod": lambda op, a, b: _remainder(a, b) + select(_rounded_the_wrong_way(a, b), b, 0),
    "Maximum": lambda op, a, b: maximum(a, b),
    "Minimum": lambda op, a, b: minimum(a, b),
    "SquaredDifference": lambda op, a, b: (a - b) * (a - b),
    "AxpyV2": lambda op, a, b, alpha: a + alpha * b,
    "Addcmul": lambda op, x, a, b, scale: x + scale * a * b,
    "Addcdiv": lambda op, x, a, b, scale: x + _quotient(scale * a, b),
    "ClipByValue ClipByValueV2": lambda op, x, low, high: _clip(x, low, high),
    "Abs": lambda op, x: abs(x),
    "Neg": lambda op, x: -x,
    "Sign": lambda op, x: select(x > 0, 1, select(x < 0, -1, x)),
    "Square": lambda op, x: x * x,
    "Relu": lambda op, x: maximum(x, 0),
    "Relu6": lambda op, x: _clip(x, 0, 6),
    "ThresholdV2": lambda op, x, limit, value=0: select(x > limit, x, value),
    "Floor": _rounding("floor"),
    "Ceil": _rounding("ceil"),
    "Trunc": _rounding("trunc"),
    "Rint Round": _rounding("rint"),
}
_ON_FLOATS: _Table = {
    "Adds": lambda op, x: x + op.value,
    "Muls": lambda op, x: x * op.value,
    "Axpy": lambda op, a, b: a + b * op.alpha,
    "Lerp": lambda op, start, end, weight: start + weight * (end - start),
    "Pow": lambda op, x, exponent: _power(x, exponent),
    "Power": lambda op, x: _power(_affine(op, x), op.power),
    "Reciprocal": lambda op, x: 1.0 / x,
    "Sqrt": lambda op, x: intrinsic("sqrt", x),
    "Rsqrt": lambda op, x: 1.0 / intrinsic("sqrt", x),
    "Exp": lambda op, x: math.exp(_affine(op, x) * _log_of_base(op)),
    "Log": lambda op, x: math.log(_affine(op, x)) / _log_of_base(op),
    "Expm1": lambda op, x: math.expm1(x),
    "Log1p": lambda op, x: math.log1p(x),
    "Erf": lambda op, x: math.erf(x),
    "Tanh": lambda op, x: math.tanh(x),
    "Sin": lambda op, x: math.sin(x),
    "Cos": lambda op, x: math.cos(x),
    "Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh": lambda op, x: math.library(
        op.node.type.lower(), x
    ),
    "IsNan": lambda op, x: x.differs(x),
    "IsInf": lambda op, x: abs(x).equals(inf),
    "IsFinite": lambda op, x: abs(x) < inf,
    "Sigmoid": lambda op, x: math.sigmoid(x),
    "LogSigmoid": lambda op, x: -_softplus(-x),
    "HardSigmoid": lambda op, x: _clip(x * op.alpha + op.beta, 0, 1),
    "HardSwish": lambda op, x: x * _clip(x * (1 / 6) + 0.5, 0, 1),
    "Swish": lambda op, x: x * math.sigmoid(x * op.scale),
    "Mish": lambda op, x: x * math.tanh(_softplus(x)),
    "Gelu": lambda op, x: math.gelu_by_tanh(x),
    "GeluV2": lambda op, x: (math.gelu_by_tanh if op.approximate == "tanh" else math.gelu)(x),
    "FastGelu": lambda op, x: x * math.sigmoid(x * 1.702),
    "LeakyRelu": lambda op, x: select(x < 0, x * op.negative_slope, x),
    "Elu": lambda op, x: select(x > 0, x, math.expm1(x * op.input_scale) * op.alpha) * op.scale,
    "Selu": lambda op, x: select(x > 0, x, math.expm1(x) * 1.6732632423543772) * 1.0507009873554805,
    "CeluV2": lambda op, x: select(x > 0, x, math.expm1(x / op.alpha) * op.alpha),
    "Softplus": lambda op, x: _softplus(x),
    "Softsign": lambda op, x: x / (abs(x) + 1.0),
    "Threshold": lambda op, x: x > op.threshold,
    "ThresholdedRelu": lambda op, x: select(x > op.alpha, x, 0),
}
_FUNCTIONS = {
    name: (function, table is _ON_FLOATS)
    for table in (_ON_ANY, _ON_FLOATS)
    for names, function in table.items()
    for name in names.split()
}


@lowers(*_FUNCTIONS)
def _elementwise(lowering: Lowering, op: Any) -> View:
    function, floats_only = _FUNCTIONS[op.node.type]
    inputs, (y,) = [value for value in op.node.inputs if value is not None], op.node.outputs
    if (floats_only and not is_float(inputs[0].dtype)) or getattr(op, "decimals", 0) != 0:
        raise Unsupported
    operands = (lowering.formula(value, y.shape) for value in inputs)
    return lowering.compute(apply(functools.partial(function, op), *operands), y.dtype, y.shape)


@lowers(Casts)
def _cast(lowering: Lowering, op: Casts) -> View:
    return lowering.rounded(lowering.formula(op.x, op.y.shape), op.y.dtype, op.y.shape)


@lowers("PRelu")
def _prelu(lowering: Lowering, op: Any) -> View:
    shape = op.y.shape
    weight = lowering.reshaped(lowering.view(op.weight), op.aligned_weight_shape)
    operands = lowering.formula(op.x, shape), Load(weight.broadcast(shape))
    return lowering.compute(
        apply(lambda x, w: select(x < 0, x * w, x), *operands), op.y.dtype, shape
    )


@lowers("BiasAdd")
def _bias_add(lowering: Lowering, op: Any) -> View:
    shape = op.y.shape
    operands = lowering.formula(op.x, shape), lowering.formula(op.bias, shape, [op.channel_axis])
    return lowering.compute(apply(Val.__add__, *operands), op.y.dtype, shape)
