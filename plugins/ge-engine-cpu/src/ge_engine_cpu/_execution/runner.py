"""A loaded artifact as a Python callable: one native call, with the GIL released."""

from __future__ import annotations

import ctypes
import itertools
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ge.error import InputError
from ge.graph import Array, DType, dims, dtype_named
from ge.hooks import Artifact, KernelTiming, LoadContext
from ge.runtime import ArenaPlan, aligned_bytes
from ge_engine_cpu._execution.library import shared_library
from ge_engine_cpu._execution.pool import driver
from ge_engine_cpu._execution.tables import (
    FAULT_SLOT,
    FIRST_ARRAY_SLOT,
    Program,
    Record,
    kernel_name,
    truncated,
)
from ge_engine_cpu._tensors.sizes import THREADS_NAME

_BINDINGS_KEPT = 64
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
        self._addresses = self._fixed_addresses(self._constants)
        self._sizes = [*map(dims.from_json, program["sizes"])]
        self._names = sorted(dims.symbols(self._sizes) - {THREADS_NAME})
        self._bindings: dict[tuple[int, ...], _Binding] = {}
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
        key = tuple([sizes[name] for name in self._names])
        binding = self._bindings.get(key) or self._bind(key)
        outputs = self._new_outputs(binding.outputs)
        arena = self._arenas.take(binding.arena_bytes)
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
            number, index, size = frame[FAULT_SLOT:FIRST_ARRAY_SLOT]
            node = self._program["faults"][number]
            raise InputError(f"{node} cannot run: index {index} is out of range for size {size}")
        return truncated(self._program, outputs) if self._program["truncated"] else outputs

    timed = __call__

    def _new_outputs(self, types: OutputTypes) -> list[Array]:
        return [np.empty(shape, dtype) for shape, dtype in types]

    def _timed(self, binding: _Binding, frame: Any, pool: int) -> Iterator[KernelTiming]:
        clock = [time.perf_counter()]
        for start, end, part, parts in self._step_calls(binding.words):
            self._driver.run(start, end, frame, pool, part, parts)
            clock.append(time.perf_counter())
        for step, began, ended in zip(self._program["steps"], clock, clock[1:], strict=False):
            flops, traffic = binding.sizes[step["flops"]], binding.sizes[step["bytes"]]
            yield KernelTiming(step["kind"], step["nodes"], began, ended - began, flops, traffic)

    def _bind(self, key: tuple[int, ...]) -> _Binding:
        program = self._program
        sizes = self._evaluated(dict(zip(self._names, key, strict=True)), self._threads)
        blocks = [sizes[number] for number in program["blocks"]]
        offsets, arena_bytes = ArenaPlan(program["stacking"]).offsets(blocks)
        words = self._linked(sizes, self._addresses, offsets)
        whole = [Call(words.ctypes.data, words.ctypes.data + 8 * program["end"])]
        calls = [*self._short_calls(words)]
        if len(self._bindings) >= _BINDINGS_KEPT:
            self._bindings = {}
        binding = _Binding(words, whole, calls, arena_bytes, self._output_types(sizes), sizes)
        self._bindings[key] = binding
        return binding

    def _evaluated(self, named: Mapping[str, int], threads: int) -> list[int]:
        """The value of each of the program's sizes."""
        named = {**named, THREADS_NAME: threads}
        return [dims.evaluate(size, named) for size in self._sizes]

    def _output_types(self, sizes: Sequence[int]) -> OutputTypes:
        return [
            (tuple(sizes[number] for number in shape), dtype_named(dtype))
            for dtype, shape in self._program["outputs"]
        ]

    def _fixed_addresses(self, constants: Mapping[str, Sequence[Array]]) -> Array:
        """What to add to each word of the program, so that it finds kernels and constants."""
        addresses = np.zeros(len(self._program["words"]), np.int64)
        if self._library:
            names = map(kernel_name, range(self._program["kernels"]))
            self._add_bases(addresses, "kernels", [*map(self._library.address, names)])
        for kind, arrays in constants.items():
            self._add_bases(addresses, kind, [array.ctypes.data for array in arrays])
        return addresses

    def _linked(self, sizes: Sequence[int], addresses: Array, offsets: Sequence[int]) -> Array:
        """The program's words, with these sizes, fixed addresses and offsets in the arena."""
        try:
            words = np.array(sizes, np.int64)[self._program["words"]] + addresses
            self._add_bases(words, "blocks", offsets)
        except OverflowError:
            raise MemoryError("the tensors at these sizes are too large to address") from None
        self._add_bases(words, "words", words.ctypes.data + 8 * np.arange(len(words) + 1))
        return words

    def _add_bases(self, words: Array, kind: str, bases: Any) -> None:
        if pairs := self._program["bases"].get(kind):
            positions, numbers = np.array(pairs).T
            words[positions] += np.asarray(bases, np.int64)[numbers]

    def _step_calls(self, words: Array) -> list[Call]:
        """One call for each step."""
        base, program = words.ctypes.data, self._program
        starts = [step["start"] for step in program["steps"]] + [program["end"]]
        return [Call(base + 8 * a, base + 8 * b) for a, b in itertools.pairwise(starts)]

    def _short_calls(self, words: Array) -> Iterator[Call]:
        """The whole program, in calls so short that Ctrl-C is heard. Most need only one."""
        base, program = words.ctypes.data, self._program
        starts = np.array([step["start"] for step in program["steps"]], np.int64)
        tasks, costs = (words[starts + field].tolist() for field in (Record.TASKS, Record.CYCLES))
        first, spent = base, 0
        if sum(costs) > _CYCLES_PER_CALL:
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
