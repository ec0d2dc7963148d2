"""Scaled dot-product attention, which the fused attention operators share."""

import numpy as np

from ge.graph import Dim, Dims, Value, dims, is_float
from ge.ops import (
    Attr,
    Builder,
    Input,
    Operator,
    Term,
)
from ge.ops._library._composing import along, positions

LAYOUTS = ("BSH", "SBH", "BSND", "BNSD")
_CAUSAL_FROM_START, _CAUSAL_FROM_END, _BAND = 2, 3, 4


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

        A step that sees no key gives 0. What a key holds that no step sees has no effect.
        """
        dtype = tensors[0].dtype if is_float(tensors[0].dtype) else np.dtype(np.float32)
        query = self._heads(tensors[0].astype(dtype), self.num_heads)
        batch, heads, steps, width = query.shape
        key, value = (
            self._heads(x.astype(dtype), tensors[1].shape[-1] // width) for x in tensors[1:]
        )
        _, groups, keys, _ = key.shape
        shift = None if shift is None else _over_scores(shift.astype(dtype), keys)
        hidden = self._hidden(op, steps, keys, mask, *lengths)
        is_triangle = hidden is not None and self._is_causal and steps == keys
        hides_all = not is_triangle or shift is not None or any(n is not None for n in lengths)
        if shift is not None:
            hidden = _either(hidden, shift == -np.inf)

        def grouped(x: Term) -> Term:
            """[batch, group, head, ...]: the heads of a group share keys, which are not copied."""
            entries, count, *rest = x.shape
            parts = (1, 1) if count == 1 else (groups, heads // groups)
            if steps == 1:  # the heads are then the rows of one product
                return x.reshape(entries, parts[0], 1, parts[1], rest[1])
            return x.reshape(entries, *parts, *rest)

        value = value[:, :, None]
        scores = op.BatchMatMul(grouped(query), key[:, :, None], adj_x2=True) * scale
        scores = scores if shift is None else scores + grouped(shift)
        if hidden is not None:
            hidden = grouped(hidden)
            scores = op.SelectV2(hidden, -np.inf, scores)
        if hidden is not None and hides_all:  # a weight of 0 would not stop a NaN
            unseen = op.ReduceAll(hidden, [2, 3], keep_dims=True).moveaxis(-1, -2)
            y = op.SoftmaxV2(scores) @ op.SelectV2(unseen, 0, value)
            y = op.SelectV2(op.ReduceAll(hidden, [-1], keep_dims=True), 0, y)
        else:
            y = op.SoftmaxV2(scores) @ value
        y = y.reshape(batch, heads, steps, value.shape[-1])
        return self._merged(y), scores.reshape(batch, heads, steps, keys)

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

    def _hidden(
        self,
        op: Builder,
        steps: Dim,
        keys: Dim,
        mask: Term | None,
        lengths: Term | None,
        key_lengths: Term | None,
    ) -> Term | None:
        """Which keys each step may not see, at rank 4; None if it sees all."""
        step, key = positions(op, steps)[None, None, :, None], positions(op, keys)[None, None, None]
        hidden, ends = None, list[Term | Dim]()
        for place, given, size in ((step, lengths, steps), (key, key_lengths, keys)):
            ends.append(size if given is None else along(given.astype(np.int64), 0, 4))
            hidden = hidden if given is None else _either(hidden, place >= ends[-1])
        mode, aligned = getattr(self, "sparse_mode", 0), step - ends[0] + ends[1]
        if self._is_causal:
            return _either(hidden, key > (step if mode == _CAUSAL_FROM_START else aligned))
        if mode == _BAND:
            after, before = self.integer("next_tokens"), self.integer("pre_tokens")
            return _either(hidden, (key > aligned + after) | (key < aligned - before))
        if mask is None:
            return hidden
        if mask.rank == 2 and mask.shape[0] != steps:  # with one step, a row for each batch entry
            rows = dims.minimum(mask.shape[0], steps)
            mask = mask.reshape(mask.shape[0] // dims.maximum(rows, 1), rows, mask.shape[1])
        mask = mask[:, None] if mask.rank == 3 else mask
        return _either(hidden, _over_scores(mask.astype(bool), keys))


def _either(hidden: Term | None, more: Term) -> Term:
    return more if hidden is None else hidden | more


def _over_scores(x: Term, keys: Dim) -> Term:
    """`x` at rank 4. A last size that varies is that of the keys, so that rows are contiguous."""
    *leading, last = (1,) * (4 - x.rank) + x.shape
    return x.reshape(*leading, last if isinstance(last, int) else keys)
