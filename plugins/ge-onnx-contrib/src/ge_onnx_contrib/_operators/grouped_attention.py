"""Attention in which a group of query heads shares a head of keys and values, kept in a cache."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ge.graph import Dim, Dims, DType, dims
from ge.ops import (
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
from ge_onnx_contrib._operators.caches import QuantisedCache, SlidingCache
from ge_onnx_contrib._operators.common import (
    both_or_neither,
    head_size,
    merge_heads,
    scaled_scores,
    split_heads,
)
from ge_onnx_contrib._operators.rotary import rotated


class _Step(NamedTuple):
    """Where this run's tokens lie. Each sample has its own number of earlier ones."""

    op: Builder
    is_prompt: Term
    """It is the first run, whose tokens are padded on the right."""
    earlier: Term
    """[batch, 1]: the tokens before this run."""
    totals: Term
    """[batch, 1]: the tokens after it, without padding."""
    rows: Term
    """[batch, length]: the place of each query."""

    @classmethod
    def of(cls, op: Builder, length: Dim, totals: Term, longest: Term) -> _Step:
        totals, is_prompt = totals.astype(np.int64).reshape(totals.size, 1), longest == length
        earlier = op.SelectV2(is_prompt, 0, totals - length)
        return cls(op, is_prompt, earlier, totals, earlier + op.Range(0, length, 1))

    def without_first(self, count: Term) -> _Step:
        """Counted within a cache that has dropped so many tokens."""
        earlier, totals, rows = (x - count for x in (self.earlier, self.totals, self.rows))
        return self._replace(earlier=earlier, totals=totals, rows=rows)

    def appended(self, past: Term, new: Term, room: Term | Dim) -> Term:
        """A cache of `room` places with the earlier tokens of `past`, and then `new`."""
        op, kept = self.op, self.earlier
        # A layer with no keys of its own reads the cache of another, which has this step's already.
        if new.shape[2] != self.rows.shape[1]:
            kept = op.SelectV2(op.term(new.shape[2], np.int64) == 0, self.totals, kept)
        return op.op("CacheAppend", past, new, kept[:, 0], op.Range(0, room, 1))

    def visible(self, window: int = -1, causal: bool = True) -> tuple[Term | None, Term]:
        """[batch, length] each: the first key that a query sees, and the one after its last."""
        rows, totals = self.rows, self.totals
        ends = self.op.Minimum(rows + 1, totals) if causal else totals.broadcast_to(*rows.shape)
        return rows + (1 - window) if window >= 0 else None, ends


