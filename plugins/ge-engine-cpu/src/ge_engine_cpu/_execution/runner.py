"""A loaded artifact as a Python callable: one native call, with the GIL released."""

from __future__ import annotations

import ctypes
import itertools
import math
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from ge.error import InputError
from ge.graph import Array, DType, dims, dtype_named
from ge.hooks import Artifact, KernelTiming, LoadContext
from ge.runtime import ArenaPlan, aligned_bytes
from ge_engine_cpu._execution.library import shared_library
from ge_engine_cpu._execution.pool import driver
from ge_engine_cpu._execution.tables import (
    ARENA_SLOT,
    FAULT_SLOT,
    FIRST_ARRAY_SLOT,
    Program,
    Record,
    Turns,
    kernel_name,
    truncated,
)
from ge_engine_cpu._tensors.sizes import CAPACITY_NAME, THREADS_NAME

_BINDINGS_KEPT = 64
_SPARE_BYTES = 1 << 16  # for each block of the arena, while a cache grows
_LARGEST_HEAP_BLOCK = 31 << 20  # bytes; glibc maps anything from 32 MiB by itself
_CYCLES_PER_CALL = 300_000_000  # about a tenth of a second, after which Python looks for Ctrl-C

# NumPy's ABI puts the data pointer first in an array; `.ctypes.data` takes five times as long.
_DATA = object.__basicsize__
_word_at = ctypes.c_int64.from_address

OutputTypes: TypeAlias = list[tuple[tuple[int, ...], DType]]


class Call(NamedTuple):
    """A call of the driver: these records, and of their tasks the given part."""

    start: int
    end: int
    part: int = 0
    parts: int = 1


class _Binding(NamedTuple):
    """The program at one set of sizes."""

    words: Array
    whole: list[Call]
    interruptible: list[Call]
    arena_bytes: int
    outputs: OutputTypes
    sizes: list[int]


class _Layout(NamedTuple):
    """Where the arena's blocks lie, if they have at most these sizes."""

    blocks: Array
    addresses: Array  # what to add to each word of the program
    bytes: int


class Arenas:
    """The arenas that no call is using. All models share them, and they go with the last."""

    def __init__(self) -> None:
        self.idle: list[tuple[int, int, Array]] = []  # size, address, memory

    def take(self, size: int) -> tuple[int, int, Array]:
        try:
            arena = self.idle.pop()
            if arena[0] >= size:
                return arena
            del arena  # before asking for a larger one
        except IndexError:
            pass
        memory = aligned_bytes(size)
        return size, memory.ctypes.data, memory


_shared: weakref.WeakValueDictionary[None, Arenas] = weakref.WeakValueDictionary()


