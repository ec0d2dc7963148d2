"""Running a plan: segment after segment, with the named sizes learnt on the way."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ge.engines import Segment, WritesInPlace
from ge.error import GeError, InputError
from ge.graph import Array, Dim, Graph, TensorType, Value, dims
from ge.graph.dims import Requirement
from ge.hooks import KernelTiming, Runnable
from ge.runtime._inputs import Signature, bind_sizes
from ge.runtime._plan import Part

_REMEMBERED = 256  # distinct runs of shapes, after which the checks start afresh


class _Step(NamedTuple):
    run: Runnable
    inputs: list[int]  # slots
    outputs: list[int]
    finished: list[int]
    part: Part


class _Checked(NamedTuple):
    """The sizes after some shapes were found right, and the same for each next set of shapes."""

    sizes: dict[str, int]
    next: dict[tuple[Any, ...], "_Checked"]


class Executor:
    """Checks are made once for each set of shapes, so a repeated run pays only a look-up."""

    def __init__(
        self, graph: Graph, parts: Sequence[Part], load: Callable[[Part], Runnable]
    ) -> None:
        self._signature = Signature(graph)
        slots = {value: slot for slot, value in enumerate(graph.inputs)}
        self._steps = []
        last_use: dict[int, list[int]] = {}
        for part in parts:
            inputs = [slots[value] for value in part.segment.inputs]
            outputs = [slots.setdefault(value, len(slots)) for value in part.segment.outputs]
            self._steps.append(_Step(load(part), inputs, outputs, [], part))
            last_use.update(dict.fromkeys(inputs + outputs, self._steps[-1].finished))
        self._results = [slots.setdefault(value, len(slots)) for value in graph.outputs]
        for slot in last_use.keys() - self._results:
            last_use[slot].append(slot)
        self._blank = [value.constant if value.is_constant else None for value in slots]
        self._checked = _Checked({}, {})
        self._remembered = 0

    def run(
        self,
        inputs: Mapping[str, Any] | Sequence[Any],
        kept: Mapping[str, Any],
        timings: list[KernelTiming] | None = None,
    ) -> list[Any]:
        """`kept` holds arrays that outlive the run, which no result may be."""
        arrays = self._signature.arrays(inputs)
        results = self.results(arrays, timings)
        taken = {*map(id, arrays), *map(id, kept.values())}
        return [owned(result, taken) for result in results]

    def run_for(
        self,
        inputs: Mapping[str, Any] | Sequence[Any],
        kept: Mapping[str, Any],
        wanted: Sequence[int],
        out: Mapping[int, Array],
    ) -> list[Any]:
        """As `run`, for the `wanted` outputs. Those in `out` go there if their shapes agree."""
        arrays, (runnable, segment), last = (
            self._signature.arrays(inputs),
            self.last_segment(),
            None,
        )
        if out and segment and isinstance(runnable, WritesInPlace):
            others = [x for x in (*arrays, *kept.values()) if isinstance(x, np.ndarray)]
            homes = {
                self._results[n]: array
                for n, array in out.items()
                if array.flags.carray and not any(np.may_share_memory(array, x) for x in others)
            }
            into = [homes.get(slot) for slot in self._steps[-1].outputs]
            last = functools.partial(runnable.run_into, arrays=into)
        results = self.results(arrays, last=last)
        taken = {*map(id, arrays), *map(id, kept.values()), *map(id, out.values())}
        return [
            results[n] if results[n] is out.get(n) else owned(results[n], taken) for n in wanted
        ]

    def call(self, arguments: Sequence[Any]) -> list[Any]:
        """As a subgraph, whose results may be its arguments or its constants."""
        return self.results(self._signature.arguments(arguments))

    def checked(self, arguments: Sequence[Any]) -> tuple[list[Any], dict[str, int]]:
        """A subgraph's arguments as its first segment needs them, and the sizes that they show."""
        arrays = self._signature.arguments(arguments)
        return arrays, self._first_check(arrays).sizes

    def segments(self) -> list[tuple[Runnable, Segment]]:
        return [(step.run, step.part.segment) for step in self._steps]

    def last_segment(self) -> tuple[Runnable | None, Segment | None]:
        return (self._steps[-1].run, self._steps[-1].part.segment) if self._steps else (None, None)

    def is_read_once(self, value: Value) -> bool:
        """Whether just one segment takes this input, and it is not an output too."""
        readers = sum(value in step.part.segment.inputs for step in self._steps)
        return readers == 1 and all(user.type != "NetOutput" for user, _ in value.uses)

    def sizes_equal_to(self, size: Dim) -> list[Dim]:
        """What a run requires `size` to equal."""
        needs = (need for step in self._steps for need in step.part.requirements)
        pairs = [(need.left, need.right) for need in needs if need.relation == "equal"]
        return [b if a == size else a for a, b in pairs if size in (a, b)]

    def results(
        self,
        arrays: list[Any],
        timings: list[KernelTiming] | None = None,
        last: Runnable | None = None,
    ) -> list[Any]:
        """The outputs, which may be inputs or constants. `last` stands in for the last segment."""
        data = self._blank.copy()
        data[: len(arrays)] = arrays
        checked = self._first_check(arrays)
        for number, (run, reads, writes, finished, part) in enumerate(self._steps, 1):
            if timings is not None:
                run = functools.partial(_timed, run, part, timings)
            elif last is not None and number == len(self._steps):
                run = last
            results = run([data[slot] for slot in reads], checked.sizes)
            if number < len(self._steps):
                results = [*map(_prepared, results, part.segment.outputs)]
                shapes = _shapes(results)
                checked = checked.next.get(shapes) or self._remember(
                    checked, shapes, _sizes_after(part, results, checked.sizes), number
                )
            for slot, result in zip(writes, results, strict=True):
                data[slot] = result
            for slot in finished:
                data[slot] = None
        return [data[slot] for slot in self._results]

    def _first_check(self, arrays: Sequence[Any]) -> _Checked:
        shapes = _shapes(arrays)
        return self._checked.next.get(shapes) or self._remember(
            self._checked, shapes, self._signature.sizes(arrays), 0
        )

    def _remember(
        self, before: _Checked, shapes: tuple[Any, ...], sizes: dict[str, int], next_step: int
    ) -> _Checked:
        if next_step < len(self._steps):
            _check(self._steps[next_step].part.requirements, sizes)
        self._remembered += 1
        if self._remembered > _REMEMBERED * max(len(self._steps), 1):
            self._checked, self._remembered = _Checked({}, {}), 0
        after = before.next[shapes] = _Checked(sizes, {})
        return after


