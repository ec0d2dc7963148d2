"""RMS normalisation, as Llama and its kin write it, becomes one node."""

from ge.es import TensorHolder
from ge.es.all import Reciprocal, ReduceMean, RmsNorm, Rsqrt, Sqrt, Square
from ge.ops import FLOATS
from ge.passes import (
    MatchResult,
    PassStage,
    PatternFusionPass,
    PatternInputs,
    one_of,
    pattern,
    register_fusion_pass,
    require,
    sizes,
)


@register_fusion_pass(name="RmsNormPass", stage=PassStage.AFTER_BUILTIN_FUSION_PASS)
class RmsNormPass(PatternFusionPass, by_meaning=True):
    """x / sqrt(mean(x ** 2) + epsilon) * gamma -> RmsNorm(x, gamma)."""

    @pattern
    def rms_norm(self, inputs: PatternInputs) -> TensorHolder:
        """With three spellings of the square, and four of the division."""
        (width,) = sizes("width")
        x = require(inputs[0], shape=(..., width), dtype=FLOATS)
        mean = ReduceMean(one_of(x**2, x * x, Square(x)), [-1], keep_dims=True)
        variance = mean + inputs.number("epsilon", between=(0, 1))
        root = Sqrt(variance)
        normalized = one_of(x * one_of(Rsqrt(variance), Reciprocal(root), 1 / root), x / root)
        return normalized * require(inputs[1], shape=(width,))

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> TensorHolder:
        return RmsNorm(inputs[0], inputs[1], epsilon=match["epsilon"]).y
