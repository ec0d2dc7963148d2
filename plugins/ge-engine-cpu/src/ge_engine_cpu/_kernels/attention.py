"""Attention: a product, a softmax and a product, with only a few rows of scores in memory.

A task is a block of rows against one head of keys and values, which it first packs into panels in
scratch memory (`tiles.py`). Then, for each register tile of rows:

    each panel of keys that any of the rows sees: the products, into scratch memory
    each row: scale, mask and exponentiate
    each panel of values: the weighted sums
    each row: divide by the sum of its powers, and apply the epilogue

With few rows and a cache, `PartialAttention` has done the work, and a task only merges its results.

A hidden key has a share of 0, which does not stop a NaN in its value. Looking for those beforehand
would slow every run. So a row whose result is not finite is computed again, key by key.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.math import exp_of_nonpositive
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    BOOL,
    F32,
    Index,
    Val,
    across_lanes,
    least,
    maximum,
    multiply_add,
    select,
)
from ge_engine_cpu._kernels.decoding import FEW_ROWS, PEAK, RESULTS, SUM, is_decoding
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.rows import exponentiate
from ge_engine_cpu._kernels.scores import AttentionStep
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, block_of
from ge_engine_cpu._kernels.tiles import Accumulators, Tile, pack_panel, panel_size
from ge_engine_cpu._tensors.formulas import Formula
from ge_engine_cpu._tensors.views import View

_TILES_PER_TASK = 43  # enough rows that packing the keys and values costs little beside them


@dataclass(eq=False, kw_only=True)
class Attention(AttentionStep):
    """`out` is the whole result, [*batch, query, column]."""

    hidden: Formula | None = None
    """Where true, the key and its value have no effect on the query; one that sees none gives 0.
    There `before` gives -inf for finite operands. It excludes `after`."""
    partials: View | None = None  # from `PartialAttention`

    @property
    def sources(self) -> list[View]:
        hidden = self.hidden.views if self.hidden else []
        return [*super().sources, *hidden, *filter(None, [self.partials])]

    @property
    def decodes(self) -> Dim:
        """1 if it only merges, else 0."""
        return is_decoding(self.partials) if self.partials else 0

    @property
    def flops(self) -> Dim:
        return self.whole_flops * (1 - self.decodes)

    @property
    def cycles(self) -> Dim:
        return self.whole_cycles * (1 - self.decodes)

    def emit(self, k: Kernel) -> None:
        with k.flushing_denormals():
            _AttentionKernel(self, k).emit()


class _AttentionKernel:
    def __init__(self, step: Attention, k: Kernel) -> None:
        self.step, self.k, self.tile = step, k, Tile.widest(k.target)
        score_stride, result_stride = (
            dims.ceil_div(side.shape[-1], self.tile.width) * self.tile.width
            for side in (step.keys, step.values)
        )
        height = max(self.tile.rows, FEW_ROWS)
        self.scores = k.scratch(F32, self.tile.rows * score_stride)
        self.results = k.scratch(F32, height * result_stride)
        self.sums = k.scratch(F32, height)
        self.score_stride, self.result_stride = k.size(score_stride), k.size(result_stride)
        self.columns = k.size(step.values.shape[-1])

    def emit(self) -> None:
        k, step, block = self.k, self.step, _TILES_PER_TASK * self.tile.rows
        for head in k.tasks([*step.head_loops, (BLOCK, dims.ceil_div(step.rows, block))]):
            first, count = block_of(k, head.pop(BLOCK), step.rows, block)
            for decodes in k.branches(k.size(step.decodes) > 0):
                if decodes:
                    self._merge(head, count)
                    self._finish(head, 0, count)
                else:
                    self._attend_by_tiles(head, first, count)

    def _attend_by_tiles(self, head: Indexes, first: Index, count: Index) -> None:
        k, step, tile = self.k, self.step, self.tile
        keys, values = _Packed(k, tile, step.keys), _Packed(k, tile, step.values)
        keys.pack(head)
        values.pack(head)
        depth, depth_stride = map(k.size, (step.queries.shape[-1], step.queries.strides[-1]))
        height = min(step.rows, tile.rows) if isinstance(step.rows, int) else tile.rows
        shares = [self.scores + n * self.score_stride for n in range(height)]
        for row in k.range(0, count, tile.rows):
            top, real = first + row, least(count - row, tile.rows)
            # A short last tile repeats a row, which costs less than code of its own.
            places = (step.place(k, head, top + least(n, real - 1)) for n in range(height))
            left = [k.element(step.queries, place) for place in places]
            _, visible = step.key_range(k, head, top, real)
            if step.hidden:
                visible = self._without_hidden_end(head, top, real, visible, step.hidden)
            wanted = visible if step.hidden or step.ends else None
            keys.multiply(left, depth_stride, depth, self.scores, self.score_stride, wanted)
            for n in k.range(0, real):
                place, scores = step.place(k, head, top + n), self.scores + n * self.score_stride
                _, total = step.to_powers(k, place, scores, 0, visible)
                (self.sums + n).store(total)
            values.multiply(shares, 1, visible, self.results, self.result_stride)
            self._finish(head, top, real)

    def _without_hidden_end(
        self, head: Indexes, top: Index, rows: Index, keys: Index, hidden: Formula
    ) -> Val:
        """`keys`, less the last vectors of them that none of the rows sees, as in a causal mask."""
        k, axis, end = self.k, self.step.lane_axis, Variable(self.k.index(keys))
        with k.loop() as dropping:
            dropping.until(end.value < k.lanes)
            start, unseen = end.value - k.lanes, Variable(k.constant(True, BOOL, k.lanes))
            for n in k.range(0, rows):
                place = {**self.step.place(k, head, top + n), axis: start}
                unseen.value &= Site(k, place, axis).evaluate(hidden)
            dropping.until(~across_lanes(operator.and_, unseen.value))
            end.value = start
        return end.value

    def _merge(self, head: Indexes, rows: Index) -> None:
        """Add up each row's partial results, scaled to the highest of their peaks."""
        k, partials = self.k, self.step.partials
        assert partials is not None
        axis, stretches = partials.rank - 3, k.size(partials.shape[-3])
        for row in k.range(0, rows):
            results = self._zeroed(self.results + row * self.result_stride)
            peak, total = (Variable(k.constant(first, F32)) for first in (-math.inf, 0))
            for n in k.range(0, stretches):
                partial = k.element(partials, {**head, axis: n, axis + 1: row})
                peak.value = maximum(peak.value, (partial + PEAK).load())
            for n in k.range(0, stretches):
                partial = k.element(partials, {**head, axis: n, axis + 1: row})
                weight = exp_of_nonpositive((partial + PEAK).load() - peak.value)
                total.value += weight * (partial + SUM).load()
                for start in k.range(0, self.columns, k.lanes):
                    _add_to(results + start, weight, (partial + RESULTS + start).load(k.lanes))
            (self.sums + row).store(total.value)

    def _finish(self, head: Indexes, top: Index, rows: Index) -> None:
        k, step = self.k, self.step
        for n in k.range(0, rows):
            place, results = step.place(k, head, top + n), self.results + n * self.result_stride
            scale = Variable(1.0 / (self.sums + n).load())
            if step.hidden is None:
                scale.value = select(k.index(k.size(step.keys.shape[-1])) > 0, scale.value, 0.0)
            else:
                with k.when(self._is_spoilt(results, scale.value)):
                    scale.value = self._attend_key_by_key(place, results, step.hidden)
            for site, pointer in step.along(k, place, results, self.columns):
                step.finish(site, pointer.load(k.lanes) * scale.value)

    def _is_spoilt(self, results: Pointer, scale: Val) -> Val:
        k = self.k
        sums = Variable(scale.splat(k.lanes))
        for start in k.range(0, self.columns, k.lanes):
            sums.value += (results + start).load(k.lanes)
        return across_lanes(operator.or_, ~(abs(sums.value) < math.inf))

    def _attend_key_by_key(self, place: Indexes, results: Pointer, hidden: Formula) -> Val:
        """One row, without reading its hidden keys. Gives the factor that `results` still need."""
        k, step, axis = self.k, self.step, self.step.lane_axis
        count, seen = k.size(step.keys.shape[-1]), Variable(k.index(0))

        def unhidden_keys() -> Iterator[Index]:
            for key in k.range(0, count):
                with k.when(~Site(k, {**place, axis: key}).evaluate(hidden)):
                    yield key

        for key in unhidden_keys():
            products = Variable(k.constant(0, F32))
            for n in k.range(0, k.size(step.queries.shape[-1])):
                query = k.element(step.queries, {**place, axis: n}).load()
                element = k.element(step.keys, {**place, axis - 1: n, axis: key}).load()
                products.value += query * element
            score = Site(k, {**place, axis: key}).evaluate(step.before, products.value)
            (self.scores + seen.value).store(score)
            seen.value += 1
        length = seen.value
        _, total = exponentiate(
            k, lambda start, _: (self.scores + start).load(k.lanes), self.scores, length
        )
        self._zeroed(results)
        seen.value = 0
        for key in unhidden_keys():
            share = (self.scores + seen.value).load()
            for site, pointer in step.along(k, {**place, axis - 1: key}, results, self.columns):
                _add_to(pointer, share, site.load(step.values).splat(k.lanes))
            seen.value += 1
        return select(length > 0, 1.0 / total, 0.0)

    def _zeroed(self, results: Pointer) -> Pointer:
        for start in self.k.range(0, self.columns, self.k.lanes):
            (results + start).store(self.k.constant(0, F32, self.k.lanes))
        return results


def _add_to(total: Pointer, factor: Val, vector: Val) -> None:
    total.store(multiply_add(factor, vector, total.load(vector.lanes)))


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
            totals.store(totals.rows_at(results + first, stride))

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
