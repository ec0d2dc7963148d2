"""The built-in fusions: each fires where it should, nowhere else, and keeps the numbers."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from ge.compiler import compile, optimize
from ge.es import all as op
from ge.graph import Format
from tests.passes.harness import assert_same_results, first, trace

CASES = Path(__file__).parents[1] / "data/onnx-cases"


def fused(graph, tolerance=1e-4):
    result = optimize(graph)
    assert_same_results(graph, result, tolerance)
    return [node.type for node in result.ops]


def weights(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(0.5, 1.5, shape).astype(np.float32)


def statistics(channels):
    return [weights(channels, seed=seed) for seed in range(4)]


def conv(x, filter=None, bias=None, **attrs):
    attrs = {"strides": [1] * 4, "pads": [1] * 4, "data_format": "NCHW", **attrs}
    return op.Conv2D(x, weights(4, 4, 3, 3) if filter is None else filter, bias, **attrs)


def norm(x, channels=4, **attrs):
    attrs = {"data_format": "NCHW", "is_training": False, "epsilon": 0.1, **attrs}
    return op.BatchNorm(x, *statistics(channels), **attrs).y


def filter_in(x, format, *shape):
    return x.get_owner_builder().create_const(weights(*shape)).set_format(format)


def transposed(x, filter, groups):
    sizes = {"strides": [1, 1, 2, 2], "pads": [0] * 4}
    return op.Conv2DTranspose([0] * 4, x, filter, groups=groups, data_format="NCHW", **sizes)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: norm(conv(x)),
        lambda x: norm(norm(conv(x, bias=weights(4)))),
        lambda x: norm(conv(x, weights(8, 1, 3, 3), groups=4), 8),
        lambda x: norm(conv(x, filter_in(x, Format.FORMAT_HWCN, 4, 4, 4, 4))),
        lambda x: norm(conv(x, weights(3, 3, 4, 6), data_format="NHWC"), 6, data_format="NHWC"),
        lambda x: op.BNInfer(conv(x), *statistics(4), epsilon=1e-3),
        lambda x: op.BatchNormV3(conv(x), *statistics(4), is_training=False).y,
        lambda x: norm(op.Conv2DV2(x, weights(4, 4, 3, 3), strides=[1] * 4, pad_mode="SAME")),
        lambda x: norm(transposed(x, weights(4, 3, 2, 2), 2), 6),
        lambda x: norm(transposed(x, filter_in(x, Format.FORMAT_HWCN, 2, 2, 3, 4), 2), 6),
    ],
)
def test_batch_norm_folds_into_a_convolution(function):
    (type,) = fused(trace(function, [2, 4, 4, 4]))
    assert type.startswith("Conv2D")


@pytest.mark.parametrize(
    ("shape", "folds"), [([2, 4, 2, 8], True), ([2, 4, 16, 1], True), ([4, 4, 4, 2], False)]
)
def test_batch_norm_folds_through_a_reshape_that_keeps_the_channels(shape, folds):
    graph = trace(lambda x: norm(op.Reshape(conv(x), shape)), [2, 4, 4, 4])
    assert fused(graph) == ["Conv2D", "Reshape"] + ["BatchNorm"] * (not folds)


@pytest.mark.parametrize("type", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("sizes", ["2, 4, 9", "batch, 4, length"])
def test_batch_norm_folds_into_a_1d_convolution_from_onnx(type, sizes):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 17]>
        g (float[{sizes}] x) => (float[?, 4, ?] y) {{
            product = {type}(x, w)
            y = BatchNormalization(product, scale, offset, mean, variance)
        }}""")
    arrays = [weights(4, 4, 3), *statistics(4)]
    names = ["w", "scale", "offset", "mean", "variance"]
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, arrays, names))
    x = weights(2, 4, 9)

    assert not any("Norm" in node.type or "BN" in node.type for node in optimize(model).ops)
    (result,) = compile(model, {"ge.verify": "true"}).run([x])
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    np.testing.assert_allclose(result, expected, rtol=1e-4)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: norm(conv(x), is_training=True),
        lambda x: norm(conv(x), data_format="NHWC"),
        lambda x: norm(conv(x, x)),
        lambda x: [norm(y := conv(x)), y],
        lambda x: norm(y := conv(x)) + y,
        lambda x: list(op.BatchNorm(conv(x), *statistics(4), 0.1, "NCHW", False)[:2]),
        lambda x: op.BNInfer(conv(x), *statistics(4)[:3], np.zeros(4, np.float32), epsilon=0),
    ],
)
def test_batch_norm_stays(function):
    assert {"BatchNorm", "BNInfer"} & set(fused(trace(function, [4, 4, 4, 4])))


def depthwise(x):
    return op.DepthwiseConv2D(x, weights(3, 3, 4, 2), strides=[1] * 4, pads=[1] * 4)


@pytest.mark.parametrize(
    ("function", "types"),
    [
        (
            lambda x: (conv(x) + weights(4, 1, 1)) * weights(1, 4, 1, 1) + weights(4, 1, 1),
            ["Conv2D"],
        ),
        (
            lambda x: op.BiasAdd(depthwise(x), weights(8)) * weights(8) + weights(8),
            ["DepthwiseConv2D"],
        ),
        (lambda x: norm(depthwise(x), 8, data_format="NHWC"), ["DepthwiseConv2D"]),
        (lambda x: conv(x) * weights(4) + weights(4), ["Conv2D", "Mul", "Add"]),  # along the width
        (lambda x: conv(x) * weights(4, 4, 1) + weights(4, 1, 1), ["Conv2D", "Mul", "Add"]),
    ],
)
def test_a_written_out_batch_norm_folds_if_it_is_by_channel(function, types):
    assert fused(trace(function, [4, 4, 4, 4])) == types


