"""Pools that choose their own windows, or that tell where each maximum was."""

import math

import numpy as np

from ge.graph import Array, Dims
from ge.ops import (
    FLOATS,
    Attr,
    Input,
    Operator,
    Output,
    axes_of,
    operator,
)
from ge.ops._library._layouts import (
    image_axes,
    picked,
    restored,
)
from ge.ops._library._numerics import (
    extremes,
    integers,
    mean,
)
from ge.ops._library._windows import Window
from ge.ops._library.pools import Pools


class _WithArgmax(Pools):
    """`argmax` counts through the spatial axes of one channel, as in PyTorch."""

    ksize = Attr(list[int])
    strides = Attr(list[int])
    pads = Attr(list[int])
    dilation: Attr[list[int]]

    def _spatial(self, values: list[int], rank: int) -> tuple[int, ...]:
        raise NotImplementedError

    def window_over(self, sizes: Dims) -> Window:
        given = self.ksize, self.strides, self.dilation, self.pads
        kernel, strides, dilations, pads = (self._spatial(values, len(sizes)) for values in given)
        return Window(kernel, strides, dilations, tuple((pad, pad) for pad in pads))

    def reference(self, x: Array) -> tuple[Array, ...]:
        axes = image_axes(self, x.ndim)
        x = x.transpose(axes)
        sizes = x.shape[2:]
        window = self.window_over(sizes)
        counts = self.positions(window, sizes)
        flat = (*counts, math.prod(integers(window.kernel)))
        values = window.slide(x, counts, extremes(x.dtype)[0]).reshape(*x.shape[:2], *flat)
        numbers = np.arange(math.prod(sizes)).reshape(1, 1, *sizes)
        places = window.slide(numbers, counts, -1).reshape(1, 1, *flat)
        y = values.max(-1, keepdims=True)
        winners = ((values == y) | (values != values)) & (places >= 0)
        argmax = np.take_along_axis(places, winners.argmax(-1, keepdims=True), -1)
        return restored(y[..., 0], axes), restored(argmax[..., 0], axes)


@operator
class MaxPoolWithArgmaxV1(_WithArgmax):
    """Each window's maximum, and its flat index in the channel. Attributes are [1, h, w, 1]."""

    dtype = Attr(int, default=3)
    dilation = Attr(list[int], default=[1, 1, 1, 1])
    ceil_mode = Attr(bool, default=False)
    argmax = Output(dtype=dtype)

    def _spatial(self, values: list[int], rank: int) -> tuple[int, ...]:
        if len(values) != 4 or max(values[0], values[3]) > 1:
            raise ValueError(f"{values} must have the form [1, height, width, 1]")
        return tuple(values[1:3])


@operator
class MaxPool3DWithArgmaxV2(_WithArgmax):
    """Each 3-D window's maximum, and its flat index in the channel."""

    dilation = Attr(list[int], default=[1, 1, 1])
    ceil_mode = Attr(bool, default=False)
    data_format = Attr(str, default="NCDHW")
    dtype = Attr(int, default=3)
    argmax = Output(dtype=dtype)

    def _spatial(self, values: list[int], rank: int) -> tuple[int, ...]:
        if len(values) == 5:
            return picked(values, image_axes(self, 5))[2:]
        return tuple(values * 3 if len(values) == 1 else values)


class _Adaptive(Operator):
    widens = keeps_format = True

    x = Input(FLOATS)
    output_size = Attr(list[int])
    y = Output(like=x)

    def _plane(self, rank: int) -> tuple[int, ...]:
        """The axes of height and width. There need be no batch axis."""
        return image_axes(self, 4)[2:] if rank == 4 else axes_of([-2, -1], rank)

    @property
    def _counts(self) -> list[int]:
        return self.output_size * 2 if len(self.output_size) == 1 else self.output_size

    def infer(self) -> Dims:
        shape = list(self.x.shape)
        for axis, count in zip(self._plane(len(shape)), self._counts, strict=True):
            self.at_most(1, shape[axis], "the image is empty")
            shape[axis] = count
        return self.non_negative(shape)


def _bins(size: int, count: int) -> list[slice]:
    return [slice(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]


@operator
class AdaptiveAvgPool2d(_Adaptive):
    """The mean of each cell of an `output_size` grid over the image."""

    def reference(self, x: Array) -> Array:
        for axis, count in zip(self._plane(x.ndim), self._counts, strict=True):
            rows = np.moveaxis(x, axis, 0)
            means = [mean(rows[part], (0,)) for part in _bins(len(rows), count)]
            x = np.moveaxis(np.concatenate([rows[:0], *means]), 0, axis)
        return x


@operator
class AdaptiveMaxPool2d(_Adaptive):
    """The maximum of each cell of an `output_size` grid, and its flat index in the channel."""

    argmax = Output(dtype=np.int64)

    def reference(self, x: Array) -> tuple[Array, ...]:
        plane = self._plane(x.ndim)
        x = np.moveaxis(x, plane, (-2, -1))
        numbers = np.arange(math.prod(x.shape[-2:])).reshape(x.shape[-2:])
        pixels = x.reshape(*x.shape[:-2], numbers.size)
        y, argmax = (np.empty((*x.shape[:-2], *self._counts), t) for t in (x.dtype, int))
        rows, columns = map(_bins, numbers.shape, self._counts)
        for i, j in np.ndindex(*self._counts):
            cell = numbers[rows[i], columns[j]].ravel()
            values = pixels[..., cell]
            y[..., i, j], argmax[..., i, j] = values.max(-1), cell[values.argmax(-1)]
        return tuple(np.moveaxis(result, (-2, -1), plane) for result in (y, argmax))
