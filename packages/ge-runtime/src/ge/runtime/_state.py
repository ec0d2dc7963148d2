"""A model that feeds some of its outputs back as inputs: a decoder with its key-value cache."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ge.engines import Segment, WritesInPlace
from ge.error import InputError
from ge.graph import Array, Dim, Graph, TensorType, Value, contradicts, dims
from ge.runtime._executor import Executor, owned
from ge.runtime._inputs import Signature
from ge.runtime._memory import mapped_bytes

_LEAST_CAPACITY = 256


class StatefulModel:
    """What `Model.stateful` gives. It holds one conversation, for one thread at a time."""

    def __init__(
        self,
        graph: Graph,
        executor: Executor,
        carried: Mapping[str, str] | None,
        variables: Mapping[str, Array],
    ) -> None:
        self._graph, self._executor, self._variables = graph, executor, variables
        self._pairs = _pairs(graph, carried)
        self._fed = [n for n in range(len(graph.inputs)) if n not in self._pairs.values()]
        self._signature = Signature(graph, [graph.inputs[n] for n in self._fed])
        self._returned = [n for n in range(len(graph.outputs)) if n not in self._pairs]
        self._caches = _GrowingCaches.of(graph, executor, self._pairs)
        self._state: dict[int, Array] = {}  # by input

    def run(self, inputs: Mapping[str, Any] | Sequence[Any]) -> list[Any]:
        """Take the inputs that are not carried, by name or in order, and give the other outputs.

        Raises `InputError` if they do not fit the model or the state, which then stays as it was.
        """
        given = self._signature.arrays(inputs)
        if not self._state:
            self.reset()  # a first step that failed may have made arrays for another batch
        state = self._state or self._initial_state(given)
        arrays = state | dict(zip(self._fed, given, strict=True))
        ordered = [arrays[n] for n in range(len(arrays))]
        results = self._executor.results(ordered, last=self._caches)
        in_place = self._caches.outputs if self._caches else ()
        taken = {*map(id, ordered), *map(id, self._variables.values())}
        self._state = {
            to: results[n] if n in in_place else owned(results[n], taken)
            for n, to in self._pairs.items()
        }
        return [owned(results[n], taken) for n in self._returned]

    def reset(self) -> None:
        """Forget the state, and free its memory."""
        self._state = {}
        self._caches = _GrowingCaches.of(self._graph, self._executor, self._pairs)

    def _initial_state(self, given: Sequence[Any]) -> dict[int, Array]:
        sizes, graph = self._signature.sizes(given), self._graph
        return {
            to: _zeros(graph.inputs[to], graph.outputs[n], sizes, self._executor)
            for n, to in self._pairs.items()
        }


def _pairs(graph: Graph, carried: Mapping[str, str] | None) -> dict[int, int]:
    """For each carried output's number, that of its input."""
    inputs = {value.node.name: n for n, value in enumerate(graph.inputs)}
    outputs = {name: n for n, name in enumerate(graph.output_names)}
    if carried is None:
        renamings = {r"^present\.": "past.", "^present(_key_values)?": "past_key_values"}
        guesses = [(name, re.sub(*pair, name)) for pair in renamings.items() for name in outputs]
        carried = {a: b for a, b in guesses if a.startswith("present") and b in inputs}
    faults = [f"there is no output {name!r}" for name in carried if name not in outputs]
    faults += [f"there is no input {name!r}" for name in carried.values() if name not in inputs]
    if not carried:
        faults.append("no output `present...` has an input `past_key_values...`")
    if len({*carried.values()}) < len(carried):
        faults.append("two outputs are carried to one input")
    if faults:
        raise InputError(
            f"{'; '.join(faults)}. Give `carried` as {{output: input}}, from the outputs "
            f"{_some(outputs)} and the inputs {_some(inputs)}"
        )
    for source, to in carried.items():
        a, b = graph.outputs[outputs[source]].type, graph.inputs[inputs[to]].type
        tensors = isinstance(a, TensorType) and isinstance(b, TensorType) and b.shape is not None
        if not tensors or a.dtype != b.dtype or contradicts(a, b):
            raise InputError(f"output {source!r} is {a}, which input {to!r}, {b}, cannot carry")
    return {outputs[source]: inputs[to] for source, to in carried.items()}