def test_shared_weights_stay_right_and_the_result_keeps_its_names():
    def function(x, y):
        shared = x.get_owner_builder().create_const(weights(4, 4, 3, 3))
        return [norm(conv(x, shared)), conv(y, shared)]

    graph = trace(function, [1, 4, 3, 3], [1, 4, 3, 3])
    graph.outputs[0].name = "normed"
    assert fused(graph) == ["Conv2D", "Conv2D"]
    result = optimize(graph).outputs[0]
    assert (result.name, result.node.sources) == ("normed", ("Conv2D_1", "BatchNorm_6"))


def standardized(
    x, axes=(-1,), second=None, square=lambda d: op.Pow(d, 2.0), keep=True, epsilon=1e-3
):
    centred = x - op.ReduceMean(x, list(axes), keep_dims=keep)
    variance = op.ReduceMean(square(centred), list(second or axes), keep_dims=keep)
    return op.RealDiv(centred, op.Sqrt(epsilon + variance))


def with_attributes(x):
    centred = x - op.ReduceMeanD(x, axes=[2], keep_dims=True)
    return op.Rsqrt(op.ReduceMeanD(op.Square(centred), axes=[-1], keep_dims=True) + 0.1) * centred


@pytest.mark.parametrize(
    ("function", "rest"),
    [
        (lambda x: standardized(x) * weights(4) + weights(4, seed=1), []),
        (lambda x: weights(1, 1, 4) + weights(4) * standardized(x, square=lambda d: d * d), []),
        (lambda x: standardized(x, [1, 2]) * weights(4, 4) + weights(4), []),
        (lambda x: standardized(x) * 2.0, []),
        (lambda x: standardized(x, [2], [-1]), []),
        (with_attributes, []),
        (lambda x: standardized(x) + weights(4), ["Add"]),
        (lambda x: standardized(x) * weights(4) + x, ["Add"]),
        (lambda x: standardized(x) * weights(4, 1) + weights(4), ["Mul", "Add"]),
        (lambda x: standardized(x) * weights(1, 1, 1, 4), ["Mul"]),
        (lambda x: [y := standardized(x), y * weights(4)], ["Mul"]),
    ],
)
def test_layer_norm(function, rest):
    assert fused(trace(function, [4, 4, 4])) == ["LayerNormV3", *rest]


def test_layer_norm_with_dynamic_sizes_and_parameters_as_inputs():
    graph = trace(lambda x, g, b: standardized(x) * g + b, [-1, -1, 4], [4], [4])
    assert [node.type for node in optimize(graph).ops] == ["LayerNormV3"]
    assert "LayerNormV3" not in [n.type for n in optimize(trace(standardized, [2, -1])).ops]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: standardized(x, [1]),
        lambda x: standardized(x, [0, 2]),
        lambda x: standardized(x, [2], [1]),
        lambda x: standardized(x, keep=False),
        lambda x: standardized(x, square=lambda d: op.Pow(d, 4.0)),
        lambda x: standardized(x, square=lambda d: op.Square(x)),
        lambda x: standardized(x, epsilon=weights(4)),
        lambda x: standardized(x, epsilon=[[[[0.1]]]]),
    ],
)
def test_layer_norm_lookalikes(function):
    assert "LayerNormV3" not in fused(trace(function, [4, 4, 4]))


BETA = math.sqrt(2 / math.pi)


def erf_gate(x, root=2**0.5, one=1.0):
    return op.Erf(op.RealDiv(x, root)) + one


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("function", "approximate"),
    [
        (lambda x: x * erf_gate(x) * 0.5, "none"),
        (lambda x: x * (0.5 * erf_gate(x)), "none"),
        (lambda x: x * 0.5 * erf_gate(x, 1.41421), "none"),
        (lambda x: (1 + op.Erf(0.70710678 * x)) * (0.5 * x), "none"),
        (lambda x: 0.5 * (x * (1 + op.Tanh(BETA * (x + 0.044715 * (x * (x * x)))))), "tanh"),
        (lambda x: x * (0.5 * (op.Tanh(BETA * (x + 0.044715 * op.Pow(x, 3.0))) + 1)), "tanh"),
        (lambda x: 0.5 * x * (1 + op.Tanh(x * 0.7978845608 * (1 + 0.044715 * x * x))), "tanh"),
    ],
)
def test_gelu(function, approximate, dtype):
    graph = trace(function, [3, 50], dtype=dtype)
    assert fused(graph, 1e-5 if dtype is np.float32 else 5e-3) == ["GeluV2"]
    assert first(optimize(graph), "GeluV2").attrs["approximate"] == approximate


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * erf_gate(x) * 0.501,
        lambda x: x * erf_gate(x, root=1.41) * 0.5,
        lambda x: x * erf_gate(x, one=[1.0, 2.0]) * 0.5,
        lambda x: x * erf_gate(x) * [[[0.5]]],
        lambda x: op.Neg(x) * erf_gate(x) * 0.5,
        lambda x: [x * (gate := erf_gate(x)) * 0.5, gate],
        lambda x: x * (op.Erf(op.RealDiv(2**0.5, x)) + 1.0) * 0.5,
    ],
)
def test_gelu_lookalikes(function):
    assert "GeluV2" not in fused(trace(function))


@pytest.mark.parametrize(
    ("case", "type", "count"),
    [
        ("layernorm_lookalikes", "LayerNormV3", 0),
        ("conv_bn_shared_weights", "BatchNorm", 0),
        ("conv_bn_conv_output_reused", "BatchNorm", 2),
    ],
)
def test_onnx_cases(case, type, count):
    path = CASES / case / "model.onnx"
    result = optimize(path)
    assert Counter(node.type for node in result.ops)[type] == count
    assert_same_results(optimize(path, passes=[]), result, 1e-4)
