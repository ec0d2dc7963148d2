"""The arena planner: buffers whose lifetimes do not meet share memory.

A plan says which blocks lie below which, not where. So it is made once, at typical sizes, and gives
valid offsets for any sizes in one pass.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ge.runtime._memory import round_up


class Block(NamedTuple):
    """`size` bytes that are needed from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int


@dataclass(frozen=True)
class ArenaPlan:
    stacking: Sequence[tuple[int, Sequence[int]]]
    """Each block, bottom first, with the blocks that it must lie above."""
    arena_bytes: int = 0
    live_bytes: Sequence[int] = ()
    """At each step."""

    def offsets(self, sizes: Sequence[int]) -> tuple[list[int], int]:
        """Where each block starts at these sizes, and the size of the arena."""
        starts, ends = [0] * len(sizes), [0] * len(sizes)
        for block, below in self.stacking:
            starts[block] = max([ends[other] for other in below], default=0)
            ends[block] = starts[block] + round_up(sizes[block])
        return starts, max(ends, default=0)


# No one order is always best; these three between them are seldom far from the peak of live bytes.
_ORDERS: list[Callable[[Block], Any]] = [
    lambda block: (-block.size, block.first),
    lambda block: -block.size * (block.last - block.first + 1),
    lambda block: (block.first, -block.size),
]


def plan_arena(blocks: Sequence[Block]) -> ArenaPlan:
    blocks = [block._replace(size=round_up(max(block.size, 1))) for block in blocks]
    neighbours, live = _overlaps(blocks), _live_bytes(blocks)
    best: ArenaPlan | None = None
    for order in _ORDERS:
        starts = _place(blocks, neighbours, order)
        size = max((starts[i] + block.size for i, block in enumerate(blocks)), default=0)
        if best is None or size < best.arena_bytes:
            stacking = [
                (i, [other for other in neighbours[i] if starts[other] < starts[i]])
                for i in sorted(starts, key=starts.__getitem__)
            ]
            best = ArenaPlan(stacking, size, live)
        if size == max(live, default=0):
            break
    assert best is not None
    return best


def _live_bytes(blocks: Sequence[Block]) -> list[int]:
    changes = [0] * max((block.last + 2 for block in blocks), default=1)
    for size, first, last in blocks:
        changes[first] += size
        changes[last + 1] -= size
    return list(itertools.accumulate(changes[:-1]))


def _overlaps(blocks: Sequence[Block]) -> list[list[int]]:
    """For each block, those that are live with it."""
    neighbours: list[list[int]] = [[] for _ in blocks]
    live: list[int] = []
    for i in sorted(range(len(blocks)), key=lambda i: blocks[i].first):
        live = [other for other in live if blocks[other].last >= blocks[i].first]
        for other in live:
            neighbours[other].append(i)
        neighbours[i] += live
        live.append(i)
    return neighbours


def _place(
    blocks: Sequence[Block], neighbours: list[list[int]], order: Callable[[Block], Any]
) -> dict[int, int]:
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
    return starts
