"""Attention: a product, a softmax and a product, with only a few rows of scores in memory.

A task is a block of query rows against one head of keys and values. Where several query heads share
that head, their rows are interleaved in one task, so that the keys and values are read once for
all.

With many rows, the task packs the keys and values into panels, and multiplies by register tiles.
With few, as in a decoding step, packing would cost more than the products, so it reads them where
they lie.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    F32,
    Index,
    Val,
    lane_sums,
    least,
    maximum,
    multiply_add,
    select,
)
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.rows import exponentiate
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step, block_of
from ge_engine_cpu._kernels.tiles import Accumulators, Tile, pack_panel, panel_size
from ge_engine_cpu._tensors.formulas import RESULT, Formula
from ge_engine_cpu._tensors.views import View

_TILES_PER_TASK = 43  # enough rows that packing the keys and values costs little beside them
_FEW_ROWS = 12
_KEYS_AT_ONCE = 32  # their values stay in the L1 cache while each row takes its turn


@dataclass(eq=False, kw_only=True)
class Attention(Step):
    """`out` is `after(softmax(before(queries @ keys))) @ values`; leading axes are the batch."""

    queries: View  # [*batch, row, depth]
    keys: View  # [*batch, depth, key]
    values: View  # [*batch, key, column]
    before: Formula  # scale and mask
    after: Formula
    visible: Formula | None = None
    """For each row, a count of keys beyond which `before` masks all. Those need not be read."""

    @property
    def sources(self) -> list[View]:
        formulas = [self.before, self.after, *([self.visible] if self.visible else [])]
        return [self.queries, self.keys, self.values, *(v for f in formulas for v in f.views)]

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
        with k.flushing_denormals():
            _AttentionKernel(self, k).emit()


class _AttentionKernel:
    def __init__(self, step: Attention, k: Kernel) -> None:
        self.step, self.k, self.tile = step, k, Tile.widest(k.target)
        *batch, rows, _ = step.out.shape
        shared = [
            (axis, size)
            for axis, size in enumerate(batch)
            if size != 1 and step.keys.strides[axis] == 0 == step.values.strides[axis]
        ]
        self.heads = [loop for loop in enumerate(batch) if loop not in shared]
        self.row_loops = [(len(batch), rows), *shared]
        self.rows = dims.product(size for _, size in self.row_loops)
        self.score_stride, self.result_stride = (
            dims.ceil_div(side.shape[-1], self.tile.width) * self.tile.width
            for side in (step.keys, step.values)
        )
        height = max(self.tile.rows, _FEW_ROWS)
        self.scores = k.scratch(F32, height * self.score_stride)
        self.results = k.scratch(F32, height * self.result_stride)
        self.scales = k.scratch(F32, height)

    def emit(self) -> None:
        k, step, block = self.k, self.step, _TILES_PER_TASK * self.tile.rows
        in_place = step.keys.strides[-2] == 1 == step.values.strides[-1]
        in_place &= isinstance(step.values.shape[-1], int)
        for head in k.tasks([*self.heads, (BLOCK, dims.ceil_div(self.rows, block))]):
            first, count = block_of(k, head.pop(BLOCK), self.rows, block)
            for few in k.branches(in_place and k.size(self.rows) <= _FEW_ROWS):
                if few:
                    self._attend_in_place(head, count)
                else:
                    self._attend_by_tiles(head, first, count)

    def _attend_by_tiles(self, head: Indexes, first: Index, count: Index) -> None:
        k, step, tile = self.k, self.step, self.tile
        keys, values = _Packed(k, tile, step.keys), _Packed(k, tile, step.values)
        score_stride, result_stride = k.size(self.score_stride), k.size(self.result_stride)
        keys.pack(head)
        values.pack(head)
        for row in k.range(0, count, tile.rows):
            top, real = first + row, least(count - row, tile.rows)
            # A short last tile repeats a row, which costs less than code of its own.
            height = min(self.rows, tile.rows) if isinstance(self.rows, int) else tile.rows
            places = (self._place(head, top + least(n, real - 1)) for n in range(height))
            left = [k.element(step.queries, place) for place in places]
            visible = self._visible(head, top, real)
            depth, depth_stride = map(k.size, (step.queries.shape[-1], step.queries.strides[-1]))
            columns = visible if step.visible else None
            keys.multiply(left, depth_stride, depth, self.scores, score_stride, columns)
            self._normalize(head, top, real, visible)
            shares = [self.scores + n * score_stride for n in range(height)]
            values.multiply(shares, 1, visible, self.results, result_stride)
            self._finish(head, top, real)

    def _attend_in_place(self, head: Indexes, rows: Index) -> None:
        visible = self._visible(head, 0, rows)
        self._score_in_place(head, rows, visible)
        self._normalize(head, 0, rows, visible)
        self._mix_in_place(head, rows, visible)
        self._finish(head, 0, rows)

    def _score_in_place(self, head: Indexes, rows: Index, visible: Index) -> None:
        """A vector's worth of keys at a time: one sum along the depth for each."""
        k, step, axis = self.k, self.step, self.step.lane_axis
        depth = k.size(step.queries.shape[-1])
        for first in k.range(0, visible, k.lanes):
            numbers = (least(first + n, visible - 1) for n in range(k.lanes))
            keys = [k.element(step.keys, {**head, axis: number}) for number in numbers]
            for row in k.range(0, rows):
                place, sums = self._place(head, row), self._zeros(k.lanes)
                for start, mask in k.vectors(depth, k.lanes):
                    query = Site(k, {**place, axis: start}, axis, mask).load(step.queries)
                    query = query if mask is None else select(mask, query, 0.0)
                    for key, total in zip(keys, sums, strict=True):
                        total.value = multiply_add(
                            query, (key + start).load(k.lanes, mask), total.value
                        )
                        (key + start + 2 * k.lanes * k.size(step.keys.strides[-1])).prefetch()
                scores = lane_sums([total.value for total in sums])
                (self.scores + row * k.size(self.score_stride) + first).store(scores)

    def _mix_in_place(self, head: Indexes, rows: Index, visible: Index) -> None:
        """Add up the values by their shares, with a stretch of a row's results in registers."""
        k, values, columns = self.k, self.step.values, self.step.values.shape[-1]
        assert isinstance(columns, int)
        stride, width = k.size(self.result_stride), k.target.registers // 2 * k.lanes
        for start in k.range(0, rows * stride, k.lanes):
            (self.results + start).store(k.constant(0, F32, k.lanes))
        for first in k.range(0, visible, _KEYS_AT_ONCE):
            for row in k.range(0, rows):
                shares, results = (
                    self.scores + row * k.size(self.score_stride),
                    self.results + row * stride,
                )
                for left in range(0, columns, width):
                    starts = range(left, min(left + width, columns), k.lanes)
                    totals = [Variable((results + start).load(k.lanes)) for start in starts]
                    for key in k.range(first, least(first + _KEYS_AT_ONCE, visible)):
                        share = (shares + key).load()
                        value = k.element(values, {**head, values.rank - 2: key})
                        for start, total in zip(starts, totals, strict=True):
                            short = columns - start < k.lanes
                            mask = k.first_lanes(columns - start, k.lanes) if short else None
                            total.value = multiply_add(
                                share, (value + start).load(k.lanes, mask), total.value
                            )
                            if start % 16 == 0:
                                (
                                    value + start + _KEYS_AT_ONCE * k.size(values.strides[-2])
                                ).prefetch()
                    for start, total in zip(starts, totals, strict=True):
                        (results + start).store(total.value)

    def _place(self, head: Indexes, row: Index) -> dict[int, Index]:
        return {**head, **self.k.unravel(row, self.row_loops)}

    def _visible(self, head: Indexes, top: Index, rows: Index) -> Index:
        """The most keys that any of these rows sees."""
        k, total = self.k, self.k.size(self.step.keys.shape[-1])
        if self.step.visible is None:
            return total
        most = Variable(k.index(0))
        for n in k.range(0, rows):
            seen = Site(k, self._place(head, top + n)).evaluate(self.step.visible)
            most.value = maximum(most.value, seen)
        return least(most.value, total)

    def _normalize(self, head: Indexes, top: Index, rows: Index, visible: Index) -> None:
        for n in self.k.range(0, rows):
            row = self.scores + n * self.k.size(self.score_stride)
            (self.scales + n).store(self._softmax(self._place(head, top + n), row, visible))

    def _softmax(self, place: Indexes, row: Pointer, length: Index) -> Val:
        """In place, and perhaps but for a factor, which is cheaper to put on the row's results."""
        k, step = self.k, self.step

        def score(start: Index, mask: Val | None) -> Val:
            site = Site(k, {**place, step.lane_axis: start}, step.lane_axis, mask)
            return site.evaluate(step.before, (row + start).load(k.lanes))

        scale = 1.0 / exponentiate(k, score, row, length)
        if step.after is RESULT:
            return select(k.index(length) > 0, scale, 0.0)
        for site, pointer in self._along(place, row, length):
            pointer.store(site.evaluate(step.after, pointer.load(k.lanes) * scale).splat(k.lanes))
        return k.constant(1, F32)

    def _finish(self, head: Indexes, top: Index, rows: Index) -> None:
        k = self.k
        for n in k.range(0, rows):
            place, row = self._place(head, top + n), self.results + n * k.size(self.result_stride)
            for site, pointer in self._along(place, row, k.size(self.step.out.shape[-1])):
                self.step.finish(site, pointer.load(k.lanes) * (self.scales + n).load())

    def _along(self, place: Indexes, row: Pointer, length: Index) -> Iterator[tuple[Site, Pointer]]:
        k, axis = self.k, self.step.lane_axis
        for start, mask in k.vectors(length, k.lanes):
            yield Site(k, {**place, axis: start}, axis, mask), row + start

    def _zeros(self, count: int) -> list[Variable]:
        return [Variable(self.k.constant(0, F32, self.k.lanes)) for _ in range(count)]


