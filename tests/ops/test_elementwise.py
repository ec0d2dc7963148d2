"""Element-wise operators against formulas on Python numbers."""

import math
import operator

import ml_dtypes
import numpy as np
import pytest

from ge.error import GeError
from ge.graph import DataType
from tests.ops.harness import check, normal, ort, run

ANYWHERE = np.array([[-30, -3.5, -2.5, -1, -0.3], [0, 0.5, 1.5, 7, 30]], "f4")
WITHIN_ONE = np.array([-0.9, -0.3, 0, 1e-6, 0.7], "f4")
FROM_ONE = np.array([1, 1.5, 40], "f4")


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def tanh_gelu(x):
    return x / 2 * (1 + math.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3)))


def each(function, *arrays):
    return np.frompyfunc(function, len(arrays), 1)(*arrays).astype(float)


UNARY = [
    *((n, {}, ANYWHERE, getattr(math, n.lower())) for n in ("Sin", "Cos", "Tan", "Atan", "Erf")),
    *((n, {}, ANYWHERE, getattr(math, n.lower())) for n in ("Sinh", "Cosh", "Tanh", "Asinh")),
    *(
        (n, {}, ANYWHERE, getattr(math, n.lower()))
        for n in ("Exp", "Expm1", "Floor", "Ceil", "Trunc")
    ),
    *((n, {}, WITHIN_ONE, getattr(math, n.lower())) for n in ("Asin", "Acos", "Atanh", "Log1p")),
    *((n, {}, FROM_ONE, getattr(math, n.lower())) for n in ("Acosh", "Log", "Sqrt")),
    ("Rsqrt", {}, FROM_ONE, lambda x: x**-0.5),
    ("Reciprocal", {}, FROM_ONE, lambda x: 1 / x),
    ("Exp", {"base": 2, "scale": 0.5, "shift": 1}, ANYWHERE, lambda x: 2 ** (1 + x / 2)),
    ("Log", {"base": 2, "scale": 3, "shift": 1}, FROM_ONE, lambda x: math.log2(1 + 3 * x)),
    ("Power", {"power": 2, "scale": 3, "shift": 1}, ANYWHERE, lambda x: (1 + 3 * x) ** 2),
    ("Abs", {}, ANYWHERE, abs),
    ("Neg", {}, ANYWHERE, operator.neg),
    ("Sign", {}, ANYWHERE, lambda x: (x > 0) - (x < 0)),
    ("Square", {}, ANYWHERE, lambda x: x * x),
    ("Rint", {}, ANYWHERE, round),
    ("Round", {}, ANYWHERE, round),
    ("Round", {"decimals": -1}, ANYWHERE, lambda x: round(x, -1)),
    ("Adds", {"value": 2.5}, ANYWHERE, lambda x: x + 2.5),
    ("Muls", {"value": 2.5}, ANYWHERE, lambda x: x * 2.5),
    ("ZerosLike", {}, ANYWHERE, lambda x: 0),
    ("OnesLike", {}, ANYWHERE, lambda x: 1),
    *((n, {}, ANYWHERE, float) for n in ("Identity", "TensorMove", "StopGradient")),
    ("Relu", {}, ANYWHERE, lambda x: max(x, 0)),
    ("Relu6", {}, ANYWHERE, lambda x: min(max(x, 0), 6)),
    ("LeakyRelu", {"negative_slope": 2}, ANYWHERE, lambda x: x if x > 0 else 2 * x),
    (
        "Elu",
        {"alpha": 2, "scale": 3, "input_scale": 0.5},
        ANYWHERE,
        lambda x: 3 * (x if x > 0 else 2 * math.expm1(x / 2)),
    ),
    ("Selu", {}, ANYWHERE, lambda x: 1.050701 * (x if x > 0 else 1.673263 * math.expm1(x))),
    (
        "Celu",
        {"alpha1": 2, "alpha2": 4, "alpha3": 3},
        ANYWHERE,
        lambda x: 3 * x if x > 0 else 2 * math.expm1(x / 4),
    ),
    ("CeluV2", {"alpha": 2}, ANYWHERE, lambda x: max(0, x) + min(0, 2 * math.expm1(x / 2))),
    ("Gelu", {}, ANYWHERE, tanh_gelu),
    ("GeluV2", {"approximate": "tanh"}, ANYWHERE, tanh_gelu),
    ("GeluV2", {}, ANYWHERE, lambda x: x / 2 * (1 + math.erf(x / 2**0.5))),
    ("FastGelu", {}, ANYWHERE, lambda x: x * sigmoid(1.702 * x)),
    ("Sigmoid", {}, ANYWHERE, sigmoid),
    ("LogSigmoid", {}, ANYWHERE, lambda x: math.log(sigmoid(x))),
    ("HardSigmoid", {}, ANYWHERE, lambda x: min(max(x + 3, 0), 6) / 6),
    ("HardSwish", {}, ANYWHERE, lambda x: x * min(max(x + 3, 0), 6) / 6),
    ("Swish", {"scale": 2}, ANYWHERE, lambda x: x * sigmoid(2 * x)),
    ("Mish", {}, ANYWHERE, lambda x: x * math.tanh(math.log1p(math.exp(x)))),
    ("Softplus", {}, ANYWHERE, lambda x: math.log1p(math.exp(x))),
    (
        "SoftplusV2",
        {"beta": 2, "threshold": 2},
        ANYWHERE,
        lambda x: x if x > 1 else math.log1p(math.exp(2 * x)) / 2,
    ),
    ("Softsign", {}, ANYWHERE, lambda x: x / (1 + abs(x))),
    ("Threshold", {"threshold": 0.5}, ANYWHERE, lambda x: x > 0.5),
    ("ThresholdedRelu", {"alpha": 0.5}, ANYWHERE, lambda x: x * (x > 0.5)),
    ("Shrink", {"bias": 1}, ANYWHERE, lambda x: (x - math.copysign(1, x)) * (abs(x) > 0.5)),
]


