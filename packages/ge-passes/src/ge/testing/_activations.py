"""The inputs that a model is checked on, and the tensors that they give throughout it."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError, InputError
from ge.graph import UNINFERRED, Graph, TensorType, Value, dims, dtype_name, is_float, is_integer
from ge.samples import sample_inputs
from ge.testing._boundaries import Boundaries
from ge.testing._boundaries._masks import model_mask_trials
from ge.testing._boundaries._model_sizes import ModelSizes
from ge.testing._excerpts import level_as_it_was
from ge.testing._rewrites import Rewrite
from ge.testing._running import Run, run_all, sizes_of
from ge.testing._seeding import Trial, size_of

_MOST_SAMPLES = 3
_MANY_ELEMENTS = 10_000_000  # in all of a sample's tensors; a larger model gets two samples


@dataclass
class Sample:
    """One set of inputs for the whole model, with the tensors that it gives."""

    trial: Trial
    sizes: dict[str, int]
    expected: dict[int, Any]
    """The source graph's outputs by position, but for those in `doubts`."""
    doubts: dict[int, str]
    """Why an output cannot be compared: it is random, say."""
    data: dict[Value, Any]
    """The array of each value of the graph that is being compiled."""


class Activations:
    """The source graph runs once for each sample. Each checked rewrite then adds its own values."""

    def __init__(self, graph: Graph, given: Mapping[str, Any]) -> None:
        self.source = source = graph.clone()
        ops.infer_where_possible(source.nodes)
        self.samples: list[Sample] = []
        self.problem = ""
        """Why there are no samples, if there are none."""
        self.boundaries = Boundaries(source)
        fallback = None
        for trial in self._trials(fitted(given, source)):
            run = run_all(source, trial.inputs)
            if not run.faults:
                self.samples.append(_sample(trial, run, graph))
            elif given and not self.samples:
                raise InputError(f"the model does not run on the inputs to verify: {run.faults[0]}")
            elif fallback is None:
                hint = f"; {trial.label} may not suit this model, so give --verify_inputs"
                run.doubts = {value: doubt + hint for value, doubt in run.doubts.items()}
                fallback = _sample(trial, run, graph)
            is_costly = size_of(run.data.values()) > _MANY_ELEMENTS
            if len(self.samples) >= _MOST_SAMPLES - is_costly:
                break
        if fallback is not None and not self.samples:
            self.samples.append(fallback)
        elif self.samples:
            self._add_paddings(graph)

    def _add_paddings(self, graph: Graph) -> None:
        """The sample with the most rows needs the fewest runs to hold every kind of padding."""

        def variants(sample: Sample) -> list[Trial]:
            return list(model_mask_trials(self.source, sample.trial))

        base = min(self.samples, key=lambda s: (1 in s.sizes.values(), len(variants(s))))
        for trial in variants(base):
            if not (run := run_all(self.source, trial.inputs)).faults:
                self.samples.append(_sample(trial, run, graph))
                self.boundaries.coverage.hit("padded masks", {})

    def reaching(
        self, rewrite: Rewrite, level: Graph, values: Sequence[Value]
    ) -> list[tuple[Sample, list[Any]]]:
        """The arrays of `values` before the rewrite, for each sample that gives them all."""
        found = []
        for sample in self.samples:
            with contextlib.suppress(KeyError, GeError):
                found.append((sample, _arrays(sample, rewrite, level, values)))
        return found

    def update(
        self, rewrite: Rewrite, new_values: Sequence[tuple[Sample, dict[Value, Any]]]
    ) -> None:
        """Forget the tensors of the nodes that `rewrite` removed, and keep those of the new."""
        gone = [value for node in rewrite.before if node.is_removed for value in node.outputs]
        for sample in self.samples:
            for value in gone:
                sample.data.pop(value, None)
        for sample, data in new_values:
            sample.data.update(data)

    def _trials(self, given: Mapping[str, Any]) -> Iterator[Trial]:
        """Inputs for the model: the given or seeded ones, then others at other sizes."""
        graph = self.source
        try:
            first = sample_inputs(graph, given=given)
        except InputError as error:
            if given:
                raise
            self.problem = str(error)
            return
        sizes = sizes_of(zip(graph.inputs, first.values(), strict=True))
        model, others = ModelSizes(graph), list(_other_sizes(graph, sizes))
        # Where a window exceeds its axis the model is not meant to run, and engines may differ.
        nonempty = [other for other in others if not model.leaves_empty(other)]
        if model.leaves_empty(sizes) and not nonempty:
            longer = {name: model.limits.clamp(name, max(n, 16)) for name, n in sizes.items()}
            nonempty = [longer] * (not model.limits.gears and not model.leaves_empty(longer))
        if given or not nonempty or not model.leaves_empty(sizes):
            yield Trial(_label("the given" if given else "seeded", sizes), list(first.values()))
        for seed, other in enumerate(nonempty or others, 1):
            with contextlib.suppress(InputError):
                inputs = sample_inputs(graph, sizes=other, seed=seed)
                yield Trial(_label("other seeded", other), list(inputs.values()))


