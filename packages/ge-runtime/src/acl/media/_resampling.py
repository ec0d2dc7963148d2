"""Scaling pictures, and changing their pixel format.

Pillow's `resize` widens its filter when it shrinks. The devices' filters do not, and models are
validated against those, so the scaling here is NumPy's.
"""

from enum import IntEnum

import numpy as np
from PIL import Image

from acl.media._pictures import Pixels
from ge.graph import Array

_PILLOW_MODES = {"Y": "L", "YUV": "YCbCr", "RGB": "RGB"}
_NO_COLOUR = np.full((1, 1), 128, np.uint8)


class Interpolation(IntEnum):
    DEFAULT = 0
    BILINEAR = 1
    NEAREST = 2
    TENSORFLOW_BILINEAR = 3
    TENSORFLOW_NEAREST = 4


def draw(source: Pixels, target: Pixels, mode: Interpolation) -> None:
    """Stretch `source` over `target`. They may overlap."""
    planes, wanted = source.planes, target.layout.channels
    if source.layout.channels != wanted and "RGB" in (source.layout.channels, wanted):
        planes = [*map(np.asarray, as_image(source).convert(_PILLOW_MODES[wanted]).split())]
    fill(target, planes, mode)


def fill(target: Pixels, planes: list[Array], mode: Interpolation = Interpolation.DEFAULT) -> None:
    """Stretch each of `planes` over that channel of `target`. Luma alone gives a grey picture."""
    pairs = zip([*planes, _NO_COLOUR, _NO_COLOUR], target.planes, strict=False)
    results = [_resized(plane, view.shape, mode) for plane, view in pairs]
    for view, result in zip(target.planes, results, strict=True):
        view[...] = result


def as_image(pixels: Pixels) -> Image.Image:
    """A copy for Pillow, in which each chroma sample is repeated over the pixels that share it."""
    height, width = pixels.planes[0].shape
    bands = [
        Image.fromarray(plane.repeat(rows, 0).repeat(columns, 1)[:height, :width])
        for plane, (rows, columns) in zip(pixels.planes, pixels.layout.steps, strict=True)
    ]
    return Image.merge(_PILLOW_MODES[pixels.layout.channels], bands)


def _resized(plane: Array, shape: tuple[int, ...], mode: Interpolation) -> Array:
    for axis, size in enumerate(shape):
        if plane.shape[axis] != size:
            plane = _resized_along(plane, axis, size, mode)
    return plane if plane.dtype == np.uint8 else (plane + 0.5).astype(np.uint8)


def _resized_along(plane: Array, axis: int, size: int, mode: Interpolation) -> Array:
    length = plane.shape[axis]
    if mode in (Interpolation.NEAREST, Interpolation.TENSORFLOW_NEAREST):
        return plane.take(np.arange(size) * length // size, axis)
    centre = 0 if mode is Interpolation.TENSORFLOW_BILINEAR else 0.5
    places = np.clip((np.arange(size) + centre) * length / size - centre, 0, length - 1)
    before = places.astype(np.intp)
    share = np.expand_dims((places - before).astype(np.float32), 1 - axis)
    after = np.minimum(before + 1, length - 1)
    return plane.take(before, axis) * (1 - share) + plane.take(after, axis) * share
