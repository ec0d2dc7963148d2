"""MatMul(a, b) + c -> GEMM(a, b, c), with `@pattern` methods."""

from ge.es.all import GEMM, BatchMatMulV2, MatMul
from ge.graph import DataType
from ge.passes import PassStage, PatternFusionPass, pattern, register_fusion_pass

FLOATS = (DataType.DT_FLOAT, DataType.DT_FLOAT16, DataType.DT_BF16)
FLAGS = {"MatMul": ("transpose_x1", "transpose_x2"), "BatchMatMulV2": ("adj_x1", "adj_x2")}


@register_fusion_pass(name="MatMulAddFusionPass", stage=PassStage.BEFORE_INFER_SHAPE)
class MatMulAddFusionPass(PatternFusionPass):
    @pattern
    def matmul_add(self, inputs):
        return MatMul(inputs[0], inputs[1]) + inputs[2]

    @pattern
    def batch_matmul_add(self, inputs):  # what an ONNX MatMul becomes
        return BatchMatMulV2(inputs[0], inputs[1]) + inputs[2]

    @pattern
    def bias_first(self, inputs):  # as PyTorch exports a linear layer
        return inputs[2] + BatchMatMulV2(inputs[0], inputs[1])

    def meet_requirements(self, match_result):
        product, total = match_result.get_matched_nodes()
        a, b = product.get_input_desc(0), product.get_input_desc(1)
        if a.data_type not in FLOATS or len(a.shape) < 2 or len(b.shape) < 2:
            return False
        # Add broadcasts both ways, but GEMM is only meant to stretch c.
        return total.get_output_desc(0).shape == product.get_output_desc(0).shape

    def replacement(self, inputs, match_result):
        product = match_result.get_matched_nodes()[0]
        transpose_a, transpose_b = map(product.get_attr, FLAGS[product.type])
        return GEMM(*inputs[:3], 1.0, 1.0, transpose_a=transpose_a, transpose_b=transpose_b)
