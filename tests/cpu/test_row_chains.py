"""Depthwise convolutions and pools that run by rows with the products beside them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ge.compiler
import ge.runtime
from ge.es import all as es
from tests.cpu.harness import build, check, const, kernels, sample
from tests.cpu.test_int8 import real, requantised, steps, weights
from tests.cpu.test_products import convolution


def pointwise(x, inputs, outputs):
    return convolution(x, const(x, sample((outputs, inputs, 1, 1))), "NHWC", pads=[0] * 4)


def depthwise(x, channels, size=(3, 3), strides=(1, 1), dilations=(1, 1), pads=(1, 1, 1, 1)):
    filter = const(x, sample((channels, 1, *size)))
    return convolution(x, filter, "NHWC", strides, dilations, pads=list(pads), groups=channels)


def inverted_residual(x, inputs=8, channels=20):
    y = es.Relu6(depthwise(es.Relu6(pointwise(x, inputs, channels)), channels))
    return pointwise(y, channels, inputs) + x


def test_an_inverted_residual_is_one_chain(target, small_images):
    assert kernels(check(inverted_residual, sample((2, 7, 9, 8)))) == ["Map", "RowChain"]


PAIRS = st.tuples(st.integers(1, 3), st.integers(1, 3))


@pytest.mark.usefixtures("small_images")
@settings(max_examples=25)
@given(
    size=st.tuples(st.integers(2, 5), st.integers(2, 5)),
    strides=PAIRS,
    dilations=PAIRS,
    pads=st.tuples(*[st.integers(0, 3)] * 4),
    channels=st.sampled_from([9, 16, 40]),
    dynamic=st.sampled_from([(), (0,), (1,), (0, 1, 2)]),
)
def test_any_window(size, strides, dilations, pads, channels, dynamic):
    def block(x):
        y = depthwise(pointwise(x, 8, channels) + 1.0, channels, size, strides, dilations, pads)
        return pointwise(y, channels, 5)

    assert "RowChain" in kernels(check(block, sample((2, 17, 19, 8)), dynamic=[dynamic]))


def test_a_pool_after_a_first_layer(target, small_images):
    def stem(x):
        y = convolution(x, const(x, sample((16, 3, 5, 5))), "NHWC", (2, 2), pads=[2] * 4) - 20.0
        return es.MaxPool(y, [1, 3, 3, 1], [1, 2, 2, 1], "SAME", data_format="NHWC")

    assert kernels(check(stem, sample((2, 18, 21, 3))))[-1] == "RowChain"


@pytest.mark.parametrize("kept", [0, 1])
def test_an_image_that_others_read_is_still_made(small_images, kept):
    def block(x):
        wide = pointwise(x, 8, 16)
        images = [wide, depthwise(wide, 16, pads=[0] * 4)]
        return [pointwise(images[1], 16, 8), es.ReduceMax(images[kept], [1, 2])]

    assert sorted(kernels(check(block, sample((1, 6, 7, 8)))))[-2:] == ["Product", "RowChain"]


@pytest.mark.parametrize("shape", [(2, 4, 16, 16), (2, 16, 4, 16), (1, 16, 8, 16), (4, 4, 8, 16)])
def test_images_that_are_reshaped_on_the_way(small_images, shape):
    def block(x):
        y = depthwise(es.Reshape(pointwise(x, 8, 16), shape), 16, (2, 2), pads=[0] * 4)
        return pointwise(es.Transpose(y, [0, 2, 1, 3]), 16, 8)

    check(block, sample((2, 8, 8, 8)))


def test_padding_of_any_value(small_images):
    def block(x):
        y = es.PadV2(pointwise(x, 8, 16), [[0, 0], [2, 1], [0, 3], [0, 0]], np.float32(7))
        return depthwise(y, 16, pads=[0] * 4)

    assert kernels(check(block, sample((2, 9, 8, 8)))) == ["Map", "RowChain"]


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_quantised_block(target, small_images, dtype):
    def layer(x, shape, scale, **attrs):
        y = convolution(x, weights(x, shape), "NHWC", **attrs)
        return real(requantised(y, dtype, scale), dtype, scale)

    def block(x):
        y = layer(real(x, dtype), (24, 8, 1, 1), 0.25, pads=[0] * 4)
        y = layer(y, (24, 1, 3, 3), 0.5, pads=[1] * 4, groups=24)
        return layer(y, (8, 24, 1, 1), 2.0, pads=[0] * 4)

    assert kernels(check(block, steps(dtype, 2, 5, 6, 8), tolerance=0))[-1] == "RowChain"


def test_threads_share_a_large_image_and_hold_only_rows_of_it(tmp_path):
    x = sample((3, 64, 64, 8))
    graph = build(lambda x: inverted_residual(x, channels=96), [x])
    ge.compiler.compile(graph).save(tmp_path / "block.om")
    alone, *shared = (ge.runtime.load(tmp_path / "block.om", threads=n) for n in (1, 2, 5))
    host = ge.compiler.compile(graph, {"ge.engine": "host"})

    for image in (x, -x):  # rows of the first run must not serve the second
        (expected,) = alone.run([image])
        np.testing.assert_allclose(expected, host.run([image])[0], atol=1e-4)
        for model in shared:
            np.testing.assert_array_equal(model.run([image])[0], expected)
    assert alone.summary()["arena_bytes"] < 6 * 66 * 96 * 4
