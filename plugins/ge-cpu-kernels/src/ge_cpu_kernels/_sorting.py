"""TopK, Sort and SearchSorted.

Elements are compared as integer keys, which order NaN above infinity and need no special cases.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ge.graph import Dim, dims
from ge.ops import axis_of, library
from ge_engine_cpu.language import (
    Kernel,
    Plan,
    Tensor,
    Val,
    any_lane,
    kernel_for,
    minimum,
    select,
)

_MOST_INSERTED = 64  # up to this k, inserting into a sorted list beats sorting batches


def sort_key(x: Val) -> Val:
    """A signed integer of 32 or 64 bits that orders as `x` does. -0 equals 0, and NaN is last."""
    signed = np.dtype(np.int64 if x.dtype.itemsize == 8 else np.int32)
    largest = 2 ** (8 * signed.itemsize - 1) - 1
    if x.dtype.kind == "f":
        bits = (x + 0.0).bits_as(signed)
        return select(x.differs(x), largest, select(bits < 0, bits ^ largest, bits))
    if x.dtype.kind == "u" and x.dtype.itemsize == signed.itemsize:
        return x.to(signed) ^ (-largest - 1)
    return x.to(signed)


@kernel_for(library.TopK, library.TopKV2)
def top_k(op: library.TopK | library.TopKV2, plan: Plan) -> list[Tensor]:
    axis = axis_of(op.dim, op.x.rank)
    if op.k.content is not None:
        return _smallest_keys(op, plan, axis, op.values.shape[axis], op.largest)
    # Room for the whole axis, of which the results are a part.
    given, length = plan.input(op.k).reshaped([]), op.x.shape[axis]
    count = plan.empty(np.int64, [])

    @plan.kernel(cycles=1)
    def read_k(k: Kernel) -> None:
        count[()] = k.checked(given[()], length + 1)

    results = _smallest_keys(op, plan, axis, length, op.largest, count)
    return [result.truncated(axis, count) for result in results]


@kernel_for(library.Sort)
def sort(op: library.Sort, plan: Plan) -> list[Tensor]:
    axis = axis_of(op.axis, op.x.rank)
    return _smallest_keys(op, plan, axis, op.x.shape[axis], op.descending)


def _smallest_keys(
    op: library.TopK | library.TopKV2 | library.Sort,
    plan: Plan,
    axis: int,
    most: Dim,
    descending: bool,
    count: Tensor | None = None,
) -> list[Tensor]:
    """The first `most` elements in sorted order along `axis`, or `count`, and their indices.

    A task is one row. Its first `most` elements seed the candidates. The rest are compared a vector
    at a time with the worst candidate, and few of them get further than that.
    """
    shape = [*op.x.shape[:axis], most, *op.x.shape[axis + 1 :]]
    values = plan.empty(plan.input(op.x).dtype, shape)
    indices = plan.empty(op.node.outputs[1].dtype, shape)
    axis_last = [*(other for other in range(len(shape)) if other != axis), axis]
    x, row_values, row_indices = (
        tensor.transposed(axis_last) for tensor in (plan.input(op.x), values, indices)
    )
    *rows, length = x.shape

    @plan.kernel(cycles=x.size // 2 + values.size * 50, read_once=[x])
    def select_and_sort(k: Kernel) -> None:
        def key_of(element: Val) -> Val:
            return ~sort_key(element) if descending else sort_key(element)

        is_short = isinstance(most, int) and most <= _MOST_INSERTED
        key_type = np.int64 if x.dtype.itemsize == 8 else np.int32
        best = (_SortedList if is_short else _Batches)(k, key_type, most, length)
        for row in k.parallel(*rows):
            wanted = k.size(most) if count is None else count[()]
            with k.when(wanted > 0):
                best.find(lambda place, row=row: key_of(x[*row, place]), wanted)
                for rank in k.range(wanted):
                    index = best.index(rank)
                    row_values[*row, rank], row_indices[*row, rank] = x[*row, index], index

    return [values, indices]


class _SortedList:
    """The best few of a row, kept in order by insertion. Equal keys keep their order."""

    def __init__(self, k: Kernel, key_type: Any, most: Dim, length: Dim) -> None:
        self._k, self._length = k, length
        self._keys, self._indices = k.scratch(key_type, [most]), k.scratch(np.int64, [most])

    def find(self, key_at: Any, wanted: Val) -> None:
        k = self._k
        for index in k.range(wanted):
            self._insert(key_at(index), index, slot=index)
        worst = k.variable(self._keys[wanted - 1])
        for lanes in k.vectors(self._length, start=wanted):
            with k.when(any_lane(lanes.live(key_at(lanes) < worst.value, False))):
                end = minimum(lanes.start + k.lanes, k.size(self._length))
                for index in k.range(end, start=lanes.start):
                    with k.when((key := key_at(index)) < worst.value):
                        self._insert(key, index, slot=wanted - 1)
                        worst.value = self._keys[wanted - 1]

    def index(self, rank: Val) -> Val:
        return self._indices[rank]

    def _insert(self, key: Val, index: Val, slot: Val) -> None:
        """Put an element in place of `slot`, and move it forward past the larger keys."""
        keys, indices, place = self._keys, self._indices, self._k.variable(slot)
        with self._k.loop() as until:
            until(place.value <= 0)
            until(keys[place.value - 1] <= key)
            keys[place.value], indices[place.value] = (
                keys[place.value - 1],
                indices[place.value - 1],
            )
            place.value -= 1
        keys[place.value], indices[place.value] = key, index


class _Batches:
    """The best many of a row. Candidates gather until there are twice as many as wanted; a merge
    sort then drops the worse half, which raises the bar for the rest of the row."""

    def __init__(self, k: Kernel, key_type: Any, most: Dim, length: Dim) -> None:
        self._k, self._length = k, length
        # Two sides, between which merging goes back and forth, each with a spare slot to read.
        shape = [2, dims.minimum(2 * most + k.lanes, length) + 1]
        self._keys, self._indices = k.scratch(key_type, shape), k.scratch(np.int64, shape)
        self._side, self._count = k.variable(0), k.variable(0)

    def find(self, key_at: Any, wanted: Val) -> None:
        k, length = self._k, self._k.size(self._length)
        self._count.value = 0
        for index in k.range(wanted):
            self._append(key_at(index), index, keep=1)
        start, in_order = k.variable(wanted), k.variable(0)
        with k.loop() as until:
            self._keep_best(wanted, in_order.value)
            self._count.value = in_order.value = wanted
            until(start.value >= length)
            worst = self._keys[self._side.value, wanted - 1]
            with k.loop() as until_full:
                end = minimum(start.value + k.lanes, length)
                for lanes in k.vectors(end, start=start.value):
                    with k.when(any_lane(lanes.live(key_at(lanes) < worst, False))):
                        for index in k.range(end, start=start.value):
                            self._append(key := key_at(index), index, (key < worst).to(np.int64))
                start.value = end
                until_full((end >= length) | (self._count.value >= wanted * 2))

    def index(self, rank: Val) -> Val:
        return self._indices[self._side.value, rank]

    def _append(self, key: Val, index: Val, keep: Val | int) -> None:
        """Without a branch: an element that is not kept is overwritten by the next."""
        place = self._side.value, self._count.value
        self._keys[place], self._indices[place] = key, index
        self._count.value += keep

    def _keep_best(self, wanted: Val, in_order: Val) -> None:
        """Sort the new candidates, bottom up, and merge them with the first `in_order`."""
        k, count, run = self._k, self._count.value, self._k.variable(1)
        for array in (self._keys, self._indices):  # to be there whichever side the sort ends on
            for lanes in k.vectors(in_order):
                array[1 - self._side.value, lanes] = array[self._side.value, lanes]
        with k.loop() as until:
            width = run.value
            until(width >= count - in_order)
            for pair in k.range((count - in_order + width * 2 - 1) // (width * 2)):
                first = in_order + pair * width * 2
                middle, end = minimum(first + width, count), minimum(first + width * 2, count)
                self._merge(first, middle, end, stop=end)
            self._side.value, run.value = 1 - self._side.value, width * 2
        self._merge(0, in_order, count, stop=wanted)
        self._side.value = 1 - self._side.value

    def _merge(self, first: Val | int, middle: Val, end: Val, stop: Val) -> None:
        """Merge two runs onto the other side, as far as `stop`. Equal keys keep their order.

        The choices are selects, as branches would be mispredicted half the time.
        """
        k, keys, indices, source = self._k, self._keys, self._indices, self._side.value
        left, right = k.variable(first), k.variable(middle)
        for place in k.range(stop, start=first):
            a, b = left.value, right.value
            from_left = (a < middle) & ((b >= end) | (keys[source, a] <= keys[source, b]))
            taken = select(from_left, a, b)
            keys[1 - source, place] = keys[source, taken]
            indices[1 - source, place] = indices[source, taken]
            step = from_left.to(np.int64)
            left.value, right.value = a + step, b + (1 - step)


@kernel_for(library.SearchSorted)
def search_sorted(op: library.SearchSorted, plan: Plan) -> Tensor:
    """A binary search for each value."""
    sequence, values, out = (
        plan.input(op.sorted_sequence),
        plan.input(op.values),
        plan.output(op.out),
    )
    sorter = op.sorter and plan.input(op.sorter)
    *rows, length = sequence.shape

    @plan.kernel(cycles=values.size * 100, read_once=[values])
    def bisect(k: Kernel) -> None:
        for place in k.parallel(*values.shape):
            row, sought = place[: len(rows)], sort_key(values[place])
            low, high = k.variable(0), k.variable(k.size(length))
            with k.loop() as until:
                until(low.value >= high.value)
                index = middle = (low.value + high.value) >> 1
                if sorter:
                    index = k.checked(sorter[*row, middle], length, negative=True)
                key = sort_key(sequence[*row, index])
                before = key <= sought if op.right else key < sought
                low.value = select(before, middle + 1, low.value)
                high.value = select(before, high.value, middle)
            out[place] = low.value

    return out
