"""Reductions, sorting, products and norms, against float64 formulas and ONNX Runtime."""

import numpy as np
import pytest

from ge.graph import DataType
from tests.ops.harness import channels_last, check, normal, ort, run


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("ReduceSum", "ReduceSumD"),
        ("ReduceMean", "ReduceMeanD"),
        ("ReduceMax", "ReduceMaxD"),
        ("ReduceMin", "ReduceMinD"),
        ("ReduceProd", "ReduceProdD"),
        ("ReduceLogSum", None),
        ("ReduceLogSumExp", None),
    ],
)
def test_reductions(name, twin, keep):
    x = abs(normal(2, 3, 4))
    y = ort(name, x, [-1, 0], keepdims=keep)
    check(name, [x, [-1, 0]], y, keep_dims=keep)
    if twin:
        check(name, [x, []], x, keep_dims=keep)
        check(twin, [x], y, axes=[-1, 0], keep_dims=keep)
        check(twin, [x], ort(name, x, keepdims=keep), axes=[], keep_dims=keep)


def test_reductions_of_nothing_and_of_integers():
    for name, y in {"Sum": 0, "Prod": 1, "Mean": np.nan, "Max": -np.inf, "Min": np.inf}.items():
        check(f"Reduce{name}", [normal(2, 0), 1], [y, y])
    check("ReduceSum", [np.array([1, 2]), []], 3, noop_with_empty_axes=False)
    check("ReduceMean", [np.array([[-100, -101], [100, 101]], "i1"), 1], [-100, 100])
    check("ReduceMeanWithCast", [np.array([1, 2]), 0], 1.5, dtype=DataType.DT_FLOAT)
    flags = np.array([[True, False], [True, True]])
    check("ReduceAll", [flags, 1], [False, True])
    check("ReduceAny", [~flags, 1], [True, False])
    check("ReduceLogSumExp", [np.array([1000, 1000], "f4"), 0], 1000 + np.log(2))


def test_norms_and_spreads():
    x = normal(3, 4)
    check("LpNorm", [x], np.linalg.norm(x))
    check("LpNorm", [x], abs(x).max(0), p=2**31 - 1, axes=[0])
    check("LpNormV2", [x], np.linalg.norm(x, 1.5, 1, True), p=1.5, axes=[1], keepdim=True)
    check("L2Normalize", [x], ort("LpNormalization", x, axis=1), axis=[1])
    check("ReduceStdWithMean", [x, x.mean(1, keepdims=True)], x.std(1, ddof=1), dim=[1])


def test_searches():
    x = np.array([[1, 5, 5], [2, 0, 0]], "f4")
    check("ArgMaxV2", [x, -1], [1, 0])
    check("ArgMaxD", [x], [1, 0, 0], dimension=0)
    check("ArgMin", [x, 1], [0, 1])
    check("ArgMaxWithValue", [x], ([[1], [0]], [[5], [2]]), dimension=1, keep_dims=True)
    check("ArgMinWithValue", [x], ([0, 1], [1, 0]), dimension=1)
    check("Sort", [x], ([[5, 5, 1], [2, 0, 0]], [[1, 2, 0], [0, 1, 2]]), descending=True)
    check("SearchSorted", [np.sort(x), x[:, 1:2]], [[3], [2]], right=True)
    check("SearchSorted", [x[1], x, np.array([1, 2, 0])], [[2, 3, 3], [2, 0, 0]])


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("second", [False, True])
def test_along_an_axis(first, second):
    x = normal(4, 5).round()
    check(
        "Cumsum",
        [x, 0],
        ort("CumSum", x, 0, exclusive=first, reverse=second),
        exclusive=first,
        reverse=second,
    )
    for name in ("TopK", "TopKV2"):
        check(
            name,
            [x, 3],
            ort("TopK", x, [3], axis=-second, largest=first, outputs=2),
            dim=-second,
            largest=first,
        )


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2, 3), (3, 4)),
        ((5, 1, 2, 3), (2, 3, 4)),
        ((3,), (2, 3, 4)),
        ((2, 3), (3,)),
        ((2, 0), (0, 4)),
    ],
)
def test_batched_products(left, right):
    a, b = normal(*left), normal(*right)
    y = ort("MatMul", a, b)
    check("BatchMatMul", [a, b], y)
    check("BatchMatMulV2", [a, b, bias := normal(y.shape[-1])], y + bias)


@pytest.mark.parametrize("name", ["MatMul", "MatMulV2", "MatMulV3"])
def test_transposed_products(name):
    a, b, c = normal(3, 2), normal(4, 3), normal(4)
    check(
        name,
        [a, b, c],
        ort("Gemm", a, b, c, transA=1, transB=1),
        transpose_x1=True,
        transpose_x2=True,
    )


