"""Telling a changed result from changed rounding.

A rewrite is wrong where the old side is finite and the new one differs. A difference above the
tolerance is still put down to rounding in two cases: it vanishes when both graphs compute in
float64, or the old graph's own result moves about as much when its inputs change in their last
bits. Neither excuses an overflow that only the new side has, nor a tie that it decides otherwise.
"""

from __future__ import annotations

import contextlib
import functools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import DType, Graph, Node, is_float, topological_order
from ge.testing._numbers import (
    describe_gap,
    epsilon,
    gap_between,
    has_few_bits,
    has_infinity,
    has_numbers,
    usual_magnitude,
    where_defined,
    widest,
)
from ge.testing._running import Run, run_all
from ge.testing._seeding import Trial, seeded
from ge.testing._widening import is_array_of, run_widened

_NOISE_MARGIN = 4
_NUDGE = 2.0**-21  # four steps of float32
_GROSS_ERROR = 0.05
_MOST_TURNS = 100  # iterations of a `While`, which made-up inputs may never end
_ROUNDS = re.compile("Round|Rint|Floor|Ceil|Trunc|Sign|Mod")


@dataclass(frozen=True)
class Mismatch:
    """A trial on which the results differ by more than rounding."""

    trial: Trial
    output: int | None  # None if the new graph failed to run
    problem: str
    error: float = math.inf


