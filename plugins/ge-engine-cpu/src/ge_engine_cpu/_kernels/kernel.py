"""What every kernel has: its arguments, its share of the tasks, and scratch memory."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ge.graph import Dim, DType, dims
from ge_engine_cpu._codegen.function import Function
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import I64, U64, Index, Val, across_lanes, maximum, select
from ge_engine_cpu._execution.tables import FAULT_SLOT
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.buffers import Buffer, Temporary
from ge_engine_cpu._tensors.sizes import THREADS
from ge_engine_cpu._tensors.views import View

Loops: TypeAlias = Sequence[tuple[int, Dim]]
"""Axes with their lengths, the outermost first, as `merge_axes` gives them."""
Indexes: TypeAlias = Mapping[int, Index]
"""An index by axis; an axis that is absent is at 0."""


@dataclass(frozen=True)
class Address:
    """An argument of two words: a slot of the frame, and the bytes beyond what that slot holds."""

    buffer: Buffer
    offset: Dim  # in elements


@dataclass(frozen=True)
class Fault:
    """An argument that numbers the node to blame for a failure."""

    node: str


class Kernel(Function):
    """`kernel(arguments, frame, first_task, end_task, worker)`.

    Addresses and varying sizes are arguments, so steps that differ only in those have the same text
    and are compiled once, and a new batch or length compiles nothing.
    """

    def __init__(self, target: Target) -> None:
        super().__init__(target, 5)
        self.lanes = target.lanes
        self.arguments: list[Dim | Address | Fault] = []
        self.task_count: Dim = 0
        self.scratch_buffers: list[Buffer] = []
        self._words = 0
        self._sizes: dict[Dim | Fault, Val] = {}
        self._addresses: dict[Address, Pointer] = {}
        self._places: Mapping[Buffer, Pointer] = {}
        self._part: tuple[Index, Index, Index] | None = None
        with self.at_entry():
            self._table, self._frame = map(self.pointer, self.parameters[:2])

    def size(self, dim: Dim) -> Index:
        """A size as an index. One that varies becomes an argument."""
        return dim if isinstance(dim, int) else self._word(dim)

    def start(self, view: View) -> Pointer:
        """The address of the view's first element, which becomes an argument."""
        if view.buffer in self._places:
            return self._places[view.buffer] + self.size(view.offset)
        address = Address(view.buffer, view.offset)
        if address not in self._addresses:
            with self.at_entry():
                slot, beyond = self._take(address, words=2)
                base = (self._frame + slot).load()
                self._addresses[address] = self.pointer(base + beyond, view.dtype)
        return self._addresses[address]

    def offset(self, view: View, indexes: Indexes) -> Index:
        """How many elements beyond the view's start the one at `indexes` lies."""
        total: Index = 0
        for axis, index in indexes.items():
            if view.strides[axis] != 0:
                total = index * self.size(view.strides[axis]) + total
        return total

    def element(self, view: View, indexes: Indexes) -> Pointer:
        return self.start(view) + self.offset(view, indexes)

    @property
    def worker(self) -> Val:
        """The number of the thread that runs this call."""
        return self.parameters[4]

    def scratch(self, dtype: DType, count: Dim) -> Pointer:
        """Memory of this thread's own, for as long as the step runs."""
        return self.element(self.scratch_shares(dtype, count), {0: self.worker})

    def scratch_shares(self, dtype: DType, count: Dim) -> View:
        """[thread, count]. No two threads share a cache line."""
        share = dims.ceil_div(count, 64) * 64
        self.scratch_buffers.append(Temporary(dtype, share * (THREADS - 1) + count))
        return View(self.scratch_buffers[-1], (THREADS, count), (share, 1))

    def tasks(self, loops: Loops) -> Iterator[dict[int, Index]]:
        """Loop over this call's share of `loops`."""
        count = dims.product(size for _, size in loops)
        if self._part is None:
            self.task_count = count
            share = self.range(self.parameters[2], self.parameters[3])
        else:
            first, end, whole = self._part
            share = self.range(self.size(count) * first // whole, self.size(count) * end // whole)
        for task in share:
            yield self.unravel(task, loops)

    @contextlib.contextmanager
    def within_task(self, places: Mapping[Buffer, Pointer]) -> Iterator[None]:
        """For a step inside another's task: it runs whole, with these buffers at these places."""
        self._part, self._places = (0, 1, 1), places
        yield
        self._part, self._places = None, {}

    @property
    def is_within_task(self) -> bool:
        return bool(self._places)

    @contextlib.contextmanager
    def alongside(self) -> Iterator[None]:
        """For a step after the kernel's first: each call takes the same share of both."""
        first, end = self.parameters[2:4]
        whole = self.index(self.size(self.task_count))
        self._part = first, select(whole > 0, end, 1), maximum(whole, 1)
        yield
        self._part = None

    def unravel(self, number: Index, loops: Loops) -> dict[int, Index]:
        """The indexes of turn `number` of the nested `loops`."""
        indexes: dict[int, Index] = {}
        for axis, size in loops[:0:-1]:
            length = self.size(size) if size != 0 else 1
            quotient = self.index(number).bits_as(U64) // self.index(length).bits_as(U64)
            number, indexes[axis] = quotient.bits_as(I64), number - quotient.bits_as(I64) * length
        return indexes | {axis: number for axis, _ in loops[:1]}

    def nest(self, loops: Loops, unroll: int = 1) -> Iterator[dict[int, Index]]:
        """Nested loops. The inner ones are written out while they total at most `unroll`."""
        if not loops:
            yield {}
            return
        (axis, size), total = loops[0], dims.product(size for _, size in loops)
        indexes: Iterable[Index] = self.range(0, self.size(size))
        if isinstance(size, int) and isinstance(total, int) and total <= unroll:
            indexes = range(size)
        for index in indexes:
            for inner in self.nest(loops[1:], unroll):
                yield {axis: index, **inner}

    def checked(
        self, given: Val, length: Dim, node: str, counts_back: bool, mask: Val | None = None
    ) -> Val:
        """An int64 index from the data. Outside 0..length-1 it fails the run, blaming `node`."""
        size = self.size(length)
        index = select(given < 0, given + size, given) if counts_back else given
        outside = (index < 0) | (index >= size)
        if index.lanes > 1 and mask is not None:
            outside &= mask
        with self.when(across_lanes(operator.or_, outside)):
            self._fail(node, across_lanes(maximum, select(outside, given, -(2**63))), size)
        return index

    def _fail(self, node: str, index: Val, size: Index) -> None:
        for slot, word in enumerate([self._word(Fault(node)), index, size], FAULT_SLOT):
            (self._frame + slot).store_atomic(word)
        self.leave()

    def _word(self, argument: Dim | Fault) -> Val:
        if argument not in self._sizes:
            with self.at_entry():
                (self._sizes[argument],) = self._take(argument, words=1)
        return self._sizes[argument]

    def _take(self, argument: Dim | Address | Fault, words: int) -> list[Val]:
        self.arguments.append(argument)
        self._words += words
        return [(self._table + word).load() for word in range(self._words - words, self._words)]