def test_other_products():
    a, b, c = normal(2, 3, 4), normal(5, 4), normal(5)
    check("BatchMatMul", [a, b], a @ b.T, adj_x2=True)
    check("GEMM", [a, b, c, [2.0], 3.0], 2 * a @ b.T + 3 * c, transpose_b=True)
    check("FullyConnection", [a, b, c], a @ b.T + c, num_output=5, axis=2)
    w = normal(12, 5)
    check("FullyConnection", [a, w], a.reshape(2, 12) @ w, num_output=5, transpose=True)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bij, bjk -> bik", [(2, 3, 4), (2, 4, 5)]),
        ("...ba,...a", [(5, 1, 2, 3), (4, 3)]),
        ("ii->i", [(3, 3)]),
        ("ba", [(2, 3)]),
    ],
)
def test_einsum(equation, shapes):
    x = tuple(normal(*shape) for shape in shapes)
    check("Einsum", [x], np.einsum(equation, *x), equation=equation, N=len(x))


def test_softmaxes():
    x = normal(2, 3, 4) * 50
    check("SoftmaxV2", [x], ort("Softmax", x, axis=1), axes=[1])
    check("LogSoftmaxV2", [x], ort("LogSoftmax", x, axis=1, opset=11), axes=[1, 2])
    check("SoftmaxV2", [np.array([[-np.inf, 0], [-np.inf] * 2], "f4")], [[0, 1], [np.nan] * 2])
    check("LogSoftmaxV2", [np.zeros(3, "f4")], [-np.log(3)] * 3)
    assert run("LogSoftmaxV2", np.array([0, -18], "f4"))[0][0] == pytest.approx(
        -np.exp(-18), 1e-5, 0
    )


def test_layer_norms():
    x, other, gamma, beta = normal(2, 3, 4), normal(2, 3, 4), normal(3, 4), normal(3, 4)
    y, mean, rstd = ort("LayerNormalization", x, gamma, beta, axis=1, outputs=3)
    axes = {"begin_norm_axis": 1, "begin_params_axis": 1}
    check(
        "LayerNorm", [x, gamma, beta], (y, mean, x.var((1, 2), keepdims=True)), epsilon=1e-5, **axes
    )
    check("LayerNormV3", [x, gamma, beta], (y, mean, rstd), **axes)
    check("LayerNormV4", [x, [3, 4], gamma], (y - beta, mean, rstd))
    check("AddLayerNorm", [x - other, other, gamma, beta], (y, mean, rstd, x))
    rstd = ((x**2).mean((1, 2), keepdims=True) + 1e-6) ** -0.5
    check("RmsNorm", [x, gamma], (x * rstd * gamma, rstd))
    check("AddRmsNorm", [x - other, other, gamma], (x * rstd * gamma, rstd, x))


def test_batch_norms():
    x, (scale, offset, mean, variance) = normal(2, 3, 4, 3), abs(normal(4, 3))
    operands = [scale, offset, mean, variance]
    y = ort("BatchNormalization", x, *operands)
    check("BNInfer", [x, *operands], y, epsilon=1e-5)
    check(
        "BNInfer",
        [channels_last(x), *operands],
        channels_last(y),
        epsilon=1e-5,
        formats={0: "NHWC"},
    )
    check(
        "BatchNorm",
        [channels_last(x), *operands],
        channels_last(y),
        epsilon=1e-5,
        is_training=False,
    )
    check("BatchNormV3", [x, *operands], (y, mean, variance), is_training=False)
    check("BNInference", [x, mean * 2, variance * 2, [2.0], scale, offset], y)
    check("BNInferenceD", [x, -mean, (variance + 1e-5) ** -0.5, scale, offset], y)
    check("Scale", [x, scale, offset], x * scale[:, None, None] + offset[:, None, None])

    own_mean, unbiased = x.mean((0, 2, 3)), x.var((0, 2, 3), ddof=1)
    y = ort("BatchNormalization", x, scale, offset, own_mean, x.var((0, 2, 3)))
    check(
        "BatchNorm", [x, scale, offset], (y, own_mean, unbiased), epsilon=1e-5, data_format="NCHW"
    )
    check(
        "BatchNormV3",
        [x, *operands],
        (y, 0.9 * mean + 0.1 * own_mean, 0.9 * variance + 0.1 * unbiased),
    )


def test_group_and_instance_norms():
    x, gamma, beta = normal(2, 4, 3, 2), normal(4), normal(4)
    y, groups = (
        ort("GroupNormalization", x, gamma, beta, num_groups=2, epsilon=1e-4, opset=21),
        x.reshape(2, 2, -1),
    )
    check(
        "GroupNorm",
        [x, gamma, beta],
        (y, groups.mean(2), groups.var(2)),
        num_groups=2,
        formats={0: "NCHW"},
    )
    check(
        "GroupNormV2",
        [channels_last(x), gamma, beta],
        (channels_last(y), None, (groups.var(2) + 1e-4) ** -0.5),
        num_groups=2,
    )
    check("GroupNormSilu", [x, gamma, beta], y / (1 + np.exp(-y)), num_groups=2, eps=1e-4)
    y = ort("InstanceNormalization", x, gamma, beta, epsilon=1e-6)
    check("InstanceNorm", [x, gamma, beta], y, data_format="NCHW")
    check("InstanceNorm", [channels_last(x), gamma, beta], channels_last(y))
    check("LRN", [x], ort("LRN", x, size=3, alpha=1.5, beta=0.5), depth_radius=1, alpha=0.5)
