"""The sliding window of a convolution or a pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ge.graph import Array, Dim, Dims, dims
from ge.ops._library._layouts import picked


@dataclass(frozen=True)
class Window:
    """Each field has an entry for each spatial axis. `pads` omit what `ceil_mode` overhangs."""

    kernel: Dims
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pads: tuple[tuple[Dim, Dim], ...]

    def __post_init__(self) -> None:
        if not len(self.kernel) == len(self.strides) == len(self.dilations) == len(self.pads):
            raise ValueError(
                f"the window needs strides, dilations and pads for {len(self.kernel)} axes"
            )
        if min((*self.strides, *self.dilations), default=1) < 1:
            raise ValueError("strides and dilations must be positive")

    @classmethod
    def whole(cls, sizes: Dims) -> "Window":
        """The window of a global pool."""
        ones = (1,) * len(sizes)
        return cls(sizes, ones, ones, ((0, 0),) * len(sizes))

    @property
    def extents(self) -> Dims:
        """The distance that the kernel covers, with its dilation."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True))

    def padded(self, mode: str, sizes: Dims) -> "Window":
        """This window with the pads that `mode` gives over `sizes`: its own, none, or SAME."""
        if mode in ("", "NOTSET", "SPECIFIC", "CALCULATED", "EXPLICIT"):
            return self
        if mode == "VALID":
            return replace(self, pads=((0, 0),) * len(sizes))
        if mode not in ("SAME", "SAME_UPPER", "SAME_LOWER"):
            raise ValueError(f"{mode!r} is no padding mode")
        pads = []
        for size, extent, stride in zip(sizes, self.extents, self.strides, strict=True):
            total = dims.maximum((dims.ceil_div(size, stride) - 1) * stride + extent - size, 0)
            less, more = total // 2, total - total // 2
            pads.append((more, less) if mode == "SAME_LOWER" else (less, more))
        return replace(self, pads=tuple(pads))

    def positions(self, sizes: Dims, rounds_up: bool = False) -> tuple[Any, ...]:
        """How often it fits along each axis. Rounding up adds none that starts past the data."""
        counts = []
        for size, extent, stride, (before, after) in zip(
            sizes, self.extents, self.strides, self.pads, strict=True
        ):
            slack = after - extent + stride
            if rounds_up:
                counts.append(dims.ceil_div(size + before + dims.minimum(slack, 0), stride))
            else:
                counts.append((size + before + slack) // stride)
        return tuple(counts)

    def within(self, sizes: Dims) -> "Window":
        """Without the last taps, where those lie past the data in every position."""
        reaches = (
            dims.maximum(dims.ceil_div(size + before, step), 1)
            for size, (before, _), step in zip(sizes, self.pads, self.dilations, strict=True)
        )
        return replace(self, kernel=tuple(map(dims.minimum, self.kernel, reaches)))

    def slide(self, x: Array, counts: tuple[int, ...], fill: Any) -> Array:
        """A view [batch, channel, *counts, *kernel] of channel-first `x`, padded with `fill`."""
        extents: Any = self.extents
        befores: Any = [before for before, _ in self.pads]
        spans = [
            max(n - 1, 0) * s + e for n, s, e in zip(counts, self.strides, extents, strict=True)
        ]
        pads = [
            (max(before, 0), max(span - before - size, 0))
            for span, before, size in zip(spans, befores, x.shape[2:], strict=True)
        ]
        if np.any(pads):
            x = np.pad(x, [(0, 0), (0, 0), *pads], constant_values=np.array(fill, x.dtype))
        kept: Any = (slice(max(-before, 0), None) for before in befores)
        view = sliding_window_view(x[..., *kept], extents, tuple(range(2, x.ndim)))
        places = (slice(0, n * s, s) for n, s in zip(counts, self.strides, strict=True))
        return view[:, :, *places, *(slice(None, None, d) for d in self.dilations)]


def spatial(values: Sequence[int], axes: tuple[int, ...], name: str) -> tuple[int, ...]:
    """The spatial entries of an attribute that has one for each axis of the layout."""
    if len(values) != len(axes):
        raise ValueError(f"{name} must have {len(axes)} entries, not {list(values)}")
    batch, channel, *rest = picked(values, axes)
    if max(batch, channel) > 1:
        layout = "first" if axes[1] == 1 else "last"
        raise ValueError(
            f"{name} {list(values)} must be 1 along batch and channel; the channels are {layout}"
        )
    return tuple(rest)


def paired(pads: Sequence[int]) -> tuple[tuple[int, int], ...]:
    """[top, bottom, left, right] as a pair for each axis."""
    if len(pads) % 2:
        raise ValueError(f"pads must have two entries for each spatial axis, not {list(pads)}")
    return tuple(zip(pads[::2], pads[1::2], strict=True))
