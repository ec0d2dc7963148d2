"""Operators that read an image between its pixels."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from ge.graph import Array, Dims, dims
from ge.ops import FLOATS, INTEGERS, Attr, Input, Operator, OptionalInput, Output, operator
from ge.ops._library._indices import checked
from ge.ops._library._layouts import image_axes, picked, placed, restored
from ge.ops._library._numerics import integers
from ge.ops._library._windows import Window
from ge.ops._library.convolutions import Filtering, convolved
from ge.ops._library.resizing import cubic, tent

_Taps = list[tuple[Array, Array]]  # along one axis: each neighbour's index and weight


def _taps(places: Array, mode: str = "bilinear") -> _Taps:
    places = np.clip(np.nan_to_num(places, nan=-np.inf), -(2**30), 2**30)
    if mode == "nearest":
        return [(np.rint(places).astype(np.intp), np.ones_like(places))]
    kernel, reach = (tent, 1) if mode == "bilinear" else (cubic, 2)
    neighbours = (np.floor(places) + step for step in range(1 - reach, reach + 1))
    return [(tap.astype(np.intp), kernel(tap - places)) for tap in neighbours]


def _terms(image: Array, taps: Sequence[_Taps]) -> Iterator[Array]:
    """Each corner's share [channel, *places] of a sample. Outside the image lies zero."""
    for corner in itertools.product(*taps):
        inside, weight = np.True_, np.ones((), image.dtype)
        index: Any = []
        for (tap, share), size in zip(corner, image.shape[1:], strict=True):
            inside, weight = inside & (tap >= 0) & (tap < size), weight * share
            index.append(np.clip(tap, 0, size - 1))
        yield np.where(inside, image[:, *index], 0) * weight


def _sampled(image: Array, taps: Sequence[_Taps]) -> Array:
    return functools.reduce(np.add, _terms(image, taps))


class _GridSamplers(Operator):
    widens = keeps_format = True
    spatial_rank: ClassVar[int]

    x = Input(FLOATS)
    grid = Input(FLOATS)
    interpolation_mode = Attr(str, default="bilinear", choices=("bilinear", "nearest", "bicubic"))
    padding_mode = Attr(str, default="zeros", choices=("zeros", "border", "reflection"))
    align_corners: Attr[bool]
    y = Output(like=x)

    @property
    def data_axes(self) -> tuple[int, ...]:
        return image_axes(self, self.spatial_rank + 2)

    def infer(self) -> Dims:
        rank, axes = self.spatial_rank + 2, self.data_axes
        batch, channels, *_ = picked(self.shape_at_rank(self.x, rank), axes)
        grids, *places, depth = self.shape_at_rank(self.grid, rank)
        self.same(depth, self.spatial_rank, "the last axis of grid must hold one coordinate")
        return placed((self.same(batch, grids, "one grid for each image"), channels, *places), axes)

    def _brought_inside(self, places: Array, size: int) -> Array:
        if self.padding_mode == "reflection":
            low, span = (0, size - 1) if self.align_corners else (-0.5, size)
            places = low + span - np.abs((places - low) % (2 * span or 1) - span)
        return places if self.padding_mode == "zeros" else np.clip(places, 0, size - 1)

    def _taps_along(self, grid: Array, size: int) -> _Taps:
        places = (grid + 1) / 2 * (size - 1) if self.align_corners else ((grid + 1) * size - 1) / 2
        if self.interpolation_mode != "bicubic":
            return _taps(self._brought_inside(places, size), self.interpolation_mode)
        taps = _taps(places, "bicubic")
        return [(self._brought_inside(tap, size).astype(np.intp), weight) for tap, weight in taps]

    def reference(self, x: Array, grid: Array) -> Array:
        axes = image_axes(self, x.ndim)
        x = x.transpose(axes)
        y = np.empty((*x.shape[:2], *grid.shape[1:-1]), x.dtype)
        for image, points, result in zip(x, grid, y, strict=True):
            coordinates = np.moveaxis(points, -1, 0)[::-1]  # a grid has the width first
            result[...] = _sampled(image, [*map(self._taps_along, coordinates, image.shape[1:])])
        return restored(y, axes)


@operator
class GridSampler2D(_GridSamplers):
    """Samples each image at the points (x, y) of its grid, which span it from -1 to 1."""

    spatial_rank = 2

    align_corners = Attr(bool, default=False)


@operator
class GridSampler3D(_GridSamplers):
    """Samples each volume at the points (x, y, z) of its grid, which span it from -1 to 1."""

    spatial_rank = 3

    data_format = Attr(str, default="NCDHW")
    align_corners = Attr(bool, default=False)


