"""Checking one rewrite: what it removed against what it put in."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ge import ops
from ge.error import GeError
from ge.graph import CONSTANT_TYPES, Graph, Node, Value
from ge.hooks import Compilation, Event, Options, PassRun, PassSpec, RewriteApplied
from ge.passes import DecomposePass, PatternFusionPass
from ge.testing._activations import Activations, Sample, give_types
from ge.testing._excerpts import Excerpt, excerpt_of
from ge.testing._judging import Judge, Mismatch
from ge.testing._rewrites import Region, Rewrite, same_constant
from ge.testing._running import randomness, run_all, without_kernel
from ge.testing._seeding import SMALL, Trial, size_of, variations
from ge.testing._verdicts import Verdict

_MOST_PARTNERS = 8
_Reached = Sequence[tuple[Sample, list[Any]]]


@dataclass
class Outcome:
    """The verdict on one region, with what a report or a reproducer needs."""

    verdict: Verdict
    region: Region
    excerpt: Excerpt | None = None
    mismatch: Mismatch | None = None
    activations: list[tuple[Sample, dict[Value, Any]]] = field(default_factory=list)
    """The tensors that the new side gave on each sample, which later rewrites will read."""


class RewriteChecker:
    """Checks the regions of one rewrite."""

    def __init__(
        self, spec: PassSpec, options: Options, rewrite: Rewrite, activations: Activations
    ) -> None:
        self._spec, self._options = spec, options
        self._rewrite, self._activations = rewrite, activations

    def check_all(self) -> list[Outcome]:
        """An outcome for each place that was edited, as far as the first failure."""
        outcomes: list[Outcome] = []
        covered: set[Node] = set()
        regions = self._rewrite.regions()
        for position, region in enumerate(regions):
            if region.nodes and covered.issuperset([*region.nodes, *region.frontier]):
                continue
            if region.level.parent and self._rewrite.changes_interface(region.level):
                outcomes.append(_unchecked(region, "it changes the inputs of a subgraph"))
                continue
            outcome = self._check(region)
            if outcome.mismatch is not None:
                outcome = self._checked_together(region, regions[position + 1 :]) or outcome
            outcomes.append(outcome)
            if outcome.mismatch is not None:
                break
            covered.update(outcome.region.nodes, outcome.region.frontier)
        return outcomes

    def _checked_together(self, region: Region, others: Sequence[Region]) -> Outcome | None:
        """Edits that differ one by one may be right together, as two dropped transposes are."""
        same_level = (other for other in others if other.level is region.level)
        failing = (other for other in same_level if self._evaluate(other).mismatch)
        group = [region]
        for other in itertools.islice(failing, _MOST_PARTNERS):
            group.append(other)
            if (whole := self._evaluate(self._rewrite.spanning(group))).verdict.status == "passed":
                return whole
        return None

    def _check(self, region: Region) -> Outcome:
        """Check a region, and on a difference allow for what the pass knew of its neighbours.

        A pass may drop an `Abs` because a `Relu` comes before it. So the pass is run again on the
        region alone, then on ever more of its surroundings. The smallest piece that it rewrites is
        the one that is judged, and that becomes the reproducer.
        """
        outcome = self._evaluate(region)
        if outcome.mismatch is None:
            return outcome
        for context in self._rewrite.surroundings(region):
            if self._is_rewritten_alone(context, region):
                return outcome if context is region else self._evaluate(context)
        caller = region.level.parent
        if caller in self._rewrite.before:
            return _unchecked(region, f"it changes a subgraph together with its caller, {caller}")
        if not states_replacements(self._spec):
            *_, nearby = itertools.islice(self._rewrite.surroundings(region), 4)
            if (wider := self._evaluate(nearby)).verdict.status == "passed":
                return wider
        return outcome

    def _is_rewritten_alone(self, context: Region, region: Region) -> bool:
        """Whether the pass still rewrites `region` when it is given only `context`."""
        subject = [node for node in region.nodes if node not in self._rewrite.added]
        names = {node.name for node in subject or region.frontier}
        try:
            graph = excerpt_of(self._rewrite, context).before.graph
            ops.infer_where_possible(graph.nodes)
            return not names.isdisjoint(apply_alone(self._spec, graph, self._options))
        except GeError:
            return False

    def _evaluate(self, region: Region) -> Outcome:
        """Copy both sides of a region and compare them, or say why that cannot be done."""
        if not region.nodes and all(same_constant(*pair) for pair in self._rewrite.pairs(region)):
            return Outcome(Verdict("passed"), region)
        try:
            excerpt = excerpt_of(self._rewrite, region)
        except GeError as error:
            return _unchecked(region, str(error))
        before, after = excerpt.before.graph, excerpt.after.graph
        if reason := _why_stateful(region, excerpt) or _why_not_comparable(
            [*before.nodes, *after.nodes]
        ):
            return _unchecked(region, reason, excerpt)
        if not excerpt.pairs:  # nothing used what it removed
            return Outcome(Verdict("passed"), region, excerpt)
        reached = self._activations.reaching(self._rewrite, region.level, excerpt.inputs)
        if not reached:
            missing = self._activations.problem or "the nodes before it cannot run"
            return _unchecked(region, missing, excerpt)
        for graph, side in (before, "was"), (after, "is left"):
            try:
                give_types(graph, reached[0][1])
                ops.infer_graph(graph)
            except GeError as error:
                return _unchecked(region, f"the graph {side} invalid: {error}", excerpt)
        return self._judge(region, excerpt, reached)

    def _judge(self, region: Region, excerpt: Excerpt, reached: _Reached) -> Outcome:
        """Compare on the real activations, then on seeded values, then at the boundaries."""
        before = excerpt.before.graph
        judge = Judge(before, excerpt.after.graph, declared_tolerance(self._spec))
        outcome = Outcome(Verdict("passed"), region, excerpt)
        mismatch = _on_activations(judge, excerpt, reached, outcome.activations)
        # Seeded values take the shapes of one small sample: the second, whose sizes are least
        # alike. A subgraph gets those of every sample, since it may be meant for only one.
        in_turn = [inputs for _, inputs in (*reached[1:], reached[0])]
        for number, inputs in enumerate(sorted(in_turn, key=lambda x: max(size_of(x), SMALL))):
            if mismatch is None and (not number or region.level.parent or not judge.trials):
                trials = variations(before, inputs, all_kinds=not number)
                mismatch = next(filter(None, map(judge.attempt, trials)), None)
        untried = None
        if mismatch is None:
            starts = [(sample.sizes, inputs) for sample, inputs in reached]
            boundaries = self._activations.boundaries
            found = boundaries.search(judge, before, excerpt.after.graph, starts)
            mismatch, untried = (None, found) if isinstance(found, str) else (found, None)
        if reason := untried or (mismatch and _why_random(excerpt, mismatch.trial)):
            outcome.verdict = Verdict("unchecked", reason)
        elif mismatch is not None:
            outcome.mismatch = mismatch
            outcome.verdict = Verdict("failed", _problem(mismatch, excerpt), mismatch.error)
        elif judge.trials:
            outcome.verdict = Verdict("passed", error=judge.error)
        else:
            outcome.verdict = Verdict("unchecked", str(judge.fault or "it gave only NaN"))
        return outcome


def _on_activations(
    judge: Judge,
    excerpt: Excerpt,
    reached: _Reached,
    new_values: list[tuple[Sample, dict[Value, Any]]],
) -> Mismatch | None:
    """The smallest sample goes first. The new side's values are added to `new_values`."""
    after, run = excerpt.after, None
    for sample, inputs in sorted(reached, key=lambda found: size_of(found[1])):
        if inputs or run is None:
            run = run_all(after.graph, inputs)
            trial = Trial(f"the activations of {sample.trial.label}", inputs)
            actual = None if run.faults else [*map(run.read, run.outputs)]
            # The old side's results are mostly at hand. They are computed again only on a gap.
            known = [sample.data.get(old) for old, _ in excerpt.pairs]
            is_settled = actual is not None and judge.agree(known, actual)
            if not is_settled and (mismatch := judge.attempt(trial, actual)):
                return mismatch
        data = {real: run.data[copy] for real, copy in after.copies.items() if copy in run.data}
        new_values.append((sample, data))
    return None


