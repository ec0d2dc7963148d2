"""Convolutions, and the bias that may follow one."""

import math
from typing import ClassVar

import numpy as np

from ge.graph import Array, Dim, Dims, Format, dims
from ge.graph.dims import Unknown
from ge.ops import (
    NUMBERS,
    REALS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    operator,
)
from ge.ops._library._accumulation import Accumulating
from ge.ops._library._composing import along
from ge.ops._library._layouts import (
    image_axes,
    image_format,
    names_channels_last,
    picked,
    placed,
    restored,
)
from ge.ops._library._windows import Window, paired, spatial


class Filtering(Accumulating):
    """The layouts and the window of an operator that slides a filter over `x`."""

    spatial_rank: ClassVar[int] = 2
    extra_attrs = ("padding", "auto_pad", "pad_mode")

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
        """The stride along each spatial axis."""
        return spatial(self.strides, self.data_axes, "strides")

    def window_over(self, sizes: Dims, kernel: Dims) -> Window:
        """The window of a filter of the sizes `kernel` over an image of these spatial sizes."""
        dilations = spatial(self.dilations, self.data_axes, "dilations")
        window = Window(kernel, self.spatial_strides, dilations, paired(self.pads))
        return window.padded(self.padding_mode, sizes)

    def canonical_shapes(self) -> tuple[Dims, Dims]:
        """The shapes of `x` and `filter`, channels first."""
        rank = self.spatial_rank + 2
        self.at_most(1, getattr(self, "groups", 1), "groups must be positive")
        x, filter = (self.shape_at_rank(value, rank) for value in (self.x, self.filter))
        return picked(x, self.data_axes), picked(filter, self.filter_axes)

    def output_shape(self, batch: Dim, channels: Dim, sizes: Dims) -> Dims:
        """These sizes in the node's layout. It also checks the bias against `channels`."""
        if self.bias is not None:
            self.same_shape(self.bias.shape, (channels,), "bias must have one value a channel")
        return self.non_negative(placed((batch, channels, *sizes), self.data_axes))

    def convolved_shape(self) -> Dims:
        """The output's shape for a forward convolution."""
        try:
            x, filter = self.canonical_shapes()
        except Unknown:
            return tuple(dims.fresh() for _ in self.data_axes)
        what = f"the channels of x do not fit the {self.filter_layout} filter"
        self.same(x[1], filter[1] * self.groups, what)
        self.same(filter[0] % self.groups, 0, "groups must divide the output channels")
        return self.output_shape(
            x[0], filter[0], self.window_over(x[2:], filter[2:]).positions(x[2:])
        )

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
        """The window for this node's input and filter."""
        x, filter = self.canonical_shapes()
        return self.window_over(x[2:], filter[2:])

    def infer(self) -> Dims:
        return self.convolved_shape()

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


@operator
class DepthwiseConv2D(Filtering):
    """Convolves each channel by itself. The filter is [height, width, channels, multiplier]."""

    keeps_format = True
    widens = False  # the convolution does, and its weights stay narrow

    x = Input(REALS)
    filter = Input(like=x)
    bias = OptionalInput(REALS)
    offset_w = OptionalInput()
    strides = Attr(list[int])
    dilations = Attr(list[int], default=[1, 1, 1, 1])
    pads = Attr(list[int])
    data_format = Attr(str, default="NHWC")
    offset_x = Attr(int, default=0)
    y = Output(like=x)

    @property
    def filter_layout(self) -> str:
        return "HWCN" if self.node.input_format(1) is Format.FORMAT_ND else super().filter_layout

    def infer(self) -> Dims:
        x, filter = self.canonical_shapes()
        if filter[1] == 1:  # it may also come as that of a grouped `Conv2D`
            self.same(filter[0] % x[1], 0, "the channels of x do not fit the filter")
        else:
            self.same(x[1], filter[1], "the channels of x do not fit the filter")
        places = self.window_over(x[2:], filter[2:]).positions(x[2:])
        return self.output_shape(x[0], filter[0] * filter[1], places)

    def expand(self, op: Builder, x: Term, filter: Term, bias: Term | None) -> Term:
        if not isinstance(channels := x.shape[self.data_axes[1]], int):
            raise Unknown("the number of channels")
        filter = filter.transpose(*self.filter_axes).moveaxis(0, 1)
        filter = filter.reshape(filter.shape[0] * filter.shape[1], 1, *filter.shape[2:])
        window = {name: getattr(self, name) for name in ("strides", "pads", "dilations")}
        formats = {0: image_format(self.data_axes), 1: Format.FORMAT_NCHW}
        return op.Conv2D(
            x, filter, bias, groups=channels, padding=self.padding_mode, formats=formats, **window
        )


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
