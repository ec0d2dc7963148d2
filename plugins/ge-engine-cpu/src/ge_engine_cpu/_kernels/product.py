"""The product step: matrix products, and convolutions as products over a view of windows."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ge.graph import Dim, dims, is_float
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import F32, I32, U8, Index, Val, least
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step, block_of
from ge_engine_cpu._kernels.tiles import Accumulators, Tile, group_of, pack_panel, panel_size
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View, merge_axes

_PANEL = -2  # a second key like BLOCK
_DEPTH_BLOCK = 512  # steps: this much of a panel and the next such piece stay in the L2 cache
_CACHED_WEIGHTS = 512 * 1024  # bytes that the L2 cache keeps from one block of rows to the next


@dataclass(eq=False, kw_only=True)
class Product(Step):
    """out[batch..., rows..., n] = sum over depth of a[batch..., rows..., depth...] * b[depth, n].

    `b` is [batch..., depth, n], or if `packed`, [batch..., panel, depth, n within the panel].
    Elements of `a` are read one by one, so any strides will do. A packed `b` may be narrower than
    `a`, and have `zeros` to subtract: [batch..., panel, 1, n within the panel].
    """

    a: View
    b: View
    packed: bool
    tile: Tile
    batch_rank: int
    zeros: View | None = None

    @property
    def sources(self) -> list[View]:
        return [self.a, self.b, *filter(None, [self.zeros])]

    @property
    def lane_axis(self) -> int:
        return self.out.rank - 1

    @property
    def depth(self) -> Dim:
        return dims.product(self.a.shape[self.lane_axis :])

    @property
    def flops(self) -> Dim:
        return 2 * self.out.size * self.depth

    @property
    def cycles(self) -> Dim:
        return self.flops // (4 * self.tile.lanes) + self.b.footprint // 4 + super().cycles

    def emit(self, k: Kernel) -> None:
        with k.flushing_denormals():
            _ProductKernel(self, k).emit()


class _ProductKernel:
    """A task is a block of rows times one panel. It takes the depth a cached piece at a time."""

    def __init__(self, step: Product, k: Kernel) -> None:
        self.step, self.k, a = step, k, step.a
        row_axes = range(step.batch_rank, step.lane_axis)
        self.a_rows = merge_axes(row_axes, [a])
        self.out_rows = merge_axes(row_axes, [step.out, *step.epilogue.views])
        self.rows = dims.product(step.out.shape[axis] for axis in row_axes)
        self.columns = step.out.shape[-1]
        self.tile = step.tile
        if len(self.a_rows) > 1:  # each row then needs an address register of its own
            self.tile = Tile(min(step.tile.rows, 8), step.tile.vectors, step.tile.lanes)

        # Depth loops count groups: the neighbours that one instruction takes together.
        self.group = group_of(a.dtype)
        self.row_bytes = self.tile.width * self.group * step.b.dtype.itemsize  # of a packed panel
        loops = merge_axes(range(step.lane_axis, a.rank), [a])
        depth = [(size, a.strides[axis]) for axis, size in loops] or [(1, 1)]
        depth[-1] = (depth[-1][0] // self.group, depth[-1][1] * self.group)
        (self.outer, self.outer_stride), self.inner = depth[0], depth[1:]
        self.inner_steps = dims.product(size for size, _ in self.inner)
        about = max(_DEPTH_BLOCK // max(typical(self.inner_steps), 1), 1)
        self.piece = _even_block(self.outer, about)
        self.in_pieces = not isinstance(self.outer, int) or self.outer > self.piece

        cached = typical(step.depth * self.columns) * step.b.dtype.itemsize <= _CACHED_WEIGHTS
        # Few rows at a time write whole lines of the output; many make the most of a fetched panel.
        about = 8 if step.packed and cached else 256 // self.tile.rows
        tiles = _even_block(dims.ceil_div(self.rows, self.tile.rows), about)
        self.block_rows = tiles * self.tile.rows
        self.prefetches = step.packed and (not cached or typical(self.rows) <= self.block_rows)

        self.sum_type = F32 if is_float(a.dtype) else I32
        kept_rows = self.block_rows if self.in_pieces else self.tile.rows
        self.sums = k.scratch(self.sum_type, kept_rows * self.tile.width)
        self.panel = (
            None if step.packed else k.scratch(self.sum_type, panel_size(self.tile, self.piece))
        )

    def emit(self) -> None:
        step, k, tile = self.step, self.k, self.tile
        loops = [
            *((axis, step.out.shape[axis]) for axis in range(step.batch_rank)),
            (BLOCK, dims.ceil_div(self.rows, self.block_rows)),
            (_PANEL, dims.ceil_div(self.columns, tile.width)),
        ]
        pieces = k.size(dims.maximum(dims.ceil_div(self.outer, self.piece), 1))
        for batch in k.tasks(loops):
            rows = block_of(k, batch.pop(BLOCK), self.rows, self.block_rows)
            number = batch.pop(_PANEL)
            for piece in k.range(0, pieces):
                self._take_piece(batch, rows, number, piece, is_last=piece >= pieces - 1)

    def _take_piece(
        self,
        batch: Indexes,
        block: tuple[Index, Index],
        number: Index,
        piece: Index,
        is_last: Val | bool,
    ) -> None:
        k, tile, (first_row, rows) = self.k, self.tile, block
        first_column, columns = block_of(k, number, self.columns, tile.width)
        first, length = block_of(k, piece, self.outer, self.piece)
        panel = self._panel(batch, number, columns, first, length)
        zeros = None
        if self.step.zeros is not None:
            zeros = k.element(self.step.zeros, {**batch, len(batch): number})
        ahead = self._lookahead(panel, length, rows)
        for row in k.range(0, rows, tile.rows):
            sums = self.sums + (row * tile.width if self.in_pieces else 0)
            for numbers in tile.row_numbers(k, rows - row, self.rows):
                left = [self._left(batch, first_row + row + n, first) for n in numbers]
                totals = Accumulators(k, tile, len(left), self.sum_type)
                with k.when(piece > 0):
                    totals.load(sums, tile.width)
                self._multiply(totals, left, panel, zeros, length, ahead)
                totals.store(sums, tile.width)
            with k.when(is_last):
                for n in k.range(0, least(rows - row, tile.rows)):
                    place = {**batch, **k.unravel(first_row + row + n, self.out_rows)}
                    self._finish_row(place, sums + n * tile.width, first_column, columns)

    def _left(self, batch: Indexes, row: Index, first: Index) -> Pointer:
        k = self.k
        start = k.element(self.step.a, {**batch, **k.unravel(row, self.a_rows)})
        return start + first * k.size(self.outer_stride)

    def _panel(
        self, batch: Indexes, number: Index, columns: Index, first: Index, length: Index
    ) -> Pointer:
        k, b = self.k, self.step.b
        if self.panel is None:
            start = k.element(b, {**batch, self.step.batch_rank: number})
            return start + first * k.size(self.inner_steps * self.tile.width * self.group)
        start = k.element(b, {**batch, b.rank - 2: first, b.rank - 1: number * self.tile.width})
        pack_panel(k, self.panel, start, b.strides[-2:], self.tile, length, columns)
        return self.panel

    def _lookahead(
        self, panel: Pointer, length: Index, rows: Index
    ) -> tuple[Variable, Index] | None:
        """Weights come from main memory, so each piece fetches the next at an even pace."""
        if not self.prefetches:
            return None
        row_bytes = self.row_bytes
        following = panel.as_type(U8) + length * self.k.size(self.inner_steps) * row_bytes
        tiles = (rows + (self.tile.rows - 1)) // self.tile.rows
        return Variable(following.address), (row_bytes + tiles - 1) // tiles

    def _multiply(
        self,
        totals: Accumulators,
        left: list[Pointer],
        panel: Pointer,
        zeros: Pointer | None,
        length: Index,
        ahead: tuple[Variable, Index] | None,
    ) -> None:
        k, tile = self.k, self.tile
        inner = list(enumerate(size for size, _ in self.inner))
        tiles = max(math.ceil(typical(self.rows) / tile.rows), 1)
        lines = math.ceil(self.row_bytes / 64 / tiles)  # of the next piece, for each step of this
        for outer in k.range(0, length):
            for indexes in k.nest(inner, unroll=7):
                offset, steps = outer * k.size(self.outer_stride), outer
                for axis, (size, stride) in enumerate(self.inner):
                    offset = offset + indexes[axis] * k.size(stride)
                    steps = steps * k.size(size) + indexes[axis]
                if ahead:
                    cursor, pace = ahead
                    for line in range(lines):
                        (k.pointer(cursor.value, U8) + 64 * line).prefetch(cache_level=2)
                    cursor.value += pace
                right = panel + steps * (tile.width * self.group)
                totals.add_products([pointer + offset for pointer in left], right, zeros)

    def _finish_row(self, place: Indexes, sums: Pointer, first: Index, columns: Index) -> None:
        k, axis = self.k, self.step.lane_axis

        def finish(start: Index, mask: Val | None) -> None:
            site = Site(k, {**place, axis: first + start}, axis, mask)
            self.step.finish(site, (sums + start).load(k.lanes))

        for whole in k.branches(columns >= self.tile.width):
            if whole:
                for start in range(0, self.tile.width, k.lanes):
                    finish(start, None)
            else:
                for offset in k.range(0, columns, k.lanes):
                    finish(offset, k.first_lanes(columns - offset, k.lanes))


def _even_block(length: Dim, about: int) -> int:
    """A block size near `about` that cuts `length` into equal blocks, or nearly."""
    if not isinstance(length, int):
        return about
    count = max(round(length / about), 1)
    return max(-(-length // count), 1)
