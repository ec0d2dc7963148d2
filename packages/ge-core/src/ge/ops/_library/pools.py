"""Maximum and average pools."""

from dataclasses import replace
from typing import Any

import numpy as np

from ge.graph import Array, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import REALS, Attr, Builder, Input, Operator, Output, Term, operator
from ge.ops._library._layouts import image_axes, image_format, picked, placed, restored
from ge.ops._library._numerics import extremes
from ge.ops._library._taps import maxima_and_places, sliding_taps
from ge.ops._library._windows import Window, paired, spatial


class Pools(Operator):
    """A window slides over each channel. A member gives `window_over`, and perhaps `rounds_up`."""

    widens = keeps_format = True
    defining_methods = (*Operator.defining_methods, "pool")

    x = Input(REALS)
    y = Output(like=x)

    def window_over(self, sizes: Dims) -> Window:
        """The window for an image of these spatial sizes, which may be symbolic."""
        raise NotImplementedError

    @property
    def rounds_up(self) -> bool:
        """Whether a last window may overhang the padding."""
        return bool(getattr(self, "ceil_mode", False))

    @property
    def data_axes(self) -> tuple[int, ...]:
        """The positions in `x` and `y` of batch, channel, and the spatial axes."""
        return image_axes(self, self.x.rank)

    @property
    def window(self) -> Window:
        """The window for this node's input."""
        return self.window_over(picked(self.x.shape, self.data_axes)[2:])

    def positions(self, window: Window, sizes: Dims) -> tuple[Any, ...]:
        """The output's spatial sizes.

        With padding given in numbers, a window that exceeds the padded input by less than a stride
        still has one position, as in ONNX Runtime. TensorFlow's VALID gives it none.
        """
        fitting = window.positions(sizes, self.rounds_up)
        if self.rounds_up or getattr(self, "padding", "") in ("SAME", "VALID"):
            return fitting
        counts = []
        for axis, (count, size) in enumerate(zip(fitting, sizes, strict=True)):
            stride, excess = window.strides[axis], window.extents[axis] - sum(window.pads[axis])
            if dims.is_at_most(excess, 1) or dims.is_at_most(excess, size):
                counts.append(count)
            elif isinstance(size, dims.Expr) and dims.is_at_most(excess, stride):
                self.at_most(1, size, "the image is empty")  # which keeps the expression short
                counts.append(dims.maximum(count, 1))
            else:
                overhanging = dims.ceil_div(size - excess, stride) + 1
                counts.append(dims.maximum(count, dims.minimum(overhanging, 1)))
        return tuple(counts)

    def infer(self) -> Dims:
        batch, channels, *sizes = picked(self.x.shape, self.data_axes)
        window = self.window
        if len(window.kernel) != len(sizes):
            raise ValueError(f"x must have rank {len(window.kernel) + 2}, not {self.x.rank}")
        for size in window.kernel:
            self.at_most(1, size, "the window is empty")
        counts = self.positions(window, tuple(sizes))
        return self.non_negative(placed((batch, channels, *counts), self.data_axes))

    def pool(self, x: Array, window: Window, counts: tuple[int, ...]) -> Array:
        """The result for channel-first `x`."""
        raise NotImplementedError

    def reference(self, x: Array) -> Any:
        axes = image_axes(self, x.ndim)
        x = x.transpose(axes)
        window = self.window_over(x.shape[2:])
        return restored(self.pool(x, window, self.positions(window, x.shape[2:])), axes)

    def maxima_and_places(self, op: Builder, x: Term) -> tuple[Term, Term]:
        """Each window's maximum, and its first place in the flattened spatial axes."""
        taps = {
            axis: sliding_taps(op, self.window, number, x.shape[axis], self.y.shape[axis])
            for number, axis in enumerate(self.data_axes[2:])
        }
        return maxima_and_places(op, x, taps, extremes(x.dtype)[0])


def maxima(x: Array, window: Window, counts: tuple[int, ...]) -> Array:
    taps = tuple(range(-len(counts), 0))
    return window.within(x.shape[2:]).slide(x, counts, extremes(x.dtype)[0]).max(taps)


def averages(
    x: Array, window: Window, counts: tuple[int, ...], counts_padding: bool, divisor: int = 0
) -> Array:
    taps = tuple(range(-len(counts), 0))
    totals = window.within(x.shape[2:]).slide(x, counts, 0).sum(taps, np.float64)
    if divisor:
        return totals / divisor
    sizes: Any = x.shape[2:]
    if counts_padding:
        sizes = [size + sum(pads) for size, pads in zip(sizes, window.pads, strict=True)]
        window = replace(window, pads=((0, 0),) * len(sizes))
    return totals / window.within(sizes).slide(np.ones((1, 1, *sizes)), counts, 0).sum(taps)


class MaxPools(Pools):
    """The family that gives each window's maximum. Padding never wins, and NaN always does."""

    def pool(self, x: Array, window: Window, counts: tuple[int, ...]) -> Array:
        return maxima(x, window, counts)


class AveragePools(Pools):
    """The family that gives each window's mean. What `ceil_mode` overhangs is never counted."""

    @property
    def counts_padding(self) -> bool:
        """Whether padding counts toward the divisor."""
        return False

    @property
    def divisor(self) -> int:
        """What replaces the count of elements; 0 if nothing does."""
        return getattr(self, "divisor_override", 0)

    def pool(self, x: Array, window: Window, counts: tuple[int, ...]) -> Array:
        return averages(x, window, counts, self.counts_padding, self.divisor)


