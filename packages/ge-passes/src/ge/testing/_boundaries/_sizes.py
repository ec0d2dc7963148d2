"""Sizes at which a rewrite may go wrong: 0, 1, its constants, and the ends of each range.

Only the rewrite's own nodes run at these sizes. The whole model runs only after a difference, to
see whether it can take them at all.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Graph, TensorType, Value, dims, is_float
from ge.testing._boundaries._constants import Numbers
from ge.testing._boundaries._coverage import Coverage
from ge.testing._boundaries._model_sizes import ModelSizes, Sizes, element_count
from ge.testing._judging import Judge, Mismatch
from ge.testing._running import sizes_of
from ge.testing._seeding import Trial, free_inputs, seeded

Start = tuple[Sizes, Sequence[Any]]
"""The model's sizes in one sample, and the arrays that then reach a rewrite."""

_LONG = 67  # for a size without a range: past the usual block sizes, and a multiple of none


@dataclass
class _Budget:
    """Elements in all the tensors of one side: for one trial, and over all that are left."""

    each: int
    left: int


class _Kind(enum.StrEnum):
    GEAR = "gears"
    ONE = "size 1 beside longer axes"
    EMPTY = "empty axes"
    END = "the ends of ranges"
    PAST_LIMIT = "lengths past windows and tables"
    WELL_PAST_LIMIT = "lengths well past windows and tables"
    CONSTANT = "lengths at constants"
    LONG = "long axes"


