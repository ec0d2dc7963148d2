"""ONNX's attention and rotary embedding. Within them, a tensor is [batch, heads, length, size]."""

import numpy as np

from ge.graph import Dim, Dims, DType, Value, dtype_named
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
from ge.ops._library.decoding import hidden_keys, over_scores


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
        q = _split_heads(query, self.q_num_heads)
        k, v = (_split_heads(x, self.kv_num_heads) for x in (key, value))
        if past_key is not None:
            k, v = op.concat([past_key, k], 2), op.concat([past_value, v], 2)
        dtype, scale, keys = self._working_type(), self.scale, k.shape[2]
        q, bias, hidden = q.astype(dtype), None, None
        if scale is None and isinstance(q.shape[3], int):
            scale = q.shape[3] ** -0.5
        elif scale is None:
            dtype = op.widened(q).dtype
            q, scale = op.widened(q) * op.Rsqrt(op.term(q.shape[3], dtype)), 1.0
        if attn_mask is not None and attn_mask.dtype == np.bool_:
            hidden = ~over_scores(_padded(op, attn_mask, keys, False), keys)
        elif attn_mask is not None:
            bias = over_scores(_padded(op, attn_mask.astype(dtype), keys, -np.inf), keys)
        masks = *self._bounds(op, q, nonpad_kv_seqlen), bias, hidden
        operands = q, k.astype(dtype), v.astype(dtype)
        y = op.op("RangeAttention", *operands, *masks, scale=scale, softcap=self.softcap)
        stages = self._scores(op, *operands[:2], scale, bias, hidden_keys(op, keys, *masks))
        return _merge_heads(y) if query.rank == 3 else y, k, v, stages[self.qk_matmul_output_mode]

    def _working_type(self) -> DType:
        """Narrow floats stay so, as `RangeAttention` widens them where it reads them."""
        types = {x.dtype for x in (self.query, self.value, self.attn_mask) if x} - {np.dtype(bool)}
        if np.dtype(np.float64) in {*types, dtype_named(self.softmax_precision or "float32")}:
            return np.dtype(np.float64)
        return types.pop() if len(types) == 1 else np.dtype(np.float32)

    def _bounds(self, op: Builder, q: Term, lengths: Term | None) -> list[Term | None]:
        """The first key that each of [batch, query] sees, and the end of the last, if limited."""
        left, right = self.left_window_size, 0 if self.is_causal else self.right_window_size
        batch, _, queries, _ = q.shape
        rows = op.Range(0, queries, 1)[None]
        ends = None if lengths is None else lengths.astype(np.int64).reshape(-1, 1)
        if self.past_key:
            rows += self.past_key.shape[2]
        elif ends is not None:
            rows += ends - queries
        if right >= 0:
            ends = rows + (right + 1) if ends is None else op.Minimum(rows + (right + 1), ends)
        bounds = rows - left if left >= 0 else None, ends
        return [x if x is None else x.broadcast_to(batch, queries) for x in bounds]

    def _scores(
        self, op: Builder, q: Term, k: Term, scale: float, bias: Term | None, hidden: Term | None
    ) -> list[Term]:
        """For `qk_matmul_output`: the scores when scaled, capped and masked, and the shares."""
        keys = _repeated(op.widened(k), q.shape[1])
        scaled = capped = op.BatchMatMulV2(op.widened(q), keys, adj_x2=True) * scale
        if self.softcap:
            capped = op.Tanh(scaled / self.softcap) * self.softcap
        masked = capped if bias is None else capped + op.widened(bias)
        if hidden is None:
            return [scaled, capped, masked, op.SoftmaxV2(masked)]
        masked = op.SelectV2(hidden, -np.inf, masked)
        # A row that sees no key has NaN for every share, and must have 0.
        return [scaled, capped, masked, op.SelectV2(hidden, 0, op.SoftmaxV2(masked))]


def _padded(op: Builder, mask: Term, keys: Dim, hidden: float) -> Term:
    """A mask may be too short, and then hides the keys after its end."""
    if mask.shape[-1] == keys:
        return mask
    paddings = [*[0] * (2 * mask.rank - 1), keys - mask.shape[-1]]
    return op.op("PadV3", mask, paddings, op.constant(hidden, mask.dtype))


def _repeated(x: Term, heads: Dim) -> Term:
    """Keys, with each head repeated for the query heads that share it."""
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
