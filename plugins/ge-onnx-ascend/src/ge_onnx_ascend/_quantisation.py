"""AscendQuant and AscendDequant.

A type given as a number is refused unless it is 0, since ONNX and GE number their types apart.
"""

from ge.graph import Operator
from ge.onnx_plugin import OnnxNode
from ge_onnx_ascend._declaring import attributes, plugin_for, set_attributes, shape_of


@plugin_for("AscendQuant", "AscendQuant").parse_node
def parse_quant(node: OnnxNode, target: Operator) -> None:
    only = {"sqrt_mode": [0], "quant_bit": [8], "dst_type": ["INT8"]}
    set_attributes(target, attributes(node, ["scale", "offset"], ["round_mode"], only))


@plugin_for("AscendDequant", "AscendDequant").parse_node
def parse_dequant(node: OnnxNode, target: Operator) -> None:
    desc, x, scale = target.get_input_desc(1), shape_of(target, 0), shape_of(target, 1)
    if desc is not None and "INT" in desc.data_type.name:
        raise NotImplementedError(
            "a scale that is packed into integers has no known meaning; give it as floats, or "
            "compile the model from before it was quantised for the device"
        )
    is_single = scale is not None and all(size == 1 for size in scale)
    if not is_single and (scale is None or len(scale) > 1 or x is None or len(x) not in (2, 4)):
        raise NotImplementedError(
            f"scales of {scale} for an input of {x} have no known axis; give one scale, or a "
            "vector for the channels of an [N, C] or [N, C, H, W] input"
        )
    only = {"sqrt_mode": [0], "dtype": [0], "relu_flag": [0, 1]}
    set_attributes(target, attributes(node, optional=["relu_flag"], only=only))
