"""Element-wise operators and casts."""

import numpy as np

from tests.differential.builder import rule
from tests.differential.values import BF16, BOOL, F16, F32, F64, I8, I32, I64, U8, need

FLOAT_FUNCTIONS = [
    *("Relu", "Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "HardSigmoid", "HardSwish"),
    *("LeakyRelu", "Elu", "Selu", "Celu", "Gelu", "Mish", "Erf", "Exp", "Log", "Sqrt"),
    *("Reciprocal", "Sin", "Cos", "Atan", "Floor", "Ceil", "Round"),
]
BINARY = ["Add", "Add", "Add", "Sub", "Mul", "Mul", "Div", "Mod", "Max", "Min"]
COMPARISONS = ["Less", "GreaterOrEqual", "Equal"]


@rule(9)
def unary(b, x):
    ops = ["Not"] if x.dtype == BOOL else ["Abs", "Neg", "Sign", "Identity", "Clip", "Clip"]
    op = b.pick(ops + FLOAT_FUNCTIONS * x.is_float)
    bounds = [b.maybe(b.const(n, x.dtype), 0.8) for n in (b.flag(), 2)] if op == "Clip" else []
    b.add(op, x, *bounds)


@rule(12)
def binary(b, x):
    if x.dtype == BOOL:
        b.add(b.pick(["And", "Or", "Xor", "Equal"]), x, b.partner(x))
        return
    own = ["Pow", "PRelu", "Sum", "Mean"] if x.is_float else ["BitwiseAnd", "BitwiseXor"]
    op = b.pick(BINARY + COMPARISONS + own)
    if op == "Pow":
        operands = [x, b.const(b.pick([0, 1, 2, 3, -1, 0.5, 1.5]), x.dtype)]
    elif op == "PRelu":
        operands = [x, b.partner(x, may_enlarge=False)]
    else:
        operands = b.shuffled([x, b.partner(x)])
    need(op not in ("Div", "Mod") or all(array.all() for array in operands[1].data))
    if op in ("Sum", "Mean", "Max") and b.chance(0.5):
        operands.append(b.partner(x))
    b.add(op, *operands, fmod=int(x.is_float or b.flag()) if op == "Mod" else None)


@rule(3)
def where(b, x):
    if x.dtype == BOOL:
        b.add("Where", x, b.partner(x, b.dtype), b.partner(x, b.dtype))
    else:
        b.add("Where", b.partner(x, BOOL), *b.shuffled([x, b.partner(x)]))


@rule(4)
def cast(b, x):
    to = b.pick([F32, F32, F32, F16, BF16, F64, I32, I64, I8, U8, BOOL, b.dtype])
    if x.is_float and to.kind in "iu":  # ONNX leaves the result undefined out of range
        limits = np.iinfo(to)
        wide = [array.astype(F64) for array in x.data]
        need(all(((array > limits.min) & (array < limits.max)).all() for array in wide))
    b.cast(x, to)
