"""The middle of a Winograd convolution: a matrix product for each place of a patch.

A task is a block of patches, one panel of output channels, and one row of places:

    each step along the depth: nine taps in, and a weight for each place out, into scratch memory
    each place, and each register tile of patches: the product with those weights (`tiles.py`)
"""

from dataclasses import dataclass

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import U8, Index, Val, multiply_add
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.step import Step, block_of, even_block
from ge_engine_cpu._kernels.tiles import Accumulators, Tile, group_of
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View

_BLOCK_ROWS = 200  # patches; each block transforms the filter again
_GROUP, _BLOCK, _PANEL, _ROW = range(4)


@dataclass(eq=False, kw_only=True)
class WinogradProduct(Step):
    """From `a` [row, column, patch, group, in], `out` [row, column, patch, group, out].

    `filter` is [group, panel, step, 3, 3, element], where a step is as many input channels as one
    instruction takes. `out` has room for whole panels. `powers` [row, 3] is `filter_powers`.
    """

    a: View
    filter: View
    powers: View
    tile: Tile

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [self.a, self.filter, self.powers]

    @property
    def flops(self) -> Dim:
        return 2 * self.out.size * self.a.shape[-1]

    @property
    def cycles(self) -> Dim:
        return self.flops // (4 * self.tile.lanes) + self.filter.size

    def emit(self, k: Kernel) -> None:
        with k.flushing_denormals():
            _WinogradKernel(self, k).emit()


class _WinogradKernel:
    def __init__(self, step: WinogradProduct, k: Kernel) -> None:
        self.step, self.k, self.tile = step, k, step.tile
        self.side, self.patches = typical(step.a.shape[0]), step.a.shape[2]
        self.group, self.depth = group_of(step.a.dtype), typical(step.filter.shape[2])
        self.row_length = self.tile.width * self.group  # elements of a panel in one step
        self.step_bytes = 9 * self.row_length * step.filter.dtype.itemsize
        tiles = dims.ceil_div(self.patches, self.tile.rows)
        self.block_rows = even_block(tiles, _BLOCK_ROWS // self.tile.rows) * self.tile.rows
        # A spare row keeps the places out of each other's cache sets.
        self.place_length = (self.depth + 1) * self.row_length
        self.weights = k.scratch(step.a.dtype, self.side * self.place_length)

    def emit(self) -> None:
        k, filter = self.k, self.step.filter
        loops = [
            (_GROUP, filter.shape[0]),
            (_BLOCK, dims.ceil_div(self.patches, self.block_rows)),
            (_PANEL, filter.shape[1]),
            (_ROW, self.side),
        ]
        for task in k.tasks(loops):
            taps = k.element(filter, {0: task[_GROUP], 1: task[_PANEL]})
            self._transform(task[_ROW], taps)
            # The filter comes from main memory, so each task fetches its share of the next panel.
            share = self.depth * self.step_bytes // self.side
            ahead = Variable(taps.address + (self.side + task[_ROW]) * share)
            for column in k.range(0, self.side):
                self._multiply(task, column, ahead)

    def _transform(self, row: Index, taps: Pointer) -> None:
        """The weights for one `row` of places."""
        k, lanes = self.k, self.k.lanes * self.group
        down = [k.element(self.step.powers, {0: row, 1: n}).load().splat(lanes) for n in range(3)]
        for step in k.range(0, self.depth):
            for start in range(0, self.row_length, lanes):
                places = (taps + (step * 9 + n) * self.row_length + start for n in range(9))
                nine = [place.load(lanes).to(self.weights.dtype) for place in places]
                columns = (_dot(down, nine[column::3]) for column in range(3))
                for column, weight in enumerate(_across(self.side, *columns)):
                    (self._weights(column, step) + start).store(weight)

    def _weights(self, column: Index, step: Index) -> Pointer:
        return self.weights + column * self.place_length + step * self.row_length

    def _multiply(self, task: Indexes, column: Index, ahead: Variable) -> None:
        """The sums of the task's block of patches, for one place."""
        k, tile, out = self.k, self.tile, self.step.out
        first, count = block_of(k, task[_BLOCK], self.patches, self.block_rows)
        tiles = (count + (tile.rows - 1)) // tile.rows
        pace = self.step_bytes // (self.side**2 * tiles) + 1
        for slot in k.range(first, first + count, tile.rows):
            top, height = tile.extent(k, slot, self.patches)
            for numbers in tile.row_numbers(k, height, self.patches):
                rows = [{0: task[_ROW], 1: column, 2: top + n, 3: task[_GROUP]} for n in numbers]
                left = [k.element(self.step.a, row) for row in rows]
                totals = Accumulators(k, tile, len(rows), out.dtype)
                for step in k.range(0, self.depth, hot=True):
                    k.pointer(ahead.value, U8).prefetch(cache_level=2)
                    ahead.value += pace
                    elements = [start + step * self.group for start in left]
                    totals.add_products(elements, self._weights(column, step))
                totals.store([k.element(out, row | {4: task[_PANEL] * tile.width}) for row in rows])


def _dot(factors: list[Val], values: list[Val]) -> Val:
    a, b, c = values
    return multiply_add(c, factors[2], multiply_add(b, factors[1], a * factors[0]))


def _across(side: int, a: Val, b: Val, c: Val) -> list[Val]:
    """Three taps times `filter_powers`."""
    near, far = a + c, multiply_add(c, 4, a)
    outer = [multiply_add(b, 2, far), multiply_add(b, -2, far)] if side == 6 else []
    return [a, near + b, near - b, *outer, c]
