"""Arithmetic, logic and activations. GE promotes no types, so each operand is cast."""

import functools
from typing import Any

import numpy as np

from ge.graph import DType, Value, is_float
from ge_torch._builder import AtenBuilder, Operand, fixed, widened
from ge_torch._rules.table import lowers

# The operands take the type of the result.
_DIRECT = {
    "abs": "Abs",
    "acos": "Acos",
    "acosh": "Acosh",
    "asin": "Asin",
    "asinh": "Asinh",
    "atan": "Atan",
    "atan2": "Atan2",
    "atanh": "Atanh",
    "bitwise_and.Tensor bitwise_and.Scalar": "BitwiseAnd",
    "bitwise_not": "Invert",
    "bitwise_or.Tensor bitwise_or.Scalar": "BitwiseOr",
    "bitwise_xor.Tensor bitwise_xor.Scalar": "BitwiseXor",
    "cos": "Cos",
    "cosh": "Cosh",
    "div.Tensor div.Scalar true_divide.Tensor": "RealDiv",
    "erf": "Erf",
    "exp": "Exp",
    "expm1": "Expm1",
    "fmod.Tensor fmod.Scalar": "Mod",
    "hardsigmoid": "HardSigmoid",
    "hardswish": "HardSwish",
    "log": "Log",
    "log1p": "Log1p",
    "logical_and": "LogicalAnd",
    "logical_not": "LogicalNot",
    "logical_or": "LogicalOr",
    "logical_xor": "NotEqual",
    "maximum clamp_min clamp_min.Tensor": "Maximum",
    "minimum clamp_max clamp_max.Tensor": "Minimum",
    "mish": "Mish",
    "mul.Tensor mul.Scalar": "Mul",
    "neg": "Neg",
    "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar": "Pow",
    "reciprocal": "Reciprocal",
    "relu": "Relu",
    "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor": "FloorMod",
    "rsqrt": "Rsqrt",
    "sigmoid": "Sigmoid",
    "silu": "Swish",
    "sin": "Sin",
    "sinh": "Sinh",
    "sqrt": "Sqrt",
    "tan": "Tan",
    "tanh": "Tanh",
}
_ON_BOOLEANS = {
    "Add": "LogicalOr",
    "BitwiseAnd": "LogicalAnd",
    "BitwiseOr": "LogicalOr",
    "BitwiseXor": "NotEqual",
    "Invert": "LogicalNot",
    "Maximum": "LogicalOr",
    "Minimum": "LogicalAnd",
    "Mul": "LogicalAnd",
}
_COMPARISONS = {
    "eq.Tensor eq.Scalar": "Equal",
    "ge.Tensor ge.Scalar": "GreaterEqual",
    "gt.Tensor gt.Scalar": "Greater",
    "le.Tensor le.Scalar": "LessEqual",
    "lt.Tensor lt.Scalar": "Less",
    "ne.Tensor ne.Scalar": "NotEqual",
}
_ROUNDINGS = {"ceil": "Ceil", "floor": "Floor", "round": "Round", "trunc": "Trunc"}
_FLOAT_TESTS = {"isinf": "IsInf", "isnan": "IsNan"}


def _direct(type: str, b: AtenBuilder, *operands: Operand) -> Value:
    if b.result_dtype.kind == "b":
        type = _ON_BOOLEANS.get(type, type)
    narrow = all(
        isinstance(operand, Value) and operand.dtype == b.result_dtype for operand in operands
    )
    scales = type in ("Mul", "RealDiv", "Pow") and not narrow  # a scalar keeps its precision
    return b.apply(type, widened(b.result_dtype) if scales else b.result_dtype, *operands)


def _comparison(type: str, b: AtenBuilder, left: Operand, right: Operand) -> Value:
    dtype = b.promoted_dtype
    return b.apply(type, np.uint8 if dtype.kind == "b" else dtype, left, right)


def _rounding(type: str, b: AtenBuilder, x: Value) -> Value:
    return b.op(type if is_float(x.dtype) else "Identity", x)


def _float_test(type: str, b: AtenBuilder, x: Value) -> Value:
    return b.op(type, x) if is_float(x.dtype) else b.fill(b.result_shape, False, bool)


