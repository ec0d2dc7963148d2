"""Pools that choose their own windows, or that tell where each maximum was."""

import numpy as np

from ge.graph import Dims
from ge.ops import FLOATS, Attr, Builder, Input, Operator, Output, Term, axes_of, operator
from ge.ops._library._composing import along
from ge.ops._library._layouts import image_axes, picked
from ge.ops._library._taps import adaptive_taps, gathered, maxima_and_places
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

    def expand(self, op: Builder, x: Term) -> tuple[Term, ...]:
        return self.maxima_and_places(op, x)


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


@operator
class AdaptiveAvgPool2d(_Adaptive):
    """The mean of each cell of an `output_size` grid over the image."""

    def expand(self, op: Builder, x: Term) -> Term:
        for axis, count in zip(self._plane(x.rank), self._counts, strict=True):
            taps = adaptive_taps(op, x.shape[axis], count)
            sizes = along(taps.counts.astype(x.dtype).sum(1), axis, x.rank)
            x = gathered(op, x, axis, taps, 0).sum(axis + 1) / sizes
        return x


@operator
class AdaptiveMaxPool2d(_Adaptive):
    """The maximum of each cell of an `output_size` grid, and its flat index in the channel."""

    argmax = Output(dtype=np.int64)

    def expand(self, op: Builder, x: Term) -> tuple[Term, ...]:
        cells = zip(self._plane(x.rank), self._counts, strict=True)
        taps = {axis: adaptive_taps(op, x.shape[axis], count) for axis, count in cells}
        return maxima_and_places(op, x, taps, -np.inf)