class _Packed:
    """One head's matrix, as panels in scratch memory."""

    def __init__(self, k: Kernel, tile: Tile, matrix: View) -> None:
        self._k, self._tile, self._matrix = k, tile, matrix
        depth, columns = matrix.shape[-2:]
        self._memory = k.scratch(F32, panel_size(tile, depth) * dims.ceil_div(columns, tile.width))

    def pack(self, head: Indexes) -> None:
        k, matrix = self._k, self._matrix
        for first, tile, panel in self._panels():
            source = k.element(matrix, {**head, matrix.rank - 1: first})
            columns = least(k.size(matrix.shape[-1]) - first, tile.width)
            pack_panel(
                k, panel, source, matrix.strides[-2:], tile, k.size(matrix.shape[-2]), columns
            )

    def multiply(
        self,
        left: Sequence[Pointer],
        step: Index,
        depth: Index,
        results: Pointer,
        stride: Index,
        columns: Index | None = None,
    ) -> None:
        """Rows whose elements are `step` apart, times the matrix's first `depth` and `columns`."""
        for first, tile, panel in self._panels(columns):
            totals = Accumulators(self._k, tile, len(left))
            totals.add_all(left, step, panel, depth)
            totals.store(results + first, stride)

    def _panels(self, wanted: Index | None = None) -> Iterator[tuple[Index, Tile, Pointer]]:
        """Whole panels, then the rest: one narrower panel, or vector by vector if it varies."""
        k, tile, (depth, columns) = self._k, self._tile, self._matrix.shape[-2:]
        per_column = k.size(panel_size(tile, depth) // tile.width)
        vectors = dims.ceil_div(columns, tile.lanes)
        whole = k.size(vectors // tile.vectors * tile.width)
        rest = replace(tile, vectors=vectors % tile.vectors if isinstance(vectors, int) else 1)
        for start, stop, each in ((0, whole, tile), (whole, k.size(columns), rest)):
            end = stop if wanted is None else least(stop, wanted)
            for first in k.range(start, end, each.width) if each.width else ():
                yield first, each, self._memory + first * per_column
