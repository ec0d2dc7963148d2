"""Sizes at which a rewrite may go wrong: 0, 1, its constants, and the ends of each range."""

from __future__ import annotations

import enum
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import Array, Dim, Graph, TensorType, Value, dims, is_float
from ge.samples import sample_inputs
from ge.testing._boundaries._constants import Numbers
from ge.testing._boundaries._coverage import Coverage
from ge.testing._running import sizes_of
from ge.testing._seeding import Trial, free_inputs, seeded

Sizes = Mapping[str, int]

_LARGEST_RUN = 300_000_000  # elements in all the tensors of the whole model
_SELECTING = re.compile("NonZero|Where|NonMaxSuppression")
_LONG = 67  # for a size without a range: past the usual block sizes, and a multiple of none


@dataclass
class _Budget:
    """Elements in all the tensors of one side: for one trial, and over all that are left."""

    each: int
    left: int

    def affords(self, cost: int) -> bool:
        return cost <= min(self.each, self.left)


class _Kind(enum.StrEnum):
    GEAR = "gears"
    ONE = "size 1 beside longer axes"
    EMPTY = "empty axes"
    END = "the ends of ranges"
    LIMIT = "lengths past windows and tables"
    WELL_PAST = "lengths well past them"
    CONSTANT = "lengths at constants"
    LONG = "long axes"


class ModelSizes:
    """Which sizes the source model can take."""

    def __init__(self, source: Graph) -> None:
        self._source, self.limits = source, source.size_limits
        self._needs = {need for node in source.nodes for need in node.requirements}
        self._dims = {dim for shape in _shapes(source) for dim in shape if not isinstance(dim, int)}
        self._names = dims.symbols([dim for value in source.inputs for dim in _dims_of(value)])
        self.selects = any(_SELECTING.search(node.type) for node in source.get_all_nodes())
        """Whether it keeps elements by their values, so that any number may be left, or none."""

    def allows(self, sizes: Sizes) -> bool:
        """Whether inference knows of nothing against them."""
        try:
            needs = (n for n in self._needs if dims.symbols([n.left, n.right]) <= sizes.keys())
            return not any(need.complaint(sizes) for need in needs) and self._shortest(sizes) >= 0
        except ZeroDivisionError:
            return False

    def leaves_empty(self, sizes: Sizes) -> bool:
        """Whether a tensor is empty though no input is, as when a window exceeds its axis."""
        return 0 not in sizes.values() and self._shortest(sizes) <= 0

    def runs_at(self, sizes: Sizes) -> bool:
        """Whether the model really runs: an index may leave its table, which no type shows."""
        if element_count(self._source, sizes) > _LARGEST_RUN:
            return True
        sizes = {name: size for name, size in sizes.items() if name in self._names}
        try:
            ops.evaluate(self._source, list(sample_inputs(self._source, sizes=sizes).values()))
        except GeError:
            return False
        return True

    def _shortest(self, sizes: Sizes) -> int:
        known = (dim for dim in self._dims if dims.symbols([dim]) <= sizes.keys())
        return min((dims.evaluate(dim, sizes) for dim in known), default=1)


