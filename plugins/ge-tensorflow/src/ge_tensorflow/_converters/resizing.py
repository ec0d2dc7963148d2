"""Resizing images. Places are computed in float32 as TensorFlow does, since that decides ties."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ge.graph import Format
from ge.ops import Term
from ge_tensorflow._converters._common import main_outputs, positions
from ge_tensorflow.conversion import Conversion, converter

_CUBIC_TABLE = 1024  # TensorFlow looks its cubic weights up, at this many places between pixels


def _flags(c: Conversion) -> dict[str, bool]:
    return {name: c.attrs.get(name, False) for name in ("align_corners", "half_pixel_centers")}


def _resized_by(c: Conversion, type: str, x: Term) -> Term:
    return main_outputs(c, type, [x, c.input(1)], formats={0: Format.FORMAT_NHWC}, **_flags(c))[0]


def _axis_by_axis(
    c: Conversion, x: Term, resize: Callable[[Conversion, Term, int, Any], Term]
) -> Term:
    for axis, new in zip((1, 2), c.sizes(c.input(1)), strict=True):
        x = resize(c, x, axis, new)
    return x


def _scale(c: Conversion, old: Any, new: Any) -> Term:
    """The distance in the input between two neighbours of the output."""
    old, new = (c.term(size, np.int64).astype(np.float32) for size in (old, new))
    if _flags(c)["align_corners"]:
        return c.SelectV2(new > 1, (old - 1) / (new - 1), old / new)
    return old / new


@converter("ResizeBilinear")
def bilinear(c: Conversion) -> Term:
    return _resized_by(c, "ResizeBilinearV2", c.x.astype(np.float32))


@converter("ResizeNearestNeighbor")
def nearest(c: Conversion) -> Term:
    """GE's operator finds the nearest pixel exactly, so it serves only where float32 does too."""
    sizes, flags = c.input(1).value.content, _flags(c)
    pairs = [] if sizes is None else zip(c.x.shape[1:3], sizes.tolist(), strict=True)
    if sizes is not None and all(_rounds_exactly(old, new, **flags) for old, new in pairs):
        return _resized_by(c, "ResizeNearestNeighborV2", c.x)
    return _axis_by_axis(c, c.x, _nearest_along)


def _rounds_exactly(old: Any, new: Any, align_corners: bool, half_pixel_centers: bool) -> bool:
    if not isinstance(old, int) or not isinstance(new, int):
        return not align_corners and any(new == old * 2**power for power in range(6))
    if not 0 < new < 2**20:
        return True  # no image is of this size, and GE's operator says so
    top, bottom = (old - 1, new - 1) if align_corners and new > 1 else (old, new)
    doubled = 2 * np.arange(new) + half_pixel_centers
    rounded = (doubled / 2).astype(np.float32) * (np.float32(top) / np.float32(bottom))
    exact = (doubled * top + align_corners * bottom) // (2 * bottom)
    return np.array_equal(np.floor(rounded.astype(np.float64) + align_corners / 2), exact)


def _nearest_along(c: Conversion, x: Term, axis: int, new: Any) -> Term:
    flags, old = _flags(c), x.shape[axis]
    places = (positions(c, new, np.float32) + flags["half_pixel_centers"] / 2) * _scale(c, old, new)
    sources = c.Floor(places.astype(np.float64) + flags["align_corners"] / 2).astype(np.int64)
    return c.GatherV2(x, c.Minimum(sources, old - 1), axis)


@converter("ResizeBicubic")
def bicubic(c: Conversion) -> Term:
    return _axis_by_axis(c, c.x.astype(np.float32), _cubic_along)