@operator
class ROIAlign(Operator):
    """Pools each region [image, x1, y1, x2, y2]. `roi_end_mode` 1 includes its end; 2 aligns."""

    widens = keeps_format = True

    features = Input(FLOATS)
    rois = Input(FLOATS)
    rois_n = OptionalInput(INTEGERS)
    spatial_scale = Attr(float)
    pooled_height = Attr(int)
    pooled_width = Attr(int)
    sample_num = Attr(int, default=2)
    roi_end_mode = Attr(int, default=1, choices=(0, 1, 2))
    pool_mode = Attr(str, default="avg", choices=("avg", "max"))
    y = Output(like=features)

    @property
    def data_axes(self) -> tuple[int, ...]:
        """The positions in `features` and `y` of batch, channel, height and width."""
        return image_axes(self, 4)

    def infer(self) -> Dims:
        axes, (regions, width) = self.data_axes, self.shape_at_rank(self.rois, 2)
        if width != 4 or self.rois_n is None:  # with four, `rois_n` names the images
            self.same(width, 5, "a region is [image, x1, y1, x2, y2]")
        channels = self.shape_at_rank(self.features, 4)[axes[1]]
        shape = regions, channels, self.pooled_height, self.pooled_width
        return self.non_negative(placed(shape, axes))

    def _taps_along(self, first: Any, last: Any, bins: int, size: int) -> _Taps:
        """The neighbours of the samples [bin, sample] of one side of a region."""
        start = first * self.spatial_scale - 0.5 * (self.roi_end_mode == 2)
        length = (last + (self.roi_end_mode == 1) - first) * self.spatial_scale
        step = (length if self.roi_end_mode == 2 else max(length, 1)) / bins
        count = self.sample_num if self.sample_num > 0 else max(math.ceil(step), 0)
        places = start + step * (np.arange(bins)[:, None] + (np.arange(count) + 0.5) / count)
        near = (places >= -1) & (places <= size)
        return [(tap, weight * near) for tap, weight in _taps(np.clip(places, 0, size - 1))]

    def reference(self, features: Array, rois: Array, rois_n: Any) -> Array:
        axes = image_axes(self, 4)
        x, bins = features.transpose(axes), (self.pooled_height, self.pooled_width)
        images = checked((rois[:, 0] if rois.shape[1] == 5 else rois_n).astype(np.intp), len(x))
        y = np.zeros((len(rois), x.shape[1], *bins), x.dtype)
        for image, (left, top, right, bottom), result in zip(images, rois[:, -4:], y, strict=True):
            rows, columns = map(self._taps_along, (top, left), (bottom, right), bins, x.shape[2:])
            rows = [(tap[..., None, None], weight[..., None, None]) for tap, weight in rows]
            terms = np.stack([*_terms(x[image], [rows, columns])])
            if terms.size:  # as in ONNX, the maximum is of the weighted corners
                result[...] = (
                    terms.max((0, 3, 5)) if self.pool_mode == "max" else terms.sum(0).mean((2, 4))
                )
        return restored(y, axes)


@operator
class DeformableConv2D(Filtering):
    """`Conv2D` with moved taps. The channels of `offsets` are [x, y, mask] by group by tap."""

    keeps_format = True

    x = Input(FLOATS)
    filter = Input(like=x)
    offsets = Input(like=x)
    bias = OptionalInput(FLOATS)
    strides = Attr(list[int])
    pads = Attr(list[int])
    dilations = Attr(list[int], default=[1, 1, 1, 1])
    groups = Attr(int, default=1)
    data_format = Attr(str, default="NHWC")
    deformable_groups = Attr(int, default=1)
    modulated = Attr(bool, default=True)
    y = Output(like=x)

    def infer(self) -> Dims:
        shape = self.convolved_shape()
        (batch, channels, *_), (_, _, *kernel) = self.canonical_shapes()
        self.same(
            channels % self.deformable_groups, 0, "deformable_groups must divide the channels"
        )
        moves = (2 + self.modulated) * self.deformable_groups * dims.product(kernel)
        wanted = placed((batch, moves, *picked(shape, self.data_axes)[2:]), self.data_axes)
        self.same_shape(self.offsets.shape, wanted, "offsets do not fit the output")
        return shape

    def reference(self, x: Array, filter: Array, offsets: Array, bias: Array | None) -> Array:
        x, offsets = x.transpose(self.data_axes), offsets.transpose(self.data_axes)
        filter = filter.transpose(self.filter_axes)
        kernel, places, groups = filter.shape[2:], offsets.shape[2:], self.deformable_groups
        rows, columns = _tap_places(self.window_over(x.shape[2:], kernel), places)
        offsets = offsets.reshape(len(x), 2 + self.modulated, groups, *kernel, *places)
        windows = np.empty((*x.shape[:2], *kernel, *places), x.dtype)
        width = x.shape[1] // groups
        for image, group in np.ndindex(len(x), groups):
            across, down, *mask = offsets[image, :, group]
            channels = image, slice(group * width, (group + 1) * width)
            samples = _sampled(x[channels], [_taps(rows + down), _taps(columns + across)])
            windows[channels] = samples * mask[0] if mask else samples
        return self.finished(
            convolved(windows.transpose(0, 1, 4, 5, 2, 3), filter, self.groups), bias
        )


def _tap_places(window: Window, places: tuple[int, ...]) -> list[Array]:
    """For each axis, where each tap of each window lies, over [*kernel, *places]."""
    grid = np.indices((*integers(window.kernel), *places), sparse=True)
    parts: Any = zip(grid[:2], window.dilations, grid[2:], window.strides, window.pads, strict=True)
    return [
        tap * dilation + place * stride - pads[0] for tap, dilation, place, stride, pads in parts
    ]
