"""DeformableConv2D, whose inputs are those of GE's operator: x, filter, offsets and bias."""

from typing import Any

from ge.graph import Operator
from ge.onnx_plugin import OnnxNode
from ge_onnx_ascend._declaring import attributes, check_positive, plugin_for, set_attributes

_OPTIONAL = ("dilations", "groups", "deformable_groups", "modulated")


@plugin_for("DeformableConv2D", "DeformableConv2D").parse_node
def parse(node: OnnxNode, target: Operator) -> None:
    # Exporters from MMCV add `bias`, which is off, and `im2col_step`, which is only about speed.
    only = {"data_format": ["NCHW"], "bias": [0]}
    given = attributes(node, ["strides", "pads"], [*_OPTIONAL, "im2col_step"], only)
    given.pop("im2col_step", None)
    check_positive(given, "groups", "deformable_groups")
    for name in given.keys() & {"strides", "dilations"}:
        given[name] = _for_each_axis(name, given[name])
    set_attributes(target, given | {"pads": _paired(given["pads"]), "data_format": "NCHW"})


def _for_each_axis(name: str, values: Any) -> list[int]:
    match values:
        case [rows, columns] | [1, 1, rows, columns]:
            return [1, 1, rows, columns]
    raise NotImplementedError(f"{name}={values} has no known meaning; give [h, w] or [1, 1, h, w]")


def _paired(pads: Any) -> list[int]:
    """Top, bottom, left, right. ONNX has the middle two the other way round."""
    match pads:
        case [rows, columns]:
            return [rows, rows, columns, columns]
        case [_, second, third, _] if second == third:
            return pads
    raise NotImplementedError(
        f"pads={pads} has no known meaning, since ONNX and GE order four pads differently; "
        "give [h, w], or pad the input with a Pad node"
    )
