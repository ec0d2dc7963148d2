"""The operators whose meaning is PyTorch's, against PyTorch."""

import numpy as np
import pytest

from tests.ops.harness import check, normal

pytestmark = pytest.mark.models


def pytorch(name, *operands, **options):
    import torch

    function = getattr(torch.nn.functional, name, None) or getattr(torch, name)
    operands = [torch.tensor(x) if isinstance(x, np.ndarray) else x for x in operands]
    found = function(*operands, **options)
    return tuple(y.numpy() for y in found) if isinstance(found, tuple) else found.numpy()


@pytest.mark.parametrize("size", [[3, 4], [9, 2], [1, 1]])
def test_adaptive_pools(size):
    x = normal(2, 3, 7, 10)
    check("AdaptiveAvgPool2d", [x], pytorch("adaptive_avg_pool2d", x, size), output_size=size)
    expected = pytorch("adaptive_max_pool2d", x, size, return_indices=True)
    check("AdaptiveMaxPool2d", [x], expected, output_size=size)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("aligned", [False, True])
def test_bicubic_samples_outside_the_image(padding, aligned):
    x, grid = normal(2, 2, 4, 5), normal(2, 5, 5, 2)
    y = pytorch("grid_sample", x, grid, "bicubic", padding, aligned)
    attrs = {"interpolation_mode": "bicubic", "padding_mode": padding, "align_corners": aligned}
    check("GridSampler2D", [x, grid], y, **attrs)


def test_max_pool_indices_with_ceil_mode():
    x = normal(1, 2, 7, 8)
    expected = pytorch("max_pool2d", x, (3, 2), 2, 1, (1, 2), True, True)
    attrs = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 2, 1], "dilation": [1, 1, 2, 1]}
    check("MaxPoolWithArgmaxV1", [x], expected, pads=[1] * 4, ceil_mode=True, **attrs)


def test_weighted_bags():
    table, indices, offsets, weights = (
        normal(5, 3),
        np.array([4, 0, 2]),
        np.array([0, 1, 3]),
        normal(3),
    )
    y = pytorch(
        "embedding_bag", indices, table, offsets, None, 2, False, "sum", False, weights, True
    )
    check(
        "EmbeddingBag", [table, indices, offsets, weights], y, mode="sum", include_last_offset=True
    )


def test_stft_with_a_short_window():
    x, window = normal(2, 40), normal(5)
    y = pytorch("stft", x, 8, None, 5, window, center=False, return_complex=True)
    check("STFT", [x, window], y, n_fft=8, win_length=5)
