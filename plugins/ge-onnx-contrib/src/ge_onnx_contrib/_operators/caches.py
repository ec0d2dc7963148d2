"""The key-value caches of `GroupQueryAttention` that are a sliding window, or are quantised.

A cache is [batch, heads, places, head size].
"""

from dataclasses import dataclass

import numpy as np

from ge.graph import Dim, DType, dims
from ge.ops import Builder, Term
from ge_onnx_contrib._operators.common import unpacked_bits


@dataclass(frozen=True)
class SlidingCache:
    """A cache of fixed capacity whose first places hold the latest tokens, oldest first.

    When it overflows, it drops at once all that the window no longer needs.
    """

    op: Builder
    window: int
    capacity: Dim

    def dropped(self, tokens: Term) -> Term:
        """How many of a sample's first `tokens` are no longer held."""
        at_once = self.capacity - (self.window - 1)
        return self.op.op("Maximum", tokens - self.window, 0) // at_once * at_once

    def trimmed(self, grown: Term, excess: Term) -> Term:
        """`grown`, less the first `excess` [batch, 1] places of each sample, at this capacity."""
        places = self.op.Minimum(excess + self.op.Range(0, self.capacity, 1), grown.shape[2] - 1)
        return self.op.op("GatherV2", grown, places, 2, batch_dims=1)


class QuantisedCache:
    """Entries are multiples of a step: int8, float8, or two of 4 bits in a byte, offset by 8.

    `scale` is one step, or one for each feature of each head.
    """

    def __init__(self, op: Builder, scale: Term, heads: int, dtype: DType) -> None:
        rows = dims.minimum(scale.size, heads)
        self._op, self._dtype = op, dtype
        self._step = scale.astype(np.float32).reshape(1, rows, 1, scale.size // rows)

    def decoded(self, stored: Term) -> Term:
        """In float32."""
        if self._dtype == np.uint8:
            return (unpacked_bits(self._op, stored, 4).astype(np.float32) - 8) * self._step
        return self._op.op("OnnxDequantizeLinear", stored, np.float32(1), to="float32") * self._step

    def encoded(self, x: Term) -> Term:
        """As the cache stores it."""
        op, steps = self._op, x.astype(np.float32) / self._step
        if self._dtype == np.uint8:
            fields = op.ClipByValue(op.Rint(steps), -8, 7) + 8
            steps = (fields.reshape(*x.shape[:3], x.shape[3] // 2, 2) * [1, 16]).sum(4)
        return op.op("OnnxQuantizeLinear", steps, np.float32(1), to=self._dtype.name)
