"""Scaled dot-product attention, with or without a mask and grouped heads, becomes one node."""

import math

from ge.es import TensorHolder
from ge.es.all import (
    BatchMatMulV2,
    BroadcastTo,
    Equal,
    IsNan,
    LogicalNot,
    PromptFlashAttention,
    ReduceMax,
    Reshape,
    SelectV2,
    SoftmaxV2,
    Transpose,
    Unsqueeze,
)
from ge.ops import BOOLS, FLOATS
from ge.passes import (
    MatchResult,
    PassStage,
    PatternFusionPass,
    PatternInputs,
    one_of,
    optional,
    pattern,
    register_fusion_pass,
    require,
    sizes,
)

# Batch, heads, groups of heads that share their keys, queries, keys, and the width of a head.
B, H, G, N, M, D = sizes("batch heads groups queries keys depth")
_UNLIMITED = 2**31 - 1


def _for_each_head(x: TensorHolder) -> TensorHolder:
    """Keys or values, repeated for the heads of their group if they are fewer."""
    repeated = BroadcastTo(Reshape(x, [B, G, 1, M, D]), [B, G, H // G, M, D])
    return require(one_of(Reshape(repeated, [B, H, M, D]), x), shape=(B, H, M, D))


def _product(a: TensorHolder, b: TensorHolder, inner: int, columns: int) -> TensorHolder:
    """`a @ b`, which PyTorch computes with the batch and the heads as one axis."""
    flat = Reshape(a, [B * H, N, inner]) @ Reshape(b, [B * H, inner, columns])
    return one_of(a @ b, Reshape(flat, [B, H, N, columns]))


@register_fusion_pass(name="AttentionPass", stage=PassStage.AFTER_BUILTIN_FUSION_PASS)
class AttentionPass(PatternFusionPass, by_meaning=True):
    """softmax(scale * q @ k.T + mask) @ v -> PromptFlashAttention(q, k, v, mask)."""

    @pattern
    def attention(self, inputs: PatternInputs) -> TensorHolder:
        """Each way in which exporters transpose the keys, scale the scores and mask them."""
        query = require(inputs[0], shape=(B, H, N, D), dtype=FLOATS)
        key, value = (_for_each_head(require(x, shape=(B, G, M, D))) for x in inputs[1:3])
        mask = require(inputs[3], "mask", broadcasts_to=(B, H, N, M))
        visible = require(inputs[4], "visible", broadcasts_to=(B, H, N, M), dtype=BOOLS)
        key_by_step = require(inputs[5], "key_by_step", shape=(B, M, H, D))

        def factor(name: str) -> TensorHolder:
            return inputs.number(name, between=(1e-3, 1e3))

        transposed = one_of(
            Transpose(key, [0, 1, 3, 2]),
            Reshape(Transpose(Reshape(key, [B * H, M, D]), [0, 2, 1]), [B, H, D, M]),
            Transpose(key_by_step, [0, 2, 3, 1]),
        )
        query = optional(query * factor("query_scale"))
        scores = one_of(
            _product(query, optional(transposed * factor("key_scale")), D, M),
            BatchMatMulV2(query, key, adj_x2=True),
        )
        scores = one_of(scores * factor("scale"), scores / factor("divisor"), scores)
        masked = one_of(scores + mask, SelectV2(visible, scores, -math.inf), scores)
        weights = SoftmaxV2(masked, axes=[-1])

        # A query that sees no key gives 0, which each exporter arranges in its own way.
        result = _product(one_of(SelectV2(IsNan(weights), 0, weights), weights), value, M, D)
        sees_nothing = Equal(ReduceMax(mask, [-1], keep_dims=True), -math.inf)
        return one_of(SelectV2(sees_nothing, 0, result), result)

    def meet_requirements(self, match: MatchResult) -> bool:
        if not isinstance(match["heads"], int) or not isinstance(match["groups"], int):
            return match.refuse("the number of heads varies")
        if "key_by_step" in match and match["groups"] != match["heads"]:
            return match.refuse("the values have fewer heads than the keys")
        if "mask" in match and not match.nodes("Add"):
            return match.refuse("the mask that zeroes the result is not added to the scores")
        return True

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> TensorHolder:
        query, key, value, mask, visible, key_by_step = inputs[:6]
        scale = math.prod(match.get(name, 1) for name in ("query_scale", "key_scale", "scale"))
        return PromptFlashAttention(
            query,
            Transpose(key_by_step, [0, 2, 1, 3]) if "key_by_step" in match else key,
            value,
            pse_shift=mask if "mask" in match else None,
            atten_mask=_hidden(visible) if "visible" in match else None,
            num_heads=match["heads"],
            num_key_value_heads=match["groups"],
            scale_value=scale / match.get("divisor", 1),
            pre_tokens=_UNLIMITED,
            next_tokens=_UNLIMITED,
            input_layout="BNSD",
        )


def _hidden(visible: TensorHolder) -> TensorHolder:
    """At rank 4, since the operator reads the first axis of a lower rank as the batch."""
    missing = list(range(4 - len(visible.shape)))
    return LogicalNot(Unsqueeze(visible, axes=missing) if missing else visible)
