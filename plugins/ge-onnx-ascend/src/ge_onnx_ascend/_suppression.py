"""BatchMultiClassNMS."""

from ge.graph import Operator
from ge.onnx_plugin import OnnxNode
from ge_onnx_ascend._declaring import (
    attributes,
    check_positive,
    plugin_for,
    set_attributes,
    shape_of,
)

_LIMITS = ("score_threshold", "iou_threshold", "max_size_per_class", "max_total_size")


@plugin_for("BatchMultiClassNMS", "BatchMultiClassNonMaxSuppression").parse_node
def parse(node: OnnxNode, target: Operator) -> None:
    if any(node.inputs[2:]):
        raise NotImplementedError("only the inputs boxes and scores have a known meaning")
    boxes, scores = shape_of(target, 0), shape_of(target, 1)
    if boxes is not None and scores is not None and not _fit(boxes, scores):
        raise ValueError(
            f"boxes of {boxes} and scores of {scores} must be [images, boxes, 1 or classes, 4] "
            "and [images, boxes, classes]"
        )
    only = {"change_coordinate_frame": [0], "transpose_box": [0]}
    given = attributes(node, _LIMITS, only=only)
    check_positive(given, "max_size_per_class", "max_total_size")
    set_attributes(target, given)


def _fit(boxes: list[int], scores: list[int]) -> bool:
    if len(boxes) != 4 or len(scores) != 3:
        return False
    wanted = [*scores[:2], 1 if boxes[2] == 1 else scores[2], 4]
    return all(a == b or -1 in (a, b) for a, b in zip(boxes, wanted, strict=True))
