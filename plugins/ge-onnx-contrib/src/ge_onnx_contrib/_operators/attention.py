"""`MultiHeadAttention`, and `Attention`, which projects its input first."""

import numpy as np

from ge.graph import Dim, Dims
from ge.ops import (
    FLOATS,
    INTEGERS,
    Attr,
    Builder,
    DynamicOutput,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)
from ge_onnx_contrib._operators.common import (
    both_or_neither,
    head_size,
    merge_heads,
    scaled_scores,
    split_heads,
)

_LOWEST = float(np.finfo(np.float32).min)


class _Attention(Operator):
    num_heads = Attr(int)
    unidirectional = Attr(bool, default=False)
    scale = Attr(float, default=0.0)
    mask_filter_value = Attr(float, default=-10000.0)


@operator
class OrtMultiHeadAttention(_Attention):
    """`com.microsoft::MultiHeadAttention`.

    `query`, `key` and `value` are [batch, length, heads * size]. Keys and values may instead come
    by heads, with their bias already added; or packed, into `key` or into `query`, as
    [batch, length, heads, 2 or 3, size].
    """

    query = Input(FLOATS)
    key = OptionalInput(like=query)
    value = OptionalInput(like=query)
    bias = OptionalInput(like=query)
    key_padding_mask = OptionalInput(INTEGERS)
    attention_bias = OptionalInput(FLOATS)
    past_key = OptionalInput(like=query)
    past_value = OptionalInput(like=query)
    y = Output(like=query)
    present_key = Output(like=query)
    present_value = Output(like=query)

    def infer(self) -> list[Dims]:
        both_or_neither(self, "past_key", "past_value")
        if self.key is None:
            both_or_neither(self, "key", "value")
        if self.key_padding_mask and not 1 <= self.key_padding_mask.rank <= 3:
            raise ValueError(f"a mask of rank {self.key_padding_mask.rank} is not supported")
        (batch, length, *_), heads = self.query.shape, self.num_heads
        if self.key is None or self.value is None:
            _, keys, _, _, size = self.shape_at_rank(self.key or self.query, 5)
            sizes = [size, size]
        elif self.key.rank == 4:
            keys, sizes = self.key.shape[2], [self.key.shape[3], self.value.shape[-1]]
        else:
            keys = self.shape_at_rank(self.key, 3)[1]
            sizes = [head_size(self, x.shape[-1], heads) for x in (self.key, self.value)]
        if self.key:
            width = self.shape_at_rank(self.query, 3)[2]
            self.same(width, heads * sizes[0], "the heads of query and key differ in size")
        keys += self.shape_at_rank(self.past_key, 4)[2] if self.past_key else 0
        return [(batch, length, heads * sizes[1]), *((batch, heads, keys, n) for n in sizes)]

    def expand(self, op: Builder, *inputs: Term | None) -> tuple[Term, Term, Term]:
        q, k, v = self.call(self.by_heads, inputs, op)
        scores = self.call(self.masked, inputs, op, scaled_scores(op, q, k, self.scale))
        return merge_heads(op.BatchMatMulV2(op.SoftmaxV2(scores), op.widened(v))), k, v

    def by_heads(
        self,
        op: Builder,
        query: Term,
        key: Term | None,
        value: Term | None,
        bias: Term | None,
        past_key: Term | None,
        past_value: Term | None,
    ) -> tuple[Term, Term, Term]:
        """The queries, and all keys and values."""
        if key is None:
            q, k, v = _unpacked(query, 3)
        else:
            q, (k, v) = query, _unpacked(key, 2) if value is None else (key, value)
        width = q.shape[2]
        if bias is not None:
            q += bias[:width]
            if k.rank == 3:
                k, v = k + bias[width : 2 * width], v + bias[2 * width :]
        q, k, v = (x if x.rank == 4 else split_heads(x, self.num_heads) for x in (q, k, v))
        if past_key is not None:
            k, v = op.concat([past_key, k], 2), op.concat([past_value, v], 2)
        return q, k, v

    def masked(
        self, op: Builder, scores: Term, key_padding_mask: Term | None, attention_bias: Term | None
    ) -> Term:
        """`scores` [batch, head, query, key], biased, and masked for padding and causality."""
        *_, queries, keys = scores.shape
        if attention_bias is not None:
            scores += attention_bias.astype(scores.dtype)
        if key_padding_mask is not None:
            is_padding = _padding(op, key_padding_mask, self.query.shape[0], keys)
            penalty = op.constant(self.mask_filter_value, scores.dtype)
            scores += op.SelectV2(is_padding, penalty, 0)
        if self.unidirectional:
            # As on ONNX Runtime, the last query sees every key, even if there are more than that.
            rows, earlier = op.Range(0, queries, 1), self.past_key.shape[2] if self.past_key else 0
            newest = op.SelectV2(rows + 1 < queries, rows + earlier, keys)
            scores = op.SelectV2(op.Range(0, keys, 1) <= newest[:, None], scores, _LOWEST)
        return scores


