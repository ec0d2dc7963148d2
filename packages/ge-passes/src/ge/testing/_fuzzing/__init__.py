"""The fuzzer: it builds instances of a pass's own patterns, and verifies what the pass does."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ge.compiler import optimize
from ge.error import GeError
from ge.graph import Graph
from ge.hooks import Event, MatchRefused, Options
from ge.testing._fuzzing._cases import Case
from ge.testing._fuzzing._sources import CaseSource
from ge.testing._verifier import Verifier

DEFAULT_CASES = 300
_MOST_SHRUNK = 8
_MOST_SHOWN = 4
_LEAST_SHARE = 0.1  # of the cases must be rewritten, for a pass to have been tested


@dataclass(frozen=True)
class Fuzzed:
    """How many cases were tried, and in how many the pass made a rewrite that was verified."""

    cases: int
    rewritten: int


class FuzzFailure(AssertionError):
    """The pass is wrong for each of `graphs`, which are shrunk and differ in kind."""

    def __init__(self, message: str, graphs: Sequence[Graph]) -> None:
        super().__init__(message)
        self.graphs = graphs


def fuzz_pass(
    cls: type,
    *examples: Graph,
    cases: int = DEFAULT_CASES,
    seed: int = 0,
    options: Mapping[str, str] | None = None,
) -> Fuzzed:
    """Vary ranks, broadcasts, attributes, constants and consumers; raise `FuzzFailure` at a fault.

    It starts from the patterns or `op_types` of `cls`, and from `examples`: small graphs that the
    pass rewrites. A pass with its own `run` needs those.

    If under a tenth of the cases were rewritten, it raises `AssertionError` as inconclusive.
    """
    __tracebackhide__ = True
    source = CaseSource(cls, examples, seed)
    trials = _Trials(cls, Options(options))
    findings: dict[frozenset[str], tuple[Case, str]] = {}
    tried = rewritten = shrunk = 0
    for number, case in enumerate(source.cases(2 * cases)):
        # A pass that began to rewrite late gets more cases, to reach its share.
        if number >= cases and (findings or not 0 < rewritten < _LEAST_SHARE * tried):
            break
        if any(kind and kind <= case.peculiarities() for kind in findings):
            continue
        tried += 1
        is_verified, problem = trials.attempt(case)
        if is_verified:
            rewritten += 1
            source.note_rewritten()
        if problem:
            case, problem = trials.shrink(case, problem)
            findings.setdefault(case.peculiarities(), (case, problem))
            if (shrunk := shrunk + 1) == _MOST_SHRUNK or len(findings) == _MOST_SHOWN:
                break
    if findings:
        raise _failure(cls, seed, list(findings.values()))
    if not rewritten or rewritten < _LEAST_SHARE * tried:
        reasons = "".join(f"\n  {count} x {why}" for why, count in trials.reasons.most_common(3))
        made = f"a rewrite in only {rewritten} of" if rewritten else "no rewrite to check in"
        raise AssertionError(
            f"inconclusive: {cls.__name__} made {made} {tried} cases. State its conditions in the "
            f"pattern, or give a graph that it rewrites: fuzz_pass({cls.__name__}, trace(...))"
            f"{reasons}"
        )
    return Fuzzed(tried, rewritten)


@dataclass
class _Trials:
    cls: type
    options: Options
    reasons: Counter[str] = field(default_factory=Counter)
    """Why cases were refused or left unchecked."""

    def attempt(self, case: Case) -> tuple[bool, str | None]:
        """Whether the pass made a verified rewrite, and what went wrong, if anything did."""
        try:
            graph = case.build()
        except GeError:
            return False, None
        verifier = Verifier(self.options, {}, None)
        try:
            optimize(graph, self.options, passes=[self.cls], observers=[verifier, self._note])
        except GeError as error:
            return False, str(error)
        own = [check.verdict for check in verifier.checks if check.spec.cls is self.cls]
        self.reasons.update(verdict.detail for verdict in own if verdict.detail)
        return any(verdict.status == "passed" for verdict in own), None

    def shrink(self, case: Case, problem: str) -> tuple[Case, str]:
        while True:
            attempts = ((simpler, self.attempt(simpler)[1]) for simpler in case.simpler())
            found = next(((simpler, why) for simpler, why in attempts if why), None)
            if found is None:
                return case, problem
            case, problem = found

    def _note(self, event: Event) -> None:
        if isinstance(event, MatchRefused):
            self.reasons[event.reason] += 1


def _failure(cls: type, seed: int, findings: Sequence[tuple[Case, str]]) -> FuzzFailure:
    lines = [f"the fuzzer (seed {seed}) found {cls.__name__} wrong."]
    for number, (case, problem) in enumerate(findings, 1):
        lines += ["", f"Case {number}, shrunk from {case.template.name!r}:"]
        lines += [*(f"    {line}" for line in case.describe()), textwrap.indent(problem, "  ")]
    return FuzzFailure("\n".join(lines), [case.build() for case, _ in findings])