for _table, _rule in (
    (_DIRECT, _direct),
    (_COMPARISONS, _comparison),
    (_ROUNDINGS, _rounding),
    (_FLOAT_TESTS, _float_test),
):
    for _names, _type in _table.items():
        lowers(_names)(functools.partial(_rule, _type))


@lowers("add.Tensor add.Scalar")
def _add(b: AtenBuilder, x: Operand, y: Operand, alpha: Operand = 1) -> Value:
    if alpha == 1:
        return _direct("Add", b, x, y)
    return b.apply("AxpyV2", widened(b.result_dtype), x, y, alpha)


@lowers("sub.Tensor sub.Scalar")
def _subtract(b: AtenBuilder, x: Operand, y: Operand, alpha: Operand = 1) -> Value:
    if alpha == 1:
        return _direct("Sub", b, x, y)
    dtype = widened(b.result_dtype)
    return b.apply("Sub", dtype, x, b.apply("Mul", dtype, y, alpha))


@lowers("div.Tensor_mode div.Scalar_mode")
def _divide(b: AtenBuilder, x: Operand, y: Operand, rounding_mode: str | None) -> Value:
    if rounding_mode == "floor" and is_float(b.result_dtype):
        return _floor_of_exact_quotient(b, x, y, widened(b.result_dtype))
    type = {None: "RealDiv", "floor": "FloorDiv", "trunc": "TruncateDiv"}[rounding_mode]
    return _direct(type, b, x, y)


def _floor_of_exact_quotient(b: AtenBuilder, x: Operand, y: Operand, dtype: DType) -> Value:
    """1 // 0.1 is 9, although 1 / 0.1 rounds to 10."""
    x, y = b.cast(x, dtype), b.cast(y, dtype)
    rest = b.op("Mod", x, y)
    truncated = b.op("Rint", b.op("RealDiv", b.op("Sub", x, rest), y))
    rounded_up = b.apply("Less", dtype, b.op("Mul", rest, b.op("Sign", y)), 0)
    floor = b.apply("Sub", dtype, truncated, rounded_up)
    return b.select(b.apply("Equal", dtype, y, 0), b.op("RealDiv", x, y), floor, dtype)


@lowers("sign")
def _sign(b: AtenBuilder, x: Value) -> Value:
    sign = b.op("Sign", x)
    return b.select(b.op("IsNan", x), 0, sign, b.result_dtype) if is_float(x.dtype) else sign


@lowers("log2")
def _log2(b: AtenBuilder, x: Value) -> Value:
    return b.apply("Log", b.result_dtype, x, base=2.0)


@lowers("log10")
def _log10(b: AtenBuilder, x: Value) -> Value:
    return b.apply("Log", b.result_dtype, x, base=10.0)


@lowers("exp2")
def _exp2(b: AtenBuilder, x: Value) -> Value:
    return b.apply("Pow", b.result_dtype, 2, x)


@lowers("clamp clamp.Tensor hardtanh")
def _clamp(b: AtenBuilder, x: Value, low: Operand | None, high: Operand | None) -> Value:
    bounds = [bound for bound in (low, high) if bound is not None]
    type = "Minimum" if low is None else "Maximum" if high is None else "ClipByValueV2"
    return b.apply(type, b.result_dtype, x, *bounds)


@lowers("where.self")
def _where(b: AtenBuilder, condition: Value, then: Value, otherwise: Value) -> Value:
    return b.select(b.cast(condition, bool), then, otherwise, b.result_dtype)


@lowers("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(b: AtenBuilder, x: Value, mask: Value, value: Operand) -> Value:
    return b.op("MaskedFill", b.broadcast(x, b.result_shape), mask, b.cast(value, b.result_dtype))


@lowers("gelu")
def _gelu(b: AtenBuilder, x: Value, approximate: str) -> Value:
    # `Gelu` is the tanh form, which is up to 5e-4 away from the exact one.
    return b.op("Gelu", x) if approximate == "tanh" else b.op("GeluV2", x, approximate="none")


@lowers("leaky_relu")
def _leaky_relu(b: AtenBuilder, x: Value, slope: Any) -> Value:
    return b.op("LeakyRelu", x, negative_slope=float(*fixed(slope)))


@lowers("elu")
def _elu(b: AtenBuilder, x: Value, *coefficients: Any) -> Value:
    alpha, scale, input_scale = map(float, fixed(*coefficients))
    return b.op("Elu", x, alpha=alpha, scale=scale, input_scale=input_scale)
