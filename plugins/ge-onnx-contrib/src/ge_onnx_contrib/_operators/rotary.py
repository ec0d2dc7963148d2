"""Rotary position embeddings."""

import numpy as np

from ge.graph import Dims
from ge.ops import FLOATS, INTEGERS, Attr, Builder, Input, Operator, Output, Term, operator
from ge_onnx_contrib._operators.common import merge_heads, split_heads


@operator
class OrtRotaryEmbedding(Operator):
    """`com.microsoft::RotaryEmbedding`.

    `position_ids` is [batch, length], or one position from which the others count on.
    """

    x = Input(FLOATS)
    position_ids = Input(INTEGERS)
    cos_cache = Input(like=x)
    sin_cache = Input(like=x)
    interleaved = Attr(bool, default=False)
    num_heads = Attr(int, default=0)
    rotary_embedding_dim = Attr(int, default=0)
    y = Output(like=x)

    def expand(
        self, op: Builder, x: Term, position_ids: Term, cos_cache: Term, sin_cache: Term
    ) -> Term:
        if x.rank not in (3, 4):
            raise ValueError(f"x must have rank 3 or 4, not {x.rank}")
        heads, positions = x, position_ids.astype(np.int64)
        if x.rank == 3:
            heads = split_heads(x, self.num_heads or x.shape[2] // (2 * cos_cache.shape[1]))
        if positions.rank < 2:
            positions = positions.reshape() + op.Range(0, heads.shape[2], 1)
        pairs = self.rotary_embedding_dim // 2 or cos_cache.shape[1]
        cos, sin = (_read_as(table, (table.shape[0], pairs)) for table in (cos_cache, sin_cache))
        y = rotated(op, heads, cos, sin, self.interleaved, positions)
        return merge_heads(y) if x.rank == 3 else y


def _read_as(table: Term, shape: Dims) -> Term:
    """ONNX Runtime reads its rows from the table's memory, however wide the table is."""
    if table.shape == shape:
        return table
    return table.reshape(table.size)[: shape[0] * shape[1]].reshape(*shape)


def rotated(
    op: Builder, x: Term, cos: Term, sin: Term, interleaved: bool, positions: Term | None = None
) -> Term:
    """`x`, by heads, with a pair of each head's features turned for each angle of a token.

    `cos` and `sin` are [batch, length, pairs], or tables in which `positions` are looked up.
    """
    batch, _, length, _ = x.shape
    width = 2 * cos.shape[-1]
    operands = cos, sin, None if positions is None else positions.broadcast_to(batch, length)
    if isinstance(width, int):
        attrs = {"interleaved": interleaved, "rotary_embedding_dim": width}
        return op.op("OnnxRotaryEmbedding", x, *operands, **attrs)
    turned = op.OnnxRotaryEmbedding(x[..., :width], *operands, interleaved=interleaved)
    return op.concat([turned, x[..., width:]], 3)
