"""Scaled dot-product attention, which the fused attention operators share."""

from typing import Any

import numpy as np

from ge.graph import Array, Dims, Value
from ge.ops import (
    Attr,
    Input,
    Operator,
)
from ge.ops._library._layouts import (
    along,
)
from ge.ops._library._numerics import affine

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

    def _heads(self, x: Array, count: int) -> Array:
        """`x` as BNSD."""
        if self.input_layout.endswith("H"):
            x = x.reshape(*x.shape[:2], count, x.shape[2] // count)
        return x.transpose([*map(self.input_layout.replace("H", "ND").index, "BNSD")])

    def _merged(self, y: Array) -> Array:
        y = y.transpose([*map("BNSD".index, self.input_layout.replace("H", "ND"))])
        return y.reshape(*y.shape[:2], y.shape[2] * y.shape[3]) if "H" in self.input_layout else y

    def _hidden(self, shape: tuple[int, ...], mask: Any, lengths: Any, key_lengths: Any) -> Array:
        """Which keys each step may not see, to broadcast against the scores."""
        steps, keys = np.arange(shape[2])[:, None], np.arange(shape[3])
        lengths, key_lengths = (
            size if given is None else along(given, 0, 4)
            for given, size in zip((lengths, key_lengths), shape[2:], strict=True)
        )
        hidden = (steps >= lengths) | (keys >= key_lengths)
        mode, ahead = getattr(self, "sparse_mode", 0), keys - steps - (key_lengths - lengths)
        if mode in (_CAUSAL_FROM_START, _CAUSAL_FROM_END):
            return hidden | (keys > steps if mode == _CAUSAL_FROM_START else ahead > 0)
        if mode == _BAND:
            return (
                hidden
                | (ahead > self.integer("next_tokens"))
                | (-ahead > self.integer("pre_tokens"))
            )
        if mask is None:
            return hidden
        if mask.ndim == 2 and shape[2] == 1:  # one step: a row for each entry of the batch
            mask = mask[:, None]
        return hidden | (mask[:, None] if mask.ndim == 3 else mask).astype(bool)

    def attend(
        self,
        tensors: tuple[Array, Array, Array],
        scale: float,
        shift: Array | None,
        mask: Array | None,
        lengths: tuple[Array | None, Array | None] = (None, None),
    ) -> tuple[Array, Array, Array]:
        """The result; each row's largest score; and its sum of powers. With no key it gives 0."""
        query = self._heads(tensors[0], self.num_heads)
        shared = tensors[1].shape[-1] // query.shape[-1]
        key, value = (self._heads(tensor, shared) for tensor in tensors[1:])
        key, value = (x.repeat(query.shape[1] // x.shape[1], 1) for x in (key, value))
        scores = affine(query @ key.swapaxes(2, 3) * scale, None, shift)
        hidden = np.broadcast_to(self._hidden(scores.shape, mask, *lengths), scores.shape)
        scores = np.where(hidden, -np.inf, scores)
        value = np.where(hidden.all(2)[..., None], 0, value)  # a weight of 0 would not stop a NaN
        peak = scores.max(-1, keepdims=True, initial=-np.inf)
        powers = np.exp(scores - np.where(peak == -np.inf, 0, peak))
        total = powers.sum(-1, keepdims=True)
        return self._merged(powers / np.where(total == 0, 1, total) @ value), peak, total
