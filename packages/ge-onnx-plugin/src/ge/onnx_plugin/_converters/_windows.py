"""The window of a convolution or a pooling, as ONNX's attributes give it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ge.graph import Format, Value
from ge.onnx_plugin.conversion import Conversion

_PADDING_MODES = ("NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
CHANNELS_FIRST = {2: Format.FORMAT_NCHW, 3: Format.FORMAT_NCDHW}


@dataclass(frozen=True)
class Window:
    """Each list has an entry for each spatial axis."""

    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    begins: list[int]
    ends: list[int]
    same: str | None  # SAME_UPPER or SAME_LOWER, where the padding depends on the input's size

    @classmethod
    def of(cls, c: Conversion, kernel: Sequence[int]) -> Window:
        rank = len(kernel)
        mode = c.choice("auto_pad", _PADDING_MODES) if "auto_pad" in c.attrs else ""
        pads = per_axis(c, "pads", 0, 2 * rank) if mode in ("NOTSET", "") else [0] * 2 * rank
        strides, dilations = per_axis(c, "strides", 1, rank), per_axis(c, "dilations", 1, rank)
        same = mode if mode.startswith("SAME") else None
        window = cls(list(kernel), strides, dilations, pads[:rank], pads[rank:], same)
        if same and set(strides) == {1}:
            return window.padded_by([span - 1 for span in window.spans])
        return window

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @property
    def spans(self) -> list[int]:
        return [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True)]

    @property
    def paired_pads(self) -> list[int]:
        """In GE's order: the begin and the end of one axis, then of the next."""
        return [pad for pair in zip(self.begins, self.ends, strict=True) for pad in pair]

    def padded_by(self, totals: Sequence[int]) -> Window:
        """With `totals` shared between the two ends, as `same` says."""
        small, large = [total // 2 for total in totals], [total - total // 2 for total in totals]
        begins, ends = (small, large) if self.same == "SAME_UPPER" else (large, small)
        return replace(self, begins=begins, ends=ends, same=None)

    def lifted(self) -> Window:
        """GE has no 1-D windows, so one becomes a 2-D window of height 1. See `lift`."""
        if self.rank > 1:
            return self
        ones = ([1, *sizes] for sizes in (self.kernel, self.strides, self.dilations))
        kernel, strides, dilations = ones
        return Window(kernel, strides, dilations, [0, *self.begins], [0, *self.ends], self.same)

    def lift(self, c: Conversion, x: Value) -> Value:
        return c.op("Unsqueeze", x, axes=[2]) if self.rank == 1 else x

    def lower(self, c: Conversion, y: Value) -> Value:
        return c.op("Squeeze", y, axis=[2]) if self.rank == 1 else y


def per_axis(c: Conversion, name: str, default: int, length: int) -> list[int]:
    values: list[int] = c.attrs.get(name) or [default] * length
    if len(values) != length:
        raise ValueError(f"{name} needs {length} entries, not {values}")
    return values
