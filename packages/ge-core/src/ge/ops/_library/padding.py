"""Operators that pad a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Dims, Value, dims
from ge.graph.dims import Unknown
from ge.ops import INTEGERS, Attr, Input, Operator, OptionalInput, Output, operator
from ge.ops._library._numerics import integers


class Pads(Operator):
    """The family that adds a border to `x`. A negative amount crops, before anything is added."""

    symbolic = True

    x = Input()
    y = Output(like=x)

    @property
    def amounts(self) -> tuple[tuple[Dim, Dim], ...]:
        """What goes before and after each axis."""
        return self._paired(self.sizes("paddings"), self.x.rank)

    @property
    def pad_mode(self) -> str:
        """One of "constant", "reflect", "edge", "symmetric" and "wrap"."""
        return getattr(self, "mode", "constant").lower()

    @property
    def fill(self) -> Value | None:
        """The constant; None for zero."""
        return getattr(self, "constant_values", None)

    def _paired(self, flat: Sequence[Dim], rank: int) -> tuple[tuple[Any, Any], ...]:
        if len(flat) != 2 * rank:
            raise ValueError(f"paddings must have {2 * rank} entries, not {len(flat)}")
        if getattr(self, "paddings_contiguous", True):
            return tuple(zip(flat[::2], flat[1::2], strict=True))
        return tuple(zip(flat[:rank], flat[rank:], strict=True))

    def _padded_size(self, size: Dim, before: Dim, after: Dim) -> Dim:
        if self.pad_mode != "constant":
            kept = size + dims.minimum(before, 0) + dims.minimum(after, 0)
            needed = dims.minimum(dims.maximum(dims.maximum(before, after), 0), 1)
            self.at_most(needed, kept, f"{self.pad_mode} padding needs elements to repeat")
        return size + before + after

    def infer(self) -> Dims:
        self.scalar(self.fill)
        try:
            pairs = zip(self.x.shape, self.amounts, strict=True)
        except Unknown:
            return tuple(dims.fresh() for _ in self.x.shape)
        return self.non_negative(self._padded_size(size, *amounts) for size, amounts in pairs)

    def reference(self, x: Array, paddings: Any, constant_values: Array | None) -> Array:
        amounts = self._paired(integers(paddings), x.ndim)
        if self.pad_mode == "constant":
            blank = "" if self.x.dtype == object else 0
            fill = blank if constant_values is None else constant_values.reshape(())
            y = np.full(
                [n + sum(pair) for n, pair in zip(x.shape, amounts, strict=True)], fill, x.dtype
            )
            source = _cropped(x, amounts)
            _cropped(y, [(-before, -after) for before, after in amounts])[...] = source
            return y
        x = _cropped(x, amounts)
        mode: Any = self.pad_mode
        for axis, pair in enumerate(amounts):
            if max(pair) > 0:
                x = x.take(np.pad(np.arange(x.shape[axis]), np.maximum(pair, 0), mode), axis)
        return x


def _cropped(x: Array, amounts: Sequence[tuple[int, int]]) -> Array:
    """A view of `x` without what the negative amounts take away."""
    box = (slice(max(-before, 0), min(after, 0) or None) for before, after in amounts)
    return x[(*box, ...)]


@operator
class Pad(Pads):
    """Pads with zeros. `paddings` has a pair (before, after) for each axis."""

    paddings = Input(INTEGERS)


@operator
class PadD(Pads):
    """`Pad`, with `paddings` as an attribute."""

    paddings = Attr(list[list[int]])


@operator
class PadV2(Pads):
    """`Pad`, with `constant_values` in place of zero."""

    paddings = Input(INTEGERS)
    constant_values = Input(like=Pads.x)


@operator
class PadV3(Pads):
    """Pads by a flat list: pairs if `paddings_contiguous`, else all befores and then all afters."""

    paddings = Input(INTEGERS)
    constant_values = OptionalInput(like=Pads.x)
    mode = Attr(
        str, default="constant", choices=("constant", "reflect", "edge", "symmetric", "wrap")
    )
    paddings_contiguous = Attr(bool, default=True)


@operator
class MirrorPad(Pads):
    """Pads with a mirror image, which repeats the edge if `mode` is SYMMETRIC."""

    paddings = Input(INTEGERS)
    mode = Attr(str, choices=("REFLECT", "SYMMETRIC"))
