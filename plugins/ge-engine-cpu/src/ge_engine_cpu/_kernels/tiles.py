"""The register tile of every product (its microkernel), and the packed panels that feed it.

A panel is `width` columns of the right operand, stored row after row. Each step of the inner loop
loads one row of it, and multiplies that by one broadcast element of each of the tile's left rows:
an outer product, added to the tile.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ge.graph import Dim, DType, dims
from ge_engine_cpu._codegen.dot_products import dot_product
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.narrow_floats import BF16, in_registers
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    F32,
    I16,
    I32,
    Index,
    Val,
    least,
    multiply_add,
    select,
    transposed,
)
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.sizes import typical

_SUMS_IN_FLIGHT = 8  # two multiply-adds start in a cycle, and each takes four


@dataclass(frozen=True)
class Tile:
    """The shape of the block of results that stays in registers: `rows` by `vectors` registers."""

    rows: int
    vectors: int
    lanes: int

    @classmethod
    def of(cls, target: Target, vectors: int) -> Tile:
        """Three quarters of the registers accumulate; the rest hold operands."""
        return cls(min(target.registers * 3 // 4 // vectors, 12), vectors, target.lanes)

    @classmethod
    def widest(cls, target: Target) -> Tile:
        return cls.of(target, target.registers // 8)

    @classmethod
    def choose(cls, target: Target, columns: Dim, most_columns: int = 64) -> Tile:
        """The widest tile that wastes the least on padding."""
        most = min(cls.widest(target).vectors, most_columns // target.lanes)
        tiles = [cls.of(target, vectors) for vectors in range(most, 0, -1)]
        count = max(typical(columns), 1)
        loads_per_product = {tile: 1 / tile.rows + 1 / tile.vectors for tile in tiles}
        return min(tiles, key=lambda t: -(-count // t.width) * t.width * (4 + loads_per_product[t]))

    def leaving(self, target: Target, spare: int) -> Tile:
        """No higher than leaves `spare` registers, besides those for a row of the panel."""
        return replace(self, rows=min(self.rows, (target.registers - spare) // self.vectors - 1))

    @property
    def width(self) -> int:
        return self.vectors * self.lanes

    def extent(self, k: Kernel, start: Index, total: Dim) -> tuple[Index, Index]:
        """The first row and the height of the tile for `start`, which is a multiple of `rows`."""
        if not isinstance(total, int):
            return start, least(k.size(total) - start, self.rows)
        if total <= self.rows:
            return 0, total
        top: Index = start
        height: Index = self.rows
        last = self._last_heights(total)
        for before_last, short in enumerate(reversed(last)):
            is_here = k.index(start).equals((total // self.rows - before_last) * self.rows)
            top = select(is_here, total - sum(last[-1 - before_last :]), top)
            height = select(is_here, short, height)
        return top, height

    def _last_heights(self, total: int) -> list[int]:
        """Those of the short tiles at the end.

        With few sums, a tile waits for its multiply-adds and takes as long as a higher one. So the
        last two then divide their rows evenly.
        """
        rest = total % self.rows
        if rest == 0 or total < self.rows or rest * self.vectors >= _SUMS_IN_FLIGHT:
            return [rest] if rest else []
        return [(self.rows + rest + 1) // 2, (self.rows + rest) // 2]

    def row_numbers(self, k: Kernel, height: Index, total: Dim) -> Iterator[list[Index]]:
        """Branch on the `height` from `extent`, and give the tile's rows in each branch."""
        if not isinstance(total, int):
            yield from self.any_rows(k, height)
            return
        last = self._last_heights(total)
        heights = dict.fromkeys([self.rows] * (total > sum(last)) + last)
        for each in heights:
            with k.when(len(heights) == 1 or k.index(height).equals(each)):
                yield list(range(each))

    def any_rows(self, k: Kernel, height: Index) -> Iterator[list[Index]]:
        """The same for any height. A short tile repeats its last row, so three sizes serve all."""
        for whole in k.branches(height >= self.rows):
            if whole:
                yield list(range(self.rows))
                continue
            for few in k.branches(height <= 2):
                yield [least(row, height - 1) for row in range(2 if few else self.rows - 1)]


def group_of(dtype: DType) -> int:
    """How many neighbours along the depth one instruction multiplies and adds."""
    return 4 // dtype.itemsize


