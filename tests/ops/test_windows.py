"""Convolutions, pools and image operators against ONNX Runtime, in both layouts."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ge.error import GeError
from tests.ops.harness import channels_last, check, normal, ort, run


def pairs(low, high):
    return st.lists(st.integers(low, high), min_size=2, max_size=2)


def interleaved(before, after):
    return [pad for pair in zip(before, after, strict=True) for pad in pair]


def hwcn(filter):
    return np.moveaxis(filter, (0, 1), (-1, -2))


@given(pairs(1, 3), pairs(1, 3), pairs(1, 2), pairs(0, 2), pairs(0, 2), st.integers(1, 2))
def test_conv2d(kernel, strides, dilations, before, after, groups):
    x, w, b = normal(2, 4, 6, 5), normal(6, 4 // groups, *kernel), normal(6)
    y = ort(
        "Conv", x, w, b, strides=strides, dilations=dilations, pads=before + after, group=groups
    )
    shared = {"pads": interleaved(before, after), "groups": groups}
    first = {"strides": [1, 1, *strides], "dilations": [1, 1, *dilations], **shared}
    last = {"strides": [1, *strides, 1], "dilations": [1, *dilations, 1], **shared}
    check("Conv2D", [x, w, b], y, data_format="NCHW", **first)
    check("Conv2D", [x, hwcn(w), b], y, formats={0: "NCHW", 1: "HWCN"}, **first)
    check("Conv2D", [channels_last(x), hwcn(w), b], channels_last(y), **last)


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@pytest.mark.parametrize("kernel", [(2, 3), (1, 4)])
def test_padding_by_name(mode, kernel):
    x, w = normal(1, 2, 7, 6), normal(3, 2, *kernel)
    y = ort("Conv", x, w, strides=[2, 2], auto_pad=mode)
    check("Conv2DV2", [x, w], y, strides=[1, 1, 2, 2], pad_mode=mode)
    check(
        "Conv2D", [x, w], y, strides=[1, 1, 2, 2], pads=[9] * 4, data_format="NCHW", auto_pad=mode
    )


def test_other_convolutions():
    x, w = normal(1, 2, 4, 5, 3), normal(3, 2, 2, 3, 1)
    y = ort("Conv", x, w, strides=[1, 2, 1], pads=[1, 0, 0, 0, 1, 2])
    attrs = {"strides": [1, 1, 2, 1, 1], "pads": [1, 0, 0, 1, 0, 2]}
    check("Conv3D", [channels_last(x), hwcn(w)], channels_last(y), **attrs)
    x, w, plain = normal(1, 3, 5, 5), normal(2, 2, 3, 2), {"strides": [1] * 4, "pads": [0] * 4}
    y = ort("Conv", x, w.reshape(2, 2, 6, 1).transpose(2, 3, 0, 1).copy(), group=3)
    check("DepthwiseConv2D", [channels_last(x), w], channels_last(y), **plain)
    check("Conv2DV2", [x[:0], normal(2, 3, 2, 2)], np.zeros((0, 2, 4, 4)), **plain)
    big = np.full((1, 2, 1, 1), 100, "i1")
    check("Conv2DV2", [big, big], [[[[20000]]]], **plain)
    check("BiasAdd", [x, [1.0, 2, 3]], x + np.arange(1, 4)[:, None, None], data_format="NCHW")
    check("BiasAdd", [x, [1.0] * 5], x + 1)


def test_strides_in_the_wrong_layout_are_refused():
    with pytest.raises(GeError, match="must be 1 along batch and channel; the channels are last"):
        run("Conv2D", normal(1, 4, 4, 4), normal(1, 1, 4, 4), strides=[1, 1, 2, 2], pads=[0] * 4)


@given(pairs(1, 3), pairs(1, 3), pairs(1, 2), pairs(0, 1), pairs(0, 1), st.integers(1, 2))
def test_transposed_conv2d(kernel, strides, dilations, before, after, groups):
    x, w, b, extra = (
        normal(2, 4, 3, 4),
        normal(4, 3, *kernel),
        normal(3 * groups),
        [strides[0] - 1, 0],
    )
    geometry = {"strides": strides, "dilations": dilations, "pads": before + after, "group": groups}
    y = ort("ConvTranspose", x, w, b, output_padding=extra, **geometry)
    shared = {"pads": interleaved(before, after), "groups": groups}
    first = {
        "strides": [1, 1, *strides],
        "dilations": [1, 1, *dilations],
        "data_format": "NCHW",
        **shared,
    }
    last = {"strides": [1, *strides, 1], "dilations": [1, *dilations, 1], **shared}
    check("Conv2DTranspose", [[0] * 4, x, w, b], y, output_padding=[0, 0, *extra], **first)
    check("Conv2DTransposeD", [x, w, b], y, input_size=y.shape, **first)
    x, y = channels_last(x), channels_last(y)
    check("Conv2DBackpropInput", [list(y.shape), hwcn(w), x], y - b, **last)


def test_other_transposed_convolutions():
    x, w = normal(1, 2, 3, 3), normal(2, 3, 2, 3)
    check("Deconvolution", [x, w], ort("ConvTranspose", x, w, strides=[2, 1]), strides=[2, 1])
    x, w = normal(1, 2, 2, 3, 2), normal(2, 1, 2, 2, 3)
    y = ort("ConvTranspose", x, w, strides=[2, 1, 2])
    attrs = {"strides": [1, 1, 2, 1, 2], "pads": [0] * 6, "data_format": "NCDHW"}
    check("Conv3DTranspose", [list(y.shape), x, w], y, **attrs)


def test_deformable_conv():
    x, w, moves = normal(2, 4, 4, 5), normal(3, 4, 2, 2), normal(2, 3, 8, 3, 4)
    offsets = np.stack([moves[:, 1], moves[:, 0]], 2).reshape(2, 16, 3, 4)
    y = ort("DeformConv", x, w, offsets, None, moves[:, 2].copy(), offset_group=2)
    attrs = {"strides": [1] * 4, "pads": [0] * 4, "deformable_groups": 2, "data_format": "NCHW"}
    check("DeformableConv2D", [x, w, moves.reshape(2, 24, 3, 4)], y, **attrs)


@given(pairs(2, 3), pairs(1, 3), pairs(0, 1), pairs(0, 1), st.booleans(), st.booleans())
def test_pools(kernel, strides, before, after, ceil, exclusive):
    x = normal(1, 2, 6, 5) - 3
    theirs = {"kernel_shape": kernel, "strides": strides, "pads": before + after, "ceil_mode": ceil}
    largest = ort("MaxPool", x, **theirs)
    mean = ort("AveragePool", x, count_include_pad=not exclusive, **theirs)
    shared = {"pads": interleaved(before, after), "ceil_mode": ceil}
    first = {"ksize": [1, 1, *kernel], "strides": [1, 1, *strides], **shared}
    last = {"ksize": [1, *kernel, 1], "strides": [1, *strides, 1], "data_format": "NHWC", **shared}
    check("MaxPoolV3", [x], largest, **first)
    check("MaxPoolV3", [channels_last(x)], channels_last(largest), **last)
    check("AvgPoolV2", [x], mean, exclusive=exclusive, **first)
    check("AvgPoolV2", [channels_last(x)], channels_last(mean), exclusive=exclusive, **last)
    caffe = {"window": kernel, "stride": strides, "pad": shared["pads"], "ceil_mode": int(not ceil)}
    check("Pooling", [x], largest, **caffe)


@pytest.mark.parametrize(("name", "theirs"), [("MaxPool", "MaxPool"), ("AvgPool", "AveragePool")])
def test_same_pools(name, theirs):
    x = normal(1, 2, 5, 6)
    y = ort(theirs, x, kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_UPPER")
    check(
        name,
        [channels_last(x)],
        channels_last(y),
        ksize=[1, 2, 3, 1],
        strides=[1, 2, 2, 1],
        padding="SAME",
    )


def test_other_pools():
    x, ones = normal(2, 3, 4, 5), {"ksize": [1] * 4, "strides": [1] * 4}
    check("GlobalAveragePool", [x], ort("GlobalAveragePool", x))
    check("MaxPoolV3", [x], ort("GlobalMaxPool", x), global_pooling=True, **ones)
    check("AvgPoolV2", [x], x / 4, divisor_override=4, **ones)
    check("Pooling", [x], ort("GlobalAveragePool", x), mode=1, global_pooling=True)
    y, places = ort("MaxPool", x, kernel_shape=[2, 3], strides=[2, 1], pads=[1] * 4, outputs=2)
    attrs = {"ksize": [1, 2, 3, 1], "strides": [1, 2, 1, 1], "pads": [1] * 4}
    check("MaxPoolWithArgmaxV1", [x], (y, places % 20), **attrs)


def test_3d_pools():
    x, theirs = normal(1, 2, 4, 5, 4), {"kernel_shape": [2, 2, 2], "pads": [1, 0, 0, 1, 0, 0]}
    y, places = ort("MaxPool", x, dilations=[1, 2, 1], outputs=2, **theirs)
    attrs = {"ksize": [1, 2, 2, 2, 1], "strides": [1] * 5, "pads": [1, 1, 0, 0, 0, 0]}
    check(
        "MaxPool3D",
        [channels_last(x)],
        channels_last(y),
        padding="CALCULATED",
        dilation=[1, 1, 2, 1, 1],
        **attrs,
    )
    mean = ort("AveragePool", x, count_include_pad=1, **theirs)
    check("AvgPool3D", [channels_last(x)], channels_last(mean), **attrs)
    attrs = {"ksize": [2], "strides": [1], "pads": [1, 0, 0], "dilation": [1, 2, 1]}
    check("MaxPool3DWithArgmaxV2", [x], (y, places % 80), **attrs)


def test_adaptive_pools():
    x = np.arange(15, dtype="f4").reshape(1, 1, 3, 5)  # the cells: rows 0-1, 1-2; columns 0-2, 2-4
    check("AdaptiveAvgPool2d", [x], [[[[3.5, 5.5], [8.5, 10.5]]]], output_size=[2, 2])
    check(
        "AdaptiveMaxPool2d", [-x[0]], ([[[0, -2], [-5, -7]]], [[[0, 2], [5, 7]]]), output_size=[2]
    )


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "transform",
    ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric"],
)
def test_resize(mode, transform):
    x, attrs = normal(1, 2, 4, 10), {"mode": mode, "coordinate_transformation_mode": transform}
    for operands in ([None, [1, 1, 2.0, 0.5]], [None, None, [1, 2, 7, 3]]):
        check("Resize", [x, *operands], ort("Resize", x, *operands, **attrs), **attrs)


def test_resize_options():
    x = normal(1, 1, 4, 10)
    for operands, attrs in [
        ([None, [1, 1, 1, 0.7]], {"nearest_mode": "floor"}),
        (
            [None, [1, 1, 0.6, 0.65]],
            {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
        ),
        ([None, [1, 1, 1.5, 2]], {"mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5}),
        (
            [[0, 0, 0.25, -0.1, 1, 1, 0.75, 1.2], None, [1, 1, 3, 4]],
            {
                "mode": "linear",
                "coordinate_transformation_mode": "tf_crop_and_resize",
                "extrapolation_value": 9.0,
            },
        ),
    ]:
        check("Resize", [x, *operands], ort("Resize", x, *operands, **attrs), **attrs)


@pytest.mark.parametrize(
    ("flags", "transform", "rounding"),
    [
        ({}, "asymmetric", "floor"),
        ({"align_corners": True}, "align_corners", "round_prefer_ceil"),
        ({"half_pixel_centers": True}, "half_pixel", "round_prefer_ceil"),
    ],
)
def test_image_resizes(flags, transform, rounding):
    x, attrs = (
        normal(1, 2, 4, 5),
        {"coordinate_transformation_mode": transform, "nearest_mode": rounding},
    )
    for name, mode in (("ResizeNearestNeighborV2", "nearest"), ("ResizeBilinearV2", "linear")):
        y = ort("Resize", x, None, None, [1, 2, 7, 3], mode=mode, **attrs)
        check(name, [x, [7, 3]], y, formats={0: "NCHW"}, **flags)
        check(name, [channels_last(x), [7, 3]], channels_last(y), **flags)


@pytest.mark.parametrize(
    ("mode", "padding", "aligned"),
    list(
        itertools.product(
            ["bilinear", "nearest", "bicubic"], ["zeros", "border", "reflection"], [False, True]
        )
    ),
)
def test_grid_samplers(mode, padding, aligned):
    ours = {"interpolation_mode": mode, "padding_mode": padding, "align_corners": aligned}
    theirs = {
        "mode": mode.removeprefix("bi"),
        "padding_mode": padding,
        "align_corners": aligned,
        "opset": 20,
    }
    x, grid = normal(2, 2, 4, 5), normal(2, 3, 4, 2)
    grid = np.tanh(grid) * 0.7 if mode == "bicubic" else grid  # ONNX Runtime moves the centre too
    check("GridSampler2D", [x, grid], ort("GridSample", x, grid, **theirs), **ours)
    if mode != "bicubic":
        x, grid = normal(1, 2, 3, 4, 5), normal(1, 2, 2, 3, 3)
        check("GridSampler3D", [x, grid], ort("GridSample", x, grid, **theirs), **ours)


@pytest.mark.parametrize(("end_mode", "transform"), [(0, "output_half_pixel"), (2, "half_pixel")])
@pytest.mark.parametrize(("mode", "samples"), [("avg", 0), ("avg", 2), ("max", 1)])
def test_roi_align(end_mode, transform, mode, samples):
    x, rois = normal(2, 3, 6, 7), np.array([[1, 0, 1, 9, 8], [0, -4, 3, 20, 3.5]], "f4")
    theirs = {"output_height": 2, "output_width": 3, "sampling_ratio": samples, "mode": mode}
    y = ort(
        "RoiAlign",
        x,
        rois[:, 1:].copy(),
        [1, 0],
        spatial_scale=0.5,
        coordinate_transformation_mode=transform,
        **theirs,
    )
    ours = {"pooled_height": 2, "pooled_width": 3, "sample_num": samples, "pool_mode": mode}
    check("ROIAlign", [x, rois], y, spatial_scale=0.5, roi_end_mode=end_mode, **ours)


@pytest.mark.parametrize("centred", [0, 1])
def test_suppression(centred):
    boxes, scores, limits = abs(normal(2, 12, 4)), normal(2, 3, 12), [[4], [0.2], [-0.5]]
    y = ort("NonMaxSuppression", boxes, scores, *limits, center_point_box=centred)
    check("NonMaxSuppressionV6", [boxes, scores, *limits], y, center_point_box=centred)


def test_suppression_of_one_class_and_of_all():
    boxes, scores = abs(normal(1, 12, 4)), normal(1, 2, 12)
    _, kinds, kept = ort("NonMaxSuppression", boxes, scores, [3], [0.2], [0.0]).T
    check("NonMaxSuppressionV3", [boxes[0], scores[0, 0], 3, 0.2, 0.0], kept[kinds == 0])
    best = np.argsort(-scores[0, kinds, kept])[:2]
    expected = boxes[:, kept[best]], scores[:, kinds[best], kept[best]], [kinds[best]], [2]
    limits = {
        "score_threshold": 0,
        "iou_threshold": 0.2,
        "max_size_per_class": 3,
        "max_total_size": 2,
    }
    check(
        "BatchMultiClassNonMaxSuppression",
        [boxes[:, :, None], scores.swapaxes(1, 2)],
        expected,
        **limits,
    )
