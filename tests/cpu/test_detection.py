"""Suppression, RoI align and deformable convolution against their NumPy references."""

import numpy as np
import pytest

from ge.testing import Drawn, check_operator

F32 = np.float32


def uniform(shape, low, high, dtype="f4"):
    return Drawn(shape, dtype, lambda rng, shape, sizes: rng.uniform(low, high, shape))


def scores(shape):
    """With ties, which go to the earlier box, and NaN, which is dropped."""
    choices = np.array([*np.linspace(-0.5, 1, 40), np.nan])
    return Drawn(shape, draw=lambda rng, shape, sizes: rng.choice(choices, shape))


def test_suppression_on_every_target(target):
    limits = np.int64([90]), F32([0.4]), F32([0.1])
    boxes, sizes = uniform((2, "n", 4), 0, 9), [{"n": 300}, {"n": 1}]
    check_operator("NonMaxSuppressionV6", boxes, scores((2, 3, "n")), *limits, sizes=sizes)


@pytest.mark.parametrize(
    ("limits", "centred"),
    [
        ([uniform((1,), 0, 30, "i8"), uniform((1,), 0, 1), uniform((1,), -1, 1)], 0),
        ([np.int64(2**62), F32(0.5)], 1),
        ([], 0),
    ],
)
def test_suppression_with_limits_given_in_every_way(limits, centred):
    boxes, attrs = uniform(("b", "n", 4), 0, 9), {"center_point_box": centred}
    sizes = [{"b": b, "c": c, "n": n} for b, c, n in [(2, 3, 65), (1, 1, 17), (1, 0, 3), (2, 1, 0)]]
    given = boxes, scores(("b", "c", "n")), *limits
    check_operator("NonMaxSuppressionV6", *given, attrs=attrs, sizes=sizes)


def test_suppression_of_one_class():
    given = uniform(("n", 4), 0, 20), scores(("n",)), np.int32(25), F32(0.3), F32(0)
    check_operator("NonMaxSuppressionV3", *given, attrs={"offset": 1})


@pytest.mark.parametrize("shared", [1, 3])
@pytest.mark.parametrize("clipped", [False, True])
def test_the_best_boxes_of_all_classes(shared, clipped):
    attrs = {"score_threshold": 0.2, "iou_threshold": 0.4, "change_coordinate_frame": clipped}
    attrs |= {"max_size_per_class": 6, "max_total_size": 11}
    rest = [F32([[1, 2, 8, 7]] * 2), uniform((2,), 0, 60, "i4")] if clipped else []
    given = uniform((2, "n", shared, 4), 0, 9), scores((2, "n", 3)), *rest
    check_operator("BatchMultiClassNonMaxSuppression", *given, attrs=attrs)


def regions(rng, shape, sizes):
    """Some reach beyond the image, and some are inside out."""
    return np.hstack([rng.integers(0, 2, (shape[0], 1)), rng.uniform(-6, 30, (shape[0], 4))])


POOLED = {"spatial_scale": 0.5, "pooled_height": 3, "pooled_width": 2}


def test_roi_align_on_every_target(target):
    given = (2, "c", 9, 11), Drawn((5, 5), draw=regions)
    check_operator("ROIAlign", *given, attrs=POOLED, sizes=[{"c": 17}, {"c": 1}])


@pytest.mark.parametrize(
    ("end_mode", "samples", "mode", "dtype"),
    [(0, 0, "avg", "f4"), (2, 0, "max", "f4"), (2, 3, "avg", "f8"), (1, 1, "max", "f2")],
)
def test_roi_align(end_mode, samples, mode, dtype):
    attrs = POOLED | {"roi_end_mode": end_mode, "sample_num": samples, "pool_mode": mode}
    sizes = [{"c": 19, "h": 12, "r": 9}, {"c": 3, "h": 1, "r": 4}, {"c": 2, "h": 5, "r": 0}]
    given = Drawn((2, "c", "h", 10), dtype), Drawn(("r", 5), dtype, regions)
    check_operator("ROIAlign", *given, attrs=attrs, sizes=sizes)


def test_roi_align_with_the_images_listed_apart():
    given = (2, 4, 60, 50), uniform(("r", 4), 0, 90), uniform(("r",), 0, 2, "i8")
    check_operator("ROIAlign", *given, attrs=POOLED, sizes=[{"r": 1}, {"r": 7}])


def deformable(rng, groups, movers, modulated, stride=1, dilation=1, channels=18):
    attrs = {"groups": groups, "deformable_groups": movers, "modulated": modulated}
    attrs |= {"strides": [1, stride, stride, 1], "dilations": [1, dilation, 1, 1]}
    attrs |= {"pads": [dilation, dilation, 1, 0]}
    filter, bias = rng.standard_normal((3, 2, channels // groups, 12), F32), F32(range(12))
    offsets = uniform(("n", -(-7 // stride), -(-5 // stride), (2 + modulated) * movers * 6), -4, 4)
    given = ("n", 7, 5, channels), filter, offsets, bias
    check_operator("DeformableConv2D", *given, attrs=attrs, sizes=[{"n": 2}, {"n": 0}])


def test_deformable_convolution_on_every_target(target, rng):
    deformable(rng, 1, 1, True, channels=17)


@pytest.mark.parametrize(("groups", "movers"), [(1, 3), (3, 1), (2, 3), (2, 2)])
def test_deformable_convolution_in_groups(rng, groups, movers):
    deformable(rng, groups, movers, modulated=groups > 1, stride=2, dilation=2)
