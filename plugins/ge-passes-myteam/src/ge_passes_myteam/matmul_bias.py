"""A linear layer that was exported as a product and a sum becomes one node again."""

from ge.es import TensorHolder
from ge.es.all import BatchMatMulV2, MatMul
from ge.passes import (
    MatchResult,
    PassStage,
    PatternFusionPass,
    PatternInputs,
    PatternMatcherConfigBuilder,
    pattern,
    register_fusion_pass,
)


@register_fusion_pass(name="MatMulBiasPass", stage=PassStage.AFTER_INFER_SHAPE)
class MatMulBiasPass(PatternFusionPass):
    """MatMul(x, weight) + bias -> MatMul(x, weight, bias)."""

    def __init__(self) -> None:
        super().__init__(PatternMatcherConfigBuilder().enable_commutative_match().build())

    @pattern
    def plain(self, inputs: PatternInputs) -> TensorHolder:
        """A product of matrices, and a sum."""
        return MatMul(inputs[0], inputs[1], node_name="product") + inputs[2]

    @pattern
    def batched(self, inputs: PatternInputs) -> TensorHolder:
        """A product of batches of matrices, and a sum."""
        return BatchMatMulV2(inputs[0], inputs[1], node_name="product") + inputs[2]

    def meet_requirements(self, match: MatchResult) -> bool:
        x, weight, bias = match.inputs
        if x.rank < 2 or weight.rank < 2:
            return match.refuse("a factor is a vector")
        if bias.shape != match.node("product").shape[-1:]:
            return match.refuse(f"{bias.type} is not one value for each column")
        return True

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> TensorHolder:
        x, weight, bias = inputs[:3]
        product = match.node("product")
        if product.type == "MatMul":
            flags = product.attrs["transpose_x1"], product.attrs["transpose_x2"]
            return MatMul(x, weight, bias, *flags)
        flags = product.attrs["adj_x1"], product.attrs["adj_x2"]
        return BatchMatMulV2(x, weight, bias, None, *flags, product.attrs["offset_x"])