def _unpacked(x: Term, count: int) -> list[Term]:
    """[batch, length, heads, count, size] as `count` of [batch, length, heads * size]."""
    batch, length, heads, _, size = x.shape
    return [x[:, :, :, part].reshape(batch, length, heads * size) for part in range(count)]


def _padding(op: Builder, mask: Term, batch: Dim, keys: Dim) -> Term:
    """`mask` has flags for [batch, (query,) key], or each sample's end and perhaps its start."""
    if mask.rank == 3:
        return (mask <= 0)[:, None]
    if mask.rank == 2:  # one flag for all of a sample's keys is a dummy, and hides none
        return ((mask <= 0) & (op.term(mask.shape[1], np.int64) > 1))[:, None, None]
    mask, columns = mask.astype(np.int64), op.Range(0, keys, 1)
    starts = op.concat([mask, op.ZerosLike(mask)])[batch : 2 * batch]
    starts = op.SelectV2(op.term(mask.size, np.int64) == 2 * batch, starts, 0)
    starts, ends = (x.reshape(batch, 1, 1, 1) for x in (starts, mask[:batch]))
    return op.op("LogicalOr", columns < starts, columns >= ends)


@operator
class OrtAttention(_Attention):
    """`com.microsoft::Attention`: self-attention, with the projections of `x` by `weights`.

    `past` and `present` stack the keys and the values. A node has one `present`, or none.
    """

    x = Input(FLOATS)
    weights = Input(like=x)
    bias = OptionalInput(like=x)
    mask_index = OptionalInput(INTEGERS)
    past = OptionalInput(like=x)
    attention_bias = OptionalInput(FLOATS)
    qkv_hidden_sizes = Attr(list[int], default=None)
    y = Output(like=x)
    present = DynamicOutput(like=x)

    @property
    def widths(self) -> list[Dim]:
        """Of the queries, the keys and the values."""
        if self.qkv_hidden_sizes:
            return [*self.qkv_hidden_sizes]
        return [self.weights.shape[1] // 3] * 3

    def infer(self) -> list[Dims]:
        batch, length, depth = self.shape_at_rank(self.x, 3)
        _, keys, values = widths = self.widths
        self.same_shape(self.weights.shape, (depth, sum(widths)), "weights does not fit")
        if self.mask_index and not 1 <= self.mask_index.rank <= 3:
            raise ValueError(f"a mask of rank {self.mask_index.rank} is not supported")
        size = head_size(self, keys, self.num_heads)
        if len(self.node.outputs) == 1:
            return [(batch, length, values)]
        self.same(keys, values, "present needs keys and values of one size")
        total = length + (self.shape_at_rank(self.past, 5)[3] if self.past else 0)
        return [(batch, length, values), (2, batch, self.num_heads, total, size)]

    def expand(
        self,
        op: Builder,
        x: Term,
        weights: Term,
        bias: Term | None,
        mask_index: Term | None,
        past: Term | None,
        attention_bias: Term | None,
    ) -> tuple[Term, ...]:
        projected, (queries, keys, _) = op.BatchMatMulV2(x, weights, bias), self.widths
        y, k, v = op.OrtMultiHeadAttention(
            projected[..., :queries],
            projected[..., queries : queries + keys],
            projected[..., queries + keys :],
            None,
            mask_index,
            attention_bias,
            *(() if past is None else (past[0], past[1])),
            num_heads=self.num_heads,
            unidirectional=self.unidirectional,
            scale=self.scale,
            mask_filter_value=self.mask_filter_value,
        )
        return (y,) if len(self.node.outputs) == 1 else (y, op.Pack([k, v], N=2))