def states_replacements(spec: PassSpec) -> bool:
    """Whether the pass only states replacements, which must then equal what they replace."""
    return issubclass(spec.cls or object, PatternFusionPass | DecomposePass)


def declared_tolerance(spec: PassSpec) -> float | None:
    """The `tolerance` of the pass's class, if any. Raises `GeError` if it is no number."""
    tolerance = getattr(spec.cls, "tolerance", None)
    if tolerance is not None and not (isinstance(tolerance, int | float) and tolerance >= 0):
        raise GeError(f"{spec} declares the tolerance {tolerance!r}; give a number, such as 1e-3")
    return tolerance


def apply_alone(spec: PassSpec, graph: Graph, options: Options) -> set[str]:
    """Run one pass and nothing else. Gives the names of the nodes that it edited or bypassed."""
    edited: set[str] = set()

    def note(event: Event) -> None:
        if isinstance(event, RewriteApplied):
            for node, state in event.edits.before.items():
                lost = set(state.inputs) - set(node.inputs) if not node.is_removed else ()
                edited.update([node.name], (value.node.name for value in lost if value))

    run = PassRun(spec, graph, Compilation(options, [note]))
    graph.journal.start()
    try:
        spec.apply(run)
        run.commit()
    finally:
        graph.journal.stop()
    return edited


def _unchecked(region: Region, reason: str, excerpt: Excerpt | None = None) -> Outcome:
    return Outcome(Verdict("unchecked", reason), region, excerpt)


def _why_not_comparable(nodes: Sequence[Node]) -> str | None:
    return without_kernel(nodes) or randomness(nodes)


def _why_random(excerpt: Excerpt, trial: Trial) -> str | None:
    """Whether a plugin's operator is random shows only when it runs."""
    runs = (run_all(side.graph, trial.inputs) for side in (excerpt.before, excerpt.after))
    return next((why for run in runs if not run.faults for why in run.doubts.values()), None)


def _why_stateful(region: Region, excerpt: Excerpt) -> str | None:
    """Which write a read sees depends on the order of the whole graph."""
    for node in region.nodes:
        declared = ops.find(node.type) if node.type not in CONSTANT_TYPES else None
        if declared and (declared.has_effects or node.type == "Assign" or ops.has_effects(node)):
            return f"{node} has effects beyond its outputs"
    for value in itertools.chain(*excerpt.pairs):
        if storage := ops.storage_of(value):
            return f"it concerns the state in {storage.node}"
    return None


def _problem(mismatch: Mismatch, excerpt: Excerpt) -> str:
    if mismatch.output is None:
        return f"on {mismatch.trial.label}, {mismatch.problem}"
    old, _ = excerpt.pairs[mismatch.output]
    return f"on {mismatch.trial.label}, {str(old)!r} differs: {mismatch.problem}"