class Judge:
    """Compares results with those of `before`, which is inferred, as is `after` if there is one."""

    def __init__(self, before: Graph, after: Graph | None, tolerance: float | None = None) -> None:
        self._before, self._after, self.tolerance = before, after, tolerance
        self.trials = 0
        """Those that gave numbers to compare."""
        self.error = 0.0
        """The largest that was accepted."""
        self.fault: GeError | None = None
        """Why `before` last refused a trial."""
        self.gave_up_on_a_loop = False
        """Whether a trial was dropped because a `While` did not end soon."""
        self._usual: dict[int, float] = {}  # the magnitude of each output on real activations

    def attempt(self, trial: Trial, actual: Sequence[Any] | None = None) -> Mismatch | None:
        """Run both graphs. Inputs that the old one refuses prove nothing."""
        try:
            with contextlib.nullcontext() if trial.is_real else ops.limit_turns(_MOST_TURNS):
                return self._attempt(trial, actual)
        except ops.TurnLimitError:
            self.gave_up_on_a_loop = True
            return None

    def _attempt(self, trial: Trial, actual: Sequence[Any] | None) -> Mismatch | None:
        try:
            expected = self._run_before(trial.inputs)
        except ops.TurnLimitError:
            raise
        except GeError as fault:
            self.fault = fault
            return None
        try:
            actual = self._run_after(trial.inputs) if actual is None else actual
        except ops.TurnLimitError:
            raise
        except GeError as fault:
            return Mismatch(trial, None, str(fault))
        return self.compare(trial, dict(enumerate(expected)), actual)

    def agree(self, expected: Sequence[Any], actual: Sequence[Any]) -> bool:
        """Whether the results are plainly alike, in which case they count as a trial."""
        errors = [gap_between(*pair).largest for pair in zip(expected, actual, strict=True)]
        if any(error > self._allowed(index) for index, error in enumerate(errors)):
            return False
        self.error = max(self.error, *errors)
        self._note_magnitudes(dict(enumerate(expected)))
        self.trials += any(map(has_numbers, expected))
        return True

    def compare(
        self, trial: Trial, expected: dict[int, Any], actual: Sequence[Any]
    ) -> Mismatch | None:
        """`expected` has those outputs of `before` that are to be compared, by position."""
        if trial.is_real:
            self._note_magnitudes(expected)
        for index, wanted in expected.items():
            found, allowed = actual[index], self._allowed(index)
            if (gap := gap_between(wanted, found)).largest > allowed:
                found = self._where_old_is_sound(trial, index, wanted, found)
                gap = gap_between(wanted, found)
            if gap.largest <= allowed:
                self.error = max(self.error, gap.largest)
            elif not self._is_rounding(trial, index, wanted, found):
                return Mismatch(trial, index, describe_gap(wanted, found), gap.largest)
        self.trials += any(map(has_numbers, expected.values()))
        return None

    def _note_magnitudes(self, results: dict[int, Any]) -> None:
        for index in results.keys() - self._usual.keys():
            self._usual[index] = usual_magnitude(results[index])

    def _allowed(self, index: int) -> float:
        """The error, as a share of an output's largest magnitude, that needs no explanation."""
        step = epsilon(self._before.outputs[index].dtype)
        usual = 0.0 if not step else 1e-6 if step < 1e-10 else max(5e-5, min(2 * step, 2**-7))
        return max(usual, self.tolerance or 0.0)

    @functools.cached_property
    def _run_before(self) -> ops.Evaluator:
        return ops.Evaluator.of(self._before)

    @functools.cached_property
    def _run_after(self) -> ops.Evaluator:
        assert self._after is not None
        return ops.Evaluator.of(self._after)

    def _where_old_is_sound(self, trial: Trial, index: int, wanted: Any, found: Any) -> Any:
        """`found`, but equal to `wanted` where the old side overflowed or gave NaN."""
        kinds = {value.dtype for value in self._before.inputs if value.dtype.kind in "iu"}
        if is_array_of(found, kinds) and is_array_of(wanted, kinds):
            with contextlib.suppress(GeError):
                exact = run_widened(self._before, trial.inputs, kinds)[index]
                if (found.dtype, found.shape) == (wanted.dtype, wanted.shape):
                    return np.where((exact != wanted) & (exact == found), wanted, found)
        constants = (v.constant for node in self._before.nodes for v in node.outputs)
        is_masked = has_infinity(wanted) and any(map(has_infinity, (*trial.inputs, *constants)))
        # At a boundary all results may vanish, as sigmoid(-100) does, and leave no scale.
        is_extreme = trial.is_boundary or (bool(self.tolerance) and not trial.is_real)
        negligible = is_extreme * self._allowed(index) * self._usual.get(index, 0.0)
        return where_defined(wanted, found, keeps_infinities=is_masked, negligible=negligible)

    def _is_rounding(self, trial: Trial, index: int, wanted: Any, found: Any) -> bool:
        """Whether rounding explains the difference, by the two tests at the top of this file."""
        dtype, allowed = self._before.outputs[index].dtype, self._allowed(index)
        if not isinstance(wanted, np.ndarray) or np.shape(found) != wanted.shape:
            return False
        if getattr(found, "dtype", None) != wanted.dtype:
            return False
        floats = (value for value in self._before.inputs if is_float(value.dtype))
        if trial.is_boundary and not is_float(dtype) and not any(floats):
            return False  # from integers to integers, nothing may round
        gap, is_strict = gap_between(wanted, found), trial.is_real or trial.is_boundary
        if is_strict and gap.largest == math.inf:
            return False
        noise = []
        with contextlib.suppress(GeError), np.errstate(all="ignore"):
            exact = self._in_float64(self._before, trial)[index]
            rounded = exact.astype(dtype)
            noise.append(gap_between(wanted, rounded, only_finite=True))
            is_gross = gap.largest > max(_GROSS_ERROR, _NOISE_MARGIN * noise[0].largest)
            if is_strict and is_gross and self._overflows_anew(trial):
                return False
            if self._after is None:  # an engine may keep more precision than the types say
                gap = min(gap, gap_between(rounded, found, only_finite=True))
            else:
                other = self._in_float64(self._after, trial)[index]
                gap = min(gap, gap_between(exact, other, only_finite=True))
        if gap.largest <= allowed:
            return True
        if trial.has_ties and self._ties_are_exact(trial):
            return False
        if self._after is not None and epsilon(dtype) > 1e-4 and not trial.is_boundary:
            return False  # a narrow type's noise would hide a real change
        with contextlib.suppress(GeError), np.errstate(over="ignore"):
            for inputs in _nudged(trial.inputs):
                noise.append(gap_between(wanted, self._run_before(inputs)[index], only_finite=True))
        limit = widest(*(each for each in noise if each.largest < math.inf))
        return all(error <= _NOISE_MARGIN * bound for error, bound in zip(gap, limit, strict=True))

    def _overflows_anew(self, trial: Trial) -> bool:
        """Whether the new side has more infinite tensors. Its result may be finite, as 1/inf is."""
        if self._after is None:
            return False
        runs = (run_all(graph, trial.inputs) for graph in (self._before, self._after))
        old, new = (sum(map(has_infinity, run.data.values())) for run in runs)
        return new > old

    def _ties_are_exact(self, trial: Trial) -> bool:
        """Whether the two sides meet the same ties, which noise then cannot excuse.

        They do if the new side has the very tensors that the old one first compares or rounds, or
        if neither side rounds anything on the way to such a step.
        """
        old_steps = [node for node in self._before.ops if _is_step(node)]
        if self._after is None or not old_steps:
            return False
        old, new = (run_all(graph, trial.inputs) for graph in (self._before, self._after))
        first = (n for n in old_steps if sum(map(_is_step, topological_order([n]))) == 1)
        operands = (v for node in first for v in node.inputs if v and not v.is_constant)
        if all(any(np.array_equal(old.read(v), x) for x in new.data.values()) for v in operands):
            return True
        new_steps = [node for node in self._after.ops if _is_step(node)]
        return _is_exact_up_to(old_steps, old) and _is_exact_up_to(new_steps, new)

    def _in_float64(self, graph: Graph, trial: Trial) -> list[Any]:
        """In a rewrite, types narrower than the inputs' stay: a cast to one is meant to round."""
        values = self._before.inputs
        if self._after is None:
            values = [value for node in graph.nodes for value in node.outputs]
        floats = (value.dtype for value in values if is_float(value.dtype))
        kinds = {np.dtype(np.float32), *(dtype for dtype in floats if dtype.itemsize > 1)}
        return run_widened(graph, trial.inputs, kinds)


def _is_exact_up_to(steps: Sequence[Node], run: Run) -> bool:
    operands = (value for node in topological_order(steps) for value in node.inputs)
    return all(has_few_bits(x) for x in map(run.read, operands) if isinstance(x, np.ndarray))


def _is_step(node: Node) -> bool:
    """Whether the least change of a float operand may change its result by a lot."""
    if not any(value and is_float(value.dtype) for value in node.inputs):
        return False
    return bool(_ROUNDS.search(node.type)) or not all(is_float(v.dtype) for v in node.outputs)


def _nudged(inputs: Sequence[Any]) -> Iterator[list[Any]]:
    """The inputs, with each element moved up or down by a few steps of float32."""
    wide: list[DType] = [np.dtype(np.float32), np.dtype(np.float64)]
    for step in (_NUDGE, -_NUDGE) if any(is_array_of(x, wide) for x in inputs) else ():
        yield [
            np.asarray(x * (1 + step * seeded(x.shape, x.dtype, number, np.sign)))
            if is_array_of(x, wide)
            else x
            for number, x in enumerate(inputs)
        ]
