"""Rotary position embeddings for tokens that have a place in an image or a video."""

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import joined, merge_heads, size, split_heads


@decomposes("MRotaryEmbedding", is_packed_batching=0)
def multimodal_rotary_embedding(
    x: TensorHolder,
    positions: TensorHolder,
    cos: TensorHolder,
    sin: TensorHolder,
    *,
    mrope_section: list[int],
    mrope_layout: int = 0,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> TensorHolder:
    """A token has three positions (time, row, column), and each angle follows one of them."""
    if len(mrope_section) != 3 or mrope_layout not in (0, 1):
        raise ValueError("mrope_section must have three entries, and mrope_layout be 0 or 1")
    streams = np.repeat(range(3), mrope_section)
    if mrope_layout == 1:
        streams[:] = 0
        for stream in (1, 2):
            streams[stream : 3 * mrope_section[stream] : 3] = stream
    count = len(streams)
    if rotary_embedding_dim not in (0, 2 * count):
        raise ValueError("mrope_section must add up to half of rotary_embedding_dim")
    rows = op.GatherV2(op.Transpose(positions, [1, 2, 0]), streams, 2)
    entries = rows * count + np.arange(count)
    cosines, sines = (op.GatherV2(op.Reshape(t, [-1]), entries, 0) * scale for t in (cos, sin))
    heads = _in_heads(x, num_heads, cos)
    y = op.OnnxRotaryEmbedding(
        heads, cosines, sines, interleaved=bool(interleaved), rotary_embedding_dim=2 * count
    )
    return merge_heads(y) if len(x.shape) == 3 else y


def _in_heads(x: TensorHolder, count: int, cos: TensorHolder) -> TensorHolder:
    """As [batch, heads, length, size]. Without a `count`, the table tells the size of a head."""
    if len(x.shape) != 3:
        return x
    if count:
        return split_heads(x, count)
    return op.Transpose(op.Reshape(x, joined([[0, 0, -1], size(cos, 1) * 2])), [0, 2, 1, 3])
