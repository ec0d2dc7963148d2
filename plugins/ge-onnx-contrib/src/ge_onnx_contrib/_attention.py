"""Attention. Within it, a tensor is [batch, heads, length, head size].

Scores are float32 whatever the inputs are: float16 holds neither them nor the usual mask values.
"""

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge.es.tensor_like import Operand
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import (
    both_or_neither,
    float32,
    int64,
    joined,
    merge_heads,
    places,
    plus,
    size,
    sliced,
    split_heads,
)

_LOWEST = float(np.finfo(np.float32).min)


@decomposes("Attention", past_present_share_buffer=0, do_rotary=0)
def attention(
    x: TensorHolder,
    weights: TensorHolder,
    bias: TensorHolder | None,
    mask: TensorHolder | None,
    past: TensorHolder | None,
    attention_bias: TensorHolder | None,
    *,
    num_heads: int,
    qkv_hidden_sizes: list[int] | None = None,
    unidirectional: int = 0,
    scale: float = 0.0,
    mask_filter_value: float = -10000.0,
    rotary_embedding_dim: int = 0,  # has a meaning only with do_rotary
) -> list[TensorHolder]:
    def thirds(whole: TensorHolder) -> list[TensorHolder]:
        if qkv_hidden_sizes:
            return op.SplitVD(whole, 3, size_splits=qkv_hidden_sizes, split_dim=-1, num_split=3)
        return op.SplitD(whole, 3, split_dim=-1, num_split=3)

    parts = zip(thirds(weights), thirds(bias) if bias else [None] * 3, strict=True)
    projected = [plus(op.BatchMatMulV2(x, w), b) for w, b in parts]
    causal, penalty = bool(unidirectional), mask_filter_value
    y, k, v = attend_to_projections(
        projected, mask, past, attention_bias, num_heads, causal, scale, penalty
    )
    square = not qkv_hidden_sizes or qkv_hidden_sizes[1] == qkv_hidden_sizes[2]
    return [y, op.Pack([k, v], N=2)] if square else [y]


def attend_to_projections(
    projected: list[TensorHolder],
    mask: TensorHolder | None,
    past: TensorHolder | None,
    bias: TensorHolder | None,
    heads: int,
    causal: bool,
    scale: float,
    penalty: float,
) -> list[TensorHolder]:
    """The part of `Attention` after its products: the result, and all keys and values."""
    q, k, v = (split_heads(part, heads) for part in projected)
    if past:
        k, v = (joined([op.GatherV2(past, i, 0), new], axis=2) for i, new in enumerate((k, v)))
    scores = _masked(_biased(scaled_scores(q, k, scale), bias), mask, penalty)
    if causal:
        scores = _causal(scores, size(past, 3) if past else 0)
    return [_attended(scores, v), k, v]


@decomposes("MultiHeadAttention")
def multi_head_attention(
    query: TensorHolder,
    key: TensorHolder | None,
    value: TensorHolder | None,
    bias: TensorHolder | None,
    mask: TensorHolder | None,
    attention_bias: TensorHolder | None,
    past_key: TensorHolder | None,
    past_value: TensorHolder | None,
    *,
    num_heads: int,
    unidirectional: int = 0,
    scale: float = 0.0,
    mask_filter_value: float = -10000.0,
) -> list[TensorHolder]:
    both_or_neither(past_key=past_key, past_value=past_value)
    if key is None:
        both_or_neither(key=key, value=value)
        q, k, v = _unpacked(query, 3)
    else:
        q, (k, v) = query, (key, value) if value else _unpacked(key, 2)
    in_heads = key is not None and len(key.shape) == 4  # a cache of cross-attention, bias and all
    if bias:
        width = size(q, 2)
        q = q + sliced(bias, 0, [0], width)
        if not in_heads:
            k, v = k + sliced(bias, 0, width, width * 2), v + sliced(bias, 0, width * 2)
    if not in_heads:
        k, v = split_heads(k, num_heads), split_heads(v, num_heads)
    if past_key and past_value:
        k, v = joined([past_key, k], axis=2), joined([past_value, v], axis=2)
    scores = _biased(scaled_scores(split_heads(q, num_heads), k, scale), attention_bias)
    scores = _masked(scores, mask, mask_filter_value)
    if unidirectional:
        scores = _causal(scores, size(past_key, 2) if past_key else 0)
    return [_attended(scores, v), k, v]


def _unpacked(x: TensorHolder, count: int) -> list[TensorHolder]:
    """[batch, length, heads, count, size] as `count` of [batch, length, heads * size]."""
    return [op.Reshape(op.GatherV2(x, index, 3), [0, 0, -1]) for index in range(count)]


def scaled_scores(q: TensorHolder, k: TensorHolder, scale: float) -> TensorHolder:
    """In float32. A `scale` of 0 stands for one over the root of the head size."""
    q, k = float32(q), float32(k)
    factor = scale or op.Rsqrt(op.CastLike(size(q, 3), q))
    return op.BatchMatMulV2(q, k, adj_x2=True) * factor


def _biased(scores: TensorHolder, bias: TensorHolder | None) -> TensorHolder:
    return plus(scores, bias and float32(bias))


def _attended(scores: TensorHolder, v: TensorHolder) -> TensorHolder:
    return op.CastLike(merge_heads(op.BatchMatMulV2(op.SoftmaxV2(scores), float32(v))), v)


def _masked(scores: TensorHolder, mask: TensorHolder | None, penalty: float) -> TensorHolder:
    """`mask` has flags for [batch, (query,) key], or each sample's end and perhaps its start."""
    if mask is None:
        return scores
    if len(mask.shape) == 1:
        batch, mask = size(scores, 0), int64(mask)
        starts = sliced(joined([mask, op.ZerosLike(mask)]), 0, batch, batch * 2)
        starts = op.SelectV2(op.Equal(size(mask, 0), batch * 2), starts, 0)
        ends, starts = (op.Reshape(x, [-1, 1, 1, 1]) for x in (sliced(mask, 0, [0], batch), starts))
        columns = places(scores, 3)
        hidden = op.LogicalOr(op.Less(columns, starts), op.GreaterEqual(columns, ends))
    elif len(mask.shape) == 2:  # one flag for all of a sample's keys is a dummy, and hides none
        hidden = op.LogicalAnd(op.LessEqual(mask, 0), op.Greater(size(mask, 1), 1))
        hidden = op.Unsqueeze(hidden, axes=[1, 2])
    elif len(mask.shape) == 3:
        hidden = op.Unsqueeze(op.LessEqual(mask, 0), axes=[1])
    else:
        raise NotImplementedError("a mask of rank 4 is not supported")
    return scores + op.SelectV2(hidden, np.float32(penalty), np.float32(0))


def _causal(scores: TensorHolder, earlier: Operand) -> TensorHolder:
    """As on ONNX Runtime, the last query sees every key, even if there are more keys than that."""
    queries = places(scores, 2)
    newest = op.SelectV2(op.Less(queries + 1, size(scores, 2)), queries + earlier, size(scores, 3))
    seen = op.LessEqual(places(scores, 3), op.Unsqueeze(newest, axes=[1]))
    return op.SelectV2(seen, scores, _LOWEST)
