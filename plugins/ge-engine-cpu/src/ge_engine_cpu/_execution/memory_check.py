"""`GE_CHECK_MEMORY=1`: any access of a kernel outside its buffers is an error that names it.

The machine code is the one that runs without the check, so a fault of LLVM's is caught like one of
a kernel's. Before each real run, the program is rehearsed with every buffer between inaccessible
pages: once with their ends against those pages, and once with their starts.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph import Array
from ge.hooks import Artifact, KernelTiming, LoadContext, Segment
from ge_engine_cpu._execution.guard_pages import GUARD, faulting_address, guarded_buffers
from ge_engine_cpu._execution.runner import Arenas, OutputTypes, Runner
from ge_engine_cpu._execution.tables import StepFacts

_POISON = 0xFF  # NaN in every float type, so that reading what nothing wrote spoils the result


class CheckedRunner(Runner):
    """A `Runner` that rehearses each run between guard pages, and poisons fresh memory."""

    def __init__(self, artifact: Artifact, context: LoadContext, segment: Segment) -> None:
        super().__init__(artifact, context, len(segment.inputs))
        self._arenas = _PoisonedArenas()
        self._buffer_names = [
            *(f"the input {value}" for value in segment.inputs),
            *(f"the weight {name!r}" for name, _ in artifact.weights),
            *["a precomputed constant"] * len(self._constants["blobs"]),
            *(f"the output {value}" for value in segment.outputs),
            *["the size of an output"] * len(self._program["truncated"]),
            *["a buffer in the arena"] * len(self._program["blocks"]),
        ]

    def run_into(
        self,
        inputs: Sequence[Array],
        sizes: Mapping[str, int],
        arrays: Sequence[Array | None],
        capacity: int = 0,
        timings: list[KernelTiming] | None = None,
    ) -> list[Array]:
        for flush_with_end in (True, False):
            self._rehearse(inputs, self._evaluated(sizes, 1, capacity), flush_with_end)
        return super().run_into(inputs, sizes, arrays, capacity, timings)

    def run_turns(
        self,
        inputs: Sequence[Array],
        sizes: Mapping[str, int],
        outputs: Sequence[Array],
        condition: Any,
        condition_inputs: Sequence[Array],
        condition_sizes: Mapping[str, int],
    ) -> tuple[int, bool]:
        """One turn a call, as each must be rehearsed with the values that it really gets."""
        if not condition([x[0, ...] for x in condition_inputs], condition_sizes)[0]:
            return 0, True
        self([x[0, ...] for x in inputs], sizes)
        one = [x[:1] for x in outputs]
        return super().run_turns(inputs, sizes, one, condition, condition_inputs, condition_sizes)

    def _output_arrays(self, types: OutputTypes, given: Sequence[Array | None]) -> list[Array]:
        outputs = super()._output_arrays(types, given)
        for output, array in itertools.zip_longest(outputs, given):
            if output is not array:
                _bytes(output).fill(_POISON)
        return outputs

    def _rehearse(self, inputs: Sequence[Array], sizes: list[int], flush_with_end: bool) -> None:
        """Run step by step on guarded copies of all buffers, and raise if a guard is touched."""
        given = [*map(_bytes, (*inputs, *self._constants["weights"], *self._constants["blobs"]))]
        outputs = [math.prod(shape) * dtype.itemsize for shape, dtype in self._output_types(sizes)]
        blocks = [sizes[number] for number in self._program["blocks"]]
        buffers = guarded_buffers([*map(len, given), *outputs, *blocks], flush_with_end)
        for number, buffer in enumerate(buffers):
            buffer[:] = given[number] if number < len(given) else _POISON

        # In the order of `_buffer_names`.
        rest = iter(buffers)
        arrays = [*itertools.islice(rest, len(inputs))]
        constants = {kind: [next(rest) for _ in each] for kind, each in self._constants.items()}
        arrays += itertools.islice(rest, len(outputs))
        addresses = self._fixed_addresses(constants)
        self._add_bases(addresses, "blocks", [*map(_address, rest)])
        words = self._linked(np.array(sizes, np.int64), addresses)
        frame = self._frame_type(0, 0, 0, 0, 0, *map(_address, arrays))
        started: list[StepFacts] = []

        def run() -> None:
            for step, call in zip(self._program["steps"], self._step_calls(words), strict=True):
                started.append(step)
                self._driver.run(call.start, call.end, frame, 0, call.part, call.parts)

        if (address := faulting_address(run)) is not None:
            step = started[-1]
            raise GeError(
                f"GE_CHECK_MEMORY: the {step['kind']} kernel of "
                f"{', '.join(map(repr, step['nodes']))} touched {self._place(address, buffers)}. "
                "That is a fault in the kernel, not in the model; `--engine=host` avoids it."
            )

    def _place(self, address: int, buffers: Sequence[Array]) -> str:
        """Where an inaccessible address lies, by the nearest buffer."""
        places = [(GUARD + 1, f"the address {address:#x}, far from all its buffers")]
        for name, buffer in zip(self._buffer_names, buffers, strict=True):
            offset = address - _address(buffer)
            distance = max(-offset, offset - len(buffer))
            places.append((distance, f"byte {offset} of {name}, which has {len(buffer)} bytes"))
        return min(places)[1]


class _PoisonedArenas(Arenas):
    def take(self, size: int) -> tuple[int, int, Array]:
        arena = super().take(size)
        arena[2].fill(_POISON)
        return arena


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _address(buffer: Array) -> int:
    return buffer.ctypes.data
