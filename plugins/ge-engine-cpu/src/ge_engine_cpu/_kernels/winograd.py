"""Winograd's F(4x4, 3x3) and F(2x2, 3x3): 3x3 convolutions in 1/4 and 4/9 of the multiplications.

Overlapping patches of the image are transformed, each place of a patch then needs one matrix
product over the channels, and transforming back gives a tile of outputs. The interpolation points
are 0, 1, -1 and infinity, and for the larger tile also 2 and -2.

It is exact in integers too. The transforms of bytes fit int16, and the fractions of the filter's
transform wait until the end, as one division. Sums may wrap around on the way, so long as the
result times that divisor's power of two fits int32.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ge.graph import Array, Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    F32,
    I16,
    I32,
    Index,
    Operand,
    Val,
    across_lanes,
    least,
    multiply_add,
)
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step, block_of
from ge_engine_cpu._tensors.views import View

_RUN = 4096  # weights in a task of `WinogradFilter`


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


def transformed_filter(filter: Array, tile: int) -> Array:
    """From [out, in, 3, 3], [place, in, out] in float32."""
    powers, scales, divisor = _interpolation(tile)
    g = powers * np.array(scales)[:, None] / divisor
    outputs, inputs = filter.shape[:2]
    taps = filter.transpose(2, 3, 1, 0).reshape(9, inputs * outputs)
    return (np.kron(g, g).astype(F32) @ taps.astype(F32)).reshape(-1, inputs, outputs)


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
class WinogradFilter(Step):
    """From int8 `taps` [3, 3, n], int16 `out` [row, column, n]: the transform less its fractions.

    It runs every time, so that the file and the memory hold only the bytes. `n` is the weights in
    the order that the product wants, and is a multiple of twice the lanes. A task is a run of them
    for one row of places, with that row's `powers` [row, 3].
    """

    taps: View
    powers: View
    tile: int

    takes_epilogue = False

    @staticmethod
    def powers_for(tile: int) -> Array:
        return _interpolation(tile)[0].astype(I16)

    @property
    def sources(self) -> list[View]:
        return [self.taps, self.powers]

    def emit(self, k: Kernel) -> None:
        length, lanes = self.out.shape[-1], 2 * k.lanes
        for task in k.tasks([(0, self.tile + 2), (BLOCK, dims.ceil_div(length, _RUN))]):
            first, count = block_of(k, task[BLOCK], length, _RUN)
            down = [k.element(self.powers, {0: task[0], 1: row}).load() for row in range(3)]
            for n in k.range(first, first + count, lanes):
                columns = [
                    _dot(down, (self._tap(k, row, column, n, lanes) for row in range(3)))
                    for column in range(3)
                ]
                for column, across in enumerate(self.powers_for(self.tile).tolist()):
                    place = k.element(self.out, {0: task[0], 1: column, 2: n})
                    place.store(_dot(across, columns))

    def _tap(self, k: Kernel, row: int, column: int, n: Index, lanes: int) -> Val:
        return k.element(self.taps, {0: row, 1: column, 2: n}).load(lanes).to(I16)


def _dot(factors: Iterable[Operand], values: Iterable[Val]) -> Val:
    return functools.reduce(Val.__add__, map(Val.__mul__, values, factors))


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
        raise NotImplementedError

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
    """For int32 products with the weights of a `WinogradFilter`, whose fractions it makes up."""

    def _backward(self, products: Sequence[Val]) -> list[Val]:
        return _backward([*map(Val.__mul__, products, _interpolation(self.tile)[1])])

    def _finish_tile(self, corner: Site, values: list[Val], kept: Pointer) -> None:
        odd, exponent = _divisor_factors(self.tile)
        inverse = int(np.uint32(pow(odd, -1, 2**32)).view(I32))  # divides exactly, modulo 2**32
        for site, value in self._pixels(corner, kept):
            self.finish(site, value * inverse >> exponent)


@dataclass(eq=False, kw_only=True)
class WinogradOutput(_WinogradOutput):
    """For float32 products.

    The transforms spread a NaN or an infinity over its whole tile, so a tile that is not finite is
    computed again, plainly, from `taps` [batch, height, width, 3, 3, in] and `filter`
    [3, 3, in, out].
    """

    taps: View
    filter: View
    group_width: int  # output channels; no vector straddles two groups

    @property
    def sources(self) -> list[View]:
        return [self.products, self.taps, self.filter]

    def _backward(self, products: Sequence[Val]) -> list[Val]:
        return _backward(products)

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
        group = site.indexes[3] // self.group_width * k.size(self.filter.shape[2])
        for tap in k.nest(list(enumerate(self.filter.shape[:3]))):
            x = k.element(self.taps, pixel | {3: tap[0], 4: tap[1], 5: group + tap[2]}).load()
            weight = Site(k, {**tap, 3: site.indexes[3]}, 3, site.mask).load(self.filter)
            total.value = multiply_add(x, weight, total.value)
        return total.value