def _timed(
    run: Runnable,
    part: Part,
    timings: list[KernelTiming],
    inputs: Sequence[Any],
    sizes: Mapping[str, int],
) -> Sequence[Any]:
    if hasattr(run, "timed"):
        return run.timed(inputs, sizes, timings)
    start = time.perf_counter()
    results = run(inputs, sizes)
    names = [node.name for node in part.segment.nodes]
    timings.append(KernelTiming(part.engine.name, names, start, time.perf_counter() - start))
    return results


def _shapes(arrays: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([getattr(array, "shape", None) for array in arrays])


def _prepared(result: Any, value: Value) -> Any:
    """As the next engine may count on finding it."""
    wanted = value.type
    if not isinstance(wanted, TensorType):
        return result
    if type(result) is np.ndarray and result.dtype is wanted.dtype and result.flags.carray:
        return result  # np.require is slow to find that out, and a loop asks in every turn
    return np.require(result, wanted.dtype, ["C", "A", "E"])


def _sizes_after(part: Part, results: Sequence[Any], before: Mapping[str, int]) -> dict[str, int]:
    sizes = dict(before)
    for value, array in zip(part.segment.outputs, results, strict=True):
        if isinstance(value.type, TensorType) and not bind_sizes(value.type, array, sizes):
            raise GeError(
                f"{value.node} gave shape {dims.show(array.shape)}, where {value.type} was inferred"
                + _listed(dims.symbols(value.shape), sizes)
            )
    return sizes


def _check(requirements: Mapping[Requirement, str], sizes: Mapping[str, int]) -> None:
    for requirement, node in requirements.items():
        try:
            complaint = requirement.complaint(sizes)
        except KeyError:  # it is about a size that this very segment finds, and so checks
            continue
        if complaint:
            where = _listed(dims.symbols([requirement.left, requirement.right]), sizes)
            raise InputError(f"{node} cannot run{where}: {complaint}")


def _listed(names: set[str], sizes: Mapping[str, int]) -> str:
    known = [f"{name} = {sizes[name]}" for name in sorted(names & sizes.keys())]
    return f" at {', '.join(known)}" if known else ""


def owned(result: Any, taken: set[int]) -> Any:
    """`result`, copied unless nothing else can reach its memory."""
    if not isinstance(result, np.ndarray):
        return result and [np.array(item, order="C") for item in result]
    if result.base is not None or id(result) in taken or not result.flags.carray:
        return np.array(result, order="C")
    taken.add(id(result))
    return result
