"""BatchMatMulV2 of [b, m, k] and [k, n] -> Reshape, one MatMulV2 of [b * m, k], Reshape."""

from ge.es import GraphBuilder
from ge.es.all import (
    BatchMatMul,
    BatchMatMulV2,
    BroadcastTo,
    ConcatV2,
    MatMulV2,
    Reshape,
    Shape,
    Slice,
)
from ge.graph import DataType
from ge.passes import PassStage, PatternFusionPass, infer_shape, pattern, register_fusion_pass

FLOATS = (DataType.DT_FLOAT, DataType.DT_FLOAT16, DataType.DT_BF16)


@register_fusion_pass(name="FlattenBatchMatMulPass", stage=PassStage.AFTER_INFER_SHAPE)
class FlattenBatchMatMulPass(PatternFusionPass):
    @pattern
    def product(self, inputs):  # with two inputs, so one that has a bias does not match
        return BatchMatMulV2(inputs[0], inputs[1])

    @pattern
    def expanded(self, inputs):  # torch.bmm(x, weight.expand(batch, -1, -1))
        return BatchMatMul(inputs[0], BroadcastTo(inputs[1], inputs[2]))

    def meet_requirements(self, match_result):
        product = match_result.get_matched_nodes()[-1]
        flags = ("adj_x1", "adj_x2", "offset_x")
        if any(product.has_attr(flag) and product.get_attr(flag) for flag in flags):
            return False
        x, weight = operands(match_result)
        if x.data_type not in FLOATS or weight.data_type != x.data_type:
            return False
        # To Reshape, a size of 0 means "copy this size", so empty tensors are left alone.
        if len(x.shape) != 3 or 0 in x.shape:
            return False
        if len(weight.shape) != 2 or min(weight.shape) < 1:
            return False
        # A BroadcastTo may do no more than repeat the weight for each batch of x.
        return product.get_input_desc(1).shape in (weight.shape, [x.shape[0], *weight.shape])

    def replacement(self, match_result):
        (batch, rows, _), (depth, columns) = (desc.shape for desc in operands(match_result))
        builder = GraphBuilder("flat_matmul")
        x, weight = builder.create_inputs(2)
        product = MatMulV2(Reshape(x, [-1, depth]), weight)
        if batch == rows == -1:  # Reshape solves for one unknown size, but not for two
            leading = Slice(Shape(x, dtype=DataType.DT_INT64), [0], [2])
            shape = ConcatV2([leading, [columns]], 0, N=2)
        else:
            shape = [batch, rows, columns]
        graph = builder.build_and_reset([Reshape(product, shape)])
        infer_shape(graph, match_result)
        return graph


def operands(match_result):
    """The descriptors of x and the weight. A `@pattern` captures its inputs first."""
    captured = (match_result.get_captured_tensor(index) for index in (0, 1))
    return [tensor.node.get_output_desc(tensor.index) for tensor in captured]
