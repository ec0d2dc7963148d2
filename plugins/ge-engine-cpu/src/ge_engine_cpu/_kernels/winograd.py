"""Winograd's F(4x4, 3x3) and F(2x2, 3x3): 3x3 convolutions in 1/4 and 4/9 of the multiplications.

Overlapping patches of the image are transformed, each place of a patch then needs one matrix
product over the channels, and transforming back gives a tile of outputs. The interpolation points
are 0, 1, -1 and infinity, and for the larger tile also 2 and -2.

The filter is transformed as it is used, so the file and the memory hold only its nine taps. The
fractions of that transform wait until the end.

So it is exact in integers too. The transforms of bytes fit int16, and the fractions are one
division. Sums may wrap around on the way, so long as the result times that divisor's power of two
fits int32.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ge.graph import Array, Dim
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    F32,
    I32,
    Index,
    Val,
    across_lanes,
    least,
    multiply_add,
)
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.views import View


def _interpolation(tile: int) -> tuple[Array, list[int], int]:
    """The filter's transform along one axis, as `powers * scales[:, None] / divisor`: all whole."""
    points = np.array([0, 1, -1, 2, -2][: tile + 1])
    powers = np.vstack([points[:, None] ** np.arange(3), [0, 0, 1]])
    denominators = [*(math.prod(int(p - q) for q in points if q != p) for p in points), 1]
    divisor = math.lcm(*denominators)
    return powers, [divisor // each for each in denominators], divisor


def _divisor_factors(tile: int) -> tuple[int, int]:
    """The divisor of both axes together, as an odd number and an exponent of two."""
    divisor = _interpolation(tile)[2] ** 2
    power = divisor & -divisor
    return divisor // power, power.bit_length() - 1


def integer_limit(tile: int) -> int:
    """Integer results are exact if their magnitude is less than this."""
    return 2 ** (31 - _divisor_factors(tile)[1])


def filter_powers(tile: int) -> Array:
    """[place, tap]: the filter's transform along one axis, less its fractions."""
    return _interpolation(tile)[0]


def _forward(d: Sequence[Val]) -> list[Val]:
    """The input's transform along one axis."""
    if len(d) == 4:
        return [d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]]
    even, odd = multiply_add(d[2], -4, d[4]), multiply_add(d[1], -4, d[3])
    near, far = d[4] - d[2], d[3] - d[1]
    return [
        multiply_add(d[0] - d[2], 4, near),
        even + odd,
        even - odd,
        multiply_add(far, 2, near),
        multiply_add(far, -2, near),
        multiply_add(far, -4, d[5] - d[3]),
    ]


def _backward(m: Sequence[Val]) -> list[Val]:
    """The output's transform along one axis."""
    if len(m) == 4:
        return [m[0] + m[1] + m[2], m[1] - m[2] + m[3]]
    sum1, sum2, gap1, gap2 = m[1] + m[2], m[3] + m[4], m[1] - m[2], m[3] - m[4]
    return [
        m[0] + sum1 + sum2,
        multiply_add(gap2, 2, gap1),
        multiply_add(sum2, 4, sum1),
        multiply_add(gap2, 8, gap1) + m[5],
    ]


def _along_both_axes(
    transform: Callable[[Sequence[Val]], list[Val]], read: Callable[[int, int], Val], side: int
) -> Iterator[list[Val]]:
    """The rows of the transformed patch."""
    columns = [transform([read(row, column) for row in range(side)]) for column in range(side)]
    return map(transform, zip(*columns, strict=True))