class Accumulators:
    """`height` rows of a tile, in registers."""

    def __init__(self, k: Kernel, tile: Tile, height: int, dtype: DType = F32) -> None:
        self._k, self._tile = k, tile
        zero = k.constant(0, dtype, tile.lanes)
        self._rows = [[Variable(zero) for _ in range(tile.vectors)] for _ in range(height)]

    def add_products(
        self, left: Sequence[Pointer], right: Pointer, zeros: Pointer | None = None
    ) -> None:
        """One step along the depth: an element for each row, and a row of the panel.

        A narrower panel is widened here. `zeros` is a row to subtract from it.
        """
        if not left:
            return
        target, lanes = self._k.target, self._tile.lanes
        instruction = dot_product(target, left[0].dtype) or dot_product(target, left[0].dtype, I16)
        dtype, count = in_registers(left[0].dtype), lanes
        if instruction is not None:  # a lane takes a whole group of elements, as one word
            dtype, count = instruction.right, lanes * group_of(instruction.right)
            left = [pointer.as_type(I32) for pointer in left]
            if dtype == BF16:  # these must not be widened
                right, dtype, count = right.as_type(I32), I32, lanes
        starts = range(0, self._tile.vectors * count, count)
        columns = [(right + start).load(count).to(dtype) for start in starts]
        if zeros is not None:
            columns = [x - (zeros + n).load(count) for x, n in zip(columns, starts, strict=True)]
        for pointer, row in zip(left, self._rows, strict=True):
            element = pointer.load().splat(lanes)
            for column, total in zip(columns, row, strict=True):
                if instruction is None:
                    total.value = multiply_add(element, column, total.value)
                else:
                    total.value = instruction.add(total.value, element, column)

    def add_all(self, left: Sequence[Pointer], step: Index, panel: Pointer, depth: Index) -> None:
        """The whole depth, along which the rows' elements are `step` apart."""
        for place in self._k.range(0, depth, hot=True):
            self.add_products(
                [row + place * step for row in left], panel + place * self._tile.width
            )

    @property
    def values(self) -> list[Val]:
        """Row after row."""
        return [total.value for row in self._rows for total in row]

    def rows_at(self, start: Pointer, stride: Index) -> list[Pointer]:
        return [start + number * stride for number in range(len(self._rows))]

    def load(self, rows: Sequence[Pointer]) -> None:
        for total, pointer in self._places(rows):
            total.value = pointer.load(self._tile.lanes)

    def store(self, rows: Sequence[Pointer]) -> None:
        for total, pointer in self._places(rows):
            pointer.store(total.value)

    def _places(self, rows: Sequence[Pointer]) -> Iterator[tuple[Variable, Pointer]]:
        for start, row in zip(rows, self._rows, strict=True):
            for column, total in enumerate(row):
                yield total, start + column * self._tile.lanes


def pack_panel(
    k: Kernel,
    panel: Pointer,
    source: Pointer,
    strides: Sequence[Dim],
    tile: Tile,
    depth: Index,
    columns: Index,
) -> None:
    """Copy `depth` rows of `columns` columns. The rest of the width gets harmless values.

    The panel must have room for `depth` rounded up to whole vectors.
    """
    lanes, (down, across) = k.lanes, map(k.size, strides)
    for first in k.range(0, tile.width, lanes):
        if strides[0] == 1 and strides[1] != 1:  # stored transposed: turn it square by square
            for row in k.range(0, depth, lanes):
                mask = k.first_lanes(depth - row, lanes)
                starts = [least(first + n, columns - 1) * across + row for n in range(lanes)]
                square = transposed([(source + start).load(lanes, mask) for start in starts])
                for number, vector in enumerate(square):
                    (panel + (row + number) * tile.width + first).store(vector)
            continue
        mask = k.first_lanes(columns - first, lanes)
        for row in k.range(0, depth):
            start = source + row * down + first * across
            if strides[1] == 1:
                vector = start.load(lanes, mask)
            else:
                vector = start.gather(k.lane_numbers(lanes) * across, mask)
            (panel + row * tile.width + first).store(vector)


def panel_size(tile: Tile, depth: Dim) -> Dim:
    return dims.ceil_div(depth, tile.lanes) * tile.lanes * tile.width
