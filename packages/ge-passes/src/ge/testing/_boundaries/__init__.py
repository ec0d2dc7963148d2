"""Checking a rewrite at its boundaries: the values and sizes at which its two sides may part.

They are chosen from the rewrite itself. `_constants` finds the numbers that it mentions, `_values`
and `_masks` make elements, `_sizes` makes shapes, and `_coverage` says what was tried.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from ge.graph import Graph
from ge.testing._boundaries._constants import fingerprint, mentioned_numbers
from ge.testing._boundaries._coverage import Coverage
from ge.testing._boundaries._masks import mask_trials
from ge.testing._boundaries._sizes import ModelSizes, Resizer, element_count
from ge.testing._boundaries._values import (
    MOST_CONSTANTS,
    constant_trials,
    magnitude_trials,
    special_trials,
)
from ge.testing._judging import Judge, Mismatch
from ge.testing._seeding import Trial, free_inputs, may_not_end, size_of

_BUDGET = 2_000_000  # elements that the value trials of one rewrite may compute
_FEWEST_TRIALS = 2

Start = tuple[Mapping[str, int], Sequence[Any]]
"""The model's sizes in one sample, and the arrays that then reach a rewrite."""


class Boundaries:
    """The boundary checks of one compilation. Rewrites that differ only in weights share one."""

    def __init__(self, source: Graph) -> None:
        self.coverage = Coverage()
        self._model = ModelSizes(source)
        self._passed: set[Hashable] = set()

    def search(
        self, judge: Judge, before: Graph, after: Graph, starts: Sequence[Start]
    ) -> Mismatch | None:
        """The first boundary at which `after` differs from `before`, if there is one."""
        key = judge.tolerance, fingerprint(before), fingerprint(after)
        if not before.inputs or key in self._passed:
            return None
        if may_not_end(before) or may_not_end(after):
            self.coverage.miss("the boundaries of a rewrite that holds a While loop")
            return None
        # An axis of length 1 hides a wrong axis or broadcast, so start where there are fewest.
        start = min(starts, key=lambda s: (sum(n < 2 for n in s[0].values()), size_of(s[1])))
        numbers = mentioned_numbers(before, after)
        if len(numbers.values) > MOST_CONSTANTS:
            self.coverage.miss(f"values at constants after the first {MOST_CONSTANTS} of a rewrite")
        resizer = Resizer(self._model, before, after, start, self.coverage)
        for kind, trial in self._value_trials(before, after, start, numbers.values):
            if mismatch := self._attempt(judge, kind, trial):
                return mismatch
        for kind, sizes, trial in resizer.trials(numbers.lengths):
            mismatch = self._attempt(judge, kind, trial, sizes)
            if mismatch and self._model.runs_at(sizes):
                return mismatch
        self._passed.add(key)
        return None

    def _attempt(
        self, judge: Judge, kind: str, trial: Trial, sizes: Mapping[str, int] | None = None
    ) -> Mismatch | None:
        earlier = judge.trials
        mismatch = judge.attempt(trial)
        if judge.trials > earlier:
            self.coverage.hit(kind, sizes or {})
        return mismatch

    def _value_trials(
        self, before: Graph, after: Graph, start: Start, constants: Sequence[float]
    ) -> Iterator[tuple[str, Trial]]:
        """The kinds take turns, so that a large rewrite gets the first trial of each."""
        sizes, arrays = start
        free = free_inputs(before, arrays)
        cost = max(element_count(before, sizes), size_of(arrays), 1)
        pending = {
            "magnitudes that overflow": magnitude_trials(before, after, arrays, free),
            "padded masks": mask_trials(before, arrays, free),
            "values at constants": constant_trials(constants, arrays, free),
            "zeros and non-finite values": special_trials(before, after, arrays, free),
        }
        left = max(_BUDGET // cost, _FEWEST_TRIALS)
        for turn in range(left):
            for kind, trials in list(pending.items()):
                if (trial := next(trials, None)) is None:
                    del pending[kind]
                elif turn and left <= 0:
                    self.coverage.miss(f"some {kind}, in large rewrites")
                    del pending[kind]
                else:
                    left -= 1
                    yield kind, trial
            if not pending:
                return
