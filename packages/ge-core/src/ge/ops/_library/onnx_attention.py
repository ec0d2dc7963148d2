"""ONNX's attention and rotary embedding. Within them, a tensor is [batch, heads, length, size]."""

import functools
from typing import Any

import numpy as np

from ge.graph import Dim, Dims, Value, dtype_named
from ge.ops import (
    BOOLS,
    FLOATS,
    INTEGERS,
    REALS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)


def _shape_by_heads(op: Operator, x: Value, attribute: str) -> Dims:
    """Of an input of rank 4, or of rank 3 with the number of heads in `attribute`."""
    if x.rank == 4:
        return x.shape
    (batch, length, width), heads = op.shape_at_rank(x, 3), getattr(op, attribute)
    if heads < 1:
        raise ValueError(f"inputs of rank 3 need a positive {attribute}")
    op.same(width // heads * heads, width, f"{x} does not divide into {heads} heads")
    return batch, heads, length, width // heads


def _split_heads(x: Term, heads: int) -> Term:
    if x.rank == 4:
        return x
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).transpose(0, 2, 1, 3)


def _merge_heads(x: Term) -> Term:
    batch, heads, length, size = x.shape
    return x.transpose(0, 2, 1, 3).reshape(batch, length, heads * size)


@operator
class OnnxAttention(Operator):
    """Scaled dot-product attention, with a cache, grouped heads and windows. A true mask shows.

    ONNX's definition adds its masks to the scores, and keeps those in float16. Here a mask selects,
    so a hidden key cannot reach the result, and narrow floats are computed in float32.
    """

    query = Input(FLOATS)
    key = Input(like=query)
    value = Input(FLOATS)
    attn_mask = OptionalInput(REALS | BOOLS)
    past_key = OptionalInput(like=query)
    past_value = OptionalInput(like=value)
    nonpad_kv_seqlen = OptionalInput(INTEGERS)
    is_causal = Attr(bool, default=False)
    q_num_heads = Attr(int, default=0)
    kv_num_heads = Attr(int, default=0)
    scale = Attr(float, default=None)
    softcap = Attr(float, default=0.0)
    softmax_precision = Attr(str, default="")
    left_window_size = Attr(int, default=-1)
    right_window_size = Attr(int, default=-1)
    qk_matmul_output_mode = Attr(int, default=0, choices=(0, 1, 2, 3))
    y = Output(like=query)
    present_key = Output(like=query)
    present_value = Output(like=value)
    qk_matmul_output = Output(like=query)

    def infer(self) -> list[Dims]:
        if (self.past_key is None) != (self.past_value is None):
            raise ValueError("it needs both past_key and past_value, or neither")
        if min(self.left_window_size, self.right_window_size) < -1:
            raise ValueError("a window size must be -1 or more")
        batch, heads, length, _ = _shape_by_heads(self, self.query, "q_num_heads")
        key, value = (_shape_by_heads(self, x, "kv_num_heads") for x in (self.key, self.value))
        total = key[2] + (self.shape_at_rank(self.past_key, 4)[2] if self.past_key else 0)
        batch, size = self.same(key[0], batch, "query and key must have one batch"), value[3]
        y = (batch, length, heads * size) if self.query.rank == 3 else (batch, heads, length, size)
        presents = [(*shape[:2], total, shape[3]) for shape in (key, value)]
        return [y, *presents, (batch, heads, length, total)]

    def expand(
        self,
        op: Builder,
        query: Term,
        key: Term,
        value: Term,
        attn_mask: Term | None,
        past_key: Term | None,
        past_value: Term | None,
        nonpad_kv_seqlen: Term | None,
    ) -> tuple[Term, ...]:
        q = _split_heads(op.widened(query), self.q_num_heads)
        k, v = (_split_heads(x, self.kv_num_heads) for x in (key, value))
        if past_key is not None:
            k, v = op.concat([past_key, k], 2), op.concat([past_value, v], 2)
        values, lengths = op.widened(v), None
        if nonpad_kv_seqlen is not None:  # the unused part of a cache may hold anything, even NaN
            lengths = nonpad_kv_seqlen.astype(np.int64).reshape(-1, 1, 1, 1)
            values = op.SelectV2(op.Range(0, v.shape[2], 1)[:, None] < lengths, values, 0)
        conditions = self._seen_by_position(op, q.shape[2], k.shape[2], lengths)
        stages = self._scores(op, q, _repeated(op.widened(k), q.shape[1]), attn_mask, conditions)
        y = op.BatchMatMulV2(stages[-1].astype(values.dtype), _repeated(values, q.shape[1]))
        return _merge_heads(y) if query.rank == 3 else y, k, v, stages[self.qk_matmul_output_mode]

    def _scores(
        self, op: Builder, q: Term, k: Term, mask: Term | None, conditions: list[Term]
    ) -> list[Term]:
        """The scores when scaled, capped and masked, and the shares that the softmax gives."""
        scale: Any = self.scale
        if scale is None:
            size = q.shape[3]
            scale = size**-0.5 if isinstance(size, int) else op.Rsqrt(op.term(size, q.dtype))
        scaled = capped = op.BatchMatMulV2(q, k, adj_x2=True) * scale
        if self.softcap:
            capped = op.Tanh(scaled / self.softcap) * self.softcap
        masked = capped
        if mask is not None and mask.dtype == np.bool_:
            conditions.append(_padded(op, mask, k.shape[2], False))
        elif mask is not None:
            bias = _padded(op, mask.astype(q.dtype), k.shape[2], -np.inf)
            masked = capped + bias
            conditions.append(bias != -np.inf)
        if not conditions:
            return [scaled, capped, masked, self._softmax(op, masked)]
        seen = functools.reduce(Term.__and__, conditions)
        masked = op.SelectV2(seen, masked, -np.inf)
        # A row that sees no key has NaN for every share, and must have 0.
        return [scaled, capped, masked, op.SelectV2(seen, self._softmax(op, masked), 0)]

    def _softmax(self, op: Builder, scores: Term) -> Term:
        """`softmax_precision` can only widen: the scores are at least float32 already."""
        asked = dtype_named(self.softmax_precision or "float32")
        wide = scores.astype(asked) if asked.itemsize > scores.dtype.itemsize else scores
        return op.op("SoftmaxV2", wide, axes=[-1])

    def _seen_by_position(
        self, op: Builder, queries: Dim, keys: Dim, lengths: Term | None
    ) -> list[Term]:
        """Which keys each query sees, by causality, the window and the cache's length."""
        left, right = self.left_window_size, 0 if self.is_causal else self.right_window_size
        columns, rows = op.Range(0, keys, 1), op.Range(0, queries, 1)[:, None]
        conditions = [] if lengths is None else [columns < lengths]
        if self.past_key:
            rows += self.past_key.shape[2]
        elif lengths is not None:
            rows += lengths - queries
        if left >= 0:
            conditions.append(rows - columns <= left)
        if right >= 0:
            conditions.append(columns - rows <= right)
        return conditions


