"""SiLU and QuickGELU, which exporters spell out with a sigmoid, become one node."""

from ge.es import TensorHolder
from ge.es.all import Sigmoid, Swish
from ge.passes import (
    MatchResult,
    PassStage,
    PatternFusionPass,
    PatternInputs,
    PatternMatcherConfigBuilder,
    pattern,
    register_fusion_pass,
)


@register_fusion_pass(name="SwishPass", stage=PassStage.AFTER_INFER_SHAPE)
class SwishPass(PatternFusionPass):
    """x * Sigmoid(scale * x) -> Swish(x, scale)."""

    def __init__(self) -> None:
        super().__init__(PatternMatcherConfigBuilder().enable_commutative_match().build())

    @pattern
    def scaled(self, inputs: PatternInputs) -> TensorHolder:
        """QuickGELU."""
        return inputs[0] * Sigmoid(inputs[0] * 1.0)  # the 1.0 stands for any constant

    @pattern
    def plain(self, inputs: PatternInputs) -> TensorHolder:
        """SiLU."""
        return inputs[0] * Sigmoid(inputs[0])

    def meet_requirements(self, match: MatchResult) -> bool:
        for scale in match.nodes("Const"):
            if set(scale.shape) - {1} or match.outputs[0].shape != match.inputs[0].shape:
                return match.refuse(f"the scale has the shape {scale.shape}")
        return True

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> TensorHolder:
        scales = [node.get_attr("value").numpy().item() for node in match.nodes("Const")]
        return Swish(inputs[0], *scales)
