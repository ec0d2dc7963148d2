"""Convolutions, and their transposes."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ge.graph import Array, Dim, Dims, Format, dims
from ge.graph.dims import Unknown
from ge.ops import (
    INTEGERS,
    NUMBERS,
    REALS,
    Attr,
    Input,
    Operator,
    OptionalInput,
    Output,
    axis_of,
    operator,
)
from ge.ops._library._accumulation import Accumulating
from ge.ops._library._layouts import (
    along,
    image_axes,
    names_channels_last,
    picked,
    placed,
    restored,
)
from ge.ops._library._numerics import (
    integers,
)
from ge.ops._library._windows import Window, paired, spatial


class Filtering(Accumulating):
    """The layouts and the window of an operator that slides a filter over `x`."""

    spatial_rank: ClassVar[int] = 2

    x: Input
    filter: Input
    bias: OptionalInput
    strides: Attr[list[int]]
    pads: Attr[list[int]]
    dilations: Attr[list[int]]
    groups: Attr[int]

    @property
    def data_axes(self) -> tuple[int, ...]:
        """The positions in `x` and `y` of batch, channel, and the spatial axes."""
        return image_axes(self, self.spatial_rank + 2, self.ports(type(self).x.name).start)

    @property
    def filter_axes(self) -> tuple[int, ...]:
        """The positions in `filter` of its channel axes, in PyTorch's order, then the rest."""
        layout = self.filter_layout
        letters = "NC" + "DHW"[-self.spatial_rank :]
        if sorted(layout) != sorted(letters):
            raise ValueError(f"a filter cannot have the format {layout}")
        return tuple(map(layout.index, letters))

    @property
    def filter_layout(self) -> str:
        """The format of the filter's port; failing that, the usual partner of the data's."""
        format = self.node.input_format(self.ports("filter").start)
        if format is not Format.FORMAT_ND:
            return format.name.removeprefix("FORMAT_")
        space = "DHW"[-self.spatial_rank :]
        return f"NC{space}" if self.data_axes[1] == 1 else f"{space}CN"

    @property
    def padding_mode(self) -> str:
        """Imported nodes may carry an undeclared string that overrides `pads`."""
        modes = (self.node.attrs.get(key) for key in ("padding", "auto_pad", "pad_mode"))
        return next((m for m in modes if m not in (None, "", "NOTSET", "SPECIFIC")), "SPECIFIC")

    @property
    def spatial_strides(self) -> tuple[int, ...]:
        return spatial(self.strides, self.data_axes, "strides")

    def window_over(self, sizes: Dims, kernel: Dims) -> Window:
        dilations = spatial(self.dilations, self.data_axes, "dilations")
        window = Window(kernel, self.spatial_strides, dilations, paired(self.pads))
        return window.padded(self.padding_mode, sizes)

    def canonical_shapes(self) -> tuple[Dims, Dims]:
        """The shapes of `x` and `filter`, channels first."""
        rank = self.spatial_rank + 2
        if self.groups < 1:
            raise ValueError(f"groups must be positive, not {self.groups}")
        x, filter = (self.shape_at_rank(value, rank) for value in (self.x, self.filter))
        return picked(x, self.data_axes), picked(filter, self.filter_axes)

    def output_shape(self, batch: Dim, channels: Dim, sizes: Dims) -> Dims:
        if self.bias is not None:
            self.same_shape(self.bias.shape, (channels,), "bias must have one value a channel")
        return self.non_negative(placed((batch, channels, *sizes), self.data_axes))

    def finished(self, y: Array, bias: Array | None) -> Array:
        """Channel-first `y`, with the bias, in the layout of `x`."""
        return restored(y if bias is None else y + along(bias, 1, y.ndim), self.data_axes)