class _GroupedAttention(Operator):
    """Without `key` and `value`, `query` holds all three."""

    query = Input(FLOATS)
    key = OptionalInput(like=query)
    value = OptionalInput(like=query)
    past_key = OptionalInput(REALS)
    past_value = OptionalInput(like=past_key)
    num_heads = Attr(int)
    kv_num_heads = Attr(int)
    scale = Attr(float, default=0.0)
    do_rotary = Attr(bool, default=False)
    rotary_interleaved = Attr(bool, default=False)
    y = Output(like=query)
    present_key = Output()
    present_value = Output()

    def infer_dtypes(self) -> Sequence[DType]:
        return [self.query.dtype, *[(self.past_key or self.query).dtype] * 2]

    def infer(self) -> list[Dims]:
        both_or_neither(self, "key", "value")
        both_or_neither(self, "past_key", "past_value")
        heads, shared = self.num_heads, self.kv_num_heads
        if shared < 1 or heads % shared:
            raise ValueError(f"kv_num_heads is {shared}, which does not divide {heads} heads")
        batch, length, width = self.shape_at_rank(self.query, 3)
        size = head_size(self, width, heads if self.key else heads + 2 * shared)
        if self.past_key is None:
            present = batch, shared, self.shape_at_rank(self.key or self.query, 3)[1], size
        else:
            room = self.shape_at_rank(self.past_key, 4)[2]
            has_four_bits = self.past_key.dtype == np.uint8
            present = batch, shared, self._grown(room), size // 2 if has_four_bits else size
        return [(batch, length, heads * size), present, present]

    def _grown(self, room: Dim) -> Dim:
        """The places of the cache after this run."""
        try:
            (longest,) = self.sizes("total_sequence_length")
        except dims.Unknown:
            return dims.fresh()
        return dims.maximum(longest, room)

    def _by_heads(self, query: Term, key: Term | None, value: Term | None) -> list[Term]:
        heads, shared = self.num_heads, self.kv_num_heads
        if key is not None and value is not None:
            return [split_heads(query, heads), split_heads(key, shared), split_heads(value, shared)]
        packed = split_heads(query, heads + 2 * shared)
        return [packed[:, :heads], packed[:, heads : heads + shared], packed[:, heads + shared :]]

    def _rotated(
        self, parts: list[Term], step: _Step, tables: list[Term | None], given: Term | None = None
    ) -> list[Term]:
        """The queries and the new keys, turned by their places or by the `given` positions."""
        if not self.do_rotary:
            return parts
        if any(table is None for table in tables):
            raise ValueError("do_rotary needs cos_cache and sin_cache")
        op, turns = step.op, step.rows
        if given is not None:  # of a prompt's positions, only the first counts
            given = given.astype(np.int64)
            turns = op.SelectV2(step.is_prompt, turns + given.reshape(given.size)[:1], given)
        cos, sin = (op.GatherV2(table, turns, 0) for table in tables)
        return [
            rotated(op, x, cos[:, : x.shape[2]], sin[:, : x.shape[2]], self.rotary_interleaved)
            for x in parts
        ]

    def _grouped(self, x: Term, q: Term, shared: int | None = None) -> Term:
        """`x`, which broadcasts to [batch, heads, length, n], as [batch, shared heads, rows, n].

        The queries of a group lie one after another, so keys and values need not be repeated. All
        else takes that layout too, so that the engine finds one attention with no reshape inside.
        """
        (batch, _, length, _), shared = q.shape, shared or self.kv_num_heads
        group = self.num_heads // self.kv_num_heads
        spread = x.broadcast_to(batch, shared * group, length, x.shape[3])
        return spread.reshape(batch, shared, group * length, x.shape[3])

    def _attended(
        self,
        scores: Term,
        q: Term,
        v: Term,
        step: _Step,
        bounds: tuple[Term | None, Term],
        sinks: Term | None = None,
    ) -> Term:
        """`RangeAttention` from grouped scores. A sink is a logit whose share goes to nothing."""
        op, columns = step.op, step.op.Range(0, v.shape[2], 1)
        starts, ends = (
            x if x is None else self._grouped(x[:, None, :, None], q, 1) for x in bounds
        )
        seen = columns < ends if starts is None else (columns < ends) & (columns >= starts)
        scores = op.SelectV2(seen, scores, -np.inf)
        if sinks is None:
            shares = op.SoftmaxV2(scores)
        else:
            logits = self._grouped(sinks.astype(scores.dtype).reshape(1, sinks.size, 1, 1), q)
            shares = op.SoftmaxV2(op.concat([logits, scores], 3))[..., 1:]
        # Padding has a share of 0, but that would not stop a NaN in it.
        is_token = columns[:, None] < step.totals[:, None, :, None]
        y = op.op("BatchMatMulV2", shares, op.SelectV2(is_token, op.widened(v), 0))
        if starts is not None:  # the window of a padding token may hold no real one
            y = op.op("SelectV2", starts < ends, y, 0)
        return merge_heads(y.reshape(*q.shape[:3], v.shape[3]))


