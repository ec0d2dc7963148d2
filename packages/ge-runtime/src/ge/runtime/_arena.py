"""The arena planner: buffers whose lifetimes do not meet share memory.

A plan says which blocks lie below which, not where. So it is made once, at typical sizes, and gives
valid offsets for any sizes in one pass. Its size, and the time to make it, are close to linear in
the number of blocks, however many are live at once.
"""

from __future__ import annotations

import bisect
import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ge.runtime._memory import round_up

# First fit compares every two blocks that are live together. Past this many such pairs for each
# block, on average, the planner sweeps over time instead.
_MAX_PAIRS_PER_BLOCK = 64


class Block(NamedTuple):
    """`size` bytes that are needed from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int


@dataclass(frozen=True)
class ArenaPlan:
    """An arrangement of blocks in which no two that are live together overlap, at any sizes."""

    stacking: Sequence[tuple[int, Sequence[int]]]
    """Each block, bottom first, with the blocks directly below it."""
    arena_bytes: int = 0
    """The size of the arena, at the sizes that the plan was made for."""
    live_bytes: Sequence[int] = ()
    """For each step, the bytes of the blocks that are needed then."""

    def offsets(self, sizes: Sequence[int]) -> tuple[list[int], int]:
        """Where each block starts at these sizes, and the size of the arena."""
        starts, ends = [0] * len(sizes), [0] * len(sizes)
        for block, below in self.stacking:
            starts[block] = max([ends[other] for other in below], default=0)
            ends[block] = starts[block] + round_up(sizes[block])
        return starts, max(ends, default=0)


def plan_arena(blocks: Sequence[Block]) -> ArenaPlan:
    """Arrange `blocks` in several ways, and return the plan with the smallest arena."""
    blocks = [block._replace(size=round_up(max(block.size, 1))) for block in blocks]
    sizes, live = [block.size for block in blocks], _live_bytes(blocks)
    plans = []
    for heights in _arrangements(blocks):
        stacking = _stacking(blocks, sorted(range(len(blocks)), key=heights.__getitem__))
        plans.append(ArenaPlan(stacking, ArenaPlan(stacking).offsets(sizes)[1], live))
        if plans[-1].arena_bytes == max(live, default=0):
            break
    return min(plans, key=lambda plan: plan.arena_bytes)


def _arrangements(blocks: Sequence[Block]) -> Iterator[list[int]]:
    """Lists with a height for each block. Only the order of the heights matters.

    No one heuristic is always best, but the best of these is seldom far from the live peak.
    """
    if (neighbours := _overlaps(blocks)) is not None:
        yield _first_fit(blocks, neighbours, lambda b: (-b.size, b.first))
        yield _first_fit(blocks, neighbours, lambda b: -b.size * (b.last - b.first + 1))
        yield _first_fit(blocks, neighbours, lambda b: (b.first, -b.size))
    else:
        yield _sweep(blocks)
        yield _sweep([Block(size, -last, -first) for size, first, last in blocks])
        yield [first - last for _, first, last in blocks]  # optimal where lifetimes nest


def _stacking(blocks: Sequence[Block], bottom_first: Sequence[int]) -> list[tuple[int, list[int]]]:
    """Drop the blocks on a time line in turn, and note those that each one lands on.

    A block hides what it lands on, so there are at most three entries for each block in all.
    """
    # The skyline: from step `edges[i]` until the next edge, `tops[i]` is the topmost block.
    edges = [min((block.first for block in blocks), default=0)]
    tops: list[int | None] = [None]
    stacking = []
    for number in bottom_first:
        _, first, last = blocks[number]
        low, high = bisect.bisect_right(edges, first), bisect.bisect_right(edges, last)
        stacking.append((number, sorted({top for top in tops[low - 1 : high] if top is not None})))
        low, high = bisect.bisect_left(edges, first), bisect.bisect_right(edges, last + 1)
        edges[low:high], tops[low:high] = [first, last + 1], [number, tops[high - 1]]
    return stacking


def _live_bytes(blocks: Sequence[Block]) -> list[int]:
    changes = [0] * max((block.last + 2 for block in blocks), default=1)
    for size, first, last in blocks:
        changes[first] += size
        changes[last + 1] -= size
    return list(itertools.accumulate(changes[:-1]))


def _overlaps(blocks: Sequence[Block]) -> list[list[int]] | None:
    """For each block, those that are live with it; None if there are too many such pairs."""
    neighbours: list[list[int]] = [[] for _ in blocks]
    live: list[int] = []
    allowance = _MAX_PAIRS_PER_BLOCK * len(blocks)
    for i in sorted(range(len(blocks)), key=lambda i: blocks[i].first):
        live = [other for other in live if blocks[other].last >= blocks[i].first]
        if (allowance := allowance - len(live)) < 0:
            return None
        for other in live:
            neighbours[other].append(i)
        neighbours[i] += live
        live.append(i)
    return neighbours


def _first_fit(
    blocks: Sequence[Block], neighbours: list[list[int]], order: Callable[[Block], Any]
) -> list[int]:
    """Put each block in turn into the lowest gap that its placed neighbours leave."""
    starts: dict[int, int] = {}
    for i in sorted(range(len(blocks)), key=lambda i: order(blocks[i])):
        start = 0
        for taken, size in sorted(
            (starts[n], blocks[n].size) for n in neighbours[i] if n in starts
        ):
            if start + blocks[i].size <= taken:
                break
            start = max(start, taken + size)
        starts[i] = start
    return [starts[i] for i in range(len(blocks))]


def _sweep(blocks: Sequence[Block]) -> list[int]:
    """Allocate and free the blocks in the order of time, as a best-fit `malloc` would."""
    heap, starts = _Heap(), [0] * len(blocks)
    live: list[tuple[int, int]] = []  # each block's last step, and its number
    for i in sorted(range(len(blocks)), key=lambda i: (blocks[i].first, -blocks[i].last)):
        while live and live[0][0] < blocks[i].first:
            _, ended = heapq.heappop(live)
            heap.free(starts[ended], starts[ended] + blocks[ended].size)
        starts[i] = heap.allocate(blocks[i].size)
        heapq.heappush(live, (blocks[i].last, i))
    return starts


class _Heap:
    """The gaps below `_top`, indexed by size for allocation and by both ends for merging."""

    def __init__(self) -> None:
        self._top = 0
        self._gaps: list[tuple[int, int]] = []  # sorted; each is a size and a start
        self._end_of: dict[int, int] = {}
        self._start_of: dict[int, int] = {}

    def allocate(self, size: int) -> int:
        position = bisect.bisect_left(self._gaps, (size, 0))
        if position == len(self._gaps):
            self._top += size
            return self._top - size
        start, end = self._take_gap(self._gaps[position][1])
        if start + size < end:
            self.free(start + size, end)
        return start

    def free(self, start: int, end: int) -> None:
        if start in self._start_of:
            start, _ = self._take_gap(self._start_of[start])
        if end in self._end_of:
            _, end = self._take_gap(end)
        if end == self._top:
            self._top = start
        else:
            self._end_of[start], self._start_of[end] = end, start
            bisect.insort(self._gaps, (end - start, start))

    def _take_gap(self, start: int) -> tuple[int, int]:
        end = self._end_of.pop(start)
        del self._start_of[end], self._gaps[bisect.bisect_left(self._gaps, (end - start, start))]
        return start, end
