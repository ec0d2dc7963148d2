"""Attention: a product, a softmax and a product, with only a tile's rows of scores in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import F32, Index, Val, least, select
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.rows import exponentiate
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step, block_of
from ge_engine_cpu._kernels.tiles import Accumulators, Tile, pack_panel, panel_size
from ge_engine_cpu._tensors.formulas import RESULT, Formula
from ge_engine_cpu._tensors.views import View

_TILES_PER_TASK = 43  # enough rows that packing the keys and values costs little beside them


@dataclass(eq=False, kw_only=True)
class Attention(Step):
    """`out` is `after(softmax(before(queries @ keys))) @ values`; leading axes are the batch."""

    queries: View
    keys: View
    values: View
    before: Formula  # scale and mask
    after: Formula

    @property
    def sources(self) -> list[View]:
        return [self.queries, self.keys, self.values, *self.before.views, *self.after.views]

    @property
    def lane_axis(self) -> int:
        return self.out.rank - 1

    @property
    def flops(self) -> Dim:
        return 2 * (self.queries.size + self.out.size) * self.keys.shape[-1]

    @property
    def cycles(self) -> Dim:
        return self.flops // 40 + (self.keys.size + self.values.size) // 4

    def emit(self, k: Kernel) -> None:
        *batch, rows, _ = self.out.shape
        tile, row_axis = Tile.widest(k.target), len(batch)
        keys, values = _Packed(k, tile, self.keys), _Packed(k, tile, self.values)
        scores, results = (k.scratch(F32, tile.rows * side.stride) for side in (keys, values))
        score_stride, result_stride = k.size(keys.stride), k.size(values.stride)
        scales = k.scratch(F32, tile.rows)
        block = _TILES_PER_TASK * tile.rows
        with k.flushing_denormals():
            for task in k.tasks([*enumerate(batch), (BLOCK, dims.ceil_div(rows, block))]):
                first, count = block_of(k, task.pop(BLOCK), rows, block)
                keys.pack(task)
                values.pack(task)
                for row in k.range(0, count, tile.rows):
                    top, real = first + row, least(count - row, tile.rows)
                    # A short last tile repeats a row, which costs less than code of its own.
                    height = min(rows, tile.rows) if isinstance(rows, int) else tile.rows
                    numbers = [least(number, real - 1) for number in range(height)]
                    left = [k.element(self.queries, {**task, row_axis: top + n}) for n in numbers]
                    keys.multiply(left, k.size(self.queries.strides[-1]), scores)
                    for n in k.range(0, real):
                        place = {**task, row_axis: top + n}
                        (scales + n).store(self._softmax(k, place, scores + n * score_stride))
                    values.multiply([scores + n * score_stride for n in range(height)], 1, results)
                    for n in k.range(0, real):
                        place, source = {**task, row_axis: top + n}, results + n * result_stride
                        for site, pointer in self._along(k, place, source, self.out.shape[-1]):
                            self.finish(site, pointer.load(k.lanes) * (scales + n).load())

    def _softmax(self, k: Kernel, place: Indexes, row: Pointer) -> Val:
        """In place, and perhaps but for a factor, which is cheaper to put on the row's results."""

        def score(start: Index, mask: Val | None) -> Val:
            site = Site(k, {**place, self.lane_axis: start}, self.lane_axis, mask)
            return site.evaluate(self.before, (row + start).load(k.lanes))

        length = self.keys.shape[-1]
        scale = 1.0 / exponentiate(k, score, row, k.size(length))
        if self.after is RESULT:
            return select(k.index(k.size(length)) > 0, scale, 0.0)
        for site, pointer in self._along(k, place, row, length):
            pointer.store(site.evaluate(self.after, pointer.load(k.lanes) * scale).splat(k.lanes))
        return k.constant(1, F32)

    def _along(
        self, k: Kernel, place: Indexes, row: Pointer, length: Dim
    ) -> Iterator[tuple[Site, Pointer]]:
        for start, mask in k.vectors(k.size(length), k.lanes):
            yield Site(k, {**place, self.lane_axis: start}, self.lane_axis, mask), row + start


class _Packed:
    """One head's matrix, as panels in scratch memory."""

    def __init__(self, k: Kernel, tile: Tile, matrix: View) -> None:
        self._k, self._tile, self._matrix = k, tile, matrix
        depth, columns = matrix.shape[-2:]
        self.stride = dims.ceil_div(columns, tile.width) * tile.width  # of a row of results
        self._memory = k.scratch(F32, panel_size(tile, depth) * dims.ceil_div(columns, tile.width))

    def pack(self, head: Indexes) -> None:
        k, matrix = self._k, self._matrix
        for first, tile, panel in self._panels():
            source = k.element(matrix, {**head, matrix.rank - 1: first})
            columns = least(k.size(matrix.shape[-1]) - first, tile.width)
            pack_panel(
                k, panel, source, matrix.strides[-2:], tile, k.size(matrix.shape[-2]), columns
            )

    def multiply(self, left: list[Pointer], step: Index, results: Pointer) -> None:
        k = self._k
        for first, tile, panel in self._panels():
            totals = Accumulators(k, tile, len(left))
            totals.add_all(left, step, panel, k.size(self._matrix.shape[-2]))
            totals.store(results + first, k.size(self.stride))

    def _panels(self) -> Iterator[tuple[Index, Tile, Pointer]]:
        """Whole panels, then the rest: one narrower panel, or vector by vector if it varies."""
        k, tile, (depth, columns) = self._k, self._tile, self._matrix.shape[-2:]
        per_column = k.size(panel_size(tile, depth) // tile.width)
        vectors = dims.ceil_div(columns, tile.lanes)
        whole = k.size(vectors // tile.vectors * tile.width)
        rest = replace(tile, vectors=vectors % tile.vectors if isinstance(vectors, int) else 1)
        for start, stop, each in ((0, whole, tile), (whole, k.size(columns), rest)):
            for first in k.range(start, stop, each.width) if each.width else ():
                yield first, each, self._memory + first * per_column