@dataclass(eq=False, kw_only=True)
class WinogradInput(Step):
    """From `patches` [batch, y, x, row, column, channel], `out` [place, batch, y, x, channel].

    A task is one patch, and vectors go along its channels.
    """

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
class _WinogradOutput(Step):
    """From `products` [place, batch, y, x, channel], `out` [batch, height, width, channel].

    A task is one tile. Each vector of channels is transformed in registers, and then goes through
    the epilogue pixel by pixel, since the tile may reach past the image.
    """

    products: View
    tile: int

    @property
    def sources(self) -> list[View]:
        return [self.products]

    @property
    def lane_axis(self) -> int:
        return 3

    def emit(self, k: Kernel) -> None:
        side, kept = self.tile, k.scratch(self.products.dtype, self.tile**2 * k.lanes)
        for task in k.tasks(list(enumerate(self.products.shape[1:4]))):
            for start, mask in k.vectors(k.size(self.out.shape[-1]), k.lanes):
                values = self._transformed(k, [task[0], task[1], task[2]], start, mask)
                for place, value in enumerate(values):
                    (kept + place * k.lanes).store(value)
                corner = {0: task[0], 1: task[1] * side, 2: task[2] * side, 3: start}
                self._finish_tile(Site(k, corner, 3, mask), values, kept)

    def _transformed(
        self, k: Kernel, tile: list[Index], channel: Index, mask: Val | None
    ) -> list[Val]:
        def read(row: int, column: int) -> Val:
            indexes = dict(enumerate([row * (self.tile + 2) + column, *tile, channel]))
            return Site(k, indexes, 4, mask).load(self.products)

        rows = _along_both_axes(self._backward, read, self.tile + 2)
        return [value for row in rows for value in row]

    def _backward(self, products: Sequence[Val]) -> list[Val]:
        """With the filter's fractions; for integers, only their numerators."""
        _, numerators, divisor = _interpolation(self.tile)
        scales = [n / divisor for n in numerators] if self.products.dtype == F32 else numerators
        return _backward([*map(Val.__mul__, products, scales)])

    def _finish_tile(self, corner: Site, values: list[Val], kept: Pointer) -> None:
        """The tile's `values`, row after row, are also stored at `kept`."""
        raise NotImplementedError

    def _pixels(self, corner: Site, kept: Pointer) -> Iterator[tuple[Site, Val]]:
        """Loop over the part of a tile that lies on the image."""
        k, top, left = corner.k, corner.indexes[1], corner.indexes[2]
        for row in k.range(0, self._extent(k, 1, top)):
            for column in k.range(0, self._extent(k, 2, left)):
                site = replace(corner, indexes={**corner.indexes, 1: top + row, 2: left + column})
                yield site, (kept + (row * self.tile + column) * k.lanes).load(k.lanes)

    def _extent(self, k: Kernel, axis: int, first: Index) -> Index:
        size: Dim = self.out.shape[axis]
        return self.tile if size % self.tile == 0 else least(k.size(size) - first, self.tile)


class IntegerWinogradOutput(_WinogradOutput):
    """For int32 products."""

    def _finish_tile(self, corner: Site, values: list[Val], kept: Pointer) -> None:
        odd, exponent = _divisor_factors(self.tile)
        inverse = int(np.uint32(pow(odd, -1, 2**32)).view(I32))  # divides exactly, modulo 2**32
        for site, value in self._pixels(corner, kept):
            self.finish(site, value * inverse >> exponent)


@dataclass(eq=False, kw_only=True)
class WinogradOutput(_WinogradOutput):
    """For float32 products.

    The transforms spread a NaN or an infinity over its whole tile, so a tile that is not finite is
    computed again, plainly, from `taps` [batch, height, width, 3, 3, in] and `filter`, which is
    that of the `WinogradProduct`.
    """

    taps: View
    filter: View
    group_width: int  # output channels; no vector straddles two groups

    @property
    def sources(self) -> list[View]:
        return [self.products, self.taps, self.filter]

    def _finish_tile(self, corner: Site, values: list[Val], kept: Pointer) -> None:
        # Between them, the corners depend on every product.
        corners = values[0] + values[self.tile - 1] + values[-self.tile] + values[-1]
        spoilt = across_lanes(lambda a, b: a | b, (corners - corners).differs(0.0))
        for redo in corner.k.branches(spoilt):
            for site, value in self._pixels(corner, kept):
                self.finish(site, self._plainly(site) if redo else value)

    def _plainly(self, site: Site) -> Val:
        """One vector of outputs, by direct convolution."""
        k, pixel = site.k, {axis: site.indexes[axis] for axis in range(3)}
        total = Variable(k.constant(0, F32, k.lanes))
        _, _, depth, _, _, width = self.filter.shape
        group, within = site.indexes[3] // self.group_width, site.indexes[3] % self.group_width
        columns = {0: group, 1: within // k.size(width), 5: within % k.size(width)}
        for tap in k.nest([(2, depth), (3, 3), (4, 3)]):
            place = {3: tap[3], 4: tap[4], 5: group * k.size(depth) + tap[2]}
            weight = k.element(self.filter, columns | tap).load(k.lanes).to(F32)
            total.value = multiply_add(
                k.element(self.taps, pixel | place).load(), weight, total.value
            )
        return total.value
