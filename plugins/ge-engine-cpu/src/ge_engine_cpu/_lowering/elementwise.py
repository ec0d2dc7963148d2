"""Element-wise operators. Each is a function of its operator and its operands' values."""

import functools
import operator
from collections.abc import Callable
from math import inf
from math import log as natural_log

from ge import ops
from ge.graph import is_float
from ge.ops import library
from ge.ops.families import Casts
from ge_engine_cpu._codegen import math
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import Operand, Val, intrinsic, maximum, minimum, select
from ge_engine_cpu._lowering.context import Lowering, Unsupported, stored_as
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import Load, apply
from ge_engine_cpu._tensors.views import View

_Table = dict[type[ops.Operator], Callable[..., Val]]


def _clip(x: Val, low: Operand, high: Operand) -> Val:
    return minimum(maximum(x, low), high)


def _safe_divisor(b: Val) -> Val:
    """1 in place of 0 and -1, since dividing by 0, or the lowest integer by -1, would trap."""
    return select(b.equals(0) | b.equals(-1) if b.dtype.kind == "i" else b.equals(0), 1, b)


def _quotient(a: Val, b: Val) -> Val:
    """Integers round toward zero, and give 0 for a divisor of 0."""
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


def _from_the_c_library(name: str) -> Callable[..., Val]:
    return lambda op, x: math.library(name, x)


def _power(x: Val, exponent: Val | float) -> Val:
    known = exponent.constant if isinstance(exponent, Val) else exponent
    if known in (1, 2, 3, 4):
        return functools.reduce(Val.__mul__, [x] * int(known))
    return intrinsic("pow", x, exponent)


def _softplus(x: Val) -> Val:
    return maximum(x, 0.0) + math.log1p(math.exp(-abs(x)))


def _affine(op: library.Exp | library.Log, x: Val) -> Val:
    return x if (op.scale, op.shift) == (1, 0) else x * op.scale + op.shift


def _log_of_base(op: library.Exp | library.Log) -> float:
    return 1.0 if op.base == -1 else natural_log(op.base)


_ON_ANY: _Table = {
    library.Equal: lambda op, a, b: a.equals(b),
    library.NotEqual: lambda op, a, b: a.differs(b),
    library.Less: lambda op, a, b: a < b,
    library.LessEqual: lambda op, a, b: a <= b,
    library.Greater: lambda op, a, b: a > b,
    library.GreaterEqual: lambda op, a, b: a >= b,
    library.LogicalAnd: lambda op, a, b: a & b,
    library.BitwiseAnd: lambda op, a, b: a & b,
    library.LogicalOr: lambda op, a, b: a | b,
    library.BitwiseOr: lambda op, a, b: a | b,
    library.BitwiseXor: lambda op, a, b: a ^ b,
    library.LeftShift: lambda op, x, count: _shifted(x, count, operator.lshift),
    library.RightShift: lambda op, x, count: _shifted(x, count, operator.rshift),
    library.LogicalNot: lambda op, x: ~x,
    library.Invert: lambda op, x: ~x,
    library.SelectV2: lambda op, condition, a, b: select(condition, a, b),
    library.ZerosLike: lambda op, x: x.f.constant(0, x.dtype),
    library.OnesLike: lambda op, x: x.f.constant(1, x.dtype),
    library.Add: lambda op, a, b: a + b,
    library.Sub: lambda op, a, b: a - b,
    library.Mul: lambda op, a, b: a * b,
    library.Div: lambda op, a, b: _quotient(a, b),
    library.TruncateDiv: lambda op, a, b: _rounding("trunc")(op, _quotient(a, b)),
    library.FloorDiv: lambda op, a, b: _floor_quotient(a, b),
    library.Mod: lambda op, a, b: _remainder(a, b),
    library.FloorMod: lambda op, a, b: (
        _remainder(a, b) + select(_rounded_the_wrong_way(a, b), b, 0)
    ),
    library.Maximum: lambda op, a, b: maximum(a, b),
    library.Minimum: lambda op, a, b: minimum(a, b),
    library.ClipByValue: lambda op, x, low, high: _clip(x, low, high),
    library.Abs: lambda op, x: abs(x),
    library.Neg: lambda op, x: -x,
    library.Sign: lambda op, x: select(x > 0, 1, select(x < 0, -1, x)),
    library.Square: lambda op, x: x * x,
    library.Relu: lambda op, x: maximum(x, 0),
    library.Relu6: lambda op, x: _clip(x, 0, 6),
    library.Floor: _rounding("floor"),
    library.Ceil: _rounding("ceil"),
    library.Trunc: _rounding("trunc"),
    library.Rint: _rounding("rint"),
    library.Round: _rounding("rint"),
}
_ON_FLOATS: _Table = {
    library.Pow: lambda op, x, exponent: _power(x, exponent),
    library.Reciprocal: lambda op, x: 1.0 / x,
    library.Sqrt: lambda op, x: intrinsic("sqrt", x),
    library.Rsqrt: lambda op, x: 1.0 / intrinsic("sqrt", x),
    library.Exp: lambda op, x: math.exp(_affine(op, x) * _log_of_base(op)),
    library.Log: lambda op, x: math.log(_affine(op, x)) / _log_of_base(op),
    library.Expm1: lambda op, x: math.expm1(x),
    library.Log1p: lambda op, x: math.log1p(x),
    library.Erf: lambda op, x: math.erf(x),
    library.Tanh: lambda op, x: math.tanh(x),
    library.Sin: lambda op, x: math.sin(x),
    library.Cos: lambda op, x: math.cos(x),
    library.Atan2: lambda op, y, x: math.library("atan2", y, x),
    library.IsNan: lambda op, x: x.differs(x),
    library.IsInf: lambda op, x: abs(x).equals(inf),
    library.IsFinite: lambda op, x: abs(x) < inf,
    library.Sigmoid: lambda op, x: math.sigmoid(x),
    library.HardSigmoid: lambda op, x: _clip(x * op.alpha + op.beta, 0, 1),
    library.HardSwish: lambda op, x: x * _clip(x * (1 / 6) + 0.5, 0, 1),
    library.Swish: lambda op, x: x * math.sigmoid(x * op.scale),
    library.Gelu: lambda op, x: math.gelu_by_tanh(x),
    library.GeluV2: lambda op, x: (math.gelu_by_tanh if op.approximate == "tanh" else math.gelu)(x),
    library.LeakyRelu: lambda op, x: select(x < 0, x * op.negative_slope, x),
    library.Elu: lambda op, x: (
        select(x > 0, x, math.expm1(x * op.input_scale) * op.alpha) * op.scale
    ),
    library.Softplus: lambda op, x: _softplus(x),
    **{
        cls: _from_the_c_library(cls.__name__.lower())
        for cls in (
            library.Tan,
            library.Asin,
            library.Acos,
            library.Atan,
            library.Sinh,
            library.Cosh,
            library.Asinh,
            library.Acosh,
            library.Atanh,
        )
    },
}


