"""Linear layers that read one tensor become one wider product."""

from collections.abc import Sequence

import numpy as np

from ge.es import TensorHolder
from ge.es.all import BatchMatMulV2, Reshape, Sigmoid, SplitVD, SwiGlu, Swish
from ge.ops import FLOATS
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


def linear(inputs: PatternInputs, name: str, width_name: str) -> TensorHolder:
    """The pattern of a layer on `inputs[0]`, with the constants `name` and perhaps `name_bias`."""
    b, n, depth, width = sizes(f"b n depth {width_name}")
    x = require(inputs[0], shape=(b, n, depth), dtype=FLOATS)
    weight = inputs.constant(name, shape=(depth, width))
    bias = inputs.constant(f"{name}_bias", shape=(width,))

    def product(x: TensorHolder) -> TensorHolder:
        return one_of(BatchMatMulV2(x, weight, bias), optional(x @ weight + bias))

    # torch.compile multiplies the tokens of all sequences as one matrix.
    return one_of(product(x), Reshape(product(Reshape(x, [b * n, depth])), [b, n, width]))


def merged(x: TensorHolder, match: MatchResult, names: Sequence[str]) -> TensorHolder:
    """The results of the layers that `linear` matched under these names, side by side."""
    weight = np.concatenate([match[name] for name in names], axis=1)
    if not any(f"{name}_bias" in match for name in names):
        return x @ weight
    biases = [match.get(f"{n}_bias", np.zeros(match[n].shape[1], weight.dtype)) for n in names]
    return BatchMatMulV2(x, weight, np.concatenate(biases))


@register_fusion_pass(name="MergeQkvPass", stage=PassStage.AFTER_BUILTIN_FUSION_PASS)
class MergeQkvPass(PatternFusionPass, by_meaning=True):
    """x @ q, x @ k, x @ v -> SplitVD(x @ concat(q, k, v))."""

    @pattern
    def three_layers(self, inputs: PatternInputs) -> list[TensorHolder]:
        """Three linear layers on one input."""
        return [linear(inputs, name, f"{name}_width") for name in "qkv"]

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> list[TensorHolder]:
        widths = [match[f"{name}_width"] for name in "qkv"]
        return SplitVD(merged(inputs[0], match, "qkv"), 3, widths, split_dim=-1, num_split=3)


@register_fusion_pass(name="SwiGluPass", stage=PassStage.AFTER_BUILTIN_FUSION_PASS)
class SwiGluPass(PatternFusionPass, by_meaning=True):
    """silu(x @ gate) * (x @ up) -> SwiGlu(x @ concat(gate, up))."""

    @pattern
    def gated(self, inputs: PatternInputs) -> TensorHolder:
        """Two linear layers on one input, of which one gates the other."""
        gate, up = linear(inputs, "gate", "width"), linear(inputs, "up", "width")
        return one_of(Swish(gate), gate * Sigmoid(gate)) * up

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> TensorHolder:
        return SwiGlu(merged(inputs[0], match, ["gate", "up"]), dim=-1)