class Runner:
    def __init__(self, artifact: Artifact, context: LoadContext, input_count: int) -> None:
        program: Program = artifact.program
        driver_code, kernel_code, *blobs = artifact.blobs
        names = [*map(kernel_name, range(program["kernels"]))]
        self._program, self._threads = program, context.threads
        self._driver = driver(driver_code.tobytes())
        self._library = shared_library(kernel_code.tobytes(), tuple(names)) if names else None
        self._constants = {"weights": context.weights, "blobs": blobs}
        self._word_sizes = np.array(program["words"], np.intp)
        self._block_sizes = np.array(program["blocks"], np.intp)
        self._step_starts = np.array([step["start"] for step in program["steps"]], np.intp)
        self._step_costs = self._step_starts + Record.CYCLES
        self._bases = {kind: np.array(pairs).T for kind, pairs in program["bases"].items()}
        self._addresses = self._fixed_addresses(self._constants)
        sizes = [*map(dims.from_json, program["sizes"])]
        self._evaluate = dims.evaluator(sizes)
        self._names = sorted(dims.symbols(sizes) - {THREADS_NAME, CAPACITY_NAME})
        self._kinds: dict[tuple[tuple[int, ...], DType], int] = {}  # a decoder's caches are alike
        self._output_kinds = [
            self._kinds.setdefault((tuple(shape), dtype_named(dtype)), len(self._kinds))
            for dtype, shape in program["outputs"]
        ]
        self._bindings: dict[tuple[int, ...], _Binding] = {}
        self._roomy: _Layout | None = None
        self.caches = program["caches"]
        self._frame_type = ctypes.c_int64 * (
            FIRST_ARRAY_SLOT + input_count + len(program["outputs"])
        )
        self._arenas = _shared.setdefault(None, Arenas())

    def __call__(
        self,
        inputs: Sequence[Array],
        sizes: Mapping[str, int],
        timings: list[KernelTiming] | None = None,
    ) -> list[Array]:
        return self.run_into(inputs, sizes, (), 0, timings)

    timed = __call__

    def run_into(
        self,
        inputs: Sequence[Array],
        sizes: Mapping[str, int],
        arrays: Sequence[Array | None],
        capacity: int = 0,
        timings: list[KernelTiming] | None = None,
    ) -> list[Array]:
        """See `WritesInPlace`."""
        binding = self._binding(sizes, capacity)
        outputs = self._output_arrays(binding.outputs, arrays)
        try:
            arena = self._arenas.take(binding.arena_bytes)
        except MemoryError:
            self._roomy = None  # or smaller steps would ask for as much
            raise
        try:
            addresses = [_word_at(id(array) + _DATA).value for array in (*inputs, *outputs)]
            frame = self._frame_type(0, arena[1], 0, 0, 0, *addresses)
            pool = self._driver.pool(self._threads)
            if timings is None:
                calls = binding.interruptible
                if len(calls) > 1 and threading.current_thread() is not threading.main_thread():
                    calls = binding.whole  # signals go to the main thread alone
                for start, end, part, parts in calls:
                    self._driver.run(start, end, frame, pool, part, parts)
            else:
                timings += self._timed(binding, frame, pool)
        finally:
            self._arenas.idle.append(arena)
        if frame[FAULT_SLOT]:
            raise self._fault(frame)
        return truncated(self._program, outputs) if self._program["truncated"] else outputs

    def run_turns(
        self,
        inputs: Sequence[Array],
        sizes: Mapping[str, int],
        outputs: Sequence[Array],
        condition: Any,
        condition_inputs: Sequence[Array],
        condition_sizes: Mapping[str, int],
    ) -> tuple[int, bool]:
        """See `RunsLoops`."""
        test, turn = condition._binding(condition_sizes), self._binding(sizes)
        cycles = int(turn.words[self._step_costs].sum())
        wanted = min(len(outputs[0]), max(_CYCLES_PER_CALL // max(cycles, 1), 1))
        verdict = np.ones(1, bool)
        arena = self._arenas.take(max(test.arena_bytes, turn.arena_bytes))
        try:
            tests = _frames(wanted, arena[1], [*condition_inputs, np.broadcast_to(verdict, wanted)])
            turns = _frames(wanted, arena[1], [*inputs, *outputs])
            words = [wanted, 0, verdict.ctypes.data]
            for binding, frames in ((test, tests), (turn, turns)):
                words += [*binding.whole[0][:2], frames.ctypes.data, frames[0].nbytes]
            table = np.array(words, np.int64)
            self._driver.turns(self._driver.pool(self._threads), table.ctypes.data)
        finally:
            self._arenas.idle.append(arena)
        done = int(table[Turns.DONE])
        for runner, frames in ((condition, tests), (self, turns)):
            if done < wanted and frames[done, FAULT_SLOT]:
                raise runner._fault(frames[done])
        return done, done < wanted

    def _binding(self, sizes: Mapping[str, int], capacity: int = 0) -> _Binding:
        key = (capacity, *[sizes[name] for name in self._names])
        return self._bindings.get(key) or self._bind(key)

    def _fault(self, frame: Any) -> InputError:
        number, index, size = frame[FAULT_SLOT:FIRST_ARRAY_SLOT]
        node = self._program["faults"][number]
        return InputError(f"{node} cannot run: index {index} is out of range for size {size}")

    def _output_arrays(self, types: OutputTypes, given: Sequence[Array | None]) -> list[Array]:
        if not given:
            return [np.empty(shape, dtype) for shape, dtype in types]
        return [
            array if array is not None and array.shape == shape else np.empty(shape, dtype)
            for (shape, dtype), array in itertools.zip_longest(types, given)
        ]

    def _timed(self, binding: _Binding, frame: Any, pool: int) -> Iterator[KernelTiming]:
        clock = [time.perf_counter()]
        for start, end, part, parts in self._step_calls(binding.words):
            self._driver.run(start, end, frame, pool, part, parts)
            clock.append(time.perf_counter())
        for step, began, ended in zip(self._program["steps"], clock, clock[1:], strict=False):
            flops, traffic = binding.sizes[step["flops"]], binding.sizes[step["bytes"]]
            yield KernelTiming(step["kind"], step["nodes"], began, ended - began, flops, traffic)

    def _bind(self, key: tuple[int, ...]) -> _Binding:
        capacity, *named = key
        sizes = self._evaluated(dict(zip(self._names, named, strict=True)), self._threads, capacity)
        try:
            table = np.array(sizes, np.int64)
            layout = (self._with_room if capacity else self._laid_out)(table[self._block_sizes])
        except OverflowError:
            raise MemoryError("the tensors at these sizes are too large to address") from None
        words = self._linked(table, layout.addresses)
        start = _address(words)
        calls = whole = [Call(start, start + 8 * self._program["end"])]
        if sum(words.take(self._step_costs).tolist()) > _CYCLES_PER_CALL:
            calls = [*self._short_calls(words)]
        binding = _Binding(words, whole, calls, layout.bytes, self._output_types(sizes), sizes)
        if not capacity:  # a growing cache never has one length twice
            if len(self._bindings) >= _BINDINGS_KEPT:
                self._bindings = {}
            self._bindings[key] = binding
            _keep_in_the_heap(binding.outputs)
        return binding

    def _laid_out(self, blocks: Array) -> _Layout:
        offsets, size = ArenaPlan(self._program["stacking"]).offsets(blocks.tolist())
        addresses = self._addresses.copy()
        self._add_bases(addresses, "blocks", offsets)
        return _Layout(blocks, addresses, size)

    def _with_room(self, blocks: Array) -> _Layout:
        """While a cache grows, blocks get room to spare, so that most steps reuse the last plan."""
        last = self._roomy
        if last is None or (blocks > last.blocks).any():
            roomy = np.maximum(blocks + blocks // 4 + _SPARE_BYTES, blocks)  # even if that wraps
            last = self._roomy = self._laid_out(np.maximum(roomy, last.blocks) if last else roomy)
        return last

    def _evaluated(self, named: Mapping[str, int], threads: int, capacity: int) -> list[int]:
        """The value of each of the program's sizes."""
        return self._evaluate({**named, THREADS_NAME: threads, CAPACITY_NAME: capacity})

    def _output_types(self, sizes: Sequence[int]) -> OutputTypes:
        types = [(tuple([sizes[n] for n in shape]), dtype) for shape, dtype in self._kinds]
        return [types[kind] for kind in self._output_kinds]

    def _fixed_addresses(self, constants: Mapping[str, Sequence[Array]]) -> Array:
        """What to add to each word of the program, so that it finds kernels and constants."""
        addresses = np.zeros(len(self._program["words"]), np.int64)
        if self._library:
            names = map(kernel_name, range(self._program["kernels"]))
            self._add_bases(addresses, "kernels", [*map(self._library.address, names)])
        for kind, arrays in constants.items():
            self._add_bases(addresses, kind, [array.ctypes.data for array in arrays])
        return addresses

    def _linked(self, sizes: Array, addresses: Array) -> Array:
        """The program's words, with these sizes and addresses."""
        words = sizes.take(self._word_sizes)
        words += addresses
        if "words" in self._bases:
            positions, numbers = self._bases["words"]
            words[positions] += _address(words) + 8 * numbers
        return words

    def _add_bases(self, words: Array, kind: str, bases: npt.ArrayLike) -> None:
        if kind in self._bases:
            positions, numbers = self._bases[kind]
            words[positions] += np.asarray(bases, np.int64)[numbers]

    def _step_calls(self, words: Array) -> list[Call]:
        """One call for each step."""
        base, program = words.ctypes.data, self._program
        starts = [step["start"] for step in program["steps"]] + [program["end"]]
        return [Call(base + 8 * a, base + 8 * b) for a, b in itertools.pairwise(starts)]

    def _short_calls(self, words: Array) -> Iterator[Call]:
        """The whole program, in calls so short that Ctrl-C is heard."""
        base, program, starts = words.ctypes.data, self._program, self._step_starts
        tasks, costs = (words[starts + field].tolist() for field in (Record.TASKS, Record.CYCLES))
        first, spent = base, 0
        for call, count, cost in zip(self._step_calls(words), tasks, costs, strict=True):
            if spent and spent + cost > _CYCLES_PER_CALL:
                yield Call(first, call.start)
                first, spent = call.start, 0
            # Each part keeps enough tasks to share evenly.
            parts = min(cost // _CYCLES_PER_CALL, count // (8 * self._threads))
            if parts > 1:
                yield from (call._replace(part=part, parts=parts) for part in range(parts))
                first = call.end
            else:
                spent += cost
        yield Call(first, base + 8 * program["end"])


def _address(array: Array) -> int:
    return _word_at(id(array) + _DATA).value


def _frames(turns: int, arena: int, arrays: Sequence[Array]) -> Array:
    """A frame for each turn, with the addresses of that turn's rows of `arrays`."""
    frames = np.zeros((turns, FIRST_ARRAY_SLOT + len(arrays)), np.int64)
    starts, steps = np.array([(x.ctypes.data, x.strides[0]) for x in arrays], np.int64).T
    frames[:, ARENA_SLOT] = arena
    frames[:, FIRST_ARRAY_SLOT:] = starts + np.arange(turns)[:, None] * steps
    return frames


def _keep_in_the_heap(outputs: OutputTypes) -> None:
    """Save the page faults of fresh outputs in each run, which cost more than filling them.

    glibc gives freed memory back to the system once there is twice as much as the largest block
    that it has freed. So free one block, untouched, as large as all the outputs together.
    """
    total = sum(math.prod(shape) * dtype.itemsize for shape, dtype in outputs)
    np.empty(min(total, _LARGEST_HEAP_BLOCK), np.uint8)
