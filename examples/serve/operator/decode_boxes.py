"""`DecodeBoxes`: from each cell's distances to the four sides of its box, the box's corners."""

import numpy as np

from ge.custom_op import get_execute_ctx, register_op, register_op_impl
from ge.onnx_plugin import onnx_plugin
from ge.runtime import Tensor, TensorDesc


@register_op(op_type="DecodeBoxes")
def infer(distances: TensorDesc, *, stride: int) -> TensorDesc:
    """[batch, 4, rows, columns], in cells, to [batch, rows * columns, 4], in pixels."""
    batch, _, rows, columns = distances.shape.origin_shape.dims
    return TensorDesc([batch, rows * columns, 4], distances.data_type)


@register_op_impl(op_type="DecodeBoxes")
class DecodeBoxes:
    def execute(self, distances: Tensor, *, stride: int) -> None:
        sides = distances.numpy()
        centres = np.indices(sides.shape[2:]) + 0.5
        corners = np.concatenate([centres - sides[:, :2], centres + sides[:, 2:]], axis=1)
        boxes = get_execute_ctx().get_output_tensor(0).numpy()
        boxes[...] = stride * corners.reshape(len(sides), 4, -1).mT


plugin = onnx_plugin(source="DecodeBoxes", domain="detector", opsets=[1], target="DecodeBoxes")


@plugin.parse_node
def parse(node, target):
    target.set_attr("stride", node.attrs["stride"])
