"""The product step: matrix products, and convolutions as products over a view of windows."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ge.graph import Dim, dims, is_float
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import F32, I32, U8, Index, Val
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.saturation import Repairs
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, INTERLEAVED, Step, block_of, even_block
from ge_engine_cpu._kernels.tiles import Accumulators, Tile, group_of, pack_panel, panel_size
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View, merge_axes

_SPAN = -2  # a second key like BLOCK
_DEPTH_BLOCK = 512  # steps: this much of a panel and the next such piece stay in the L2 cache
_CACHED_WEIGHTS = 512 * 1024  # bytes that the L2 cache keeps from one block of rows to the next
_SPAN_BYTES = 32 * 1024  # of weights, which are read again for each tile of rows
_SHORT_DEPTH = 192  # up to this, a tile's way through scratch memory is a share worth saving
_ENOUGH_TASKS = 16
_WIDEST_SPAN = 512  # columns, so that a tile's sums stay in the L1 cache too


@dataclass(eq=False, kw_only=True)
class Product(Step):
    """out[batch..., rows..., n] = sum over depth of a[batch..., rows..., depth...] * b[depth, n].

    `b` is [batch..., depth, n], or if `packed`, [batch..., panel, depth, n within the panel].
    Elements of `a` are read one by one, so any strides will do. A packed `b` may be narrower than
    `a`, and have `zeros` to subtract: [batch..., panel, 1, n within the panel]. If its products
    with bytes may saturate, it has a `headroom` [batch..., panel, step, pair] (`saturation.py`).
    """

    a: View
    b: View
    packed: bool
    tile: Tile
    batch_rank: int
    zeros: View | None = None
    headroom: View | None = None

    @property
    def sources(self) -> list[View]:
        return [self.a, self.b, *filter(None, [self.zeros, self.headroom])]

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
    """Writes the loops of a `Product`, from the outermost:

        task: an index of the batch, a block of rows, and a span of neighbouring panels
          piece of the depth, short enough for its weights to stay in the L2 cache
            tile of rows
              panel of the span
                step along the depth, with the tile's sums in registers (`tiles.py`)
              row of the tile, after the last piece: the epilogue, across the whole span

    Sums pass from the registers to the epilogue, and from one piece to the next, through scratch
    memory. Where the depth is short, the epilogue is much of the work. Spans are then wide, so
    that it reads and writes long runs of memory, and float32 tiles are finished in registers.
    """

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
        self.piece = even_block(self.outer, about)
        self.in_pieces = not isinstance(self.outer, int) or self.outer > self.piece

        self.span = self._panels_in_span()
        panels = typical(dims.ceil_div(self.columns, self.tile.width))
        tiles = dims.ceil_div(self.rows, self.tile.rows)
        cached = typical(step.depth * self.columns) * step.b.dtype.itemsize <= _CACHED_WEIGHTS
        # If the weights fit in L2, use small row blocks, for locality of the output. Otherwise use
        # large ones, to reuse each panel that is fetched.
        block = even_block(tiles, 8 if step.packed and cached else 256 // self.tile.rows)
        reuses_weights = k.is_within_task or (cached and typical(tiles) > block)
        self.prefetches = step.packed and not reuses_weights
        # Threads finish together only if there are many tasks.
        batches = max(typical(dims.product(step.out.shape[: step.batch_rank])), 1)
        wanted = 1 if k.is_within_task else -(-_ENOUGH_TASKS // batches)
        if step.packed and reuses_weights:
            block = max(min(block, typical(tiles) * -(-panels // self.span) // wanted), 1)
        elif panels * math.ceil(typical(tiles) / block) < wanted * self.span:
            self.span = 1
        self.block_rows = block * self.tile.rows
        self.span_width = self.span * self.tile.width

        self.sum_type = F32 if is_float(a.dtype) else I32
        self.finishes_in_registers = (
            step.out.dtype == F32  # requantisation needs more registers than the tile leaves
            and step.headroom is None
            and self.columns % self.tile.width == 0
            and dims.is_at_most(step.depth, _SHORT_DEPTH)
            and not self.in_pieces
        )
        kept_rows = self.block_rows if self.in_pieces else self.tile.rows
        self.sums = k.scratch(self.sum_type, kept_rows * self.span_width)
        self.panel = (
            None if step.packed else k.scratch(self.sum_type, panel_size(self.tile, self.piece))
        )
        piece_loops = [(self.piece, self.outer_stride), *self.inner]
        self.repairs = step.headroom and Repairs(k, self.tile, piece_loops)

    def _panels_in_span(self) -> int:
        """As many as the caches keep while the tiles of rows go by."""
        if not self.step.packed or self.in_pieces:
            return 1
        panel_bytes = max(typical(self.step.depth) // self.group * self.row_bytes, 1)
        span_bytes = _SPAN_BYTES * (2 if self.step.headroom else 1)  # each span measures the rows
        most = min(span_bytes // panel_bytes, _WIDEST_SPAN // self.tile.width)
        unit = max(INTERLEAVED // self.tile.vectors, 1)  # the epilogue takes these at once
        panels = dims.ceil_div(self.columns, self.tile.width)
        span = unit * even_block(dims.ceil_div(panels, unit), max(most // unit, 1))
        return max(min(span, typical(panels)), 1)

    def emit(self) -> None:
        step, k = self.step, self.k
        loops = [
            *((axis, step.out.shape[axis]) for axis in range(step.batch_rank)),
            (BLOCK, dims.ceil_div(self.rows, self.block_rows)),
            (_SPAN, dims.ceil_div(self.columns, self.span_width)),
        ]
        pieces = k.size(dims.maximum(dims.ceil_div(self.outer, self.piece), 1))
        for batch in k.tasks(loops):
            rows = block_of(k, batch.pop(BLOCK), self.rows, self.block_rows)
            span = batch.pop(_SPAN)
            for piece in k.range(0, pieces):
                self._take_piece(batch, rows, span, piece, is_last=piece >= pieces - 1)

    def _take_piece(
        self,
        batch: Indexes,
        block: tuple[Index, Index],
        span: Index,
        piece: Index,
        is_last: Val | bool,
    ) -> None:
        """Add one piece of the depth to the sums of a block of rows and a span of columns."""
        k, tile, (first_row, rows) = self.k, self.tile, block
        first_column, columns = block_of(k, span, self.columns, self.span_width)
        first, length = block_of(k, piece, self.outer, self.piece)
        panels = 1 if self.span == 1 else (columns + (tile.width - 1)) // tile.width
        weights = self._panel(batch, span * self.span, columns, first, length)
        steps = length * k.size(self.inner_steps)
        panel_length = steps * (tile.width * self.group)
        ahead = self._lookahead(weights + panel_length * self.span, rows)
        for slot in k.range(0, rows, tile.rows):
            sums = self.sums + (slot * tile.width if self.in_pieces else 0)
            top, height = tile.extent(k, first_row + slot, self.rows)
            for numbers in tile.row_numbers(k, height, self.rows):
                left = [self._left(batch, top + n, first) for n in numbers]
                in_registers = self.finishes_in_registers and len(numbers) == tile.rows
                places = [self._place(batch, top + n) for n in numbers if in_registers]
                if self.repairs:
                    self.repairs.measure(left, steps)
                for panel in k.range(0, panels):
                    number, right = span * self.span + panel, weights + panel * panel_length
                    totals = Accumulators(k, tile, len(left), self.sum_type)
                    with k.when(piece > 0):
                        totals.load(totals.rows_at(sums, tile.width))
                    self._multiply(totals, left, right, self._zeros(batch, number), length, ahead)
                    if in_registers:
                        self._finish_tile(places, totals, first_column + panel * tile.width)
                        continue
                    stored = totals.rows_at(sums + panel * tile.width, self.span_width)
                    totals.store(stored)
                    if self.repairs:
                        headroom = self._headroom(batch, number, first)
                        self.repairs.mend(stored, left, right, headroom, steps)
            with k.when(height < tile.rows if self.finishes_in_registers else is_last):
                for n in k.range(0, height):
                    place = self._place(batch, top + n)
                    self._finish_row(place, sums + n * self.span_width, first_column, columns)

    def _place(self, batch: Indexes, row: Index) -> Indexes:
        return {**batch, **self.k.unravel(row, self.out_rows)}

    def _zeros(self, batch: Indexes, panel: Index) -> Pointer | None:
        zeros = self.step.zeros
        return self.k.element(zeros, {**batch, len(batch): panel}) if zeros else None

    def _headroom(self, batch: Indexes, panel: Index, first: Index) -> Pointer:
        k, axis = self.k, len(batch)
        assert self.step.headroom
        place = {**batch, axis: panel, axis + 1: first * k.size(self.inner_steps)}
        return k.element(self.step.headroom, place)

    def _left(self, batch: Indexes, row: Index, first: Index) -> Pointer:
        k = self.k
        start = k.element(self.step.a, {**batch, **k.unravel(row, self.a_rows)})
        return start + first * k.size(self.outer_stride)

    def _panel(
        self, batch: Indexes, number: Index, columns: Index, first: Index, length: Index
    ) -> Pointer:
        """Panel `number` from step `first` of the depth. An unpacked `b` is packed here."""
        k, b = self.k, self.step.b
        if self.panel is None:
            start = k.element(b, {**batch, self.step.batch_rank: number})
            return start + first * k.size(self.inner_steps * self.tile.width * self.group)
        start = k.element(b, {**batch, b.rank - 2: first, b.rank - 1: number * self.tile.width})
        pack_panel(k, self.panel, start, b.strides[-2:], self.tile, length, columns)
        return self.panel

    def _lookahead(self, following: Pointer, rows: Index) -> tuple[Variable, Index] | None:
        """The address to prefetch, and the bytes by which each step along the depth advances it.

        Weights come from main memory, so each piece fetches the `following` one at an even pace.
        """
        if not self.prefetches:
            return None
        tiles = (rows + (self.tile.rows - 1)) // self.tile.rows
        return Variable(following.address), (self.row_bytes + tiles - 1) // tiles

    def _multiply(
        self,
        totals: Accumulators,
        left: list[Pointer],
        panel: Pointer,
        zeros: Pointer | None,
        length: Index,
        ahead: tuple[Variable, Index] | None,
    ) -> None:
        """The inner loop: `length` outer steps of the depth, for one tile."""
        k, tile = self.k, self.tile
        inner = list(enumerate(size for size, _ in self.inner))
        tiles = max(math.ceil(typical(self.rows) / tile.rows), 1)
        lines = math.ceil(self.row_bytes / 64 / tiles)  # of the next piece, for each step of this
        for outer in k.range(0, length, hot=True):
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

    def _finish_tile(self, places: list[Indexes], totals: Accumulators, first: Index) -> None:
        """Apply the epilogue to a whole tile in registers, whose first column is `first`."""
        k, axis = self.k, self.step.lane_axis
        starts = range(0, self.tile.width, k.lanes)
        sites = [Site(k, {**place, axis: first + n}, axis) for place in places for n in starts]
        self.step.finish_together(sites, totals.values)

    def _finish_row(self, place: Indexes, sums: Pointer, first: Index, columns: Index) -> None:
        """Apply the epilogue to one row of `sums`, whose first column is `first`."""
        k, axis = self.k, self.step.lane_axis

        def finish(starts: list[Index], mask: Val | None = None) -> None:
            sites = [Site(k, {**place, axis: first + start}, axis, mask) for start in starts]
            self.step.finish_together(sites, [(sums + start).load(k.lanes) for start in starts])

        vectors = min(self.span_width // k.lanes, INTERLEAVED)
        run = vectors * k.lanes
        is_even = self.columns % run == 0 and self.span_width % run == 0
        runs_end = columns if is_even else columns - columns % run
        for start in k.range(0, runs_end, run):
            finish([start + n * k.lanes for n in range(vectors)])
        if is_even:
            return
        for start, mask in k.vectors(columns - runs_end, k.lanes, self.columns % k.lanes == 0):
            finish([runs_end + start], mask)