@pytest.mark.parametrize(("name", "attrs", "x", "formula"), UNARY, ids=[row[0] for row in UNARY])
def test_unary(name, attrs, x, formula):
    check(name, [x], each(formula, x), **attrs)
    check(name, [x.flat[:1].reshape(())], formula(float(x.flat[0])), **attrs)
    check(name, [np.zeros((0, 3), "f4")], np.zeros((0, 3)), **attrs)
    narrow = x[np.abs(x) < 8].astype(ml_dtypes.bfloat16)
    check(name, [narrow], each(formula, narrow.astype(float)), tolerance=1e-2, **attrs)


@pytest.mark.parametrize("name", ["Relu", "Relu6", "Sigmoid", "GeluV2", "Elu", "Softplus", "Sign"])
def test_nan_passes_through(name):
    check(name, [np.array([np.nan], "f4")], [np.nan])


def truncated(a, b):
    return int(a / b) if b else 0


A, B = np.array([[-7], [0], [6], [7]]), np.array([-3, -1, 0, 2, 7])
FOR_ALL_NUMBERS = {
    "Add": operator.add,
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Maximum": max,
    "Minimum": min,
    "SquaredDifference": lambda a, b: (a - b) ** 2,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "FloorDiv": lambda a, b: a // b if b else 0,
    "TruncateDiv": truncated,
    "FloorMod": lambda a, b: a % b if b else 0,
    "Mod": lambda a, b: math.fmod(a, b) if b else 0,
}
FOR_INTEGERS = {
    "Div": truncated,
    "RealDiv": truncated,
    "Pow": lambda a, b: int(a**b) if a or b >= 0 else 0,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "LeftShift": lambda a, b: a << b if b >= 0 else 0,
    "RightShift": lambda a, b: a >> (b if b >= 0 else 64),
}
FOR_FLOATS = {"Div": operator.truediv, "RealDiv": operator.truediv, "Atan2": math.atan2}


@pytest.mark.parametrize(("name", "formula"), (FOR_ALL_NUMBERS | FOR_INTEGERS).items())
def test_binary_on_integers(name, formula):
    check(name, [A, B], each(formula, A, B))


@pytest.mark.parametrize(("name", "formula"), (FOR_ALL_NUMBERS | FOR_FLOATS).items())
def test_binary_on_floats(name, formula):
    a, b = (A + 0.25).astype("f4"), (B + 0.25).astype("f4")
    check(name, [a, b], each(formula, a, b))


def test_the_lowest_integer_divides_without_a_trap():
    lowest = np.array([-(2**31)], "i4")
    check("Div", [lowest, np.array([-1, 2, 3], "i4")], [-(2**31), -(2**30), -715827882])


