"""Writing the kernels of fused steps, and the program that calls them."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ge.graph import Dim, dims, dtype_name
from ge.hooks import Artifact, Segment, WeightLayout
from ge.runtime import aligned_copy
from ge_engine_cpu._assembly.memory import Memory, plan_memory
from ge_engine_cpu._assembly.streams import Wave
from ge_engine_cpu._codegen.function import Function
from ge_engine_cpu._codegen.objects import compile_object
from ge_engine_cpu._execution.driver import driver_code, run_streams
from ge_engine_cpu._execution.tables import (
    ARENA_SLOT,
    FIRST_ARRAY_SLOT,
    ZERO_SLOT,
    Program,
    Record,
    StepFacts,
    kernel_name,
)
from ge_engine_cpu._kernels.kernel import Address, Fault, Kernel
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._lowering import Results
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.buffers import Boundary, Fixed, SizeTable, Weight

T = TypeVar("T")
Built: TypeAlias = tuple[Segment, dict[Step, Kernel]]

_recorded: ContextVar[list[Built]] = ContextVar("the segments that were assembled")


@contextlib.contextmanager
def recording() -> Iterator[list[Built]]:
    """Collect the kernels of each segment that is assembled meanwhile, for a listing."""
    built: list[Built] = []
    token = _recorded.set(built)
    try:
        yield built
    finally:
        _recorded.reset(token)


def assemble(
    segment: Segment, waves: Sequence[Wave], results: Results, target: Target, unshared: set[Step]
) -> Artifact:
    """Emit each step's kernel, plan the arena, and compile the kernels into an artifact."""
    together = [[step for stream in wave for step in stream] for wave in waves]
    kernels = {step: Kernel(target) for steps in together for step in steps}
    for step, kernel in kernels.items():
        step.emit_with_borders(kernel)
    _recorded.get([]).append((segment, kernels))
    memory = plan_memory(
        together, {step: k.scratch_buffers for step, k in kernels.items()}, unshared
    )
    writer = _ProgramWriter(kernels, memory, target)
    for wave in waves:
        writer.add(wave)
    program = writer.finish(results)
    codes = driver_code(target), compile_object(writer.functions, target)
    blobs = [np.frombuffer(code, np.uint8) for code in codes]
    blobs += (aligned_copy(buffer.read()).ravel().view(np.uint8) for buffer in writer.fixed)
    live = itertools.chain(memory.plan.live_bytes, itertools.repeat(0))
    timeline = list(zip((facts["nodes"] for facts in program["steps"]), live, strict=False))
    weights, streams = list(writer.weights), max(map(len, waves), default=1)
    return Artifact(program, blobs, weights, memory.plan.arena_bytes, timeline, streams)