class SizeSearch:
    """Tries one rewrite at other sizes than those of `start`.

    `samples` has the sizes of each sample. Two that are equal in one may have to stay equal.
    """

    def __init__(
        self,
        model: ModelSizes,
        sides: tuple[Graph, Graph],
        start: Start,
        samples: Sequence[Sizes],
        coverage: Coverage,
    ) -> None:
        self._model, self._sides, self._samples, self._coverage = model, sides, samples, coverage
        self._inputs, self._arrays = sides[0].inputs, start[1]
        self._free = free_inputs(sides[0], self._arrays)
        self._used = sorted({name for v in self._inputs for name in dims.symbols(_dims_of(v))})
        self._from_data = [name for name in self._used if name not in start[0]]
        self._start = {**sizes_of(zip(self._inputs, self._arrays, strict=True)), **start[0]}
        self._results: dict[tuple[int, ...], Mismatch | bool] = {}
        """By the sizes that the rewrite uses. False if the old side refused them."""
        self.why_unchecked: str | None = None
        """Set by `run`, if it found no difference and yet cannot call the rewrite right."""

    def run(self, judge: Judge, numbers: Numbers, is_first: bool) -> Mismatch | None:
        """A difference at sizes that the model can take. The first of a form may cost more."""
        is_tensors = all(isinstance(array, np.ndarray) for array in self._arrays)
        if self._from_data or not is_tensors:
            self._coverage.miss("other values of sizes that depend on the data")
            if not (is_tensors and self._model.selects and self._start.keys() >= set(self._used)):
                return None
        self._results[self._own(self._start)] = True
        usual = _Budget(4_000_000, 8_000_000)
        declared = _Budget(32_000_000, 64_000_000) if is_first else usual
        suspect = _Budget(250_000_000, 500_000_000)
        budgets = dict.fromkeys((_Kind.GEAR, _Kind.END), declared)
        budgets |= dict.fromkeys((_Kind.PAST_LIMIT, _Kind.WELL_PAST_LIMIT), suspect)
        for kind, name, ways in self._candidates(numbers):
            if mismatch := self._try(judge, kind, name, ways, budgets.get(kind, usual)):
                return mismatch
        return None

    def _try(
        self, judge: Judge, kind: _Kind, name: str, ways: Sequence[Sizes], budget: _Budget
    ) -> Mismatch | None:
        """Go through the ways to reach one boundary, until one of them settles it."""
        too_costly = None
        for sizes in filter(self._model.allows, ways):
            if (key := self._own(sizes)) not in self._results:
                cost = max(element_count(side, sizes) for side in self._sides)
                if cost > min(budget.each, budget.left):
                    too_costly = too_costly if too_costly is not None else sizes[name]
                    continue
                budget.left -= cost
                self._results[key] = self._compare(judge, kind, sizes)
            if (result := self._results[key]) is True:
                return None
            if isinstance(result, Mismatch):
                if self._model.runs_at(sizes):
                    return result
                if not self._model.runs_at(self._start):
                    self.why_unchecked = (
                        f"it changes the results on {result.trial.label}, and seeded inputs "
                        "cannot show whether the model takes such sizes"
                    )
        if too_costly is not None:
            self._leave_out(kind, name, too_costly)
        return None

    def _compare(self, judge: Judge, kind: _Kind, sizes: Sizes) -> Mismatch | bool:
        if (inputs := self._inputs_at(sizes)) is None:
            return False
        where, earlier = ", ".join(f"{name} = {sizes[name]}" for name in self._used), judge.trials
        if mismatch := judge.attempt(Trial(f"seeded values at {where}", inputs, is_real=False)):
            return mismatch
        if judge.trials > earlier:
            shown = _Kind.PAST_LIMIT if kind is _Kind.WELL_PAST_LIMIT else kind
            self._coverage.hit(shown, {name: sizes[name] for name in self._used})
        return judge.trials > earlier

    def _own(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(sizes[name] for name in self._used)

    def _leave_out(self, kind: _Kind, name: str, size: int) -> None:
        if kind is _Kind.PAST_LIMIT:
            self.why_unchecked = (
                f"only one side has the number {size - 1}, and {name} = {size} is too large to "
                f"try. If {name} stays below that, give its range in --input_shape"
            )
        else:
            what = f"some {kind}" if kind is _Kind.CONSTANT else f"{name} = {size}"
            self._coverage.miss(f"{what}, in large rewrites")

    def _candidates(self, numbers: Numbers) -> Iterator[tuple[_Kind, str, list[Sizes]]]:
        """A kind of boundary, the size that it concerns, and ways to reach it, the best first."""
        limits = self._model.limits
        geared = limits.gears.symbols if limits.gears else ()
        if limits.gears and (name := next((n for n in self._used if n in geared), None)):
            for gear in limits.gears.sizes:
                yield _Kind.GEAR, name, [{**self._start, **gear}]
        varying = [name for name in self._used if name not in geared]
        names = [name for name in varying if name not in self._from_data]
        wanted = [(_Kind.ONE, name, 1) for name in varying]
        wanted += [(_Kind.EMPTY, name, 0) for name in varying]
        wanted += [(_Kind.END, name, end) for name in names for end in limits.ranges.get(name, ())]
        wanted += [
            (_Kind.PAST_LIMIT, name, n + 1) for n in sorted(numbers.limits) for name in names
        ]
        # One element past a long window may weigh too little, and the model may not take many.
        for past in (n + 2 + n // share for share in (64, 8) for n in sorted(numbers.limits)):
            wanted += [(_Kind.WELL_PAST_LIMIT, name, limits.clamp(name, past)) for name in names]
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
        """All the model's sizes, with `name` at `size`.

        The others stay, or shrink to save time. But a model may tie some to it without saying so: a
        mask is as long as its tokens, or as they and a cache together.
        """
        start, clamp = self._start, self._model.limits.clamp
        others = [other for other in start if other != name and other not in fixed]
        least = {other: clamp(other, 1) for other in others}
        changes = [least] * (size >= _LONG) + [{}]
        for sample in (self._samples[0], start):
            tied = (other for other in others if sample.get(other, -1) == sample.get(name))
            equal = {other: clamp(other, size) for other in tied}
            changes += [least | equal] * (size >= _LONG) + [equal, least | equal]
        for other in others:
            changes.append(equal | {other: clamp(other, start[other] + size - start[name])})
        return [{**start, **change, name: size} for change in changes]

    def _inputs_at(self, sizes: Sizes) -> list[Any] | None:
        inputs = []
        for seed, (value, array) in enumerate(zip(self._inputs, self._arrays, strict=True)):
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


def _with_large_ends(array: Array) -> Array:
    """Enlarge the first and last elements, so that dropping one shows even in a long maximum."""
    array = array.copy()
    if array.size > _LONG and is_float(array.dtype):
        array.flat[0], array.flat[-1] = 5, 6
    return array


def _dims_of(value: Value) -> list[Dim]:
    shape = value.type.shape if isinstance(value.type, TensorType) else None
    return [*(shape or ()), *(() if value.content is None else value.content.ravel().tolist())]
