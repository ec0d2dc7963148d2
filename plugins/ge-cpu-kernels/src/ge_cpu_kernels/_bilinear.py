"""Reading an image between its pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ge_engine_cpu.language import Lanes, Tensor, Val, floor, maximum, minimum, select


@dataclass(frozen=True)
class Tap:
    """One of a point's two neighbours along an axis."""

    index: Val  # safe to read even where the neighbour is not `inside`
    weight: Val
    inside: Val


def taps(place: Val, size: Val) -> list[Tap]:
    """The neighbours of `place` on an axis of `size` pixels, which must be at least 1."""
    place = select(place > -2, minimum(place, size.to(place.dtype) + 1), -2)  # NaN is outside too
    below = floor(place)
    found = []
    for step, weight in enumerate([1 - (place - below), place - below]):
        index = below.to(np.int64) + step
        found.append(
            Tap(minimum(maximum(index, 0), size - 1), weight, (index >= 0) & (index < size))
        )
    return found


def corners(
    x: Tensor, image: Val, rows: list[Tap], columns: list[Tap], channels: Lanes
) -> Iterator[Val]:
    """Each corner's share of a sample of `x` [image, row, column, channel]. Outside lies zero."""
    for row in rows:
        for column in columns:
            pixel = x[image, row.index, column.index, channels]
            yield select(row.inside & column.inside, pixel, 0) * (row.weight * column.weight)
