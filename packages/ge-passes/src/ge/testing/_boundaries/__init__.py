"""Checking a rewrite at its boundaries: the values and sizes at which its two sides may differ.

They are chosen from the rewrite itself. `_constants` and `_thresholds` find the numbers that matter
to it. `_values`, `_masks` and `_indexes` make elements from them, and `_sizes` makes shapes.
`_coverage` says what was tried.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence

from ge.graph import Graph
from ge.testing._boundaries import _values
from ge.testing._boundaries._constants import fingerprint, mentioned_numbers
from ge.testing._boundaries._coverage import Coverage
from ge.testing._boundaries._indexes import index_trials, table_sweep
from ge.testing._boundaries._masks import mask_trials
from ge.testing._boundaries._model_sizes import ModelSizes, element_count
from ge.testing._boundaries._sizes import SizeSearch, Start
from ge.testing._judging import Judge, Mismatch
from ge.testing._seeding import Trial, free_inputs, size_of

# The elements that the value trials of one rewrite may compute. A pass mostly does the same in
# every layer, so the first rewrite of each form gets the most.
_FIRST_BUDGET, _LATER_BUDGET = 64_000_000, 2_000_000
_FEWEST_TRIALS = 2
_LONGEST_SWEEP = 8192  # trials


class Boundaries:
    """The boundary checks of one compilation. Rewrites that differ only in weights share one."""

    def __init__(self, source: Graph) -> None:
        self.coverage = Coverage()
        self._model = ModelSizes(source)
        self._settled: dict[Hashable, str | None] = {}
        self._forms: set[Hashable] = set()

    def search(
        self, judge: Judge, before: Graph, after: Graph, starts: Sequence[Start]
    ) -> Mismatch | str | None:
        """The first boundary at which `after` differs from `before`, if there is one.

        A string says why the rewrite cannot be called right, though no difference was found.
        """
        if not before.inputs:
            return None
        # An axis of length 1 hides a wrong axis or broadcast, so start where there are fewest.
        start = min(starts, key=lambda s: (sum(n < 2 for n in s[0].values()), size_of(s[1])))
        if mismatch := self._sweep_tables(judge, before, after, start):
            return mismatch
        key = judge.tolerance, fingerprint(before), fingerprint(after)
        if key in self._settled:
            return self._settled[key]
        numbers = mentioned_numbers(before, after)
        form = tuple(tuple(node.type for node in graph.ops) for graph in (before, after))
        is_first = form not in self._forms
        budget = _FIRST_BUDGET if is_first else _LATER_BUDGET
        for kind, trial in self._value_trials(before, after, start, numbers.values, budget):
            if mismatch := self._attempt(judge, kind, trial):
                return mismatch
        samples = [sizes for sizes, _ in starts]
        resizing = SizeSearch(self._model, (before, after), start, samples, self.coverage)
        if mismatch := resizing.run(judge, numbers, is_first):
            return mismatch
        if judge.gave_up_on_a_loop:
            self.coverage.miss("inputs on which a While loop takes many turns")
        self._forms.add(form)
        self._settled[key] = resizing.why_unchecked
        return resizing.why_unchecked

    def _attempt(self, judge: Judge, kind: str, trial: Trial) -> Mismatch | None:
        earlier = judge.trials
        mismatch = judge.attempt(trial)
        if judge.trials > earlier:
            self.coverage.hit(kind, {})
        return mismatch

    def _sweep_tables(
        self, judge: Judge, before: Graph, after: Graph, start: Start
    ) -> Mismatch | None:
        trials = table_sweep(before, after, start[1])
        for trial in itertools.islice(trials, _LONGEST_SWEEP):
            if mismatch := self._attempt(judge, "every row of changed tables", trial):
                return mismatch
        if next(trials, None):
            self.coverage.miss("the last rows of a changed table")
        return None

    def _value_trials(
        self, before: Graph, after: Graph, start: Start, constants: Sequence[float], budget: int
    ) -> Iterator[tuple[str, Trial]]:
        """The kinds take turns, so that a large rewrite gets the first trial of each."""
        sizes, arrays = start
        free = free_inputs(before, arrays)
        if len(constants) > _values.MOST_CONSTANTS:
            self.coverage.miss(f"constants after the first {_values.MOST_CONSTANTS} of a rewrite")
        pending = {
            "magnitudes that overflow": _values.magnitude_trials(before, after, arrays, free),
            "padded masks": mask_trials(before, arrays, free),
            "values at constants": _values.constant_trials(constants, arrays, free),
            "zeros and non-finite values": _values.special_trials(before, after, arrays, free),
            "the ends of index ranges": index_trials(before, arrays, constants),
        }
        cost = max(element_count(before, sizes), size_of(arrays), 1)
        left = max(budget // cost, _FEWEST_TRIALS)
        for turn in itertools.count():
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
