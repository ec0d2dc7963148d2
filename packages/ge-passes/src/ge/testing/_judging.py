"""Telling a changed result from changed rounding.

A difference above the tolerance is only a suspicion. It is dropped if it vanishes when both graphs
compute in float64, or if the old graph's own result moves as much when its inputs are rounded anew.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import CONSTANT_TYPES, DataType, DType, Graph, Tensor, TensorType, is_float, to_dtype
from ge.testing._numbers import Gap, describe_gap, epsilon, gap_between, has_numbers, widest
from ge.testing._seeding import Trial, seeded

_NOISE_MARGIN = 4
_NUDGE = 2.0**-21  # four steps of float32
_TYPE_ATTRIBUTES = ("dst_type", "dtype")


@dataclass(frozen=True)
class Mismatch:
    trial: Trial
    output: int | None  # None if the new graph failed to run
    problem: str
    error: float = math.inf


class Judge:
    """Compares results with those of `before`, which is inferred, as is `after` if there is one."""

    def __init__(self, before: Graph, after: Graph | None, tolerance: float | None = None) -> None:
        self._before, self._after, self._tolerance = before, after, tolerance
        self.trials = 0
        """Those that gave numbers to compare."""
        self.error = 0.0
        """The largest that was accepted."""
        self.fault: GeError | None = None
        """Why `before` last refused a trial."""

    def attempt(self, trial: Trial, actual: Sequence[Any] | None = None) -> Mismatch | None:
        """Run both graphs. Inputs that the old one refuses prove nothing."""
        try:
            expected = self._run_before(trial.inputs)
        except GeError as fault:
            self.fault = fault
            return None
        try:
            actual = self._run_after(trial.inputs) if actual is None else actual
        except GeError as fault:
            return Mismatch(trial, None, str(fault))
        return self.compare(trial, dict(enumerate(expected)), actual)

    def agree(self, expected: Sequence[Any], actual: Sequence[Any]) -> bool:
        """Whether the results are plainly alike, in which case they count as a trial."""
        errors = [gap_between(*pair).largest for pair in zip(expected, actual, strict=True)]
        if any(error > self._allowed(index) for index, error in enumerate(errors)):
            return False
        self.error = max(self.error, *errors)
        self.trials += any(map(has_numbers, expected))
        return True

    def compare(
        self, trial: Trial, expected: dict[int, Any], actual: Sequence[Any]
    ) -> Mismatch | None:
        """`expected` has those outputs of `before` that are to be compared, by position."""
        for index, wanted in expected.items():
            gap = gap_between(wanted, actual[index], only_finite=trial.has_ties)
            allowed = self._allowed(index)
            if gap.largest <= allowed:
                self.error = max(self.error, gap.largest)
            elif not self._is_rounding(trial, index, wanted, gap, allowed):
                return Mismatch(trial, index, describe_gap(wanted, actual[index]), gap.largest)
        self.trials += any(map(has_numbers, expected.values()))
        return None

    def _allowed(self, index: int) -> float:
        """What an output may change by without a second look."""
        step = epsilon(self._before.outputs[index].dtype)
        usual = 0.0 if not step else 1e-6 if step < 1e-10 else max(5e-5, min(2 * step, 2**-7))
        return max(usual, self._tolerance or 0.0)

    @functools.cached_property
    def _run_before(self) -> ops.Evaluator:
        return ops.Evaluator.of(self._before)

    @functools.cached_property
    def _run_after(self) -> ops.Evaluator:
        assert self._after is not None
        return ops.Evaluator.of(self._after)

    def _is_rounding(self, trial: Trial, index: int, wanted: Any, gap: Gap, allowed: float) -> bool:
        dtype = self._before.outputs[index].dtype
        if not isinstance(wanted, np.ndarray) or (trial.is_real and gap.largest == math.inf):
            return False  # a new overflow on real data is no matter of rounding
        if self._after is not None and self._after.outputs[index].dtype != dtype:
            return False
        noise = []
        with contextlib.suppress(GeError), np.errstate(all="ignore"):
            exact = self._in_float64(self._before, trial)[index]
            noise.append(gap_between(wanted, exact.astype(dtype), only_finite=True))
            if self._after is not None:
                other = self._in_float64(self._after, trial)[index]
                gap = min(gap, gap_between(exact, other, only_finite=trial.has_ties))
        if gap.largest <= allowed:
            return True
        if self._after is not None and epsilon(dtype) > 1e-4:
            return False  # a narrow type's noise would hide a real change
        is_exact = trial.has_ties and len(self._before.ops) == 1  # no rounding decides its ties
        with contextlib.suppress(GeError):
            for inputs in () if is_exact else _nudged(trial.inputs):
                noise.append(gap_between(wanted, self._run_before(inputs)[index]))
        limit = widest(*(each for each in noise if each.largest < math.inf))
        return all(found <= _NOISE_MARGIN * bound for found, bound in zip(gap, limit, strict=True))

    def _in_float64(self, graph: Graph, trial: Trial) -> list[Any]:
        """Types narrower than the inputs' stay: a cast to one of them is meant to round."""
        given = [value.dtype for value in self._before.inputs if is_float(value.dtype)]
        kinds = {np.dtype(np.float32), *(dtype for dtype in given if dtype.itemsize > 1)}
        inputs = [
            array.astype(np.float64) if _is_array_of(array, kinds) else array
            for array in trial.inputs
        ]
        return ops.evaluate(_promoted(graph, kinds), inputs)


def _is_array_of(array: Any, kinds: Collection[DType]) -> bool:
    return isinstance(array, np.ndarray) and array.dtype in kinds


def _nudged(inputs: Sequence[Any]) -> Iterator[list[Any]]:
    wide: list[DType] = [np.dtype(np.float32), np.dtype(np.float64)]
    for step in (_NUDGE, -_NUDGE) if any(_is_array_of(x, wide) for x in inputs) else ():
        yield [
            np.asarray(x * (1 + step * seeded(x.shape, x.dtype, number, np.sign)))
            if _is_array_of(x, wide)
            else x
            for number, x in enumerate(inputs)
        ]


def _promoted(graph: Graph, kinds: Collection[DType]) -> Graph:
    """A copy that has float64 in place of `kinds`."""
    twin = graph.clone()
    for value in twin.inputs:
        if isinstance(value.type, TensorType) and value.dtype in kinds:
            value.type = TensorType(np.dtype(np.float64), value.type.shape)
    for node in twin.get_all_nodes():
        array = node.outputs[0].constant if node.type in CONSTANT_TYPES else None
        if array is not None and array.dtype in kinds:
            node.set_attr("value", Tensor.from_numpy(array.astype(np.float64)))
        for name in _TYPE_ATTRIBUTES:
            number = node.attrs.get(name)
            if isinstance(number, int) and number in list(DataType) and to_dtype(number) in kinds:
                node.set_attr(name, type(number)(DataType.DT_DOUBLE))
    ops.infer_graph(twin)
    return twin
