"""Rotary position embeddings."""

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
    heads = x
    if len(x.shape) == 3 and num_heads:
        heads = split_heads(x, num_heads)
    elif len(x.shape) == 3:
        heads = op.Transpose(op.Reshape(x, joined([[0, 0, -1], size(cos, 1) * 2])), [0, 2, 1, 3])
    if len(positions.shape) < 2:  # the first position, from which the others count on
        positions = op.Unsqueeze(op.Reshape(positions, []) + places(heads, 2), axes=[0])
    if rotary_embedding_dim:
        cos, sin = (_with_columns(table, rotary_embedding_dim // 2) for table in (cos, sin))
    y = rotated(heads, positions, cos, sin, bool(interleaved))
    return merge_heads(y) if len(x.shape) == 3 else y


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
    half = size(cos, 1)
    cos, sin = (op.Unsqueeze(op.GatherV2(table, positions, 0), axes=[1]) for table in (cos, sin))
    if interleaved:
        first, second = (op.StridedSliceV2(x, [start], half * 2, [3], [2]) for start in (0, 1))
    else:
        first, second = sliced(x, 3, [0], half), sliced(x, 3, half, half * 2)
    turned = [first * cos - second * sin, second * cos + first * sin]
    if interleaved:
        turned = [op.Reshape(op.Pack(turned, axis=4, N=2), joined([[0, 0, 0], half * 2]))]
    return joined([*turned, sliced(x, 3, half * 2)], axis=3)
