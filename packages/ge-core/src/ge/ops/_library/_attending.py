"""Scaled dot-product attention, which the fused attention operators share."""

import numpy as np

from ge.graph import Dim, Dims, Value, dims, is_float
from ge.ops import Attr, Builder, Input, Operator, Term
from ge.ops._library._composing import along, positions
from ge.ops._library.decoding import hidden_keys, over_scores

LAYOUTS = ("BSH", "SBH", "BSND", "BNSD")
_CAUSAL_FROM_START, _CAUSAL_FROM_END, _BAND = 2, 3, 4
_FAR = 2**62  # beyond any key, and safe to add to


class Attending(Operator):
    """`softmax(scale * query @ key.T + shift) @ value`, where a true mask hides a key.

    In a layout B is the batch, S the steps, N the heads, D a head's width, and H is N * D.
    """

    widens = True

    query: Input
    input_layout: Attr[str]
    num_heads: Attr[int]

    def refusal(self) -> str | None:
        if self.input_layout not in LAYOUTS:
            return f"its input_layout {self.input_layout} is none of {', '.join(LAYOUTS)}"
        if getattr(self, "sparse_mode", 0) > _BAND:
            return "its sparse_mode has a meaning only on the device"
        for field in self.prototype.dynamic_inputs:
            if len(self.ports(field.name)) != 1:
                return f"its {field.name} must be one tensor"
        return super().refusal()

    def attended_shape(self, key: Value, value: Value) -> Dims:
        *leading, width = self.query.shape
        if self.refusal() is not None:
            return self.query.shape
        self.shape_at_rank(self.query, len(self.input_layout))
        self.same_shape(key.shape[:-1], value.shape[:-1], "key and value must agree")
        batch = self.input_layout.index("B")
        self.same(self.query.shape[batch], key.shape[batch], "query and key must have one batch")
        if key.shape[-1] == value.shape[-1]:
            return self.query.shape
        return (*leading, width * value.shape[-1] // key.shape[-1])

    def statistic_shape(self, width: int) -> Dims | None:
        """The shape of a result that has one number for each head and step."""
        if self.input_layout not in LAYOUTS:
            return None
        batch, steps = (self.query.shape[self.input_layout.index(axis)] for axis in "BS")
        return batch, self.num_heads, steps, width

    def attend(
        self,
        op: Builder,
        tensors: tuple[Term, Term, Term],
        scale: float,
        shift: Term | None,
        mask: Term | None,
        lengths: tuple[Term | None, Term | None] = (None, None),
    ) -> tuple[Term, Term]:
        """The result, and the scores [batch, head, step, key] with -inf where they are hidden.

        A step that sees no key gives 0. What a key holds has no effect on a step that it is hidden
        from.
        """
        dtype = tensors[0].dtype if is_float(tensors[0].dtype) else np.dtype(np.float32)
        query = self._heads(tensors[0].astype(dtype), self.num_heads)
        batch, heads, steps, width = query.shape
        key, value = (
            self._heads(x.astype(dtype), tensors[1].shape[-1] // width) for x in tensors[1:]
        )
        _, groups, keys, _ = key.shape
        masks = (
            *self._bounds(op, (batch, steps), keys, *lengths),
            None if shift is None else over_scores(shift.astype(dtype), keys),
            self._mask(mask, steps, keys),
        )
        y = op.op("RangeAttention", query, key, value, *masks, scale=scale)
        # Only the statistics need the scores.
        grouped = query.reshape(batch, groups, heads // groups, steps, width)
        scores = op.BatchMatMul(grouped, key[:, :, None], adj_x2=True) * scale
        scores = scores.reshape(batch, heads, steps, keys)
        scores = scores if masks[2] is None else scores + masks[2]
        if (hidden := hidden_keys(op, keys, *masks)) is not None:
            scores = op.SelectV2(hidden, -np.inf, scores)
        return self._merged(y), scores

    @staticmethod
    def statistics(op: Builder, scores: Term) -> tuple[Term, Term]:
        """Each row's largest score, and its sum of `exp(score - largest)`."""
        peak = scores.max(-1, keepdims=True)
        powers = op.Exp(scores - op.SelectV2(peak == -np.inf, 0, peak))
        return peak, powers.sum(-1, keepdims=True)

    @property
    def _is_causal(self) -> bool:
        return getattr(self, "sparse_mode", 0) in (_CAUSAL_FROM_START, _CAUSAL_FROM_END)

    def _heads(self, x: Term, count: Dim) -> Term:
        """`x` as BNSD."""
        if self.input_layout.endswith("H"):
            x = x.reshape(*x.shape[:2], count, x.shape[2] // count)
        return x.transpose(*map(self.input_layout.replace("H", "ND").index, "BNSD"))

    def _merged(self, y: Term) -> Term:
        y = y.transpose(*map("BNSD".index, self.input_layout.replace("H", "ND")))
        return y.reshape(*y.shape[:2], y.shape[2] * y.shape[3]) if "H" in self.input_layout else y

    def _bounds(
        self,
        op: Builder,
        shape: tuple[Dim, Dim],
        keys: Dim,
        lengths: Term | None,
        key_lengths: Term | None,
    ) -> tuple[Term | None, Term | None]:
        """The first key that each of [batch, step] sees, and the end of the last, if limited."""
        step, mode = positions(op, shape[1])[None], getattr(self, "sparse_mode", 0)
        step_count, key_count = (
            size if given is None else along(given.astype(np.int64), 0, 2)
            for size, given in ((shape[1], lengths), (keys, key_lengths))
        )
        aligned, starts, ends = step - step_count + key_count, None, None
        if self._is_causal:
            ends = (step if mode == _CAUSAL_FROM_START else aligned) + 1
        elif mode == _BAND:
            after, before = (
                min(self.integer(name), _FAR) for name in ("next_tokens", "pre_tokens")
            )
            starts, ends = aligned - before, aligned + (after + 1)
        if isinstance(key_count, Term):
            ends = key_count if ends is None else op.Minimum(ends, key_count)
        if lengths is not None:
            ends = op.SelectV2(
                step < step_count, op.term(keys, np.int64) if ends is None else ends, 0
            )
        starts, ends = (x if x is None else x.broadcast_to(*shape) for x in (starts, ends))
        return starts, ends

    def _mask(self, mask: Term | None, steps: Dim, keys: Dim) -> Term | None:
        """At rank 4. The causal modes and the band ignore it."""
        if mask is None or self._is_causal or getattr(self, "sparse_mode", 0) == _BAND:
            return None
        if mask.rank == 2 and mask.shape[0] != steps:  # with one step, a row for each batch entry
            rows = dims.minimum(mask.shape[0], steps)
            mask = mask.reshape(mask.shape[0] // dims.maximum(rows, 1), rows, mask.shape[1])
        return over_scores((mask[:, None] if mask.rank == 3 else mask).astype(bool), keys)
