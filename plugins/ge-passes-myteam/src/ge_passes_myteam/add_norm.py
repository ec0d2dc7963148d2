"""A residual sum and the normalisation after it become one node."""

from ge.es import TensorHolder
from ge.es.all import AddLayerNorm, AddRmsNorm, LayerNormV3, RmsNorm
from ge.ops import FLOATS
from ge.passes import (
    MatchResult,
    PassStage,
    PatternFusionPass,
    PatternInputs,
    attribute,
    one_of,
    pattern,
    register_fusion_pass,
    require,
    sizes,
)


@register_fusion_pass(name="AddNormPass", stage=PassStage.AFTER_ORIGIN_GRAPH_OPTIMIZE)
class AddNormPass(PatternFusionPass, by_meaning=True):
    """norm(x1 + x2) -> AddRmsNorm or AddLayerNorm. It runs last, to see the fused norms."""

    @pattern
    def residual(self, inputs: PatternInputs) -> list[TensorHolder]:
        """The sum of two tensors of one shape, normalised over the last axis."""
        b, n, width = sizes("b n width")
        x1, x2 = (require(x, shape=(b, n, width), dtype=FLOATS) for x in inputs[:2])
        gamma = require(inputs[2], shape=(width,))
        beta = require(inputs[3], "beta", shape=(width,))
        total, epsilon = x1 + x2, attribute("epsilon")
        layer_norm = LayerNormV3(total, gamma, beta, begin_norm_axis=-1, epsilon=epsilon)
        # The sum is an output too, as the next residual connection may read it.
        return [one_of(RmsNorm(total, gamma, epsilon=epsilon).y, layer_norm.y), total]

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> list[TensorHolder]:
        x1, x2, gamma, beta = inputs[:4]
        if "beta" not in match:
            rms = AddRmsNorm(x1, x2, gamma, epsilon=match["epsilon"])
            return [rms.y, rms.x]
        keeps_sum = len(match.outputs[1].uses) > 1
        norm = AddLayerNorm(x1, x2, gamma, beta, None, match["epsilon"], keeps_sum)
        return [norm.y, norm.x]
