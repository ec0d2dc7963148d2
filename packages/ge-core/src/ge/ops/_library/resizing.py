"""Resizing by nearest, linear or cubic interpolation."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ge.graph import Array, DataType, Dim, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    Attr,
    Input,
    Operator,
    OptionalInput,
    Output,
    operator,
)
from ge.ops._library._composing import along
from ge.ops._library._layouts import image_axes, picked, placed
from ge.ops._library._numerics import extremes, integers

_TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
)
_ROUNDINGS: dict[str, Any] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@dataclass(frozen=True)
class _Axis:
    """One axis, resized from `old` to `new` elements by `scale`, perhaps within a region."""

    old: int
    new: int
    scale: Fraction
    region: tuple[float, float] = (0, 1)

    def sources(self, transform: str) -> Array:
        """Where in the input each place of the output lies."""
        places, width = np.arange(self.new, dtype=np.float64), float(self.old * self.scale)
        top, bottom = self.scale.as_integer_ratio()  # multiplying first keeps ties exact
        centres = (places + 0.5) * bottom / top
        match transform:
            case "asymmetric":
                return places * bottom / top
            case "tf_half_pixel_for_nn":
                return centres
            case "half_pixel_symmetric":
                return centres - 0.5 + self.old / 2 * (1 - self.new / width)
            case "align_corners" if self.new > 1:
                return places * (self.old - 1) / (self.new - 1)
            case "tf_crop_and_resize":
                shares = places / (self.new - 1) if self.new > 1 else places + 0.5
                return (self.region[0] + shares * (self.region[1] - self.region[0])) * (
                    self.old - 1
                )
        return centres - 0.5 if self.new > 1 or transform == "half_pixel" else places


def tent(distances: Array) -> Array:
    return np.maximum(1 - np.abs(distances), 0)


def cubic(distances: Array, a: float = -0.75) -> Array:
    d = np.abs(distances)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, ((d - 5) * d + 8) * d * a - 4 * a
    return np.where(d <= 1, near, np.where(d < 2, far, 0))


def _nearest(x: Array, axis: int, sources: Array, rounding: str) -> Array:
    return x.take(_ROUNDINGS[rounding](sources).astype(np.intp), axis, mode="clip")


def _blended(x: Array, axis: int, taps: Array, weights: Array) -> Array:
    """The weighted sums of the elements at `taps`, which has a row for each neighbour."""
    weights = weights.astype(np.result_type(x, np.float32))
    terms = (
        np.where(along(weight, axis, x.ndim) != 0, x.take(tap, axis, mode="clip"), 0)
        * along(weight, axis, x.ndim)
        for tap, weight in zip(taps, weights, strict=True)
    )
    return functools.reduce(np.add, terms)


def _neighbours(sources: Array, reach: int) -> Array:
    return np.floor(sources).astype(np.intp) + np.arange(1 - reach, reach + 1)[:, None]


def _as_fraction(scale: float) -> Fraction:
    """The simple fraction that a float32 scale was rounded from, so that 10 * 0.7 is 7."""
    if not 0 < scale < math.inf:
        raise ValueError(f"a scale must be positive, not {scale}")
    simple = Fraction(scale).limit_denominator(10_000)
    return simple if np.float32(simple) == np.float32(scale) else Fraction(scale)


def _fractions(scales: Array | None) -> list[Fraction]:
    return [] if scales is None else [*map(_as_fraction, scales.ravel().tolist())]


@operator
class Resize(Operator):
    """ONNX's Resize: `x` at new `sizes`, or stretched by `scales`, with an entry for each axis."""

    widens = keeps_format = True
    extra_attrs = ("antialias",)

    x = Input(NUMBERS | BOOLS)
    roi = OptionalInput(REALS)
    scales = OptionalInput(FLOATS)
    new_sizes = OptionalInput(INTEGERS, name="sizes")
    coordinate_transformation_mode = Attr(str, default="half_pixel", choices=_TRANSFORMS)
    cubic_coeff_a = Attr(float, default=-0.75)
    exclude_outside = Attr(int, default=0)
    extrapolation_value = Attr(float, default=0.0)
    mode = Attr(str, default="nearest", choices=("nearest", "linear", "cubic"))
    nearest_mode = Attr(str, default="round_prefer_floor", choices=tuple(_ROUNDINGS))
    y = Output(like=x)

    @property
    def factors(self) -> list[Fraction]:
        """The scale of each axis; none where sizes are given."""
        return [] if self.sizes("new_sizes") else _fractions(self.operand("scales"))

    @staticmethod
    def _resized(shape: Dims, factors: list[Fraction], sizes: Sequence[Dim]) -> tuple[Any, ...]:
        if len(sizes or factors) != len(shape):
            raise ValueError(f"it needs {len(shape)} scales or {len(shape)} sizes")
        return tuple(
            sizes or (n * f.numerator // f.denominator for n, f in zip(shape, factors, strict=True))
        )

    def infer(self) -> Dims:
        try:
            sizes, factors = self.sizes("new_sizes"), self.factors
        except Unknown:
            return tuple(dims.fresh() for _ in self.x.shape)
        shape = self.non_negative(self._resized(self.x.shape, factors, sizes))
        for old, new in zip(self.x.shape, shape, strict=True):
            if sizes and old != new:
                self.at_most(dims.minimum(new, 1), old, "an empty axis cannot grow")
        return shape

    def reference(self, x: Array, roi: Any, scales: Any, new_sizes: Array | None) -> Array:
        sizes, dtype = integers(new_sizes), x.dtype
        factors = [] if sizes else _fractions(scales)
        shape = self._resized(x.shape, factors, sizes)
        if 0 in shape:
            return np.empty(shape, dtype)
        crops = self.coordinate_transformation_mode == "tf_crop_and_resize"
        outside = np.zeros((), bool)
        for axis, (old, new) in enumerate(zip(x.shape, shape, strict=True)):
            scale = Fraction(new, old) if sizes else factors[axis]
            region = (float(roi[axis]), float(roi[axis + x.ndim])) if crops else (0, 1)
            if scale != 1 or region != (0, 1):
                sources = _Axis(old, new, scale, region).sources(
                    self.coordinate_transformation_mode
                )
                outside = outside | along((sources < 0) | (sources > old - 1), axis, x.ndim)
                x = self._interpolated(x, axis, sources, float(scale))
        if crops:
            x = np.where(outside, self.extrapolation_value, x)
        return (
            np.clip(np.rint(x), *extremes(dtype)) if dtype.kind in "iu" and x.dtype != dtype else x
        )

    def _interpolated(self, x: Array, axis: int, sources: Array, scale: float) -> Array:
        if self.mode == "nearest":
            return _nearest(x, axis, sources, self.nearest_mode)
        squeeze = min(scale, 1) if self.node.attrs.get("antialias") else 1
        taps = _neighbours(sources, math.ceil((1 if self.mode == "linear" else 2) / squeeze))
        distances = (taps - sources) * squeeze
        weights = tent(distances) if self.mode == "linear" else cubic(distances, self.cubic_coeff_a)
        if self.exclude_outside:
            weights *= (taps >= 0) & (taps < x.shape[axis])
        return _blended(x, axis, taps, weights / weights.sum(0))


class _ImageResizes(Operator):
    """The port's format says where the height and the width are; without one it is NHWC."""

    widens = keeps_format = True
    data_format = "NHWC"

    x = Input(REALS)
    size = Input(INTEGERS)
    align_corners = Attr(bool, default=False)
    half_pixel_centers = Attr(bool, default=False)

    @property
    def data_axes(self) -> tuple[int, ...]:
        """The positions in `x` and `y` of batch, channel, height and width."""
        return image_axes(self, 4)

    def infer(self) -> Dims:
        axes, size = self.data_axes, self.non_negative(self.sizes_or_fresh("size"))
        if len(size) != 2 or (self.align_corners and self.half_pixel_centers):
            raise ValueError("it takes [height, width], and not both of its flags")
        return placed((*picked(self.shape_at_rank(self.x, 4), axes)[:2], *size), axes)

    def along_axis(self, x: Array, axis: int, geometry: _Axis) -> Array:
        raise NotImplementedError

    def reference(self, x: Array, size: Array) -> Array:
        for axis, new in zip(self.data_axes[2:], integers(size), strict=True):
            x = self.along_axis(x, axis, _Axis(x.shape[axis], new, Fraction(new, x.shape[axis])))
        return x


@operator
class ResizeNearestNeighborV2(_ImageResizes):
    """Images at `size`, by the nearest pixel. They are NHWC unless the port's format is NCHW."""

    y = Output(like=_ImageResizes.x)

    def along_axis(self, x: Array, axis: int, geometry: _Axis) -> Array:
        if self.align_corners:
            return _nearest(x, axis, geometry.sources("align_corners"), "round_prefer_ceil")
        transform = "tf_half_pixel_for_nn" if self.half_pixel_centers else "asymmetric"
        return _nearest(x, axis, geometry.sources(transform), "floor")


@operator
class ResizeBilinearV2(_ImageResizes):
    """Images at `size`, by linear blending. They are NHWC unless the port's format is NCHW."""

    dtype = Attr(DataType, default=DataType.DT_FLOAT)
    y = Output(dtype=dtype)

    def along_axis(self, x: Array, axis: int, geometry: _Axis) -> Array:
        otherwise = "half_pixel" if self.half_pixel_centers else "asymmetric"
        sources = geometry.sources("align_corners" if self.align_corners else otherwise)
        taps = _neighbours(sources, 1)
        return _blended(x, axis, taps, tent(taps - sources))