def convolved(windows: Array, filter: Array, groups: int) -> Array:
    """Windows [batch, channel, *places, *kernel] times a filter [out, in / groups, *kernel]."""
    rank = filter.ndim - 2
    batch, places = windows.shape[0], windows.shape[2 : 2 + rank]
    depth = math.prod(filter.shape[1:])
    columns = np.moveaxis(windows, range(2, 2 + rank), range(-rank, 0))
    rows = filter.reshape(groups, len(filter) // groups, depth)
    y = np.empty((batch, len(filter), *places), np.result_type(windows, filter))
    for image, result in zip(columns, y, strict=True):  # one image's columns at a time
        result[...] = (rows @ image.reshape(groups, depth, math.prod(places))).reshape(result.shape)
    return y


class Convolutions(Filtering):
    """The family of grouped convolutions, whose filter is [out, in / groups, *kernel]."""

    keeps_format = True

    x = Input(REALS)
    filter = Input(like=x)
    bias = OptionalInput(REALS)
    offset_w = OptionalInput()
    y = Output(like=x)

    @property
    def window(self) -> Window:
        x, filter = self.canonical_shapes()
        return self.window_over(x[2:], filter[2:])

    def infer(self) -> Dims:
        (batch, channels, *sizes), (outputs, inputs, *_) = self.canonical_shapes()
        what = f"the channels of x do not fit the {self.filter_layout} filter"
        self.same(channels, inputs * self.groups, what)
        self.same(outputs % self.groups, 0, "groups must divide the output channels")
        return self.output_shape(batch, outputs, self.window.positions(tuple(sizes)))

    def reference(self, x: Array, filter: Array, bias: Array | None) -> Array:
        x = self.accumulable(x).transpose(self.data_axes)
        filter = self.accumulable(filter).transpose(self.filter_axes)
        window = self.window_over(x.shape[2:], filter.shape[2:])
        windows = window.slide(x, window.positions(x.shape[2:]), 0)
        return self.finished(convolved(windows, filter, self.groups), bias)


@operator
class Conv2D(Convolutions):
    """A 2-D convolution. Port formats give the layouts; `pads` is [top, bottom, left, right]."""

    strides = Attr(list[int])
    pads = Attr(list[int])
    dilations = Attr(list[int], default=[1, 1, 1, 1])
    groups = Attr(int, default=1)
    data_format = Attr(str, default="NHWC")
    offset_x = Attr(int, default=0)


@operator
class Conv2DV2(Conv2D):
    """`Conv2D`, with a `pad_mode`."""

    pads = Attr(list[int], default=[0, 0, 0, 0])
    data_format = Attr(str, default="NCHW")
    pad_mode = Attr(str, default="SPECIFIC")
    enable_hf32 = Attr(bool, default=False)


@operator
class Conv3D(Conv2D):
    """A 3-D convolution. `pads` has the depth pair first."""

    spatial_rank = 3

    dilations = Attr(list[int], default=[1, 1, 1, 1, 1])
    data_format = Attr(str, default="NDHWC")


class TransposedConvolutions(Filtering):
    """The family of gradients of a convolution, whose filter is [in, out / groups, *kernel].

    Input place i and tap k add to output place `i * stride + k * dilation - pads.before`.
    An `input_size` of zeros asks for the natural size, plus `output_padding`.
    """

    @property
    def window(self) -> Window:
        x, filter = self.canonical_shapes()
        return self._geometry(x[2:], filter[2:], self.sizes("input_size"))[0]

    def _geometry(self, sizes: Dims, kernel: Dims, stated: Sequence[Dim]) -> tuple[Window, Any]:
        """The window, and the spatial sizes of the output."""
        axes = self.data_axes
        if any(size != 0 for size in stated):
            wanted = picked(stated, axes)[2:]
            return self.window_over(wanted, kernel), wanted
        scaled = tuple(n * s for n, s in zip(sizes, self.spatial_strides, strict=True))
        window = self.window_over(scaled, kernel)
        if self.padding_mode.startswith("SAME"):
            return window, scaled
        extra = picked(getattr(self, "output_padding", [0] * len(axes)), axes)[2:]
        parts = zip(sizes, window.strides, window.extents, window.pads, extra, strict=True)
        return window, tuple((n - 1) * s + e - sum(pads) + more for n, s, e, pads, more in parts)

    def infer(self) -> Dims:
        x, (inputs, outputs, *kernel) = self.canonical_shapes()
        self.same(x[1], inputs, f"the channels of x do not fit the {self.filter_layout} filter")
        self.same(inputs % self.groups, 0, "groups must divide the input channels")
        try:
            stated = self.sizes("input_size")
        except Unknown:
            return self.output_shape(
                x[0], outputs * self.groups, tuple(dims.fresh() for _ in kernel)
            )
        window, sizes = self._geometry(x[2:], tuple(kernel), stated)
        shape = self.output_shape(x[0], outputs * self.groups, sizes)
        if any(size != 0 for size in stated):
            self.same_shape(tuple(stated), shape, "input_size must be the shape of the output")
            fits = zip(x[2:], window.positions(sizes), window.dilations, strict=True)
            for given, count, dilation in fits:  # output_padding may come up to the dilation
                self.at_most(given, count, "input_size is too small for x")
                self.at_most(count, given + dilation - 1, "input_size is too large for x")
        return shape

    def reference(self, x: Array, filter: Array, bias: Array | None, input_size: Any) -> Array:
        x = self.accumulable(x).transpose(self.data_axes)
        filter = self.accumulable(filter).transpose(self.filter_axes)
        (batch, channels), places, groups = x.shape[:2], x.shape[2:], self.groups
        window, sizes = self._geometry(places, filter.shape[2:], integers(input_size))
        columns = x.reshape(batch, groups, channels // groups, math.prod(places))
        y = np.zeros((batch, filter.shape[1] * groups, *sizes), x.dtype)
        for tap in np.ndindex(filter.shape[2:]):
            rows = filter[..., *tap].reshape(groups, channels // groups, filter.shape[1])
            share = (rows.swapaxes(1, 2) @ columns).reshape(*y.shape[:2], *places)
            sources, targets = zip(
                *map(_overlap, places, sizes, tap, window.strides, window.dilations, window.pads),
                strict=True,
            )
            y[..., *targets] += share[..., *sources]
        return self.finished(y, bias)


def _overlap(
    count: int, size: int, tap: int, stride: int, dilation: int, pads: tuple[Any, Any]
) -> tuple[slice, slice]:
    """The input places whose products with one tap land within the output, and where they do."""
    offset = tap * dilation - pads[0]
    first = max(-(offset // stride), 0)
    stop = max(min(-((offset - size) // stride), count), first)
    return slice(first, stop), slice(first * stride + offset, stop * stride + offset, stride)


class _SizeAsInput(TransposedConvolutions):
    input_size = Input(INTEGERS)


class _SizeAsAttribute(TransposedConvolutions):
    input_size = Attr(list[int])


class _Transposed(TransposedConvolutions):
    x = Input(REALS)
    filter = Input(like=x)
    bias = OptionalInput(REALS)
    offset_w = OptionalInput()
    strides = Attr(list[int])
    pads = Attr(list[int])
    dilations = Attr(list[int], default=[1, 1, 1, 1])
    groups = Attr(int, default=1)
    data_format = Attr(str, default="NHWC")
    y = Output(like=x)


@operator
class Conv2DTranspose(_Transposed, _SizeAsInput):
    """A transposed 2-D convolution. `input_size` is the output's shape, or zeros to infer it."""

    output_padding = Attr(list[int], default=[0, 0, 0, 0])
    offset_x = Attr(int, default=0)


@operator
class Conv2DTransposeD(_Transposed, _SizeAsAttribute):
    """`Conv2DTranspose`, with `input_size` as an attribute."""

    output_padding = Attr(list[int], default=[0, 0, 0, 0])
    offset_x = Attr(int, default=0)


@operator
class Conv3DTranspose(Conv2DTranspose):
    """A transposed 3-D convolution. `input_size` is the output's shape, or zeros to infer it."""

    spatial_rank = 3

    dilations = Attr(list[int], default=[1, 1, 1, 1, 1])
    data_format = Attr(str, default="NDHWC")
    output_padding = Attr(list[int], default=[0, 0, 0, 0, 0])


@operator
class Conv2DBackpropInput(_SizeAsInput):
    """`Conv2DTranspose`, with the filter before the data and no bias."""

    filter = Input(REALS)
    x = Input(like=filter, name="out_backprop")
    bias: Any = None
    strides = Attr(list[int])
    pads = Attr(list[int])
    dilations = Attr(list[int], default=[1, 1, 1, 1])
    groups = Attr(int, default=1)
    data_format = Attr(str, default="NHWC")
    y = Output(like=x)


@operator
class Deconvolution(_Transposed):
    """A transposed 2-D convolution of the natural size, with `strides` for height and width."""

    strides = Attr(list[int], default=[1, 1])
    pads = Attr(list[int], default=[0, 0, 0, 0])
    data_format = Attr(str, default="NCHW")
    offset_x = Attr(int, default=0)

    @property
    def spatial_strides(self) -> tuple[int, ...]:
        return tuple(self.strides) if len(self.strides) == 2 else super().spatial_strides


@operator
class BiasAdd(Operator):
    """`x` plus `bias` along the channel axis that `data_format` names."""

    widens = keeps_format = True

    x = Input(NUMBERS)
    bias = Input(like=x)
    data_format = Attr(str, default="NHWC")
    y = Output(like=x)

    @property
    def channel_axis(self) -> int:
        return self._channel_axis(self.x.rank)

    def _channel_axis(self, rank: int) -> int:
        return axis_of(-1 if names_channels_last(self.data_format) else 1, rank)

    def infer(self) -> Dims:
        channels = self.x.shape[self.channel_axis]
        self.same_shape(self.bias.shape, (channels,), "bias must have one value a channel")
        return self.x.shape

    def reference(self, x: Array, bias: Array) -> Array:
        return x + along(bias, self._channel_axis(x.ndim), x.ndim)
