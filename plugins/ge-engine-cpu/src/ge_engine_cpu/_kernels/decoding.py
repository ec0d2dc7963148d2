"""Attention of a few queries over a long cache, as in a decoding step ("flash decoding").

Such a step is bound by memory, and may have fewer heads than there are threads. So a task is one
stretch of one head's keys. It reads the keys and values where they lie, since packing them would
cost more than the products. It leaves a partial result for each row, which `Attention` merges.

Loop order in a task:

    a tile of rows, then 4 or 8 keys: their scores, as sums along the depth in registers
    each row: the softmax of the stretch alone
    a tile of rows, then 4 keys, then 4 or 8 vectors of columns: add up the values in registers

While it scores the keys it prefetches their values, and while it adds up those, the next task's
keys. The stretches depend on the sizes alone, so any number of threads gives the same bits.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace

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
from ge_engine_cpu._kernels.scores import AttentionStep
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._tensors.formulas import RESULT
from ge_engine_cpu._tensors.views import View

FEW_ROWS = 12
PEAK, SUM, RESULTS = 0, 1, 16
"""A partial result has the highest score of its stretch, the sum of exp(score - peak), and the
values weighted by those powers. These are their places, and all fill whole cache lines."""

_STRETCH = 128  # the most keys in a task
_KEYS_AT_ONCE = 4  # so few that the values are read almost in order
_STREAMS = 4  # a core reads several distant streams faster than one


@dataclass(eq=False, kw_only=True)
class PartialAttention(AttentionStep):
    """`out` is [*batch, stretch, row, partial result]. With many rows there are no stretches."""

    takes_epilogue = False

    @classmethod
    def of(cls, step: AttentionStep) -> PartialAttention | None:
        """The first half of `step`, if that may have a few rows and reads a cache."""
        keys, columns = step.keys.shape[-1], step.values.shape[-1]
        is_few = dims.minimum(dims.maximum(FEW_ROWS + 1 - step.rows, 0), 1)
        contiguous = step.keys.strides[-2] == 1 == step.values.strides[-1]
        if is_few == 0 or keys == step.queries.shape[-2] or not contiguous:
            return None
        if not isinstance(columns, int) or not isinstance(step.keys.shape[-2], int):
            return None
        # `after` needs shares of the whole row.
        stretches = dims.maximum(dims.ceil_div(keys, _STRETCH), 1) if step.after is RESULT else 1
        heads = (dict(step.head_loops).get(axis, 1) for axis in range(step.queries.rank - 2))
        rows, width = dims.minimum(step.rows, FEW_ROWS), RESULTS + -(-columns // 16) * 16
        given = {field.name: getattr(step, field.name) for field in fields(AttentionStep)}
        out = View.temporary(F32, (*heads, stretches * is_few, rows, width))
        return replace(cls(**given), out=out, epilogue=RESULT)

    @property
    def flops(self) -> Dim:
        return self.whole_flops * is_decoding(self.out)

    @property
    def cycles(self) -> Dim:
        return self.whole_cycles * is_decoding(self.out)

    def emit(self, k: Kernel) -> None:
        with k.flushing_denormals():
            _StretchKernel(self, k).emit()


def is_decoding(partials: View) -> Dim:
    """1 if there are partial results, else 0."""
    return dims.minimum(partials.shape[-3], 1)


class _StretchKernel:
    def __init__(self, step: PartialAttention, k: Kernel) -> None:
        self.step, self.k, self.rows = step, k, k.size(step.rows)
        # A register tile has the rows of one query: as many heads of its group as fit.
        group = max(math.prod(n for _, n in step.row_loops[1:] if isinstance(n, int)), 1)
        room = k.target.registers * 3 // 4
        self.height = math.ceil(group / math.ceil(group / (room // 4)))
        self.width = 8 if self.height * 8 <= room else 4  # keys, or vectors of columns
        longest = _STRETCH if step.after is RESULT else step.keys.shape[-1]
        stride = dims.ceil_div(longest, 16) * 16
        self.scores, self.stride = k.scratch(F32, step.out.shape[-2] * stride), k.size(stride)

    def emit(self) -> None:
        k, step, axis = self.k, self.step, self.step.out.rank - 3
        stretches = k.index(k.size(step.out.shape[axis]))
        for head in k.tasks([*step.head_loops, (axis, step.out.shape[axis])]):
            partials, number = k.element(step.out, head), head.pop(axis)
            start, end = step.key_range(k, head, 0, self.rows)
            length = ((stretches + end - start - 1) // stretches + 15) & -16
            first = length * number + start
            count = maximum(least(end - first, length), 0)
            keys = k.element(step.keys, {**head, step.lane_axis: first})
            values = k.element(step.values, {**head, step.lane_axis - 1: first})
            self._score(head, keys, values, count)
            for row in k.range(0, self.rows):
                place, scores = step.place(k, head, row), self.scores + row * self.stride
                peak, total = step.to_powers(k, place, scores, first, count)
                (self._partial(partials, row) + PEAK).store(peak)
                (self._partial(partials, row) + SUM).store(total)
            onward = select(
                stretches > number + 1,
                length * k.size(step.keys.strides[-1]),
                (start - first) * k.size(step.keys.strides[-1]) + self._to_next_head(),
            )
            self._add_values(partials, values, keys + onward, count)

    def _score(self, head: Indexes, keys: Pointer, values: Pointer, count: Val) -> None:
        k, step, axis = self.k, self.step, self.step.lane_axis
        key_stride, block = k.size(step.keys.strides[-1]), min(self.width, k.lanes)
        by_key = step.values.permuted([-2, -1])
        for rows in self._row_tiles():
            places = [step.place(k, head, row) for row in rows]
            for first in k.range(0, count, block):
                for n in range(block):
                    self._prefetch(values, by_key, count, first + n)
                own = [keys + least(first + n, count - 1) * key_stride for n in range(block)]
                sums = [[Variable(k.constant(0, F32, k.lanes)) for _ in own] for _ in rows]
                for start, mask in k.vectors(k.size(step.queries.shape[-1]), k.lanes):
                    sites = (Site(k, {**place, axis: start}, axis, mask) for place in places)
                    parts = [site.load(step.queries) for site in sites]
                    parts = parts if mask is None else [select(mask, x, 0.0) for x in parts]
                    _add_products(sums, parts, ((key + start).load(k.lanes, mask) for key in own))
                for row, totals in zip(rows, sums, strict=True):
                    scores = lane_sums([total.value for total in totals])
                    (self.scores + row * self.stride + first).store(scores)

    def _add_values(
        self, partials: Pointer, values: Pointer, next_keys: Pointer, count: Val
    ) -> None:
        k, step, columns = self.k, self.step, self.step.values.shape[-1]
        assert isinstance(columns, int)
        width, by_key = self.width * k.lanes, step.keys.permuted([-1, -2])
        spans = range(0, columns, width)
        for row in k.range(0, self.rows):
            for start in k.range(0, columns, k.lanes):
                (self._partial(partials, row) + RESULTS + start).store(k.constant(0, F32, k.lanes))
        for rows in self._row_tiles():
            results = [self._partial(partials, row) + RESULTS for row in rows]
            for first in k.range(0, count, _KEYS_AT_ONCE):
                for span, left in enumerate(spans):
                    starts = range(left, min(left + width, columns), k.lanes)
                    sums = [[Variable((r + n).load(k.lanes)) for n in starts] for r in results]
                    for key in k.range(first, least(first + _KEYS_AT_ONCE, count)):
                        self._prefetch(next_keys, by_key, count, key, slice(span, None, len(spans)))
                        shares = [(self.scores + row * self.stride + key).load() for row in rows]
                        value = values + key * k.size(step.values.strides[-2])
                        _add_products(
                            sums, shares, (self._up_to(columns, value, n) for n in starts)
                        )
                    for result, totals in zip(results, sums, strict=True):
                        for start, total in zip(starts, totals, strict=True):
                            (result + start).store(total.value)

    def _row_tiles(self) -> Iterator[list[Index]]:
        """Loop over the tiles: each one's rows. A short last tile repeats a row."""
        for top in self.k.range(0, self.rows, self.height):
            yield [least(top + n, self.rows - 1) for n in range(self.height)]

    def _up_to(self, end: int, row: Pointer, start: int) -> Val:
        """The vector at `start` of a row that has `end` elements."""
        k = self.k
        mask = k.first_lanes(end - start, k.lanes) if end - start < k.lanes else None
        return (row + start).load(k.lanes, mask)

    def _prefetch(
        self, entries: Pointer, like: View, count: Val, turn: Index, part: slice = slice(None)
    ) -> None:
        """Fetch one of `count` entries that lie `like` [key, element], or a `part` of its cache
        lines. As `turn` goes from 0 to `count`, this walks all the streams in step."""
        k, width = self.k, like.shape[1]
        assert isinstance(width, int)
        number, apart = k.index(turn), (count + (_STREAMS - 1)) // _STREAMS
        entry = (number & _STREAMS - 1) * apart + (number >> _STREAMS.bit_length() - 1)
        for element in range(0, width, 64 // like.dtype.itemsize)[part]:
            (entries + entry * k.size(like.strides[0]) + element).prefetch(cache_level=2)

    def _to_next_head(self) -> Index:
        moving = [axis for axis, size in self.step.head_loops if size != 1]
        return self.k.size(self.step.keys.strides[moving[-1]]) if moving else 0

    def _partial(self, partials: Pointer, row: Index) -> Pointer:
        return partials + row * self.k.size(self.step.out.strides[-2])


def _add_products(sums: list[list[Variable]], left: list[Val], right: Iterable[Val]) -> None:
    """sums[i][j] += left[i] * right[j], loading each of `right` just before its use."""
    for column, vector in enumerate(right):
        for totals, factor in zip(sums, left, strict=True):
            totals[column].value = multiply_add(factor, vector, totals[column].value)
