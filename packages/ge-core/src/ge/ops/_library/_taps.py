"""Pools as gathers, for those whose windows are uneven or whose result tells a place."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ge.graph import Dim, dims
from ge.ops import Builder, Term
from ge.ops._library._composing import positions
from ge.ops._library._windows import Window


class Taps(NamedTuple):
    """Along one axis, as [window, tap]: where each tap lies, and whether it counts."""

    places: Term
    counts: Term


def sliding_taps(op: Builder, window: Window, axis: int, size: Dim, count: Dim) -> Taps:
    """Those of `count` positions of a window along its spatial axis `axis`, which has this size."""
    starts = positions(op, count)[:, None] * window.strides[axis] - window.pads[axis][0]
    places = starts + positions(op, window.kernel[axis]) * window.dilations[axis]
    return Taps(places, (places >= 0) & (places < size))


def adaptive_taps(op: Builder, size: Dim, count: int) -> Taps:
    """Those of `count` cells that cover an axis."""
    cells, parts = positions(op, count)[:, None], max(count, 1)
    places = cells * size // parts + positions(op, dims.ceil_div(size, parts) + 1)
    return Taps(places, places * count < (cells + 1) * size)


def gathered(op: Builder, x: Term, axis: int, taps: Taps, fill: float) -> Term:
    """`x` with the axes [window, tap] in place of `axis`, and `fill` where a tap does not count."""
    found = op.GatherV2(x, op.SelectV2(taps.counts, taps.places, 0), axis)
    return op.SelectV2(_placed(taps.counts, axis, found.rank), found, fill)


def maxima_and_places(
    op: Builder, x: Term, taps: Mapping[int, Taps], lowest: float
) -> tuple[Term, Term]:
    """Each window's maximum, and its first place in the flattened axes of `taps`. NaN wins."""
    rank, axes = x.rank + len(taps), sorted(taps)
    values, place, counts = x, op.term(0), []
    for axis in reversed(axes):
        values = gathered(op, values, axis, taps[axis], lowest)
    for number, axis in enumerate(axes):
        place = place * x.shape[axis] + _placed(taps[axis].places, axis + number, rank)
        counts.append(_placed(taps[axis].counts, axis + number, rank))
    tap_axes = [axis + number + 1 for number, axis in enumerate(axes)]
    y = values.max(tap_axes, keepdims=True)
    wins = functools.reduce(Term.__and__, counts, (values == y) | (values != values))
    first = op.SelectV2(wins, place, np.int64(dims.MAX_SIZE)).min(tap_axes)
    return y.reshape(*first.shape), op.SelectV2(first == dims.MAX_SIZE, -1, first)


def _placed(table: Term, axis: int, rank: int) -> Term:
    return table.reshape(*table.shape, *[1] * (rank - axis - 2))