def _padded(op: Builder, mask: Term, keys: Dim, hidden: float) -> Term:
    """A mask may be too short, and then hides the keys after its end."""
    if mask.shape[-1] == keys:
        return mask
    paddings = [*[0] * (2 * mask.rank - 1), keys - mask.shape[-1]]
    return op.op("PadV3", mask, paddings, op.constant(hidden, mask.dtype))


def _repeated(x: Term, heads: Dim) -> Term:
    """Keys or values, with each head repeated for the query heads that share it."""
    batch, own, *rest = x.shape
    if own == heads:
        return x
    return x[:, :, None].broadcast_to(batch, own, heads // own, *rest).reshape(batch, heads, *rest)


@operator
class OnnxRotaryEmbedding(Operator):
    """Rotates pairs among the first `rotary_embedding_dim` features of each head, or among all.

    The caches have an angle for each pair: by position, or else for each sample and step.
    """

    x = Input(FLOATS)
    cos_cache = Input(like=x)
    sin_cache = Input(like=x)
    position_ids = OptionalInput(INTEGERS)
    interleaved = Attr(bool, default=False)
    num_heads = Attr(int, default=0)
    rotary_embedding_dim = Attr(int, default=0)
    y = Output(like=x)

    def infer(self) -> Dims:
        size = _shape_by_heads(self, self.x, "num_heads")[3]
        self.at_most(width := self.rotary_embedding_dim or size, size, "a head is too narrow")
        for cache in (self.cos_cache, self.sin_cache):
            pairs = self.shape_at_rank(cache, 2 if self.position_ids else 3)[-1]
            self.same(2 * pairs, width, f"{cache} must have an angle for each pair")
        return self.x.shape

    def expand(
        self, op: Builder, x: Term, cos_cache: Term, sin_cache: Term, position_ids: Term | None
    ) -> Term:
        def angles(cache: Term) -> Term:
            rows = cache if position_ids is None else op.GatherV2(cache, position_ids, 0)
            return op.widened(rows)[:, None] if x.rank == 4 else op.widened(rows)[:, :, None]

        cos, sin, heads = angles(cos_cache), angles(sin_cache), op.widened(x)
        if x.rank == 3:
            heads = heads.reshape(*x.shape[:2], self.num_heads, x.shape[2] // self.num_heads)
        leading, pairs = heads.shape[:3], cos.shape[-1]
        if self.interleaved:
            paired = heads[..., : 2 * pairs].reshape(*leading, pairs, 2)
            a, b = paired[..., 0], paired[..., 1]
            turned = op.Pack([a * cos - b * sin, a * sin + b * cos], axis=4, N=2)
            parts = [turned.reshape(*leading, 2 * pairs)]
        else:
            a, b = heads[..., :pairs], heads[..., pairs : 2 * pairs]
            parts = [a * cos - b * sin, a * sin + b * cos]
        if self.rotary_embedding_dim not in (0, heads.shape[3]):
            parts.append(heads[..., 2 * pairs :])
        return (op.concat(parts, 3) if len(parts) > 1 else parts[0]).reshape(*x.shape)
