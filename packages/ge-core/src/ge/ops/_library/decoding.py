"""A language model's attention: a key-value cache, and a range of it for each query."""

import numpy as np

from ge.graph import Dims
from ge.ops import (
    FLOATS,
    INTEGERS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)


@operator
class CacheAppend(Operator):
    """A cache [batch, head, place, size] with `new` written after each sample's `kept` places.

    The result has as many places as `places` has elements, and zeros in those that are left over.
    """

    published = False

    past = Input(FLOATS)
    new = Input(like=past)
    kept = Input(INTEGERS)
    places = Input(INTEGERS)
    present = Output(like=past)

    def infer(self) -> Dims:
        past, new = self.shape_at_rank(self.past, 4), self.shape_at_rank(self.new, 4)
        batch, heads, size = (
            self.same(new[axis], past[axis], "the new entries do not fit the cache")
            for axis in (0, 1, 3)
        )
        self.same_shape(self.kept.shape, (batch,), "kept must have an entry for each sample")
        return batch, heads, *self.shape_at_rank(self.places, 1), size

    def expand(self, op: Builder, past: Term, new: Term, kept: Term, places: Term) -> Term:
        (batch, heads, length, size), room = new.shape, past.shape[2]
        blank = op.constant(0, new.dtype).broadcast_to(batch, heads, 1, size)
        # Looking `kept` up refuses one that is negative, or more than the cache has.
        kept = op.GatherV2(op.Range(0, room + 1, 1), kept, 0)[:, None]
        wanted = op.Range(0, places.shape[0], 1)
        origins = op.SelectV2(wanted < kept, wanted, op.Minimum(wanted - kept, length) + room)
        return op.GatherV2(op.concat([past, new, blank], axis=2), origins, 2, batch_dims=1)


@operator
class RangeAttention(Operator):
    """Attention in which each query sees the keys from its `starts` up to its `ends`.

    `query`, `key` and `value` are [batch, head, place, size], and neighbouring query heads may
    share a head of keys and values. `starts` and `ends` are [batch, query]. Scores are multiplied
    by `scale`, and limited by `softcap` unless that is 0. A query that sees no key gives zeros.
    """

    published = False
    widens = True

    query = Input(FLOATS)
    key = Input(like=query)
    value = Input(like=query)
    starts = OptionalInput(INTEGERS)
    ends = Input(INTEGERS)
    scale = Attr(float)
    softcap = Attr(float, default=0.0)
    y = Output(like=query)

    def infer(self) -> Dims:
        batch, heads, length, depth = self.shape_at_rank(self.query, 4)
        _, key_heads, keys, columns = self.shape_at_rank(self.value, 4)
        self.at_most(1, key_heads, "it needs a head of keys")
        self.same(heads % key_heads, 0, "the heads of keys must divide those of queries")
        self.same_shape(self.key.shape, (batch, key_heads, keys, depth), "key does not fit")
        self.same(self.value.shape[0], batch, "value does not fit")
        for bound in filter(None, (self.starts, self.ends)):
            self.same_shape(bound.shape, (batch, length), "a bound must be [batch, query]")
        return batch, heads, length, columns

    def expand(
        self, op: Builder, query: Term, key: Term, value: Term, starts: Term | None, ends: Term
    ) -> Term:
        (batch, heads, length, depth), (_, key_heads, keys, columns) = query.shape, value.shape
        grouped = query.reshape(batch, key_heads, heads // key_heads, length, depth)
        scores = op.BatchMatMulV2(grouped, key[:, :, None], adj_x2=True) * self.scale
        if self.softcap:
            scores = op.Tanh(scores / self.softcap) * self.softcap
        places = op.Range(0, keys, 1)
        seen = places < ends.astype(np.int64)[:, None, None, :, None]
        if starts is not None:
            seen &= places >= starts.astype(np.int64)[:, None, None, :, None]
        shares = op.SelectV2(seen, op.SoftmaxV2(op.SelectV2(seen, scores, -np.inf)), 0)
        # A share of 0 would not stop a NaN in the padding.
        used = op.ReduceAny(seen, [3], keep_dims=True).transpose(0, 1, 2, 4, 3)
        y = shares @ op.SelectV2(used, value[:, :, None], 0)
        return y.reshape(batch, heads, length, columns)