class _ProgramWriter:
    """Builds the table of words that the driver walks; `_execution/tables.py` has its layout.

    Sizes, kernels, weights and constants are numbered as they first appear, so each is stored once.
    A word that needs an address is listed in `bases`, and is patched at load time.
    """

    def __init__(self, kernels: Mapping[Step, Kernel], memory: Memory, target: Target) -> None:
        self.functions: dict[str, Function] = {}
        self.weights: dict[tuple[str, WeightLayout], int] = {}
        self.fixed: dict[Fixed, int] = {}
        self._kernels, self._memory, self._target = kernels, memory, target
        self._definitions: dict[str, int] = {}
        self._sizes: dict[Dim, int] = {}
        self._faults: dict[str, int] = {"": 0}  # 0 means that nothing failed
        self._words: list[int] = []
        self._bases: dict[str, list[list[int]]] = {}
        self._tables: list[tuple[int, SizeTable]] = []
        self._steps: list[StepFacts] = []

    def add(self, wave: Wave) -> None:
        """Append the record of a wave: its only step, or its streams."""
        steps, start = [step for stream in wave for step in stream], len(self._words)
        if len(steps) == 1:
            self._step(steps[0])
        else:
            self._streams(wave, sum(step.cycles for step in steps))
        touched = {view.buffer: view for step in steps for view in (*step.reads, *step.writes)}
        self._steps.append(
            StepFacts(
                kind=steps[0].name if len(steps) == 1 else "Streams",
                nodes=list(dict.fromkeys(name for step in steps for name in step.nodes)),
                start=start,
                flops=self._size(sum(step.flops for step in steps)),
                bytes=self._size(sum(v.footprint * v.dtype.itemsize for v in touched.values())),
            )
        )

    def finish(self, results: Results) -> Program:
        """Append the size tables, and give the whole program."""
        end = len(self._words)
        for position, table in self._tables:
            self._bases.setdefault("words", []).append([position, len(self._words)])
            for item in table.items:
                self._word(item)
        shapes: Any = [[dtype_name(v.dtype), [*map(self._size, v.shape)]] for v in results.arrays]
        blocks = [*map(self._size, self._memory.block_bytes)]
        return Program(
            kernels=len(self.functions),
            sizes=[*map(dims.to_json, self._sizes)],
            words=self._words,
            end=end,
            bases=self._bases,
            blocks=blocks,
            stacking=self._memory.plan.stacking,
            outputs=shapes,
            truncated=results.truncated,
            caches=results.caches,
            faults=list(self._faults),
            steps=self._steps,
        )

    def _step(self, step: Step) -> None:
        kernel = self._kernels[step]
        with self._record(kernel, kernel.task_count, step.cycles):
            for argument in kernel.arguments:
                if isinstance(argument, Address):
                    self._address(argument)
                elif isinstance(argument, Fault):
                    self._word(_number(self._faults, argument.node))
                else:
                    self._word(argument)

    def _streams(self, wave: Wave, cycles: Dim) -> None:
        """One record that holds the others. Its arguments say where each stream starts and ends."""
        with self._record(run_streams(self._target), len(wave), cycles):
            bounds = range(len(self._words), len(self._words) + len(wave) + 1)
            for _ in bounds:
                self._word(0)
            for bound, stream in zip(bounds, [*wave, []], strict=True):
                self._bases.setdefault("words", []).append([bound, len(self._words)])
                for step in stream:
                    self._step(step)

    @contextlib.contextmanager
    def _record(self, function: Function, tasks: Dim, cycles: Dim) -> Iterator[None]:
        """Write a record's header. The block writes its arguments."""
        number, start = _number(self._definitions, function.definition()), len(self._words)
        self.functions.setdefault(kernel_name(number), function)
        self._word(0, "kernels", number)
        for size in (0, tasks, cycles):
            self._word(size)
        yield
        self._words[start + Record.LENGTH] = self._size(len(self._words) - start)

    def _address(self, address: Address) -> None:
        """Write an address as two words: a slot of the frame, and an offset from its value."""
        buffer, beyond = address.buffer, address.offset * address.buffer.dtype.itemsize
        if isinstance(buffer, Boundary):
            self._word(FIRST_ARRAY_SLOT + buffer.number)
            self._word(beyond)
        elif isinstance(buffer, Weight):
            self._word(ZERO_SLOT)
            self._word(beyond, "weights", _number(self.weights, (buffer.name, buffer.layout)))
        elif isinstance(buffer, Fixed):
            self._word(ZERO_SLOT)
            self._word(beyond, "blobs", _number(self.fixed, buffer))
        elif isinstance(buffer, SizeTable):
            self._word(ZERO_SLOT)
            self._tables.append((len(self._words), buffer))
            self._word(beyond)
        else:
            self._word(ARENA_SLOT)
            self._word(beyond, "blocks", self._memory.block_of[buffer])

    def _word(self, size: Dim, base: str = "", number: int = 0) -> None:
        if base:
            self._bases.setdefault(base, []).append([len(self._words), number])
        self._words.append(self._size(size))

    def _size(self, size: Dim) -> int:
        return _number(self._sizes, size)


def _number(numbers: dict[T, int], key: T) -> int:
    return numbers.setdefault(key, len(numbers))
