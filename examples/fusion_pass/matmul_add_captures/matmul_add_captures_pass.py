"""MatMul(a, b) + c -> GEMM(a, b, c), with explicit pattern graphs and captured tensors."""

from ge.es import GraphBuilder
from ge.es.all import GEMM, BatchMatMulV2, MatMul
from ge.graph import DataType
from ge.passes import (
    PassStage,
    PatternFusionPass,
    create_pattern,
    create_replacement,
    register_fusion_pass,
)

PRODUCT, SUM = 0, 1  # the captures, in the order in which they are made
FLAGS = {"MatMul": ("transpose_x1", "transpose_x2"), "BatchMatMulV2": ("adj_x1", "adj_x2")}


@register_fusion_pass(name="MatMulAddCapturesPass", stage=PassStage.BEFORE_INFER_SHAPE)
class MatMulAddCapturesPass(PatternFusionPass):
    def patterns(self):
        found = []
        for multiply in MatMul, BatchMatMulV2:
            for bias_first in False, True:
                builder = GraphBuilder("matmul_add")
                a, b, c = builder.create_inputs(3)
                product = multiply(a, b)
                total = c + product if bias_first else product + c
                graph = builder.build_and_reset([total])
                found.append(create_pattern(graph).capture_tensor(product).capture_tensor(total))
        return found

    def meet_requirements(self, match_result):
        product = match_result.get_captured_tensor(PRODUCT).node
        total = match_result.get_captured_tensor(SUM).node
        for port in 0, 1:
            if total.get_input_desc(port).data_type != DataType.DT_FLOAT:
                return False
            if len(product.get_input_desc(port).shape) < 2:
                return False
        # Add broadcasts both ways, but GEMM is only meant to stretch c.
        return total.get_output_desc(0).shape == product.get_output_desc(0).shape

    def replacement(self, match_result):
        product = match_result.get_captured_tensor(PRODUCT).node
        transpose_a, transpose_b = map(product.get_attr, FLAGS[product.type])
        builder = GraphBuilder("gemm")
        a, b, c = builder.create_inputs(3)
        gemm = GEMM(a, b, c, 1.0, 1.0, transpose_a=transpose_a, transpose_b=transpose_b)
        return create_replacement(builder.build_and_reset([gemm]))