def _some(names: Mapping[str, int]) -> str:
    return ", ".join(map(repr, list(names)[:6])) + ", ..." * (len(names) > 6)


def _zeros(past: Value, present: Value, sizes: Mapping[str, int], executor: Executor) -> Array:
    """The first state: as long as the other inputs say, and empty along an axis that grows."""
    assert isinstance(present.type, TensorType)
    shape = []
    for axis, dim in enumerate(past.shape):
        after = dim if present.type.shape is None else present.type.shape[axis]
        grows = (
            dim != after
            and not isinstance(dim, int)
            and dims.symbols([dim]) <= dims.symbols([after])
        )
        equals = [dim, after, *executor.sizes_equal_to(dim)]
        known = [each for each in equals if dims.symbols([each]) <= sizes.keys()]
        if not grows and not known and dim == after and present.type.shape is not None:
            raise InputError(
                f"no other input tells the size {dim} of the state {past.node.name!r}; "
                "fix it with --input_shape"
            )
        shape.append(dims.evaluate(known[0], sizes) if known and not grows else 0)
    return np.zeros(shape, past.dtype)


class _GrowingCaches:
    """Runs a model's last segment with its caches in roomy arrays, where they grow in place.

    A step writes only beyond the entries that it keeps, so a failed one leaves the state alone.
    """

    def __init__(self, runnable: WritesInPlace, segment: Segment, outputs: set[int]) -> None:
        self.outputs = outputs
        self._runnable, self._results = runnable, segment.outputs
        self._by_length: dict[tuple[Dim, int], list[int]] = defaultdict(list)
        for _, m, axis in runnable.caches:
            self._by_length[segment.outputs[m].shape[axis], axis].append(m)
        self._arrays: list[Array | None] = [None] * len(segment.outputs)
        self._capacity = 0

    @classmethod
    def of(
        cls, graph: Graph, executor: Executor, pairs: Mapping[int, int]
    ) -> _GrowingCaches | None:
        """None unless all the segment's caches are carried, and nothing else reads their arrays."""
        runnable, segment = executor.last_segment()
        if segment is None or not isinstance(runnable, WritesInPlace) or not runnable.caches:
            return None
        carried = {(graph.inputs[to], graph.outputs[n]): n for n, to in pairs.items()}
        found = [(segment.inputs[n], segment.outputs[m]) for n, m, _ in runnable.caches]
        if not all(pair in carried and executor.is_read_once(pair[0]) for pair in found):
            return None
        return cls(runnable, segment, {carried[pair] for pair in found})

    def __call__(self, inputs: Sequence[Any], sizes: Mapping[str, int]) -> list[Any]:
        lengths, roomy = [dims.evaluate(dim, sizes) for dim, _ in self._by_length], list(inputs)
        if max(lengths) > self._capacity or not self._capacity:
            self._grow(inputs, sizes, max(2 * max(lengths), _LEAST_CAPACITY))
        for n, m, _ in self._runnable.caches:
            roomy[n] = self._arrays[m]
        results = self._runnable.run_into(roomy, sizes, self._arrays, self._capacity)
        for ((_, axis), outputs), length in zip(self._by_length.items(), lengths, strict=True):
            in_use = _first(length, axis)
            for m in outputs:
                results[m] = results[m][in_use]
        return results

    def _grow(self, inputs: Sequence[Array], sizes: Mapping[str, int], capacity: int) -> None:
        """Doubling keeps the copies to a constant for each entry. Unused room is never touched."""
        arrays = list(self._arrays)
        for n, m, axis in self._runnable.caches:
            past, shape = inputs[n], [dims.evaluate(dim, sizes) for dim in self._results[m].shape]
            shape[axis] = capacity
            memory = mapped_bytes(math.prod(shape) * past.itemsize)
            arrays[m] = roomy = memory.view(past.dtype).reshape(shape)
            roomy[_first(past.shape[axis], axis)] = past
        self._arrays, self._capacity = arrays, capacity


def _first(count: int, axis: int) -> tuple[slice, ...]:
    return (slice(None),) * axis + (slice(count),)
