"""BatchMatMulV2 of [b, m, k] and [k, n] -> Reshape, one MatMulV2 of [b * m, k], Reshape."""

from ge.es import GraphBuilder
from ge.es.all import BatchMatMulV2, ConcatV2, MatMulV2, Reshape, Shape, Slice
from ge.graph import DataType
from ge.passes import PassStage, PatternFusionPass, infer_shape, pattern, register_fusion_pass

FLOATS = (DataType.DT_FLOAT, DataType.DT_FLOAT16, DataType.DT_BF16)


@register_fusion_pass(name="FlattenBatchMatMulPass", stage=PassStage.AFTER_INFER_SHAPE)
class FlattenBatchMatMulPass(PatternFusionPass):
    @pattern
    def product(self, inputs):  # with two inputs, so one that has a bias does not match
        return BatchMatMulV2(inputs[0], inputs[1])

    def meet_requirements(self, match_result):
        (node,) = match_result.get_matched_nodes()
        if node.get_attr("adj_x1") or node.get_attr("adj_x2") or node.get_attr("offset_x"):
            return False
        x, weight = node.get_input_desc(0), node.get_input_desc(1)
        if x.data_type not in FLOATS or weight.data_type != x.data_type:
            return False
        # To Reshape, a size of 0 means "copy this size", so empty tensors are left alone.
        if len(x.shape) != 3 or 0 in x.shape:
            return False
        return len(weight.shape) == 2 and min(weight.shape) > 0

    def replacement(self, match_result):
        (node,) = match_result.get_matched_nodes()
        batch, rows, _ = node.get_input_desc(0).shape
        depth, columns = node.get_input_desc(1).shape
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