@operator
class OrtGroupQueryAttention(_GroupedAttention):
    """`com.microsoft::GroupQueryAttention`. `seqlens_k` has the place of each sample's last token.

    Of a quantised cache, the type tells the width and the scales' sizes tell the granularity.
    """

    seqlens_k = Input(INTEGERS)
    total_sequence_length = Input(INTEGERS)
    cos_cache = OptionalInput(like=_GroupedAttention.query)
    sin_cache = OptionalInput(like=_GroupedAttention.query)
    position_ids = OptionalInput(INTEGERS)
    attention_bias = OptionalInput(FLOATS)
    head_sink = OptionalInput(FLOATS)
    k_scale = OptionalInput(FLOATS)
    v_scale = OptionalInput(FLOATS)
    softcap = Attr(float, default=0.0)
    local_window_size = Attr(int, default=-1)
    sliding_window_cache = Attr(bool, default=False)
    smooth_softmax = Attr(int, default=0)
    causal = Attr(bool, default=True)
    kv_cache_bit_width = Attr(int, default=0)
    k_quant_type = Attr(str, default="NONE")
    v_quant_type = Attr(str, default="NONE")

    @property
    def _is_quantised(self) -> bool:
        return (self.k_quant_type, self.v_quant_type) != ("NONE", "NONE")

    def infer(self) -> list[Dims]:
        if not self.causal and self.local_window_size >= 0:
            raise ValueError("local_window_size needs causal=1")
        if self.do_rotary and not (self.cos_cache and self.sin_cache):
            raise ValueError("do_rotary needs cos_cache and sin_cache")
        if self._is_quantised and not (self.past_key and self.k_scale and self.v_scale):
            raise ValueError("a quantised cache needs past_key, past_value, k_scale and v_scale")
        if self.sliding_window_cache and not (self.past_key and self.local_window_size > 0):
            raise ValueError("sliding_window_cache needs past_key and local_window_size")
        if self.sliding_window_cache and self.attention_bias:
            raise ValueError("attention_bias with sliding_window_cache is not supported")
        return super().infer()

    def _grown(self, room: Dim) -> Dim:
        # ONNX Runtime refuses a cache shorter than the window. Here an empty one can start a chat.
        if self.sliding_window_cache:
            return dims.maximum(room, self.local_window_size)
        return super()._grown(room)

    def expand(
        self,
        op: Builder,
        query: Term,
        key: Term | None,
        value: Term | None,
        past_key: Term | None,
        past_value: Term | None,
        seqlens_k: Term,
        total_sequence_length: Term,
        cos_cache: Term | None,
        sin_cache: Term | None,
        position_ids: Term | None,
        attention_bias: Term | None,
        head_sink: Term | None,
        k_scale: Term,
        v_scale: Term,
    ) -> tuple[Term, Term, Term]:
        q, k, v = self._by_heads(query, key, value)
        longest = total_sequence_length.astype(np.int64).reshape()
        step = _Step.of(op, q.shape[2], seqlens_k.astype(np.int64) + 1, longest)
        q, k = self._rotated([q, k], step, [cos_cache, sin_cache], position_ids)
        present_key, present_value = k, v
        if past_key is not None and past_value is not None:
            k, present_key, _ = self._cached(step, longest, past_key, k, k_scale)
            v, present_value, step = self._cached(step, longest, past_value, v, v_scale)

        bounds, size = step.visible(self.local_window_size, self.causal), q.shape[3]
        if self.smooth_softmax == 1 and head_sink is None:
            head_sink = op.constant(0, np.float32)
        scale = self.scale or (size**-0.5 if isinstance(size, int) and size else 0)
        if scale and attention_bias is None and head_sink is None:
            y = op.RangeAttention(q, k, v, *bounds, scale=scale, softcap=self.softcap)
            return merge_heads(y), present_key, present_value

        scores = scaled_scores(op, self._grouped(q, q), k, self.scale)
        if self.softcap:
            scores = op.Tanh(scores / self.softcap) * self.softcap
        if attention_bias is not None:
            paddings = [0] * 7 + [k.shape[2] - attention_bias.shape[3]]
            scores += self._grouped(op.PadV3(attention_bias.astype(scores.dtype), paddings), q)
        return self._attended(scores, q, v, step, bounds, head_sink), present_key, present_value

    def _cached(
        self, step: _Step, longest: Term, past: Term, new: Term, scale: Term
    ) -> tuple[Term, Term, _Step]:
        """The entries to attend to, the cache to give back, and the step within the entries."""
        op, codec = step.op, None
        if self._is_quantised:
            codec = QuantisedCache(op, scale, self.kv_num_heads, past.dtype)
            past, new = (codec.decoded(x).astype(new.dtype) for x in (past, codec.encoded(new)))
        if self.sliding_window_cache:
            cache = SlidingCache(op, self.local_window_size, self._grown(past.shape[2]))
            before, after = cache.dropped(step.earlier), cache.dropped(step.totals)
            step = step.without_first(before)
            entries = step.appended(past, new, cache.capacity + new.shape[2])
            present = cache.trimmed(entries, after - before)
        else:
            entries = present = step.appended(past, new, op.Maximum(longest, past.shape[2]))
        return entries, codec.encoded(present) if codec else present, step