class Resizer:
    """Makes the inputs of one rewrite at other sizes, without running the model up to it."""

    def __init__(
        self,
        model: ModelSizes,
        before: Graph,
        after: Graph,
        start: tuple[Sizes, Sequence[Any]],
        coverage: Coverage,
    ) -> None:
        self._model, self._before, self._after, self._coverage = model, before, after, coverage
        self._start, self._arrays = start
        self._free = free_inputs(before, self._arrays)
        self.untried_limit: str | None = None
        """Set by `trials`, if it was too costly to pass a limit that only one side has."""

    def trials(self, numbers: Numbers, is_first: bool) -> Iterator[tuple[str, Sizes, Trial]]:
        """Each with its kind and all the model's sizes.

        `is_first` says that no rewrite of this form was checked before, so that it may cost more.
        """
        used = {name for value in self._before.inputs for name in dims.symbols(_dims_of(value))}
        names = [name for name in self._start if name in used]
        shown = sizes_of(zip(self._before.inputs, self._arrays, strict=True))
        selected = sorted(used - self._start.keys())  # the model's inputs do not determine these
        is_tensors = all(isinstance(array, np.ndarray) for array in self._arrays)
        if selected or not is_tensors:
            self._coverage.miss("other values of sizes that depend on the data")
            if not (is_tensors and self._model.selects and shown.keys() >= set(selected)):
                return
            self._start = {**self._start, **{name: shown[name] for name in selected}}
        usual = _Budget(4_000_000, 8_000_000)
        declared = _Budget(32_000_000, 64_000_000) if is_first else usual
        limits = _Budget(250_000_000, 500_000_000)
        budgets = dict.fromkeys((_Kind.GEAR, _Kind.END), declared)
        budgets |= dict.fromkeys((_Kind.LIMIT, _Kind.WELL_PAST), limits)
        seen = [self._start]
        for kind, name, options in self._candidates(names, selected, numbers):
            budget = budgets.get(kind, usual)
            allowed = [sizes for sizes in options if self._model.allows(sizes)]
            if any(sizes in seen for sizes in allowed[:1]):
                continue
            sizes = next((sizes for sizes in allowed if budget.affords(self._cost(sizes))), None)
            if sizes is None and allowed:
                self._leave_out(kind, name, allowed[0][name])
            elif sizes is not None and sizes not in seen:
                seen.append(sizes)
                budget.left -= self._cost(sizes)
                if (inputs := self._inputs(sizes)) is not None:
                    where = ", ".join(f"{name} = {sizes[name]}" for name in names + selected)
                    trial = Trial(f"seeded values at {where}", inputs, is_real=False)
                    yield _Kind.LIMIT if kind is _Kind.WELL_PAST else kind, sizes, trial

    def _leave_out(self, kind: _Kind, name: str, size: int) -> None:
        if kind is _Kind.LIMIT:
            self.untried_limit = (
                f"only one side has the number {size - 1}, and {name} = {size} is too large to "
                f"try. If {name} stays below that, give its range in --input_shape"
            )
        else:
            what = f"some {kind}" if kind is _Kind.CONSTANT else f"{name} = {size}"
            self._coverage.miss(f"{what}, in large rewrites")

    def _candidates(
        self, names: Sequence[str], selected: Sequence[str], numbers: Numbers
    ) -> Iterator[tuple[_Kind, str, list[Sizes]]]:
        """A kind of boundary, the size that it concerns, and ways to reach it, the best first."""
        limits = self._model.limits
        geared = limits.gears.symbols if limits.gears else ()
        if limits.gears and (name := next((n for n in names if n in geared), None)):
            for gear in limits.gears.sizes:
                yield _Kind.GEAR, name, [{**self._start, **gear}]
        names = [name for name in names if name not in geared]
        wanted = [(_Kind.ONE, name, 1) for name in (*names, *selected)]
        wanted += [(_Kind.EMPTY, name, 0) for name in (*names, *selected)]
        wanted += [(_Kind.END, name, end) for name in names for end in limits.ranges.get(name, ())]
        wanted += [(_Kind.LIMIT, name, n + 1) for n in sorted(numbers.limits) for name in names]
        for n in sorted(numbers.limits):  # one element past a long window may weigh too little
            wanted += [
                (_Kind.WELL_PAST, name, limits.clamp(name, n * 9 // 8 + 1)) for name in names
            ]
        for step in (1, 0, -1):
            wanted += [(_Kind.CONSTANT, name, n + step) for n in numbers.lengths for name in names]
        wanted += [(_Kind.LONG, name, _LONG) for name in names]
        for kind, name, size in wanted:
            if limits.clamp(name, size) == size:
                yield kind, name, self._ways_to(name, size, geared)
        for name in names:
            if name not in limits.ranges:
                self._coverage.miss(f"the largest {name}, which has no range in --input_shape")

    def _ways_to(self, name: str, size: int, fixed: Sequence[str]) -> list[Sizes]:
        """The other sizes stay, shrink to save time, or follow if the model ties them to it."""
        start, clamp = self._start, self._model.limits.clamp
        others = [other for other in start if other != name and other not in fixed]
        least = {other: clamp(other, 1) for other in others}
        equal = {other: clamp(other, size) for other in others if start[other] == start[name]}
        shifted = [{other: clamp(other, start[other] + size - start[name])} for other in others]
        changes = [least] * (size >= _LONG) + [{}, equal, least | equal, *shifted]
        return [{**start, **change, name: size} for change in changes]

    def _cost(self, sizes: Sizes) -> int:
        return max(element_count(graph, sizes) for graph in (self._before, self._after))

    def _inputs(self, sizes: Sizes) -> list[Any] | None:
        inputs = []
        for seed, (value, array) in enumerate(zip(self._before.inputs, self._arrays, strict=True)):
            if not isinstance(value.type, TensorType) or value.type.shape is None:
                return None
            shape = tuple(dims.evaluate(dim, sizes) for dim in value.shape)
            if min(shape, default=0) < 0:
                return None
            if value.content is not None:  # it holds sizes
                held = [dims.evaluate(dim, sizes) for dim in value.content.ravel().tolist()]
                inputs.append(np.array(held).astype(array.dtype).reshape(shape))
            elif self._free[seed] and shape != array.shape:
                inputs.append(_with_large_ends(seeded(shape, array.dtype, seed + 1)))
            else:
                inputs.append(np.resize(array, shape))
        return inputs


def element_count(graph: Graph, sizes: Sizes) -> int:
    """Of all its tensors but the constants: a measure of what a run costs."""

    def length(dim: Dim) -> int:
        try:
            return dims.evaluate(dim, sizes)
        except (KeyError, ZeroDivisionError):
            return 1

    return sum(math.prod(map(length, shape)) for shape in _shapes(graph))


def _with_large_ends(array: Array) -> Array:
    """So that a lost first or last element shows, even in a maximum over a long axis."""
    array = array.copy()
    if array.size > _LONG and is_float(array.dtype):
        array.flat[0], array.flat[-1] = 5, 6
    return array


def _shapes(graph: Graph) -> Iterator[Sequence[Dim]]:
    values = (value for node in graph.nodes for value in node.outputs if not value.is_constant)
    return (value.type.shape or () for value in values if isinstance(value.type, TensorType))


def _dims_of(value: Value) -> list[Dim]:
    shape = value.type.shape if isinstance(value.type, TensorType) else None
    return [*(shape or ()), *(() if value.content is None else value.content.ravel().tolist())]