def test_several_operands():
    a, b, c, k = normal(2, 3), normal(3), normal(2, 1), np.array([0.5], "f4")
    check("AddN", [(a, b, c)], a + b + c, N=3)
    check("Pow", [abs(a), b], each(math.pow, abs(a), b))
    check("Axpy", [a, b], a + 3 * b, alpha=3)
    check("AxpyV2", [a, b, k], a + b / 2)
    check("Addcmul", [a, b, c, k], a + b * c / 2)
    check("Addcdiv", [a, b, c, k], a + b / c / 2)
    check("Lerp", [a, b, c], (1 - c) * a + c * b)
    for name in ("ClipByValue", "ClipByValueV2"):
        check(name, [a, -k, k], ort("Clip", a, -0.5, 0.5))
    check("ThresholdV2", [a, k, c], each(lambda a, c: a if a > 0.5 else c, a, c))
    check("ThresholdV2", [a, k], a * (a > 0.5))
    check("IdentityN", [(a, A)], (a, A), outputs=2)


def test_selection():
    a, b, mask = normal(2, 2), normal(2, 2), np.array([True, False])
    check("Select", [mask, a, b], np.array([a[0], b[1]]))
    check("SelectV2", [mask, a, b], np.array([a[:, 0], b[:, 1]]).T)
    check("MaskedFill", [a, mask, 9.0], [[9, a[0, 1]], [9, a[1, 1]]])


def test_logic_and_special_values():
    p, q = np.array([[False], [True]]), np.array([False, True])
    check("LogicalAnd", [p, q], [[0, 0], [0, 1]])
    check("LogicalOr", [p, q], [[0, 1], [1, 1]])
    check("LogicalNot", [q], [1, 0])
    check("Invert", [B], -B - 1)
    odd = np.array([np.nan, np.inf, -np.inf, 1], "f4")
    check("IsNan", [odd], [1, 0, 0, 0])
    check("IsInf", [odd], [0, 1, 1, 0])
    check("IsFinite", [odd], [0, 0, 0, 1])
    check("NanToNum", [odd], [2, 3, 4, 1], nan=2, posinf=3, neginf=4)


def test_erfinv_undoes_erf():
    x = np.array([-3, -0.5, 0, 1e-12, 0.2, 2])
    np.testing.assert_allclose(run("Erfinv", each(math.erf, x))[0], x, rtol=1e-9)
    check("Erfinv", [np.array([-1, 1, 2], "f4")], [-np.inf, np.inf, np.nan])


def test_prelu_follows_the_channel_axis():
    x, slopes = normal(2, 3, 3, 3), normal(3)
    check("PRelu", [x, slopes], ort("PRelu", x, slopes.reshape(3, 1, 1)))
    check("PRelu", [x, slopes], ort("PRelu", x, slopes), formats={0: "NHWC"})
    check("PRelu", [x, slopes[:1]], ort("PRelu", x, slopes[:1]))


def test_gates():
    x = normal(4, 3)
    first, second = x[:2], x[2:]
    check("GLU", [x], first * each(sigmoid, second), dim=0)
    check("SwiGlu", [x], first * each(sigmoid, first) * second, dim=0)
    check("GeGluV2", [x], (first * each(tanh_gelu, second), each(tanh_gelu, second)), dim=0)
    check("GeGluV2", [x], second * each(tanh_gelu, first), dim=0, activate_left=True)


def test_casts():
    x = np.array([-1.7, 0, 2.9], "f4")
    check("Cast", [x], [-1, 0, 2], dst_type=DataType.DT_INT32)
    check("Cast", [x], [1, 0, 1], dst_type=DataType.DT_BOOL)
    check("CastLike", [x, A], [-1, 0, 2])
    check("Complex", [x, x[::-1]], x + 1j * x[::-1])
    z = np.array([3 - 4j], "c16")
    for name, part in (("Real", 3), ("Imag", -4), ("ComplexAbs", 5)):
        check(name, [z], [part])


@pytest.mark.parametrize(
    ("x", "attrs", "expected"),
    [
        (np.ones(1, "f4"), {"type": DataType.DT_INT32}, [0x3F800000]),
        (np.ones(1, "f4"), {"type": DataType.DT_UINT16}, [[0, 0x3F80]]),
        (np.ones(1, "f4"), {"type": DataType.DT_UINT16, "keep_dim": True}, [0, 0x3F80]),
        (np.array([[0, 0x3F80]], "u2"), {"type": DataType.DT_FLOAT}, [1]),
    ],
)
def test_bitcast(x, attrs, expected):
    check("Bitcast", [x], expected, **attrs)


def test_mixed_types_and_shapes_are_refused():
    with pytest.raises(GeError, match="add a Cast"):
        run("Add", normal(2), np.arange(2))
    with pytest.raises(GeError, match="broadcast"):
        run("Add", normal(2), normal(3))
