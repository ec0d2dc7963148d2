"""RoiExtractor: RoI align on the level of a feature pyramid that each box's size selects."""

import numpy as np

from ge.es import GraphBuilder, TensorHolder
from ge.es import all as op
from ge.graph import DataType, Graph, Operator
from ge.onnx_plugin import OnnxNode
from ge_onnx_ascend._declaring import (
    attributes,
    check_positive,
    plugin_for,
    set_attributes,
    shape_of,
)

_POOLING = ("pooled_height", "pooled_width", "sample_num")
_ROUNDING_SLACK = 1e-6  # MMDetection's, so that a side of exactly 112 reaches the level of 112

_plugin = plugin_for("RoiExtractor", "PartitionedCall")


@_plugin.parse_node
def parse(node: OnnxNode, target: Operator) -> None:
    only = {"pool_mode": ["avg"], "roi_scale_factor": [0, 1], "aligned": [0, 1]}
    given = attributes(node, [*_POOLING, "spatial_scale", "finest_scale", "aligned"], only=only)
    scales, levels = np.ravel(given["spatial_scale"]).astype(float).tolist(), len(node.inputs) - 1
    if len(scales) != levels or not all(node.inputs):
        raise ValueError(f"it needs a feature map for each of {len(scales)} scales, then the boxes")
    if (boxes := shape_of(target, levels)) is not None and boxes[1:] not in ([5], [-1]):
        raise ValueError(f"its boxes are {boxes}, but must be rows of [image, x1, y1, x2, y2]")
    check_positive(given, "finest_scale", "pooled_height", "pooled_width")
    shapes = filter(None, (shape_of(target, level) for level in range(levels)))
    if len(channels := {size for shape in shapes for size in shape[1:2]} - {-1}) > 1:
        raise ValueError(f"its feature maps must have equally many channels: {sorted(channels)}")
    target.register_dynamic_input("features", levels)
    target.register_input("rois")
    target.register_output("y")
    set_attributes(target, given | {"spatial_scale": scales})


@_plugin.decompose
def decompose(source: Operator) -> Graph:
    """Each level pools every box, so no shape depends on the data.

    The boxes of other levels are made empty first, which leaves almost nothing to sample.
    """
    builder, scales = GraphBuilder("RoiExtractor"), source.get_attr("spatial_scale")
    *maps, rois = (builder.create_input(index) for index in range(len(scales) + 1))
    rois = op.Cast(rois, dst_type=DataType.DT_FLOAT)  # an area overflows float16
    levels = _levels(rois, source.get_attr("finest_scale"), len(maps))
    pooling = {name: source.get_attr(name) for name in _POOLING}
    pooling["roi_end_mode"] = 2 if source.get_attr("aligned") else 0
    result = None
    for level, (features, scale) in enumerate(zip(maps, scales, strict=True)):
        is_here = op.Equal(levels, float(level))
        pooled = op.ROIAlign(
            features, op.SelectV2(is_here, rois, 0.0), spatial_scale=scale, **pooling
        )
        chosen = op.Unsqueeze(is_here, axes=[2, 3])
        result = pooled if result is None else op.SelectV2(chosen, pooled, result)
    assert result is not None
    return builder.build_and_reset([result])


def _levels(rois: TensorHolder, finest_scale: float, count: int) -> TensorHolder:
    """A column of floor(log2(sqrt(area) / finest_scale)), kept within the pyramid."""
    left, top, right, bottom = (op.GatherV2(rois, [column], 1) for column in range(1, 5))
    side = op.Sqrt((right - left) * (bottom - top)) / float(finest_scale) + _ROUNDING_SLACK
    levels = op.ZerosLike(side)
    for level in range(1, count):  # by comparisons, which are exact where a logarithm is not
        levels = op.SelectV2(op.GreaterEqual(side, 2.0**level), float(level), levels)
    return levels
