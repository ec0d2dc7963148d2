"""`AddCustom`: the sum of two tensors that broadcast, and how ONNX spells it."""

from itertools import zip_longest

import numpy as np

from ge.custom_op import get_execute_ctx, register_op, register_op_impl
from ge.onnx_plugin import onnx_plugin
from ge.runtime import Tensor, TensorDesc


@register_op(op_type="AddCustom")
def infer(x: TensorDesc, y: TensorDesc) -> TensorDesc:
    columns = zip_longest(*(t.shape.origin_shape.dims[::-1] for t in (x, y)), fillvalue=1)
    return TensorDesc([b if a == 1 else a for a, b in columns][::-1], x.data_type)


@register_op_impl(op_type="AddCustom")
class AddCustom:
    def execute(self, x: Tensor, y: Tensor) -> None:
        np.add(x.numpy(), y.numpy(), out=get_execute_ctx().get_output_tensor(0).numpy())


plugin = onnx_plugin(source="AddCustom", domain="example", opsets=[1], target="AddCustom")


@plugin.parse_node
def parse(node, target):
    """It has no attributes to relay."""
