"""The fuzzer: it builds instances of a pass's own patterns, and verifies what the pass does."""

from __future__ import annotations

import itertools
import random
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ge import ops
from ge.compiler import optimize
from ge.error import GeError
from ge.graph import Graph, TensorType
from ge.hooks import Event, MatchRefused, Options
from ge.passes import DecomposePass, Pattern, PatternFusionPass
from ge.testing._fuzzing._cases import FLOAT, Case
from ge.testing._fuzzing._drawing import Drawing
from ge.testing._verifier import Verifier

DEFAULT_CASES = 300
_MOST_SHRUNK = 8
_MOST_SHOWN = 4
_DRAWS_PER_CASE = 20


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
    pass rewrites. A pass with its own `run` needs those. It also fails if nothing was rewritten.
    """
    __tracebackhide__ = True
    templates = [(graph, False) for graph in _templates(cls)] + [(g, True) for g in examples]
    if not templates:
        raise TypeError(
            f"{cls.__name__} has no patterns; give a graph that it rewrites: "
            f"fuzz_pass({cls.__name__}, trace(...))"
        )
    trials = _Trials(cls, Options(options))
    findings: dict[frozenset[str], tuple[Case, str]] = {}
    tried = rewritten = shrunk = 0
    for case in itertools.islice(_cases(templates, cases, random.Random(seed)), cases):
        if any(kind and kind <= case.peculiarities() for kind in findings):
            continue
        tried += 1
        is_verified, problem = trials.attempt(case)
        rewritten += is_verified
        if problem:
            case, problem = trials.shrink(case, problem)
            findings.setdefault(case.peculiarities(), (case, problem))
            if (shrunk := shrunk + 1) == _MOST_SHRUNK or len(findings) == _MOST_SHOWN:
                break
    if findings:
        raise _failure(cls, seed, list(findings.values()))
    if not rewritten:
        reasons = "".join(f"\n  {count} x {why}" for why, count in trials.reasons.most_common(3))
        raise AssertionError(
            f"{cls.__name__} made no rewrite that could be checked in {tried} cases. Give a graph "
            f"that it rewrites: fuzz_pass({cls.__name__}, trace(...)){reasons}"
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


def _cases(
    templates: Sequence[tuple[Graph, bool]], count: int, rng: random.Random
) -> Iterator[Case]:
    for _ in range(count * _DRAWS_PER_CASE):
        if case := Drawing(*rng.choice(templates), rng).case():
            yield case


def _templates(cls: type) -> list[Graph]:
    if issubclass(cls, PatternFusionPass):
        return [found.graph if isinstance(found, Pattern) else found for found in cls().patterns()]
    if issubclass(cls, DecomposePass):
        return [graph for op_type in cls.op_types for graph in _single_nodes(op_type)]
    return []


def _single_nodes(op_type: str) -> Iterator[Graph]:
    """A node with no optional input, one with the first, and so on."""
    declared = ops.lookup(op_type)
    fields = declared.prototype.inputs
    optional = [f for f in fields if f.kind == "optional" and f.name not in declared.device_only]
    for count in range(len(optional) + 1):
        graph, inputs = Graph(op_type), list[Any]()
        for port in fields:
            if port.kind == "optional" and port not in optional[:count]:
                inputs.append(None)
                continue
            width = 2 if port.kind == "dynamic" else 1
            values = [graph.add_input(TensorType(FLOAT, None), port.name) for _ in range(width)]
            inputs.append(values if port.kind == "dynamic" else values[0])
        counted = any(attr.name == "N" for attr in declared.prototype.attrs)
        node = ops.add_op(graph, op_type, inputs, {"N": 2} if counted else {}, dynamic_outputs=2)
        splits = declared.prototype.outputs[0].kind == "dynamic"
        graph.set_outputs(node.outputs if splits else node.outputs[:1])
        yield graph


def _failure(cls: type, seed: int, findings: Sequence[tuple[Case, str]]) -> FuzzFailure:
    lines = [f"the fuzzer (seed {seed}) found {cls.__name__} wrong."]
    for number, (case, problem) in enumerate(findings, 1):
        lines += ["", f"Case {number}, shrunk from {case.template.name!r}:"]
        lines += [*(f"    {line}" for line in case.describe()), textwrap.indent(problem, "  ")]
    return FuzzFailure("\n".join(lines), [case.build() for case, _ in findings])
