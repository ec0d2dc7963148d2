"""A loaded artifact as a Python callable: one native call, with the GIL released."""

from __future__ import annotations

import ctypes
import itertools
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ge.error import InputError
from ge.graph import Array, DType, dims, dtype_named
from ge.hooks import Artifact, KernelTiming, LoadContext
from ge.runtime import ArenaPlan, aligned_bytes
from ge_engine_cpu._execution.library import shared_library
from ge_engine_cpu._execution.pool import driver
from ge_engine_cpu._execution.tables import FAULT_SLOT, FIRST_ARRAY_SLOT, Program, kernel_name
from ge_engine_cpu._tensors.sizes import THREADS_NAME

_BINDINGS_KEPT = 64

# NumPy's ABI puts the data pointer first in an array; `.ctypes.data` takes five times as long.
_DATA = object.__basicsize__
_word_at = ctypes.c_int64.from_address


class _Binding(NamedTuple):
    """The program at one set of sizes."""

    words: Array
    start: int
    end: int
    arena_bytes: int
    outputs: list[tuple[tuple[int, ...], DType]]
    sizes: list[int]


class _Arenas:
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


_shared: weakref.WeakValueDictionary[None, _Arenas] = weakref.WeakValueDictionary()


class Runner:
    def __init__(self, artifact: Artifact, context: LoadContext, input_count: int) -> None:
        program: Program = artifact.program
        driver_code, kernel_code, *blobs = artifact.blobs
        names = [*map(kernel_name, range(program["kernels"]))]
        self._program, self._threads = program, context.threads
        self._driver = driver(driver_code.tobytes())
        self._library = shared_library(kernel_code.tobytes(), tuple(names)) if names else None
        self._constants = {"weights": context.weights, "blobs": blobs}
        self._addresses = np.zeros(len(program["words"]), np.int64)
        if self._library:
            self._add_bases(self._addresses, "kernels", [*map(self._library.address, names)])
        for kind, arrays in self._constants.items():
            self._add_bases(self._addresses, kind, [array.ctypes.data for array in arrays])
        self._sizes = [*map(dims.from_json, program["sizes"])]
        self._names = sorted(dims.symbols(self._sizes) - {THREADS_NAME})
        self._bindings: dict[tuple[int, ...], _Binding] = {}
        self._frame_type = ctypes.c_int64 * (
            FIRST_ARRAY_SLOT + input_count + len(program["outputs"])
        )
        self._arenas = _shared.setdefault(None, _Arenas())

    def __call__(
        self,
        inputs: Sequence[Array],
        sizes: Mapping[str, int],
        timings: list[KernelTiming] | None = None,
    ) -> list[Array]:
        key = tuple([sizes[name] for name in self._names])
        binding = self._bindings.get(key) or self._bind(key)
        outputs = [np.empty(shape, dtype) for shape, dtype in binding.outputs]
        arena = self._arenas.take(binding.arena_bytes)
        try:
            addresses = [_word_at(id(array) + _DATA).value for array in (*inputs, *outputs)]
            frame = self._frame_type(0, arena[1], 0, 0, 0, *addresses)
            pool = self._driver.pool(self._threads)
            if timings is None:
                self._driver.run(binding.start, binding.end, frame, pool)
            else:
                timings += self._timed(binding, frame, pool)
        finally:
            self._arenas.idle.append(arena)
        if frame[FAULT_SLOT]:
            number, index, size = frame[FAULT_SLOT:FIRST_ARRAY_SLOT]
            node = self._program["faults"][number]
            raise InputError(f"{node} cannot run: index {index} is out of range for size {size}")
        return outputs

    timed = __call__

    def _timed(self, binding: _Binding, frame: Any, pool: int) -> Iterator[KernelTiming]:
        steps = self._program["steps"]
        starts = [binding.start + 8 * step["start"] for step in steps] + [binding.end]
        clock = [time.perf_counter()]
        for start, end in itertools.pairwise(starts):
            self._driver.run(start, end, frame, pool)
            clock.append(time.perf_counter())
        for step, began, ended in zip(steps, clock, clock[1:], strict=False):
            flops, traffic = binding.sizes[step["flops"]], binding.sizes[step["bytes"]]
            yield KernelTiming(step["kind"], step["nodes"], began, ended - began, flops, traffic)

    def _bind(self, key: tuple[int, ...]) -> _Binding:
        program = self._program
        named = {THREADS_NAME: self._threads, **dict(zip(self._names, key, strict=True))}
        sizes = [dims.evaluate(size, named) for size in self._sizes]
        blocks = [sizes[number] for number in program["blocks"]]
        offsets, arena_bytes = ArenaPlan(program["stacking"]).offsets(blocks)
        try:
            words = np.array(sizes, np.int64)[program["words"]] + self._addresses
            self._add_bases(words, "blocks", offsets)
        except OverflowError:
            raise MemoryError("the tensors at these sizes are too large to address") from None
        start = words.ctypes.data
        self._add_bases(words, "words", start + 8 * np.arange(len(words) + 1))
        outputs = [
            (tuple(sizes[number] for number in shape), dtype_named(dtype))
            for dtype, shape in program["outputs"]
        ]
        if len(self._bindings) >= _BINDINGS_KEPT:
            self._bindings = {}
        binding = _Binding(words, start, start + 8 * program["end"], arena_bytes, outputs, sizes)
        self._bindings[key] = binding
        return binding

    def _add_bases(self, words: Array, kind: str, bases: Any) -> None:
        if pairs := self._program["bases"].get(kind):
            positions, numbers = np.array(pairs).T
            words[positions] += np.asarray(bases, np.int64)[numbers]
