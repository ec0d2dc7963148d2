"""MatMul(a, b) + one given constant -> GEMM, with the matcher comparing values and attributes."""

from ge.es.all import GEMM, BatchMatMulV2, MatMul
from ge.passes import (
    PassStage,
    PatternFusionPass,
    PatternMatcherConfigBuilder,
    pattern,
    register_fusion_pass,
)

BIAS = [[0.1, 0.1], [0.1, 0.1]]


@register_fusion_pass(name="MatMulAddConfigPass", stage=PassStage.BEFORE_INFER_SHAPE)
class MatMulAddConfigPass(PatternFusionPass):
    def __init__(self):
        config = PatternMatcherConfigBuilder().enable_const_value_match().enable_ir_attr_match()
        super().__init__(config.build())

    @pattern
    def matmul_add(self, inputs):
        return MatMul(inputs[0], inputs[1], transpose_x1=False, transpose_x2=False) + BIAS

    @pattern
    def batch_matmul_add(self, inputs):  # what an ONNX MatMul becomes
        return BatchMatMulV2(inputs[0], inputs[1], adj_x1=False, adj_x2=False) + BIAS

    def meet_requirements(self, match_result):
        # The matcher has compared the constant and the flags, but it never looks at shapes.
        product = match_result.get_matched_nodes()[0]
        matrices = all(len(product.get_input_desc(port).shape) >= 2 for port in (0, 1))
        return matrices and product.get_output_desc(0).shape[-2:] == [2, 2]

    def replacement(self, inputs):
        return GEMM(inputs[0], inputs[1], BIAS, 1.0, 1.0)
