"""Winograd's F(4x4, 3x3) and F(2x2, 3x3): 3x3 convolutions in 1/4 and 4/9 of the multiplications.

Overlapping patches of the image are transformed, each place of a patch then needs one matrix
product over the channels, and transforming back gives a tile of outputs. The interpolation points
are 0, 1, -1 and infinity, and for the larger tile also 2 and -2.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ge.graph import Array, Dim
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.values import F32, Index, Val, across_lanes, least, multiply_add
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.views import View


def transformed_filter(filter: Array, tile: int) -> Array:
    """From [out, in, 3, 3], [place, in, out]."""
    points = np.array([0.0, 1, -1, 2, -2][: tile + 1])
    scales = [1 / np.prod([p - q for q in points if q != p]) for p in points]
    g = np.vstack([points[:, None] ** np.arange(3) * np.array(scales)[:, None], [0, 0, 1]])
    outputs, inputs = filter.shape[:2]
    taps = filter.transpose(2, 3, 1, 0).reshape(9, inputs * outputs)
    return (np.kron(g, g).astype(F32) @ taps.astype(F32)).reshape(-1, inputs, outputs)


def _forward(d: Sequence[Val]) -> list[Val]:
    if len(d) == 4:
        return [d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]]
    even, odd = multiply_add(d[2], -4.0, d[4]), multiply_add(d[1], -4.0, d[3])
    near, far = d[4] - d[2], d[3] - d[1]
    return [
        multiply_add(d[0] - d[2], 4.0, near),
        even + odd,
        even - odd,
        multiply_add(far, 2.0, near),
        multiply_add(far, -2.0, near),
        multiply_add(far, -4.0, d[5] - d[3]),
    ]


def _backward(m: Sequence[Val]) -> list[Val]:
    if len(m) == 4:
        return [m[0] + m[1] + m[2], m[1] - m[2] + m[3]]
    sum1, sum2, gap1, gap2 = m[1] + m[2], m[3] + m[4], m[1] - m[2], m[3] - m[4]
    return [
        m[0] + sum1 + sum2,
        multiply_add(gap2, 2.0, gap1),
        multiply_add(sum2, 4.0, sum1),
        multiply_add(gap2, 8.0, gap1) + m[5],
    ]


def _along_both_axes(
    transform: Callable[[Sequence[Val]], list[Val]], read: Callable[[int, int], Val], side: int
) -> Iterator[list[Val]]:
    """The rows of the transformed patch."""
    columns = [transform([read(row, column) for row in range(side)]) for column in range(side)]
    return map(transform, zip(*columns, strict=True))


@dataclass(eq=False, kw_only=True)
class WinogradInput(Step):
    """From `patches` [batch, y, x, row, column, channel], `out` [place, batch, y, x, channel]."""

    patches: View
    tile: int

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [self.patches]

    def emit(self, k: Kernel) -> None:
        for task in k.tasks(list(enumerate(self.patches.shape[:3]))):
            for start, mask in k.vectors(k.size(self.out.shape[-1]), k.lanes):
                self._transform(k, [task[0], task[1], task[2]], start, mask)

    def _transform(self, k: Kernel, tile: list[Index], channel: Index, mask: Val | None) -> None:
        def read(row: int, column: int) -> Val:
            return Site(k, dict(enumerate([*tile, row, column, channel])), 5, mask).load(
                self.patches
            )

        places = (value for row in _along_both_axes(_forward, read, self.tile + 2) for value in row)
        for place, value in enumerate(places):
            Site(k, dict(enumerate([place, *tile, channel])), 4, mask).store(self.out, value)


@dataclass(eq=False, kw_only=True)
class WinogradOutput(Step):
    """From `products` [place, batch, y, x, channel], `out` [batch, height, width, channel].

    The transforms spread a NaN or an infinity over its whole tile, so a tile that is not finite is
    computed again, plainly, from `taps` [batch, height, width, 3, 3, in] and `filter`
    [3, 3, in, out].
    """

    products: View
    taps: View
    filter: View
    tile: int
    group_width: int  # output channels; no vector straddles two groups

    @property
    def sources(self) -> list[View]:
        return [self.products, self.taps, self.filter]

    @property
    def lane_axis(self) -> int:
        return 3

    def emit(self, k: Kernel) -> None:
        side, tile = self.tile, k.scratch(F32, self.tile**2 * k.lanes)
        for task in k.tasks(list(enumerate(self.products.shape[1:4]))):
            top, left = task[1] * side, task[2] * side
            rows, columns = (self._extent(k, axis, first) for axis, first in ((1, top), (2, left)))
            for start, mask in k.vectors(k.size(self.out.shape[-1]), k.lanes):
                values = self._transformed(k, [task[0], task[1], task[2]], start, mask)
                for place, value in enumerate(values):
                    (tile + place * k.lanes).store(value)
                # Between them, the corners depend on every product.
                corners = values[0] + values[side - 1] + values[-side] + values[-1]
                spoilt = across_lanes(lambda a, b: a | b, (corners - corners).differs(0.0))
                for redo in k.branches(spoilt):
                    for row in k.range(0, rows):
                        for column in k.range(0, columns):
                            site = Site(
                                k, {0: task[0], 1: top + row, 2: left + column, 3: start}, 3, mask
                            )
                            kept = tile + (row * side + column) * k.lanes
                            self.finish(site, self._plainly(site) if redo else kept.load(k.lanes))

    def _extent(self, k: Kernel, axis: int, first: Index) -> Index:
        size: Dim = self.out.shape[axis]
        return self.tile if size % self.tile == 0 else least(k.size(size) - first, self.tile)

    def _transformed(
        self, k: Kernel, tile: list[Index], channel: Index, mask: Val | None
    ) -> list[Val]:
        def read(row: int, column: int) -> Val:
            indexes = dict(enumerate([row * (self.tile + 2) + column, *tile, channel]))
            return Site(k, indexes, 4, mask).load(self.products)

        return [value for row in _along_both_axes(_backward, read, self.tile + 2) for value in row]

    def _plainly(self, site: Site) -> Val:
        k, pixel = site.k, {axis: site.indexes[axis] for axis in range(3)}
        total = Variable(k.constant(0, F32, k.lanes))
        group = site.indexes[3] // self.group_width * k.size(self.filter.shape[2])
        for tap in k.nest(list(enumerate(self.filter.shape[:3]))):
            x = k.element(self.taps, pixel | {3: tap[0], 4: tap[1], 5: group + tap[2]}).load()
            weight = Site(k, {**tap, 3: site.indexes[3]}, 3, site.mask).load(self.filter)
            total.value = multiply_add(x, weight, total.value)
        return total.value
