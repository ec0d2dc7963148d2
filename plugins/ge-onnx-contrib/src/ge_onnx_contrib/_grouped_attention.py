"""Attention in which a group of query heads shares a head of keys and values, kept in a cache.

Within it, a tensor is [batch, heads, length, head size].
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._attention import scaled_scores
from ge_onnx_contrib._caches import QuantisedCache, SlidingCache
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._rotary import rotated
from ge_onnx_contrib._tensors import (
    both_or_neither,
    float32,
    int64,
    joined,
    merge_heads,
    places,
    size,
    sliced,
    split_heads,
)


class _Step(NamedTuple):
    """Where this run's tokens lie. Each sample has its own number of earlier ones."""

    is_prompt: TensorHolder
    """It is the first run, whose tokens are padded on the right."""
    earlier: TensorHolder
    """[batch, 1]: the tokens before this run."""
    totals: TensorHolder
    """[batch, 1]: the tokens after it, without padding."""
    rows: TensorHolder
    """[batch, length]: the place of each query."""

    @classmethod
    def of(cls, q: TensorHolder, totals: TensorHolder, longest: TensorHolder) -> "_Step":
        totals, is_prompt = op.Reshape(totals, [-1, 1]), op.Equal(longest, size(q, 2))
        earlier = op.SelectV2(is_prompt, 0, totals - size(q, 2))
        return cls(is_prompt, earlier, totals, earlier + places(q, 2))

    def without_first(self, count: TensorHolder) -> "_Step":
        """Counted within a cache that has dropped so many tokens."""
        return _Step(self.is_prompt, self.earlier - count, self.totals - count, self.rows - count)

    def appended(self, past: TensorHolder, new: TensorHolder, room: TensorHolder) -> TensorHolder:
        """A cache of `room` places with the earlier tokens of `past`, and then `new`."""
        # A layer with no keys of its own reads the cache of another, which has this step's already.
        kept = op.SelectV2(op.Equal(size(new, 2), 0), self.totals, self.earlier)
        return op.CacheAppend(past, new, op.Reshape(kept, [-1]), op.Range(0, room, 1))

    def visible(
        self, window: int = -1, causal: bool = True
    ) -> tuple[TensorHolder | None, TensorHolder]:
        """[batch, length] each: the first key that a query sees, and the one after its last."""
        rows = self.rows
        ends = op.Minimum(rows + 1, self.totals) if causal else op.ZerosLike(rows) + self.totals
        return rows + (1 - window) if window >= 0 else None, ends


