"""The observer behind `--verify`.

It reads the compilation's trace, so no pass has to help. In the order of the work:

- `_activations` runs the source graph on a few samples, and keeps every tensor.
- `_rewrites` turns the edits of one rewrite into regions: the nodes that changed.
- `_excerpts` copies a region into two small graphs, the old side and the new side.
- `_checking` runs both on the tensors that reach them, on seeded values (`_seeding`), and on the
  values and sizes at which they are likeliest to differ (`_boundaries`).
- `_judging` decides whether a difference is more than rounding.
- `_reproducers` saves a failure, for `ge replay`.
- `_end_to_end` finally compares the built model with the source graph.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ge import ops
from ge.graph import Edits, Graph
from ge.hooks import (
    Event,
    Model,
    ModelBuilt,
    Options,
    PassEnded,
    PassSpec,
    RewriteApplied,
    StageEnded,
)
from ge.passes._region import show_nodes
from ge.samples import read_inputs
from ge.testing._activations import Activations
from ge.testing._checking import Outcome, RewriteChecker, declared_tolerance, states_replacements
from ge.testing._end_to_end import (
    Comparison,
    Runner,
    compare_with_source,
    lowers_precision,
    runner_of,
)
from ge.testing._reproducers import save_model_case, save_rewrite_case
from ge.testing._rewrites import Rewrite, merged
from ge.testing._verdicts import Verdict, VerificationError

FIRST_STAGE, LAST_STAGE = "PreRunBegin", "PreRunAfterOptimizeGraphBeforeBuild"
_LISTED = 6


@dataclass(frozen=True)
class Check:
    """The verdict on one rewrite."""

    spec: PassSpec
    nodes: str
    verdict: Verdict


@dataclass
class _FailedStep:
    """A step of a hand-written pass that changed the results, which its later steps may mend."""

    outcome: Outcome
    first_check: int
    graph: Graph
    edits: Edits


class Verifier:
    """Checks each rewrite as it is made, and raises `VerificationError` at the first wrong one.

    `given` is an `.npz` file or arrays by name. Reproducers go into `folder`, if there is one.
    """

    def __init__(
        self, options: Options, given: str | Mapping[str, Any], folder: Path | None
    ) -> None:
        self._options, self._given, self._folder = options, given, folder
        self._activations: Activations | None = None
        self._unfinished: Edits | None = None  # of a rewrite that still has unconnected inputs
        self._inputs_changed = ""  # says which pass did so
        self._failed_step: _FailedStep | None = None
        self.checks: list[Check] = []
        self.final: Comparison | None = None
        """The whole model against the source graph, once that has been compared."""

    def __call__(self, event: Event) -> None:
        if (failed_step := self._failed_step) is not None:
            if isinstance(event, RewriteApplied):
                failed_step.edits = merged(failed_step.edits, event.edits)
                self.checks.append(Check(event.spec, "", Verdict("unchecked", "after a failure")))
            elif isinstance(event, PassEnded):
                self._failed_step = None
                self._recheck_whole_pass(event.spec, failed_step)
        elif isinstance(event, RewriteApplied):
            self._check(event)
        elif isinstance(event, StageEnded) and event.name == FIRST_STAGE:
            given = self._given
            if isinstance(given, str):
                given = read_inputs([given], [value.node.name for value in event.graph.inputs])
            self._activations = Activations(event.graph, given)
        elif isinstance(event, StageEnded) and self._activations is None:  # it has new inputs
            self._activations = Activations(event.graph, {})
        elif isinstance(event, PassEnded) and self._unfinished is not None:
            self._unfinished = None
            self.checks.append(
                Check(event.spec, "", Verdict("unchecked", "it left inputs unconnected"))
            )
        elif isinstance(event, ModelBuilt):
            self._compare_model(event.model)

    def _check(self, event: RewriteApplied) -> None:
        """Add a verdict to `checks`. A wrong replacement raises at once, and a wrong edit later."""
        edits = event.edits if self._unfinished is None else merged(self._unfinished, event.edits)
        self._unfinished = None
        if any(node.dangling_inputs for node in (*edits.added, *edits.changed)):
            self._unfinished = edits  # a hand-made rewrite is still under way
            return
        check, failure = self._examine(event.spec, event.graph, edits)
        self.checks.append(check)
        if failure is not None and states_replacements(event.spec):
            raise self._error_for(event.spec, failure)
        if failure is not None:  # to raise now would also let the pass swallow the error
            self._failed_step = _FailedStep(failure, len(self.checks) - 1, event.graph, edits)

    def _recheck_whole_pass(self, spec: PassSpec, failed_step: _FailedStep) -> None:
        """Check the failed step and all that the pass did after it, as one rewrite."""
        steps, first = len(self.checks) - failed_step.first_check, failed_step.outcome
        if steps > 1:
            check, failure = self._examine(spec, failed_step.graph, failed_step.edits)
            if check.verdict.status == "passed" or self._activations is None:
                self.checks[failed_step.first_check :] = [check] * steps
                return
            if failure is not None and failure.region.nodes.keys().isdisjoint(first.region.nodes):
                self.checks[failed_step.first_check], first = check, failure
        raise self._error_for(spec, first)

    def _examine(self, spec: PassSpec, graph: Graph, edits: Edits) -> tuple[Check, Outcome | None]:
        """The verdict, and the outcome that failed, if one did."""
        rewrite = Rewrite(edits)
        if rewrite.changes_interface(graph):
            self._activations, self._inputs_changed = None, f"{spec} changed the model's inputs"
        if (activations := self._activations) is None:
            verdict = Verdict("unchecked", self._inputs_changed)
            return Check(spec, show_nodes(edits.before), verdict), None
        outcomes = RewriteChecker(spec, self._options, rewrite, activations).check_all()
        verdict = max((each.verdict for each in outcomes), key=_severity, default=Verdict("passed"))
        regions = [each.region for each in outcomes if each.verdict.status == verdict.status]
        old = [node for region in regions for node in region.nodes if node not in rewrite.added]
        place = old or [node for region in regions for node in region.frontier]
        check = Check(spec, show_nodes(place), verdict)
        if verdict.status == "failed":
            return check, outcomes[-1]
        activations.update(rewrite, [values for each in outcomes for values in each.activations])
        return check, None

    def compare_graph(self, graph: Graph) -> None:
        """Compare the optimised graph with the source, both on the host engine."""
        self.final = self._compare(functools.partial(ops.evaluate, graph))
        if self.final.mismatch is not None:
            specs = {check.spec: None for check in self.checks}
            doubtful = {c.spec: None for c in self.checks if c.verdict.status == "unchecked"}
            suspects = doubtful or [spec for spec in specs if declared_tolerance(spec)] or specs
            raise VerificationError(
                f"the optimised graph differs from the source graph: {self.final.verdict.detail}"
                f"\n  No one rewrite was found wrong. Try without {', '.join(map(str, suspects))}."
            )

    @property
    def is_complete(self) -> bool:
        """Whether every rewrite and every output was checked."""
        final = self.final
        if final is None or final.unchecked:
            return False
        verdicts = [final.verdict, *(check.verdict for check in self.checks)]
        return all(verdict.status == "passed" for verdict in verdicts)

    def coverage(self) -> list[str]:
        """Which boundaries were tried, and which were not."""
        if self._activations is None or not self.checks:
            return []
        return self._activations.boundaries.coverage.lines()

    def summary(self) -> list[str]:
        """The lines that `atc --verify` prints when nothing failed."""
        passed = [check for check in self.checks if check.verdict.status == "passed"]
        unchecked = [check for check in self.checks if check.verdict.status == "unchecked"]
        error = max((check.verdict.error for check in passed), default=0.0)
        lines = [
            f"Verified {len(passed)} of {len(self.checks)} rewrites"
            + f" (largest error {error:.1e})" * bool(passed)
            + f"; {len(unchecked)} unchecked" * bool(unchecked)
            + "."
        ]
        repeats, first = Counter(check.spec for check in unchecked), dict[PassSpec, list[Check]]()
        for check in unchecked:
            if len(listed := first.setdefault(check.spec, [])) < _LISTED:
                listed.append(check)
        for spec, checks in first.items():
            lines += [f"  Unchecked: {spec} at {c.nodes}: {c.verdict.detail}" for c in checks]
            if more := repeats[spec] - len(checks):
                lines.append(f"  Unchecked: {more} more of {spec}; --report lists them")
        lines += self.coverage()
        if (final := self.final) is None:
            return lines
        verdict = final.verdict
        if verdict.status == "unchecked" or self._inputs_changed:
            reason = self._inputs_changed or verdict.detail
            lines.append(f"  Unchecked: the built model against the source graph: {reason}")
        elif verdict.status == "passed":
            notes = ", ".join(filter(None, [f"largest error {verdict.error:.1e}", verdict.detail]))
            which = "other outputs match" if final.unchecked else "outputs match"
            lines += [f"  Unchecked: {line}" for line in final.unchecked[:_LISTED]]
            lines.append(f"The built model's {which} the source graph's ({notes}).")
        return lines

    def _error_for(self, spec: PassSpec, outcome: Outcome) -> VerificationError:
        """The error that names the pass. It also saves the reproducer."""
        assert outcome.excerpt is not None and outcome.mismatch is not None
        before, after = outcome.excerpt.before.graph, outcome.excerpt.after.graph
        level = outcome.region.level
        lines = [
            f"{spec} changed the results"
            + f" in subgraph {level.name!r} of {level.parent}" * (level.parent is not None),
            f"before: {show_nodes(before.ops or before.nodes[:-1])}",
            f"after: {show_nodes(after.ops) or 'no operator'}",
            f"error: {outcome.verdict.detail}",
        ]
        if 0 < outcome.mismatch.error < 0.005:
            lines.append("If it is meant to approximate, give its class a `tolerance`.")
        case = self._folder and save_rewrite_case(
            self._folder, spec, self._options, before, after, outcome.mismatch.trial
        )
        message = "\n  ".join([*lines, *(case.lines if case else ())])
        return VerificationError(message, pass_name=spec.name, reproducer=case and case.folder)

    def _compare(self, run: Runner, *, coarse: bool = False) -> Comparison:
        assert self._activations is not None
        specs = {check.spec for check in self.checks}
        declared = sum(declared_tolerance(spec) or 0.0 for spec in specs)
        return compare_with_source(self._activations, run, declared=declared, coarse=coarse)

    def _compare_model(self, model: Model) -> None:
        """On a difference, the host engine tells a fault of the passes from one of an engine."""
        final = self._compare(runner_of(model), coarse=lowers_precision(self._options))
        if final.mismatch is not None:
            self.compare_graph(model.graph)
        self.final = final
        if final.mismatch is not None:
            lines = [
                f"the built model differs from the source graph: {final.verdict.detail}",
                "The optimised graph is right on the host engine, so another engine is at fault.",
            ]
            if self._folder is not None:
                lines += save_model_case(self._folder, model, final.mismatch.trial).lines
            raise VerificationError("\n  ".join(lines))


def _severity(verdict: Verdict) -> tuple[int, float]:
    return ["passed", "unchecked", "failed"].index(verdict.status), verdict.error