class _InLayoutOrder(Pools):
    """A pool whose `ksize` and `strides` have an entry for each axis of `x`."""

    ksize = Attr(list[int])
    strides = Attr(list[int])

    def _spatial(self, name: str, rank: int) -> tuple[int, ...]:
        values = getattr(self, name, [1])
        if len(values) in (1, rank):  # the 3-D pools also come in these short forms
            return tuple(values) * (rank // len(values))
        return spatial(values, image_axes(self, rank + 2), name)

    def window_over(self, sizes: Dims) -> Window:
        if getattr(self, "global_pooling", False):
            return Window.whole(sizes)
        kernel, strides, dilations = (
            self._spatial(name, len(sizes)) for name in ("ksize", "strides", "dilation")
        )
        pads = paired(getattr(self, "pads", [0, 0] * len(sizes)))
        return Window(kernel, strides, dilations, pads).padded(self._mode, sizes)

    @property
    def _mode(self) -> str:
        return getattr(self, "padding", "CALCULATED")

    @property
    def rounds_up(self) -> bool:
        return self._mode == "CALCULATED" and super().rounds_up


class _PaddedByName(_InLayoutOrder):
    padding = Attr(str, choices=("SAME", "VALID"))
    data_format = Attr(str, default="NHWC")


class _PaddedByNumber(_InLayoutOrder):
    padding = Attr(str, default="CALCULATED", name="padding_mode")
    pads = Attr(list[int], default=[0, 0, 0, 0])
    data_format = Attr(str, default="NCHW")
    global_pooling = Attr(bool, default=False)
    ceil_mode = Attr(bool, default=False)


@operator
class MaxPool(MaxPools, _PaddedByName):
    """The maximum of each window, with SAME or VALID padding."""


@operator
class MaxPoolV3(MaxPools, _PaddedByNumber):
    """The maximum of each window. `pads` and `ceil_mode` count only in the mode CALCULATED."""


@operator
class MaxPool3D(MaxPools, _InLayoutOrder):
    """The maximum of each 3-D window. `pads` and `ceil_mode` count only in the mode CALCULATED."""

    padding = Attr(str)
    pads = Attr(list[int], default=[0, 0, 0, 0, 0, 0])
    dilation = Attr(list[int], default=[1, 1, 1, 1, 1])
    ceil_mode = Attr(int, default=0)
    data_format = Attr(str, default="NDHWC")


@operator
class AvgPool(AveragePools, _PaddedByName):
    """The mean of each window, with SAME or VALID padding, which is not counted."""


@operator
class AvgPoolV2(AveragePools, _PaddedByNumber):
    """The mean of each window. Padding is counted unless `exclusive`."""

    exclusive = Attr(bool, default=True)
    divisor_override = Attr(int, default=0)

    @property
    def counts_padding(self) -> bool:
        return not self.exclusive


@operator
class AvgPool3D(AveragePools, _InLayoutOrder):
    """The mean of each 3-D window."""

    pads = Attr(list[int])
    ceil_mode = Attr(bool, default=False)
    count_include_pad = Attr(bool, default=True)
    divisor_override = Attr(int, default=0)
    data_format = Attr(str, default="NDHWC")

    @property
    def counts_padding(self) -> bool:
        return bool(self.count_include_pad)


@operator
class Pooling(Pools):
    """Caffe's pool: `mode` 0 is the maximum and 1 the mean; `ceil_mode` 0 rounds up."""

    mode = Attr(int, default=0, choices=(0, 1))
    global_pooling = Attr(bool, default=False)
    kernel = Attr(list[int], default=[1, 1], name="window")
    stride = Attr(list[int], default=[1, 1])
    pad = Attr(list[int], default=[0, 0, 0, 0])
    dilation = Attr(list[int], default=[1, 1, 1, 1])
    ceil_mode = Attr(int, default=0, choices=(0, 1))
    data_format = Attr(str, default="NCHW")

    @property
    def rounds_up(self) -> bool:
        return self.ceil_mode == 0

    def window_over(self, sizes: Dims) -> Window:
        if self.global_pooling:
            return Window.whole(sizes)
        dilations = spatial(self.dilation, image_axes(self, 4), "dilation")
        return Window(tuple(self.kernel), tuple(self.stride), dilations, paired(self.pad))

    def expand(self, op: Builder, x: Term) -> Term:
        if self.global_pooling:
            return (x.mean if self.mode else x.max)(self.data_axes[2:], keepdims=True)
        if self.mode == 0:
            return self._pooled_by(op, "OnnxMaxPool", x)
        if max(self.window.dilations) > 1 and self.rounds_up:
            raise Unknown("the count of a dilated window that overhangs")  # ONNX's differs
        return self._pooled_by(op, "OnnxAveragePool", x, count_include_pad=True)

    def pool(self, x: Array, window: Window, counts: tuple[int, ...]) -> Array:
        if self.mode == 0:
            return maxima(x, window, counts)
        return averages(x, window, counts, counts_padding=True)

    reference = Pools.reference

    def _pooled_by(self, op: Builder, type: str, x: Term, **attrs: Any) -> Term:
        """`x` under this pool's window, by one of the pools that have ONNX's attributes."""
        window = self.window
        return getattr(op, type)(
            x,
            kernel_shape=window.kernel,
            strides=window.strides,
            dilations=window.dilations,
            pads=[pair[side] for side in (0, 1) for pair in window.pads],
            ceil_mode=self.rounds_up,
            formats={0: image_format(self.data_axes)},
            **attrs,
        )