@decomposes("GroupQueryAttention", qk_output=0)
def group_query_attention(
    query: TensorHolder,
    key: TensorHolder | None,
    value: TensorHolder | None,
    past_key: TensorHolder | None,
    past_value: TensorHolder | None,
    last_places: TensorHolder,
    longest: TensorHolder,
    cos: TensorHolder | None,
    sin: TensorHolder | None,
    positions: TensorHolder | None,
    attention_bias: TensorHolder | None,
    head_sink: TensorHolder | None,
    key_scale: TensorHolder | None,
    value_scale: TensorHolder | None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0.0,
    softcap: float = 0.0,
    local_window_size: int = -1,
    sliding_window_cache: int = 0,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = 0,
    causal: int = 1,
    kv_cache_bit_width: int = 0,  # the cache's type says the same,
    k_quant_type: str = "NONE",  # and the sizes of the scales say the same as these
    v_quant_type: str = "NONE",
    qk_norm_epsilon: float = 1e-6,  # has a meaning only with the norms' weights, which are refused
) -> list[TensorHolder]:
    both_or_neither(past_key=past_key, past_value=past_value)
    if not causal and local_window_size >= 0:
        raise ValueError("local_window_size needs causal=1")
    q, k, v = _heads(query, key, value, num_heads, kv_num_heads)
    longest = op.Reshape(int64(longest), [1])
    step = _Step.of(q, int64(last_places) + 1, longest)
    if do_rotary:
        q, k = (_rotated(x, step, positions, cos, sin, bool(rotary_interleaved)) for x in (q, k))

    codecs = []
    if (k_quant_type, v_quant_type) != ("NONE", "NONE"):
        if not (past_key and past_value and key_scale and value_scale):
            raise ValueError("a quantised cache needs past_key, past_value, k_scale and v_scale")
        codecs = [QuantisedCache(s, kv_num_heads, past_key.dtype) for s in (key_scale, value_scale)]
        past_key, past_value, k, v = (
            op.CastLike(codec.decoded(x), query)
            for codec, x in zip(
                codecs * 2,
                (past_key, past_value, codecs[0].encoded(k), codecs[1].encoded(v)),
                strict=True,
            )
        )
    present = [k, v]
    if sliding_window_cache:
        if not (past_key and past_value) or local_window_size < 1:
            raise ValueError("sliding_window_cache needs past_key and local_window_size")
        if attention_bias:
            raise NotImplementedError("attention_bias with sliding_window_cache is not supported")
        # ONNX Runtime refuses a cache shorter than the window. Here an empty one can start a chat.
        cache = SlidingCache(local_window_size, op.Maximum(size(past_key, 2), local_window_size))
        before, after = cache.dropped(step.earlier), cache.dropped(step.totals)
        step, room = step.without_first(before), cache.capacity + size(k, 2)
        k, v = step.appended(past_key, k, room), step.appended(past_value, v, room)
        present = [cache.trimmed(x, after - before) for x in (k, v)]
    elif past_key and past_value:
        room = op.Maximum(longest, size(past_key, 2))
        k, v = present = [step.appended(past_key, k, room), step.appended(past_value, v, room)]
    if codecs:
        present = [codec.encoded(x) for codec, x in zip(codecs, present, strict=True)]

    starts, ends = step.visible(local_window_size, bool(causal))
    hidden = query.shape[2] if isinstance(query.shape[2], int) else 0
    width = hidden // (num_heads if key else num_heads + 2 * kv_num_heads)
    if not (attention_bias or head_sink or smooth_softmax == 1) and (scale or width > 0):
        y = op.RangeAttention(
            q, k, v, starts, ends=ends, scale=scale or width**-0.5, softcap=softcap
        )
        return [merge_heads(y), *present]

    grouped = functools.partial(_grouped, q, num_heads // kv_num_heads)
    scores = scaled_scores(grouped(q, kv_num_heads), k, scale)
    if softcap:
        scores = op.Tanh(scores / softcap) * softcap
    if attention_bias:
        spare = size(k, 2) - size(attention_bias, 3)
        bias = op.PadV3(float32(attention_bias), joined([[0] * 7, spare]))
        scores = scores + grouped(bias, kv_num_heads)
    sink = None
    if head_sink or smooth_softmax == 1:
        logits = float32(head_sink) if head_sink else op.CastLike(0.0, scores)
        sink = grouped(op.Reshape(logits, [1, -1, 1, 1]), kv_num_heads)
    y = _attended(scores, v, step, starts, ends, grouped, sink)
    return [_ungrouped(y, q), *present]


@decomposes("SparseAttention")
def sparse_attention(
    query: TensorHolder,
    key: TensorHolder | None,
    value: TensorHolder | None,
    past_key: TensorHolder,
    past_value: TensorHolder,
    row_starts: TensorHolder,
    block_columns: TensorHolder,
    longest: TensorHolder,
    totals: TensorHolder,
    cos: TensorHolder | None,
    sin: TensorHolder | None,
    *,
    num_heads: int,
    kv_num_heads: int,
    sparse_block_size: int,
    scale: float = 0.0,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
) -> list[TensorHolder]:
    """Causal attention to the blocks of keys that a head's layout lists. All are computed."""
    q, k, v = _heads(query, key, value, num_heads, kv_num_heads)
    longest = op.Reshape(int64(longest), [1])
    step = _Step.of(q, int64(totals), longest)
    if do_rotary:
        q, k = (_rotated(x, step, None, cos, sin, bool(rotary_interleaved)) for x in (q, k))
    room = op.Maximum(longest, size(past_key, 2))
    k, v = step.appended(past_key, k, room), step.appended(past_value, v, room)

    layouts = _block_masks(int64(row_starts), int64(block_columns))
    masks = op.GatherV2(layouts, op.FloorMod(np.arange(num_heads), size(layouts, 0)), 0)
    for axis, tokens in ((2, places(k, 2)), (1, step.rows)):
        blocks = op.Minimum(op.FloorDiv(tokens, sparse_block_size), size(layouts, 1) - 1)
        masks = op.GatherV2(masks, blocks, axis)
    grouped = functools.partial(_grouped, q, num_heads // kv_num_heads)
    listed = grouped(op.Transpose(masks, [1, 0, 2, 3]), kv_num_heads)
    scores = op.SelectV2(listed, scaled_scores(grouped(q, kv_num_heads), k, scale), -np.inf)
    return [_ungrouped(_attended(scores, v, step, *step.visible(), grouped), q), k, v]


def _block_masks(row_starts: TensorHolder, columns: TensorHolder) -> TensorHolder:
    """Flags [layout, block of queries, block of keys], from compressed sparse rows."""
    count = size(row_starts, 1) - 1
    entries = op.Reshape(places(columns, 1), [1, -1, 1])
    # Padding lies beyond the last row's end, so it gets the row `count`, which is then cut off.
    ends = op.Unsqueeze(sliced(row_starts, 1, [1]), axes=[1])
    rows = op.ReduceSum(int64(op.GreaterEqual(entries, ends)), [2])
    cells = rows * count + op.Maximum(columns, 0)
    blank = op.Fill(joined([size(rows, 0), (count + 1) * count]), np.int64(0))
    marks = op.ScatterElements(blank, cells, op.OnesLike(cells), axis=1)
    return op.Greater(sliced(op.Reshape(marks, joined([[0, -1], count])), 1, [0], count), 0)


def _heads(
    query: TensorHolder,
    key: TensorHolder | None,
    value: TensorHolder | None,
    heads: int,
    key_heads: int,
) -> list[TensorHolder]:
    """Queries, keys and values, which may come packed in `query`."""
    both_or_neither(key=key, value=value)
    counts = [heads, key_heads, key_heads]
    if key and value:
        return [*map(split_heads, (query, key, value), counts)]
    packed = split_heads(query, sum(counts))
    return op.SplitVD(packed, 3, size_splits=counts, split_dim=1, num_split=3)


def _rotated(
    x: TensorHolder,
    step: _Step,
    positions: TensorHolder | None,
    cos: TensorHolder | None,
    sin: TensorHolder | None,
    interleaved: bool,
) -> TensorHolder:
    if cos is None or sin is None:
        raise ValueError("do_rotary needs cos_cache and sin_cache")
    turns = step.rows
    if positions:  # of a prompt's, only the first counts
        first = sliced(op.Reshape(positions, [-1]), 0, [0], [1])
        turns = op.SelectV2(step.is_prompt, step.rows + first, positions)
    return rotated(x, sliced(turns, 1, [0], size(x, 2)), cos, sin, interleaved)


def _grouped(q: TensorHolder, group: int, x: TensorHolder, heads: int) -> TensorHolder:
    """`x`, which broadcasts to [batch, heads * group, length, ...], as [batch, heads, rows, ...].

    The queries of a group lie one after another, so keys and values need not be repeated. All else
    takes that layout too, so that the engine finds one attention with no reshape inside.
    """
    spread = op.BroadcastTo(x, joined([size(q, 0), [heads * group], size(q, 2), size(x, 3)]))
    return op.Reshape(spread, joined([[0, heads], size(q, 2) * group, [0]]))


def _ungrouped(y: TensorHolder, q: TensorHolder) -> TensorHolder:
    return op.CastLike(merge_heads(op.Reshape(y, joined([[0], size(q, 1), size(q, 2), [0]]))), q)


def _attended(
    scores: TensorHolder,
    v: TensorHolder,
    step: _Step,
    starts: TensorHolder | None,
    ends: TensorHolder,
    grouped: Callable[[TensorHolder, int], TensorHolder],
    sink: TensorHolder | None = None,
) -> TensorHolder:
    """`RangeAttention` from given scores. `sink` is one more logit, whose share goes to nothing."""
    columns = places(v, 2)
    starts, ends = (x and grouped(op.Unsqueeze(x, axes=[1, 3]), 1) for x in (starts, ends))
    seen = op.Less(columns, ends)
    if starts:
        seen = op.LogicalAnd(seen, op.GreaterEqual(columns, starts))
    scores = op.SelectV2(seen, scores, -np.inf)
    if sink:
        shares = sliced(op.SoftmaxV2(joined([sink, scores], axis=3)), 3, [1])
    else:
        shares = op.SoftmaxV2(scores)
    # Padding has a share of 0, but that would not stop a NaN in it.
    is_real = op.Less(op.Unsqueeze(columns, axes=[1]), op.Unsqueeze(step.totals, axes=[1, 3]))
    y = op.BatchMatMulV2(shares, op.SelectV2(is_real, float32(v), 0))
    # The window of a padding token may hold no real one.
    return op.SelectV2(op.Greater(ends, starts), y, 0) if starts else y
