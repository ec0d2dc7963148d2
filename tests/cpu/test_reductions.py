import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ge.es import all as es
from tests.cpu.harness import check, const, sample, shapes

REDUCTIONS = [
    *((name, "float32") for name in ("Sum", "Mean", "Max", "Min")),
    ("Sum", "int64"),
    ("Prod", "int32"),
    ("Max", "uint8"),
    ("Mean", "float16"),
    ("All", "bool"),
    ("Any", "bool"),
]


@settings(max_examples=16)
@given(shape=shapes(), kind=st.sampled_from(REDUCTIONS), keep=st.booleans(), data=st.data())
def test_reductions(target, shape, kind, keep, data):
    axes = data.draw(st.sets(st.integers(0, len(shape) - 1), min_size=1))
    perm = data.draw(st.permutations(range(len(shape))))
    reduce = getattr(es, f"Reduce{kind[0]}")
    check(
        lambda x: reduce(es.Transpose(x, list(perm)), list(axes), keep_dims=keep),
        sample(shape, kind[1]),
        dynamic=[data.draw(st.sets(st.integers(0, 3)))],
        tolerance=1e-3 if kind[1] == "float16" else 2e-5,
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_long_sums_stay_accurate(axis):
    x = np.moveaxis(np.full((1_000_003, 3), 0.1, np.float32), 0, axis).copy()
    check(lambda x: es.ReduceSum(x, [axis]), x, tolerance=5e-5)


@pytest.mark.parametrize("name", ["ReduceMax", "ReduceMin", "ReduceSum", "ReduceMean"])
@pytest.mark.parametrize("shape", [(4, 21), (4, 0), (0, 4)])
def test_nan_and_empty_axes(name, shape):
    x = sample(shape)
    x[1:2, 3:4] = np.nan
    for dynamic in ((), [(0, 1)]):
        check(lambda x: [getattr(es, name)(x, [axis]) for axis in (0, 1)], x, dynamic=dynamic)


@settings(max_examples=12)
@given(
    shape=st.tuples(
        st.integers(1, 2), st.sampled_from([1, 3, 17]), st.integers(4, 9), st.integers(4, 20)
    ),
    window=st.lists(st.integers(2, 3), min_size=2, max_size=2),
    strides=st.lists(st.integers(1, 3), min_size=2, max_size=2),
    pads=st.lists(st.integers(0, 1), min_size=4, max_size=4),
    flags=st.tuples(*[st.booleans()] * 3),
)
def test_pools(target, shape, window, strides, pads, flags):
    attrs = {
        "ksize": [1, 1, *window],
        "strides": [1, 1, *strides],
        "pads": pads,
        "ceil_mode": flags[0],
    }
    check(
        lambda x: [
            es.MaxPoolV3(x, **attrs),
            es.AvgPoolV2(x, exclusive=flags[1], **attrs),
            es.GlobalAveragePool(x),
        ],
        sample(shape) - 3,
        dynamic=[(0, 2, 3)] * flags[2],
    )


@settings(max_examples=12)
@given(shape=shapes(), dynamic=st.booleans(), data=st.data())
def test_softmax_and_layer_norm(target, shape, dynamic, data):
    axis = data.draw(st.integers(0, len(shape) - 1))

    def norms(x, gamma):
        return [
            es.SoftmaxV2(x * 40.0, axes=[axis]),
            es.LogSoftmaxV2(x, axes=[axis]),
            es.LayerNormV3(x + 5.0, gamma, gamma, begin_norm_axis=axis).y,
            es.RmsNorm(x, gamma).y,
        ]

    check(
        norms, sample(shape), sample(shape[axis:]), dynamic=[range(4)] * 2 * dynamic, tolerance=1e-4
    )


def test_softmax_of_infinities(target):
    x = np.zeros((4, 19), np.float32)
    x[0, 3], x[1], x[2, 18], x[3, 0] = -np.inf, -np.inf, np.inf, np.nan
    check(es.SoftmaxV2, x)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_channel_norms(target, layout):
    def norms(x):
        a, b, c = (const(x, sample((12,), seed=seed)) for seed in range(3))
        return [
            es.BatchNorm(x, a, b, c, c * c, is_training=False, data_format=layout).y,
            es.InstanceNorm(x, a, b, data_format=layout).y,
            es.GroupNorm(x, a, b, num_groups=3, data_format=layout).y,
        ]

    check(norms, sample((2, 12, 5, 7) if layout == "NCHW" else (2, 5, 7, 12)), dynamic=[(0, 2)])


@pytest.mark.parametrize("axis", [0, 1])
def test_searches_and_running_sums(target, axis):
    x = np.round(sample((9, 35)))
    x[2, 20] = x[2, 30] = np.nan

    def function(x):
        sums = [
            es.Cumsum(x, axis, exclusive=a, reverse=b) for a in (False, True) for b in (False, True)
        ]
        return [es.ArgMaxV2(x, axis), es.ArgMin(x, axis), *sums]

    check(function, x)


def test_the_pools_that_pytorch_gives():
    def function(x):
        attrs = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "pads": [1, 1, 1, 1]}
        means = [es.AdaptiveAvgPool2d(x, output_size=size) for size in ([1, 1], [3, 8], [2, 2])]
        return [es.MaxPoolWithArgmaxV1(x, **attrs).y, *means]

    check(function, sample((2, 17, 6, 8)))


@pytest.mark.parametrize("dynamic", [(), (2, 3)])
def test_a_window_far_larger_than_the_image_costs_no_more_than_the_image(dynamic):
    x = sample((2, 20, 7, 5))
    attrs = {"ksize": [1, 1, 10**5, 10**5], "strides": [1, 1, 10**5, 10**5], "ceil_mode": True}

    def pools(x):
        return [es.MaxPoolV3(x, **attrs), es.AvgPoolV2(x, **attrs)]

    highest, mean = check(pools, x, dynamic=[dynamic]).run([x])
    np.testing.assert_array_equal(highest, x.max((2, 3), keepdims=True))
    np.testing.assert_allclose(mean, x.mean((2, 3), keepdims=True), atol=1e-6)


def test_log_softmax_keeps_tiny_log_probabilities():
    x = np.array([[30, 0, 1], [2, 2, -np.inf]], np.float32)
    (y,) = check(es.LogSoftmaxV2, x).run([x])
    np.testing.assert_allclose(y[:, 0], [-(np.exp(-30) + np.exp(-29)), -np.log(2)], rtol=1e-5)
