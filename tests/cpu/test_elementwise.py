import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ge.compiler
from ge.es import all as es
from ge.graph import Graph, TensorType, dims, to_data_type
from ge.ops import add_op
from tests.cpu.harness import build, check, kernels, sample, shapes

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, -1e-30, 88.7, 89, -88, -104, 1e30, -1e30, 0.5]
FLOATS = np.concatenate([SPECIAL, np.linspace(-12, 12, 401), np.geomspace(1e-8, 1e4, 90)])

POLYNOMIAL = [
    "Exp",
    "Expm1",
    "Log",
    "Log1p",
    "Erf",
    "Sin",
    "Cos",
    "Tanh",
    "Sigmoid",
    "LogSigmoid",
    "Softplus",
    "Mish",
    "Swish",
    "Gelu",
    "GeluV2",
    "FastGelu",
    "Elu",
    "Selu",
    "CeluV2",
    "HardSigmoid",
    "HardSwish",
    "Softsign",
    "Sqrt",
    "Rsqrt",
    "Reciprocal",
    "Abs",
    "Neg",
    "Sign",
    "Square",
    "Relu",
    "Relu6",
    "LeakyRelu",
    "Threshold",
    "ThresholdedRelu",
    "Floor",
    "Ceil",
    "Trunc",
    "Round",
    "IsNan",
    "IsInf",
    "IsFinite",
]
FROM_LIBM = ["Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"]
BINARY = [
    "Add",
    "Sub",
    "Mul",
    "Div",
    "FloorDiv",
    "TruncateDiv",
    "Mod",
    "FloorMod",
    "Maximum",
    "Minimum",
    "SquaredDifference",
    "Equal",
    "NotEqual",
    "Less",
    "LessEqual",
    "Greater",
    "GreaterEqual",
]


def assert_each_element_is_close(names, *arrays, rtol, atol):
    graph = build(lambda *inputs: [getattr(es, name)(*inputs) for name in names], arrays)
    model = ge.compiler.compile(graph, passes=[])
    assert model.summary()["engines"] == {"cpu": len(names)}
    expected = ge.compiler.compile(graph, {"ge.engine": "host"}, passes=[]).run(arrays)
    for name, got, wanted in zip(names, model.run(arrays), expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol, atol, err_msg=name, strict=True)


@pytest.mark.parametrize("names", [POLYNOMIAL, FROM_LIBM], ids=["own", "libm"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_agree_with_the_reference_on_nan_and_infinity_too(target, names, dtype):
    assert_each_element_is_close(names, FLOATS.astype(dtype), rtol=2e-6, atol=3e-7)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("Exp", math.exp),
        ("Log", math.log),
        ("Tanh", math.tanh),
        ("Erf", math.erf),
        ("Expm1", math.expm1),
        ("Log1p", math.log1p),
    ],
)
def test_polynomials_keep_their_relative_accuracy(name, formula):
    x = np.geomspace(1e-30, 80, 20_000, dtype=np.float32)
    (y,) = ge.compiler.compile(build(getattr(es, name), [x])).run([x])
    np.testing.assert_allclose(y, [*map(formula, x.tolist())], rtol=5e-7)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integer_arithmetic_wraps_and_never_traps(target, dtype):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.max, 0, 1, 2, 7], dtype)
    edges = np.concatenate([edges, np.array([-1, -2, -7]).astype(dtype)])
    names = [*BINARY, "LeftShift", "RightShift"]
    assert_each_element_is_close(names, edges[:, None], edges[None], rtol=0, atol=0)


def test_binary_floats(target):
    edges = np.array([0.0, np.inf, -np.inf, np.nan, 1.5, -2.25, 7, -7, 3], np.float32)
    assert_each_element_is_close([*BINARY, "Pow"], edges[:, None], edges[None], rtol=1e-6, atol=0)


@pytest.mark.parametrize("narrow", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_convert_exactly(target, narrow):
    every = np.arange(2**16, dtype=np.uint16).view(narrow)
    wide = every.astype(np.float32)
    with np.errstate(all="ignore"):
        between = np.concatenate([wide[:-1] / 2 + wide[1:] / 2, wide * np.float32(1.003)])
    for x, dtype in ((every, np.float32), (between, narrow)):
        graph = build(lambda x, t=dtype: es.Cast(x, dst_type=to_data_type(t)), [x])
        (y,) = ge.compiler.compile(graph).run([x])
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(y.astype(np.float32), x.astype(dtype).astype(np.float32))


def test_a_fused_chain_rounds_after_each_bfloat16_operator():
    x = np.array([256.0], ml_dtypes.bfloat16)
    model = check(lambda x: x + 1.0 - 256.0, x, tolerance=0)
    assert model.run([x])[0] == 0


@pytest.mark.parametrize("source", ["bool", "int8", "uint16", "int64", "float32", "float64"])
def test_casts(target, source):
    targets = ["bool", "int8", "int32", "uint32", "int64", "float16", "float32", "float64"]
    x = np.abs(sample((37,)) * 30).astype(source)
    check(lambda x: [es.Cast(x, dst_type=to_data_type(t)) for t in targets], x, tolerance=0)


@settings(max_examples=12)
@given(shape=shapes(0), data=st.data())
def test_broadcasting_chains_are_one_kernel(target, shape, data):
    other = tuple(data.draw(st.sampled_from([1, n])) for n in shape)[data.draw(st.integers(0, 2)) :]
    dynamic = [data.draw(st.sets(st.integers(0, 3))) for _ in range(2)]
    a, b = sample(shape), sample(other, seed=1)
    model = check(lambda a, b: (a + b) * es.Sigmoid(a + b) - b, a, b, dynamic=dynamic)
    assert kernels(model) == ["Map"]


@pytest.mark.parametrize("a_shape", [(3, 20), (1, 20), (3, 1), (1, 1)])
def test_whether_a_symbolic_axis_stretches_is_decided_at_run_time(a_shape):
    graph = Graph()
    types = (TensorType(np.dtype("f4"), (dims.fresh(), dims.fresh())) for _ in range(2))
    graph.set_outputs(add_op(graph, "Sub", [*map(graph.add_input, types)]).outputs)
    a, b = sample(a_shape), sample((3, 20), seed=1)
    model = ge.compiler.compile(graph)
    assert model.summary()["engines"] == {"cpu": 1}
    np.testing.assert_array_equal(model.run([a, b])[0], a - b)
    np.testing.assert_array_equal(model.run([b, a])[0], b - a)


def test_a_long_chain_needs_no_recursion():
    def chain(x):
        for _ in range(1500):
            x = es.Relu(x) + 0.001
        return x

    check(chain, sample((5,)))


def test_sine_and_cosine_are_accurate_near_their_zeros_and_far_out(target):
    zeros = np.arange(1, 600_000, 301) * (np.pi / 2)
    x = np.concatenate([zeros, -zeros, np.linspace(-7, 7, 999), np.geomspace(1e-30, 1e30, 300)])
    x = x.astype(np.float32)
    model = ge.compiler.compile(build(lambda x: [es.Sin(x), es.Cos(x)], [x]))
    for got, function in zip(model.run([x]), (np.sin, np.cos), strict=True):
        np.testing.assert_allclose(got, function(x.astype(np.float64)), rtol=3e-7)