def _sample(trial: Trial, run: Run, graph: Graph) -> Sample:
    """The sample for one run, which was made on a clone of `graph`."""
    named, results = {node.name: node for node in graph.nodes}, dict(enumerate(run.outputs))
    doubts = {i: run.doubts[value] for i, value in results.items() if value in run.doubts}
    expected = {i: run.read(value) for i, value in results.items() if i not in doubts}
    if run.faults and doubts:  # the built model will refuse these inputs too, and give no output
        expected = {}
    data = {named[v.node.name].outputs[v.index]: array for v, array in run.data.items()}
    return Sample(
        trial, sizes_of(zip(graph.inputs, trial.inputs, strict=True)), expected, doubts, data
    )


def _arrays(sample: Sample, rewrite: Rewrite, level: Graph, values: Sequence[Value]) -> list[Any]:
    """A subgraph runs when first needed, on its caller's arguments: taken or not, and once."""
    if any(value not in sample.data and value.constant is None for value in values):
        if (caller := level.parent) is not None:
            for parameter in level.inputs:
                if (argument := ops.bind(caller).argument_for(parameter)) is None:
                    sample.data[parameter] = np.zeros((), parameter.dtype)  # a loop's counter
                else:
                    (sample.data[parameter],) = _arrays(sample, rewrite, caller.graph, [argument])
        whole, inputs = level_as_it_was(rewrite, level), [sample.data[v] for v in level.inputs]
        give_types(whole.graph, inputs)
        ops.infer_where_possible(whole.graph.nodes)
        data = run_all(whole.graph, inputs).data
        sample.data.update(
            (real, data[copy]) for real, copy in whole.copies.items() if copy in data
        )
    return [sample.data[v] if v.constant is None else v.constant for v in values]


def give_types(graph: Graph, inputs: Sequence[Any]) -> None:
    """Where inference has not reached an input, or not since an edit, its array says what it is."""
    for value, array in zip(graph.inputs, inputs, strict=True):
        if not isinstance(array, np.ndarray) or not isinstance(value.type, TensorType):
            continue
        if value.type is UNINFERRED or not _fits(array, value.type):
            value.type = TensorType(array.dtype, tuple(dims.fresh() for _ in array.shape))


def _fits(array: Any, wanted: TensorType) -> bool:
    shape = array.shape if wanted.shape is None else wanted.shape
    return (array.dtype, array.ndim) == (wanted.dtype, len(shape)) and all(
        dim == size or not isinstance(dim, int)
        for dim, size in zip(shape, array.shape, strict=True)
    )


def fitted(given: Mapping[str, Any], graph: Graph) -> dict[str, Any]:
    """The user's arrays in the inputs' own types, since NumPy's defaults are seldom those."""
    arrays, types = dict(given), {value.node.name: value.type for value in graph.inputs}
    for name, array in given.items():
        if name not in types:
            raise InputError(f"the model has no input {name!r}; it has {list(types)}")
        if isinstance(wanted := types[name], TensorType):
            array = np.asarray(array)
            if any(kind(array.dtype) and kind(wanted.dtype) for kind in (is_float, is_integer)):
                array = array.astype(wanted.dtype)
            arrays[name] = array.astype(object) if array.dtype.kind == "U" else array
            if not _fits(arrays[name], wanted):
                found = dtype_name(array.dtype) + dims.show(array.shape)
                raise InputError(f"input {name!r} is given as {found}; the model takes {wanted}")
    return arrays


def _other_sizes(graph: Graph, first: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """Sizes unlike the first and unlike each other, then safer ones, then the first again."""
    candidates = []
    limits = graph.size_limits
    if limits.gears:
        candidates = limits.gears.sizes[::-1]
    elif first:
        lengths = [name for name, size in first.items() if size > 4]
        batches = [name for name in first if name not in lengths]
        uneven = {name: first[name] // 2 + 2 * n - 1 for n, name in enumerate(lengths)}
        candidates = [
            uneven | {name: 2 + n for n, name in enumerate(batches)},
            {name: 1 if first[name] <= 16 else first[name] // 2 for name in lengths}
            | dict.fromkeys(batches, 3),
            {**first, **dict.fromkeys(batches, 2)},
            {**first, **{name: first[name] * 2 for name in lengths}},
        ]
        if len(lengths) > 2:  # a decoder's mask is as long as its cache and its new tokens together
            if limits.ranges:  # each input then has names of its own, which must stay alike
                new, *_, past = sorted(first[name] for name in lengths)
                candidates += [{**first, total: past + new} for total in lengths]
            for batch, total in itertools.product((2, 1), lengths):
                parts = {name: batch + 2 * n + 1 for n, name in enumerate(lengths) if name != total}
                sizes = {**parts, total: sum(parts.values()), **dict.fromkeys(batches, batch)}
                candidates.append(sizes)
    needs = [need for node in graph.nodes for need in node.requirements]
    seen = [first]
    for sizes in candidates:
        sizes.update({name: limits.clamp(name, size) for name, size in sizes.items()})
        known = (n for n in needs if dims.symbols([n.left, n.right]) <= sizes.keys())
        if sizes not in seen and not any(need.complaint(sizes) for need in known):
            seen.append(sizes)
            yield sizes
    if len(seen) == 1:
        yield dict(first)


def _label(kind: str, sizes: Mapping[str, int]) -> str:
    named = ", ".join(f"{name} = {size}" for name, size in sizes.items())
    return f"{kind} inputs" + f" ({named})" * bool(named)
