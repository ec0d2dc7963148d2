"""Products with block-quantised weights, which stay at 2, 4 or 8 bits until they are in a register.

Layout. A panel holds one vector's worth of columns. It lies word after word: a lane's 32-bit word
has that column's next few weights along the depth. Each block of the depth has a scale and a zero
point for each column, in panels of their own.

Algorithm. With float activations, each weight is dequantised and multiplied. With activations that
`QuantizeBlocks` has made int8, a block is summed in integers, starting from the correction for its
zero point, and then scaled once.

Loop order. A task is a block of rows times four panels, and the depth is the innermost loop.
- Many float rows share the work of dequantising: the panels go to scratch memory, a piece of the
  depth at a time, and are multiplied there as in any product (`tiles.py`).
- Int8 rows go in register tiles, one panel at a time, and share the work of unpacking a word.
- A row that is left over goes through all four panels at once.
- With too few rows for a tile, as in a decoding step, speed depends on how fast the weights arrive.
  A core reads four distant streams faster than one. So a task then takes one panel from each
  quarter of the matrix, and the next task continues each of the four streams.
"""

from __future__ import annotations

from dataclasses import dataclass

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    F32,
    I8,
    I32,
    Index,
    Val,
    across_lanes,
    intrinsic,
    least,
    maximum,
    select,
    shuffle,
)
from ge_engine_cpu._kernels.block_tiles import (
    PANELS_PER_TASK,
    ROWS_PER_TASK,
    FloatTile,
    IntegerTile,
)
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step, block_of
from ge_engine_cpu._tensors.views import View


@dataclass(eq=False, kw_only=True)
class QuantizeBlocks(Step):
    """Round each block of a row of `x` to int8, so that its largest magnitude becomes 127.

    `factors` [row, block, 3] gets the block's scale, minus the sum of its integers, and that times
    the default zero point, as the bits of an int32. In `out`, the elements are in the order in
    which shifting a word of weights brings their partners down. A task is a row.
    """

    x: View
    factors: View
    bits: int

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [self.x]

    @property
    def writes(self) -> list[View]:
        return [self.out, self.factors]

    @property
    def cycles(self) -> Dim:
        return self.out.size

    def emit(self, k: Kernel) -> None:
        (rows, blocks, size), width, per_byte = self.x.shape, 16, 8 // self.bits
        assert isinstance(size, int)
        order = [
            word + byte * per_byte + field
            for word in range(0, width, 4 * per_byte)
            for field in range(per_byte)
            for byte in range(4)
        ]
        for task in k.tasks([(0, rows)]):
            for block in k.range(0, k.size(blocks)):
                place = {**task, 1: block}
                x, out, factors = (k.element(v, place) for v in (self.x, self.out, self.factors))
                peaks, sums = (Variable(k.constant(0, dtype, width)) for dtype in (F32, I32))
                for start in k.range(0, size, width):
                    peaks.value = maximum(peaks.value, abs((x + start).load(width)))
                peak = across_lanes(maximum, peaks.value)
                inverse = select(peak > 2.0**-120, 127.0 / peak, 0.0)
                for start in k.range(0, size, width):
                    steps = intrinsic("rint", (x + start).load(width) * inverse).to(I32)
                    (out + start).store(shuffle(steps, steps, order).to(I8))
                    sums.value += steps
                factors.store(peak / 127.0)
                correction = -across_lanes(Val.__add__, sums.value)
                (factors + 1).store(correction.to(F32))
                (factors + 2).as_type(I32).store(correction << self.bits - 1)


@dataclass(eq=False, kw_only=True)
class BlockProduct(Step):
    """out[row, n] = sum over the depth of x[row, block, :] * (weights - zeros) * scales."""

    x: View  # [row, block, element], float32 or int8
    factors: View | None = None  # from `QuantizeBlocks`, if `x` is int8
    weights: View  # [panel, block, word, byte]
    scales: View  # [panel, block, lane]
    zeros: View | None  # like `scales`; by default the middle of the range
    bits: int
    signed: bool = False  # whether `weights` are in two's complement; `zeros` never are

    @property
    def sources(self) -> list[View]:
        views = (self.x, self.factors, self.weights, self.scales, self.zeros)
        return [view for view in views if view is not None]

    @property
    def lane_axis(self) -> int:
        return 1

    @property
    def flops(self) -> Dim:
        return 2 * self.x.size * self.out.shape[1]

    @property
    def cycles(self) -> Dim:
        return self.flops // (32 if self.factors is None else 80) + self.weights.size // 6

    def emit(self, k: Kernel) -> None:
        (rows, columns), last_panel = self.out.shape, k.size(self.weights.shape[0] - 1)
        tile = FloatTile(self, k) if self.factors is None else IntegerTile(self, k)
        across = dims.ceil_div(columns, tile.width)
        streaming = k.index(k.size(rows)) < tile.height
        with k.flushing_denormals():
            for task in k.tasks([(0, dims.ceil_div(rows, ROWS_PER_TASK)), (1, across)]):
                first = select(streaming, task[1], task[1] * PANELS_PER_TASK)
                spacing = select(streaming, k.size(across), 1)
                first_row, count = block_of(k, task[0], rows, ROWS_PER_TASK)
                panels = [least(first + spacing * n, last_panel) for n in range(PANELS_PER_TASK)]
                together = tile.rows_together(count)
                for top, height, sums in tile.many_rows(first_row, together, first):
                    self._finish_rows(k, sums, top, height, first, spacing)
                for row in k.range(together, count):
                    tile.multiply([first_row + row], panels, tile.sums)
                    self._finish_rows(k, tile.sums, first_row + row, 1, first, spacing)

    def _finish_rows(
        self, k: Kernel, sums: Pointer, top: Index, rows: Index, first_panel: Val, spacing: Val
    ) -> None:
        columns = self.out.shape[1]
        assert isinstance(columns, int)
        for row in k.range(0, rows):
            for n in k.range(0, PANELS_PER_TASK):
                column = (first_panel + spacing * n) * k.lanes
                total = sums + (row * PANELS_PER_TASK + n) * k.lanes
                for whole in k.branches(column <= columns - k.lanes):
                    if whole or columns % k.lanes:
                        mask = None if whole else k.first_lanes(columns % k.lanes, k.lanes)
                        with k.when(whole or column < columns):
                            site = Site(k, {0: top + row, 1: column}, 1, mask)
                            self.finish(site, total.load(k.lanes))
