"""A language model's attention: a key-value cache, and a range of it for each query."""

import functools

import numpy as np

from ge.graph import Array, Dim, Dims
from ge.ops import (
    BOOLS,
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
from ge.ops._library._composing import positions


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
    by `scale`, limited by `softcap` unless that is 0, and then have `bias` added. A true `hidden`
    or a `bias` of -inf hides a key too; both broadcast to [batch, head, query, key].

    A key that a query does not see has no effect on it, even if it or its value is NaN. A query
    that sees no key gives zeros.
    """

    published = False
    widens = True

    query = Input(FLOATS)
    key = Input(like=query)
    value = Input(like=query)
    starts = OptionalInput(INTEGERS)
    ends = OptionalInput(INTEGERS)
    bias = OptionalInput(like=query)
    hidden = OptionalInput(BOOLS)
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
        for mask in filter(None, (self.bias, self.hidden)):
            scores = batch, heads, length, keys
            stretched = self.broadcast([self.shape_at_rank(mask, 4), scores])
            self.same_shape(stretched, scores, "a mask must broadcast to the scores")
        return batch, heads, length, columns

    def reference(
        self,
        query: Array,
        key: Array,
        value: Array,
        starts: Array | None,
        ends: Array | None,
        bias: Array | None,
        hidden: Array | None,
    ) -> Array:
        key, value = (x.repeat(query.shape[1] // x.shape[1], axis=1) for x in (key, value))
        scores = query @ key.swapaxes(2, 3) * self.scale
        if self.softcap:
            scores = np.tanh(scores / self.softcap) * self.softcap
        seen, places = np.ones(scores.shape, bool), np.arange(key.shape[2])
        if starts is not None:
            seen &= places >= starts[:, None, :, None]
        if ends is not None:
            seen &= places < ends[:, None, :, None]
        if hidden is not None:
            seen &= ~hidden
        if bias is not None:
            scores, seen = scores + bias, seen & (bias != -np.inf)
        powers = np.exp(scores - scores.max(3, keepdims=True, initial=-np.inf, where=seen))
        shares = np.where(seen, powers / powers.sum(3, keepdims=True, where=seen), 0)
        finite = np.isfinite(value)
        y = shares @ np.where(finite, value, 0)
        for n in np.flatnonzero(~finite.all((0, 1, 3))):  # a share of 0 would not stop these
            reaches = seen[..., n, None] & ~finite[:, :, None, n]
            y += np.where(reaches, shares[..., n, None] * value[:, :, None, n], 0)
        return y

    def expand(
        self,
        op: Builder,
        query: Term,
        key: Term,
        value: Term,
        starts: Term | None,
        ends: Term | None,
        bias: Term | None,
        hidden: Term | None,
    ) -> Term:
        """Two plain products, which stop a NaN in a value only if no query sees it."""
        (batch, heads, length, _), (_, key_heads, keys, columns) = query.shape, value.shape

        def grouped(x: Term) -> Term:
            """[batch, key head, head, ...]: the heads of a group share keys without a copy."""
            parts = (1, 1) if x.shape[1] == 1 else (key_heads, heads // key_heads)
            return x.reshape(x.shape[0], *parts, *x.shape[2:])

        scores = op.BatchMatMulV2(grouped(query), key[:, :, None], adj_x2=True) * self.scale
        if self.softcap:
            scores = op.Tanh(scores / self.softcap) * self.softcap
        if bias is not None:
            scores += grouped(bias)
        if (unseen := hidden_keys(op, keys, starts, ends, bias, hidden)) is None:
            y = op.SoftmaxV2(scores) @ value[:, :, None]
        else:
            unseen = grouped(unseen)
            shares = op.SelectV2(unseen, 0, op.SoftmaxV2(op.SelectV2(unseen, -np.inf, scores)))
            unused = op.ReduceAll(unseen, [2, 3], keep_dims=True).moveaxis(-1, -2)
            y = shares @ op.SelectV2(unused, 0, value[:, :, None])
        return y.reshape(batch, heads, length, columns)


def hidden_keys(
    op: Builder,
    keys: Dim,
    starts: Term | None,
    ends: Term | None,
    bias: Term | None,
    hidden: Term | None,
) -> Term | None:
    """Where these inputs of `RangeAttention` hide a key, at rank 4; None if none is given."""
    reasons = [] if hidden is None else [hidden]
    for bound, is_outside in ((starts, Term.__lt__), (ends, Term.__ge__)):
        if bound is not None:
            limits = bound.astype(np.int64)[:, None, :, None]
            reasons.append(is_outside(positions(op, keys), limits))
    if bias is not None:
        reasons.append(bias == -np.inf)
    return functools.reduce(Term.__or__, reasons) if reasons else None


def over_scores(mask: Term, keys: Dim) -> Term:
    """At rank 4. A last size that varies is that of the keys, so that rows are contiguous."""
    *leading, last = (1,) * (4 - mask.rank) + mask.shape
    return mask.reshape(*leading, last if isinstance(last, int) else keys)