def _cubic_along(c: Conversion, x: Term, axis: int, new: Any) -> Term:
    """With half-pixel centres the kernel is another, and taps outside the image do not count."""
    centred, old = _flags(c)["half_pixel_centers"], x.shape[axis]
    a, half = (-0.5, 0.5) if centred else (-0.75, 0.0)
    places = (positions(c, new, np.float32) + half) * _scale(c, old, new) - half
    left = c.Floor(places)
    offset = c.Rint((places - left) * _CUBIC_TABLE).astype(np.float64) / _CUBIC_TABLE
    weights, pixels = [], []
    for tap in (-1, 0, 1, 2):
        d, source = abs(offset - tap), left.astype(np.int64) + tap
        near, far = ((a + 2) * d - (a + 3)) * d * d + 1, ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
        weight = (near if tap in (0, 1) else far).astype(np.float32)
        inside = c.ClipByValue(source, 0, old - 1)
        weights.append(c.SelectV2(inside == source, weight, 0) if centred else weight)
        pixels.append(c.GatherV2(x, inside, axis))
    if centred:
        total = functools.reduce(c.Add, weights)
        weights = [weight / total for weight in weights]
    terms = (p * w[:, *[None] * (3 - axis)] for p, w in zip(pixels, weights, strict=True))
    return functools.reduce(c.Add, terms)


@converter("ResizeArea")
def area(c: Conversion) -> Term:
    return _axis_by_axis(c, c.x.astype(np.float32), _area_along)


def _area_along(c: Conversion, x: Term, axis: int, new: Any) -> Term:
    """A product with how much of each old pixel each new one covers. The last has no end."""
    old = x.shape[axis]
    scale, starts = _scale(c, old, new), positions(c, old, np.float32)[:, None]
    ends = c.SelectV2(positions(c, old)[:, None] == old - 1, np.float32(np.inf), starts + 1)
    cells = positions(c, new, np.float32)
    covered = c.Minimum((cells + 1) * scale, ends) - c.Maximum(cells * scale, starts)
    return (x.moveaxis(axis, -1) @ (c.Maximum(covered, 0) / scale)).moveaxis(-1, axis)


@converter("ScaleAndTranslate")
def filtered(c: Conversion) -> Term:
    """What `tf.image.resize` writes for antialiasing, and for its further methods."""
    return _axis_by_axis(c, c.x.astype(np.float32), _filtered_along)


def _filtered_along(c: Conversion, x: Term, axis: int, new: Any) -> Term:
    """A product with each old pixel's weight in each new one. One outside the image is 0."""
    old, step, shift = x.shape[axis], 1 / c.input(2)[axis - 1], c.input(3)[axis - 1]
    centres = (positions(c, new, np.float32) + 0.5) * step - step * shift
    distances = abs(positions(c, old, np.float32)[:, None] + 0.5 - centres)
    if c.attrs.get("antialias", True):
        distances = distances * (1 / c.Maximum(step, 1))
    weights = _filter(c, c.attrs.get("kernel_type", "lanczos3").lower(), distances)
    totals = weights.sum(0)
    inside = (centres >= 0) & (centres <= c.term(old, np.float32)) & (totals != 0)
    return (x.moveaxis(axis, -1) @ c.SelectV2(inside, weights / totals, 0)).moveaxis(-1, axis)


def _filter(c: Conversion, name: str, d: Term) -> Term:
    """The weight of a pixel at the distance `d`, up to a factor."""
    match name:
        case "box":
            return c.Sign(0.5 - d) + 1
        case "triangle":
            return c.Maximum(1 - d, 0)
        case "gaussian":
            return c.SelectV2(d < 1.5, c.Exp(-2 * d * d), 0)
        case "lanczos1" | "lanczos3" | "lanczos5":
            radius, angle = int(name[-1]), d * np.pi
            lobes = radius * c.Sin(angle) * c.Sin(angle / radius) / (angle * angle)
            return c.SelectV2(d > radius, 0, c.SelectV2(d > 1e-3, lobes, 1))
        case "keyscubic":
            near, far = (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2
        case "mitchellcubic":
            near, far = (21 * d - 36) * d * d + 16, ((36 - 7 * d) * d - 60) * d + 32
        case _:
            raise ValueError(f"its kernel_type {name!r} is none of TensorFlow's")
    return c.SelectV2(d < 1, near, c.SelectV2(d < 2, far, 0))