@operator
class OrtSparseAttention(_GroupedAttention):
    """`com.microsoft::SparseAttention`: causal, and to the blocks of keys that a layout lists.

    The scores of all blocks are computed.
    """

    block_row_indices = Input(INTEGERS)
    block_col_indices = Input(INTEGERS)
    total_sequence_length = Input(INTEGERS)
    key_total_sequence_lengths = Input(INTEGERS)
    cos_cache = OptionalInput(like=_GroupedAttention.query)
    sin_cache = OptionalInput(like=_GroupedAttention.query)
    sparse_block_size = Attr(int)

    def expand(
        self,
        op: Builder,
        query: Term,
        key: Term | None,
        value: Term | None,
        past_key: Term | None,
        past_value: Term | None,
        block_row_indices: Term,
        block_col_indices: Term,
        total_sequence_length: Term,
        key_total_sequence_lengths: Term,
        cos_cache: Term | None,
        sin_cache: Term | None,
    ) -> tuple[Term, Term, Term]:
        if past_key is None or past_value is None:
            raise ValueError("it needs past_key and past_value")
        q, k, v = self._by_heads(query, key, value)
        longest = total_sequence_length.astype(np.int64).reshape()
        step = _Step.of(op, q.shape[2], key_total_sequence_lengths, longest)
        q, k = self._rotated([q, k], step, [cos_cache, sin_cache])
        room = op.Maximum(longest, past_key.shape[2])
        k, v = step.appended(past_key, k, room), step.appended(past_value, v, room)

        layouts = _block_masks(op, block_row_indices, block_col_indices)
        masks = op.GatherV2(layouts, op.Range(0, self.num_heads, 1) % layouts.shape[0], 0)
        for axis, tokens in ((2, op.Range(0, k.shape[2], 1)), (1, step.rows)):
            blocks = op.Minimum(tokens // self.sparse_block_size, layouts.shape[1] - 1)
            masks = op.GatherV2(masks, blocks, axis)
        scores = scaled_scores(op, self._grouped(q, q), k, self.scale)
        scores = op.SelectV2(self._grouped(masks.transpose(1, 0, 2, 3), q), scores, -np.inf)
        return self._attended(scores, q, v, step, step.visible()), k, v


def _block_masks(op: Builder, row_starts: Term, columns: Term) -> Term:
    """Flags [layout, block of queries, block of keys], from compressed sparse rows."""
    (layouts, entries), count = columns.shape, row_starts.shape[1] - 1
    # Padding lies beyond the last row's end, so it gets the row `count`, which is then cut off.
    is_past = op.Range(0, entries, 1)[:, None] >= row_starts.astype(np.int64)[:, None, 1:]
    cells = is_past.astype(np.int64).sum(2) * count + op.Maximum(columns.astype(np.int64), 0)
    blank = op.constant(0, np.int64).broadcast_to(layouts, (count + 1) * count)
    marks = op.op("ScatterElements", blank, cells, op.OnesLike(cells), axis=1)
    return marks.reshape(layouts, count + 1, count)[:, :count] > 0
