"""Rotary position embeddings."""

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import joined, merge_heads, places, size, sliced, split_heads


@decomposes("RotaryEmbedding", is_packed_batching=0, scale=1.0)
def rotary_embedding(
    x: TensorHolder,
    positions: TensorHolder,
    cos: TensorHolder,
    sin: TensorHolder,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> TensorHolder:
    heads = _in_heads(x, num_heads, cos)
    if len(positions.shape) < 2:  # the first position, from which the others count on
        positions = op.Unsqueeze(op.Reshape(positions, []) + places(heads, 2), axes=[0])
    if rotary_embedding_dim:
        cos, sin = (_with_columns(table, rotary_embedding_dim // 2) for table in (cos, sin))
    y = rotated(heads, positions, cos, sin, bool(interleaved))
    return merge_heads(y) if len(x.shape) == 3 else y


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
    y = _turned(_in_heads(x, num_heads, cos), cosines, sines, bool(interleaved))
    return merge_heads(y) if len(x.shape) == 3 else y


def _in_heads(x: TensorHolder, count: int, cos: TensorHolder) -> TensorHolder:
    """As [batch, heads, length, size]. Without a `count`, the table tells the size of a head."""
    if len(x.shape) != 3:
        return x
    if count:
        return split_heads(x, count)
    return op.Transpose(op.Reshape(x, joined([[0, 0, -1], size(cos, 1) * 2])), [0, 2, 1, 3])


def _with_columns(table: TensorHolder, count: int) -> TensorHolder:
    """ONNX Runtime reads rows of `count` from the table's memory, however wide the table is."""
    if table.shape[1] == count:
        return table
    return op.Reshape(sliced(op.Reshape(table, [-1]), 0, [0], size(table, 0) * count), [-1, count])


def rotated(
    x: TensorHolder,
    positions: TensorHolder,
    cos: TensorHolder,
    sin: TensorHolder,
    interleaved: bool,
) -> TensorHolder:
    """Turn a pair of each head for each column of the tables. `positions` is [batch, length]."""
    return _turned(x, op.GatherV2(cos, positions, 0), op.GatherV2(sin, positions, 0), interleaved)


def _turned(
    x: TensorHolder, cos: TensorHolder, sin: TensorHolder, interleaved: bool
) -> TensorHolder:
    """`cos` and `sin` are [batch, length, pairs]. Features beyond those pairs stay as they are."""
    half = size(cos, 2)
    cos, sin = op.Unsqueeze(cos, axes=[1]), op.Unsqueeze(sin, axes=[1])
    if interleaved:
        first, second = (op.StridedSliceV2(x, [start], half * 2, [3], [2]) for start in (0, 1))
    else:
        first, second = sliced(x, 3, [0], half), sliced(x, 3, half, half * 2)
    turned = [first * cos - second * sin, second * cos + first * sin]
    if interleaved:
        turned = [op.Reshape(op.Pack(turned, axis=4, N=2), joined([[0, 0, 0], half * 2]))]
    return joined([*turned, sliced(x, 3, half * 2)], axis=3)