def _elementwise(
    function: Callable[..., Val], floats_only: bool, lowering: Lowering, op: ops.Operator
) -> View:
    inputs, (y,) = [value for value in op.node.inputs if value is not None], op.node.outputs
    if (floats_only and not is_float(inputs[0].dtype)) or getattr(op, "decimals", 0) != 0:
        raise Unsupported
    operands = (lowering.formula(value, y.shape) for value in inputs)
    return lowering.compute(apply(functools.partial(function, op), *operands), y.dtype, y.shape)


for _table in (_ON_ANY, _ON_FLOATS):
    for _operator, _function in _table.items():
        lowers(_operator)(functools.partial(_elementwise, _function, _table is _ON_FLOATS))


@lowers(Casts)
def _cast(lowering: Lowering, op: Casts) -> View:
    store = lowering.compute if ops.IMPLICIT in op.node.attrs else lowering.rounded
    return store(lowering.formula(op.x, op.y.shape), op.y.dtype, op.y.shape)


@lowers(library.Bitcast)
def _bitcast(lowering: Lowering, op: library.Bitcast) -> View:
    (old, _), (new, shape) = stored_as(op.x), stored_as(op.y)
    if old.itemsize != new.itemsize:
        raise Unsupported("its kernel takes only types of one width")
    if any(dtype.kind == "b" or in_registers(dtype) != dtype for dtype in (old, new)):
        raise Unsupported("its kernel takes neither bools nor 16-bit floats")
    x = lowering.reshaped(lowering.view(op.x), shape)
    return (
        x if old == new else lowering.compute(apply(lambda x: x.bits_as(new), Load(x)), new, shape)
    )


@lowers(library.PRelu)
def _prelu(lowering: Lowering, op: library.PRelu) -> View:
    shape = op.y.shape
    weight = lowering.reshaped(lowering.view(op.weight), op.aligned_weight_shape)
    operands = lowering.formula(op.x, shape), Load(weight.broadcast(shape))
    return lowering.compute(
        apply(lambda x, w: select(x < 0, x * w, x), *operands), op.y.dtype, shape
    )


@lowers(library.BiasAdd)
def _bias_add(lowering: Lowering, op: library.BiasAdd) -> View:
    shape = op.y.shape
    operands = lowering.formula(op.x, shape), lowering.formula(op.bias, shape, [op.channel_axis])
    return lowering.compute(apply(Val.__add__, *operands), op.y.dtype, shape)
