"""The key-value caches of `GroupQueryAttention` that are a sliding window, or are quantised.

A cache is [batch, heads, places, head size].
"""

from dataclasses import dataclass

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._tensors import float32, joined, size, unpacked_bits


@dataclass(frozen=True)
class SlidingCache:
    """A cache of fixed capacity whose first places hold the latest tokens, oldest first.

    When it overflows, it drops at once all that the window no longer needs.
    """

    window: int
    capacity: TensorHolder

    def dropped(self, tokens: TensorHolder) -> TensorHolder:
        """How many of a sample's first `tokens` are no longer held."""
        at_once = self.capacity - (self.window - 1)
        return op.FloorDiv(op.Maximum(tokens - self.window, 0), at_once) * at_once

    def trimmed(self, grown: TensorHolder, excess: TensorHolder) -> TensorHolder:
        """`grown`, less the first `excess` [batch, 1] places of each sample, at this capacity."""
        places = op.Minimum(excess + op.Range(0, self.capacity, 1), size(grown, 2) - 1)
        return op.GatherV2(grown, places, 2, batch_dims=1)


@dataclass(frozen=True)
class QuantisedCache:
    """Entries are multiples of `scale`: int8, float8, or two of 4 bits in a byte, offset by 8."""

    scale: TensorHolder
    """One number, or one for each feature of each head."""
    heads: int
    dtype: np.dtype[np.generic]

    def decoded(self, stored: TensorHolder) -> TensorHolder:
        """In float32."""
        if self.dtype == np.uint8:
            return (float32(unpacked_bits(stored, 4, rank=4)) - 8) * self._step()
        return op.OnnxDequantizeLinear(stored, np.float32(1), to="float32") * self._step()

    def encoded(self, x: TensorHolder) -> TensorHolder:
        """As the cache stores it."""
        steps = float32(x) / self._step()
        if self.dtype != np.uint8:
            return op.OnnxQuantizeLinear(steps, np.float32(1), to=self.dtype.name)
        fields = op.ClipByValue(op.Rint(steps), -8, 7) + 8
        pairs = op.Reshape(fields, joined([[0, 0, 0], op.FloorDiv(size(x, 3), 2), [2]]))
        packed = op.ReduceSum(pairs * np.float32([1, 16]), [4])
        return op.OnnxQuantizeLinear(packed, np.float32(1), to="uint8")

    def _step(self) -> TensorHolder:
        heads = op.Minimum(op.Reshape(op.Size(self.scale), [1]), self.heads)
        one = np.int32([1])
        return op.Reshape(float32(self.scale), joined([one, heads, one, -one]))
