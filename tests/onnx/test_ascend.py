"""The nodes of Ascend recipes, against standard operators on ONNX Runtime and against formulas."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from ge.compiler import compile
from ge.error import GeError

LIMITS = {"score_threshold": 0.3, "iou_threshold": 0.4, "max_size_per_class": 5}
LIMITS |= {"max_total_size": 12}
PYRAMID = {"pooled_height": 3, "pooled_width": 2, "sample_num": 0, "aligned": 1, "finest_scale": 14}
PYRAMID |= {"spatial_scale": [0.5, 0.25, 0.125], "pool_mode": "avg", "roi_scale_factor": 0.0}


@pytest.fixture(autouse=True)
def _check_memory(monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def model_of(type, arrays, outputs=1, opset=11, free=False, **attrs):
    inputs = [
        helper.make_tensor_value_info(
            f"x{i}",
            helper.np_dtype_to_tensor_dtype(x.dtype),
            [None, *x.shape[1:]] if free else x.shape,
        )
        for i, x in enumerate(arrays)
    ]
    results = [helper.make_empty_tensor_value_info(f"y{i}") for i in range(outputs)]
    node = helper.make_node(type, [x.name for x in inputs], [y.name for y in results], **attrs)
    graph = helper.make_graph([node], "g", inputs, results)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def ours(type, *arrays, **attrs):
    model = compile(model_of(type, arrays, **attrs))
    assert model.summary()["host_ops"] == {}
    return model.run(arrays)


def standard(type, *arrays, **attrs):
    model = model_of(type, arrays, opset=19, **attrs).SerializeToString()
    feeds = {f"x{i}": x for i, x in enumerate(arrays)}
    return onnxruntime.InferenceSession(model).run(None, feeds)[0]


@pytest.mark.parametrize("box_sets", [1, 3])
def test_suppression(rng, box_sets):
    corners = rng.uniform(0, 20, (2, 40, box_sets, 2))
    boxes = np.float32(np.concatenate([corners, corners + rng.uniform(5, 15, corners.shape)], -1))
    scores = rng.random((2, 40, 3), np.float32) * np.float32([1, 0.32])[:, None, None]
    kept, best, classes, counts = ours("BatchMultiClassNMS", boxes, scores, outputs=4, **LIMITS)
    limits = np.int64([5]), np.float32([0.4]), np.float32([0.3])
    for image in range(2):
        rows = []
        for kind in range(3):
            own, marks = boxes[image, :, kind % box_sets], scores[image, :, kind]
            chosen = standard("NonMaxSuppression", own[None], marks[None, None], *limits)[:, 2]
            rows += [(marks[box], kind, *own[box]) for box in chosen]
        rows = sorted(rows, reverse=True)[:12]
        found = np.column_stack([best[image], classes[image], kept[image]])
        np.testing.assert_array_equal(found, rows + [(0,) * 6] * (12 - len(rows)))
        assert counts[image] == len(rows)
    assert counts[0] == 12 > counts[1] > 0


@pytest.mark.parametrize(
    ("aligned", "samples", "dtype", "free"),
    [(1, 0, np.float32, False), (0, 2, np.float32, True), (1, 2, np.float16, False)],
)
def test_roi_extractor(rng, aligned, samples, dtype, free):
    maps = [rng.standard_normal((2, 5, side, side)).astype(dtype) for side in (48, 24, 12)]
    sides = np.vstack([rng.integers(1, 80, (20, 2)), [[28, 28], [56, 56], [27, 28], [400, 300]]])
    corners = rng.integers(0, 16, sides.shape)
    rois = np.column_stack([rng.integers(2, size=24), corners, corners + sides]).astype(dtype)
    attrs = PYRAMID | {"aligned": aligned, "sample_num": samples}
    (found,) = ours("RoiExtractor", *maps, rois, free=free, **attrs)

    levels = np.clip(np.floor(np.log2(np.sqrt(sides.prod(1)) / 14)), 0, 2)
    assert found.dtype == dtype and set(levels) == {0, 1, 2}
    for level, features in enumerate(maps):
        own = np.float32(rois[levels == level])
        expected = standard(
            "RoiAlign",
            *(np.float32(features), own[:, 1:], np.int64(own[:, 0])),
            output_height=3,
            output_width=2,
            sampling_ratio=samples,
            spatial_scale=0.5 ** (level + 1),
            coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
        )
        tolerance = 2e-3 if dtype == np.float16 else 1e-5
        np.testing.assert_allclose(found[levels == level], expected, atol=tolerance)


def test_quant(rng):
    x = np.float32([*rng.uniform(-80, 80, 50), 0.25, 0.75])
    (found,) = ours("AscendQuant", x, scale=2.0, offset=-4.0, quant_bit=8, dst_type="INT8")
    expected = standard("QuantizeLinear", x, np.array(0.5, np.float32), np.array(-4, np.int8))
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(("shape", "scales"), [((3, 3), 3), ((2, 3, 3, 3), 3), ((2, 3, 3), 1)])
def test_dequant(rng, shape, scales):
    x, scale = rng.integers(-9999, 9999, shape, np.int32), rng.random(scales, np.float32)
    (found,) = ours("AscendDequant", x, scale, relu_flag=1)
    expected = np.maximum(standard("DequantizeLinear", x, scale, axis=1), 0)
    np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "attrs",
    [
        {"strides": [2, 1], "pads": [1, 1], "data_format": "NCHW", "bias": 0, "im2col_step": 32},
        {"strides": [1, 1, 2, 1], "pads": [1, 1, 1, 1]},
    ],
)
def test_deformable_convolution(rng, attrs):
    x, filter, bias, across, down, mask = (
        rng.standard_normal(shape, np.float32)
        for shape in [(2, 4, 7, 6), (6, 2, 3, 2), 6, *[(2, 12, 4, 6)] * 3]
    )
    offsets = np.concatenate([across, down, mask], 1)
    attrs = attrs | {"dilations": [1, 2], "groups": 2, "deformable_groups": 2}
    (found,) = ours("DeformableConv2D", x, filter, offsets, bias, **attrs)
    pairs = np.stack([down, across], 2).reshape(2, 24, 4, 6)
    attrs = {"strides": [2, 1], "pads": [1] * 4, "dilations": [1, 2], "group": 2, "offset_group": 2}
    expected = standard("DeformConv", x, filter, pairs, bias, mask, **attrs)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def zeros(*shapes):
    return [np.zeros(shape, np.float32) for shape in shapes]


DETECTIONS = zeros((1, 3, 1, 4), (1, 3, 2))
LEVELS = zeros(*[(1, 1, 4, 4)] * 3, (2, 5))
DEFORMED, WINDOW = zeros((1, 1, 4, 4), (1, 1, 1, 1), (1, 3, 4, 4)), {"strides": [1, 1]}
SUMS = np.zeros((2, 3, 3), np.int32)


@pytest.mark.parametrize(
    ("type", "arrays", "attrs", "words"),
    [
        ("BatchMultiClassNMS", DETECTIONS, LIMITS | {"transpose_box": 1}, "transpose_box=1"),
        ("BatchMultiClassNMS", DETECTIONS, LIMITS | {"sorted": 1}, "'sorted' has no known"),
        ("BatchMultiClassNMS", DETECTIONS, LIMITS | {"max_size_per_class": -1}, "positive"),
        ("RoiExtractor", LEVELS, PYRAMID | {"pooled_height": 0}, "pooled_height is 0"),
        ("RoiExtractor", zeros((1, 2, 4, 4)) + LEVELS[1:], PYRAMID, "equally many channels"),
        ("BatchMultiClassNMS", DETECTIONS, {}, "are missing"),
        ("BatchMultiClassNMS", DETECTIONS + zeros((1, 4)), LIMITS, "only the inputs"),
        ("BatchMultiClassNMS", zeros((1, 3, 4), (1, 3, 2)), LIMITS, "1 or classes"),
        ("RoiExtractor", LEVELS, PYRAMID | {"pool_mode": "max"}, "pool_mode='max'"),
        ("RoiExtractor", LEVELS, PYRAMID | {"roi_scale_factor": 1.5}, "roi_scale_factor=1.5"),
        ("RoiExtractor", LEVELS[1:], PYRAMID, "each of 3 scales"),
        ("RoiExtractor", LEVELS[:3] + zeros((2, 4)), PYRAMID, "must be rows"),
        ("AscendQuant", zeros(2), {"scale": 1.0, "offset": 0.0, "dst_type": 2}, "dst_type=2"),
        ("AscendQuant", zeros(2), {"scale": 1.0, "offset": 0.0, "sqrt_mode": 1}, "sqrt_mode=1"),
        ("AscendDequant", [SUMS, np.ones(1, np.uint64)], {}, "packed into integers"),
        ("AscendDequant", [SUMS, *zeros(3)], {}, "no known axis"),
        ("DeformableConv2D", DEFORMED, WINDOW | {"pads": [0, 1, 0, 1]}, "order four pads"),
        ("DeformableConv2D", DEFORMED, WINDOW | {"pads": [0, 0], "data_format": "NHWC"}, "NHWC"),
        ("DeformableConv2D", DEFORMED, WINDOW | {"pads": [1, 1]}, "offsets do not fit"),
    ],
)
def test_an_open_or_wrong_form_is_refused(type, arrays, attrs, words):
    with pytest.raises(GeError, match=f"cannot import node '{type}_0'.*{words}"):
        compile(model_of(type, arrays, **attrs))
