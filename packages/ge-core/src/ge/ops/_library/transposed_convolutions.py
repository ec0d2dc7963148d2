"""Transposed convolutions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import INTEGERS, REALS, Attr, Input, OptionalInput, Output, operator
from ge.ops._library._layouts import picked
from ge.ops._library._numerics import integers
from ge.ops._library._windows import Window
from ge.ops._library.convolutions import Filtering


class TransposedConvolutions(Filtering):
    """The family of gradients of a convolution, whose filter is [in, out / groups, *kernel].

    Input place i and tap k add to output place `i * stride + k * dilation - pads.before`.
    An `input_size` of zeros asks for the natural size, plus `output_padding`.
    """

    @property
    def window(self) -> Window:
        """The window of the forward convolution that this one transposes."""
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
