"""A rotary position embedding, in the `rotate_half` form, becomes one node."""

from ge.es import TensorHolder
from ge.es.all import ConcatD, RotaryMul, SplitD, StridedSliceV2
from ge.ops import FLOATS
from ge.passes import (
    PassStage,
    PatternFusionPass,
    PatternInputs,
    one_of,
    pattern,
    register_fusion_pass,
    require,
    sizes,
)


@register_fusion_pass(name="RotaryPass", stage=PassStage.AFTER_BUILTIN_FUSION_PASS)
class RotaryPass(PatternFusionPass, by_meaning=True):
    """x * cos + concat(-second half, first half) * sin -> RotaryMul(x, cos, sin)."""

    @pattern
    def rotary(self, inputs: PatternInputs) -> TensorHolder:
        """The halves may come from two slices, or from one split."""
        b, h, n, half = sizes("b h n half")
        x = require(inputs[0], shape=(b, h, n, 2 * half), dtype=FLOATS)
        cos, sin = (require(t, broadcasts_to=(b, h, n, 2 * half)) for t in inputs[1:3])
        sliced = StridedSliceV2(x, [0], [half], [-1]), StridedSliceV2(x, [half], [2 * half], [-1])
        split = [require(t, shape=(b, h, n, half)) for t in SplitD(x, 2, split_dim=-1, num_split=2)]
        rotated = (ConcatD([-high, low], concat_dim=-1, N=2) for low, high in (sliced, split))
        return x * cos + one_of(*rotated) * sin

    def replacement(self, inputs: PatternInputs) -> TensorHolder:
        return RotaryMul(inputs[0], inputs[1], inputs[2])
