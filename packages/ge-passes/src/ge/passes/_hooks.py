"""Calling the methods of a pass, in whichever of the published forms they are written."""

from __future__ import annotations

import functools
import inspect
import traceback
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ge.error import GeWarning
from ge.es import GraphBuilder
from ge.graph import INPUT_TYPES, Format, Graph, Node, Value
from ge.graph.dims import Unknown
from ge.hooks import PassError, PassRun, describe_exception
from ge.passes._context import PassContext
from ge.passes._match import MatchResult
from ge.passes._region import Region, show_place
from ge.passes._splice import Fragment
from ge.passes.pattern import PatternInputs, holders_of

_ND = Format.FORMAT_ND


def accept_all(subject: MatchResult | Node) -> bool:
    """The default `meet_requirements`."""
    return True


def guarded(run: PassRun, hook: str, place: object, call: Callable[..., Any], *args: Any) -> Any:
    """Call into a pass. Whatever it raises becomes an error that names it."""
    try:
        return call(*args)
    except PassError:
        raise
    except (Exception, SystemExit) as error:
        where = _whereabouts(run, error) if place is None else f" at {place}"
        raise run.error(f"failed in {hook}{where}: {describe_exception(error)}") from error


def _whereabouts(run: PassRun, error: BaseException) -> str:
    """The nodes in the variables of the innermost frame that has any; else the last edited."""
    journal = run.graph.journal
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        held = [item for item in frame.f_locals.values() if type(item) is Node]
        if nodes := dict.fromkeys(node for node in held if node.graph.journal is journal):
            return f" at {show_place(nodes)}"
    return "" if journal.last_edited is None else f" after editing {journal.last_edited}"


class Hooks:
    """The `meet_requirements` and `replacement` of a pass, for a match or for a node."""

    def __init__(self, instance: Any, run: PassRun, context: PassContext) -> None:
        self._run, self._context = run, context
        self._requirements, _ = _with_context(instance.meet_requirements, context)
        self._replacement, self._parameters = _with_context(instance.replacement, context)
        self._in_expressions = self._parameters[:1] == ["inputs"]
        self._drafts: dict[int, _Draft] = {}

    def accept(self, subject: MatchResult | Node, region: Region) -> bool:
        """Each refusal goes on the trace, whether or not the pass gave a reason."""
        if self._requirements is accept_all:
            return True
        refusals = self._context._refusals
        met = guarded(self._run, "meet_requirements", region, self._ask, subject, region)
        if not met and self._context._refusals == refusals:
            self._context.refuse(region.nodes, "meet_requirements returned False")
        return met

    def replacement(self, subject: MatchResult | Node, region: Region) -> Graph | Fragment:
        expressed = self._in_expressions and isinstance(subject, MatchResult)
        build = self._from_expression if expressed else self._from_graph
        return guarded(self._run, "replacement", region, build, subject)

    def _ask(self, subject: MatchResult | Node, region: Region) -> bool:
        try:
            answer = self._requirements(subject)
        except Unknown as unknown:
            return self._context.refuse(region.nodes, f"it depends on {unknown}, which is unknown")
        if answer is None:
            message = f"meet_requirements of {self._run.spec} returned None, which counts as False"
            warnings.warn(message, GeWarning, stacklevel=1)
        elif not isinstance(answer, (int, np.bool_)):
            raise TypeError(f"meet_requirements must return True or False, not {answer!r:.60}")
        return bool(answer)

    def _from_graph(self, subject: MatchResult | Node) -> Graph:
        if not isinstance(result := self._replacement(subject), Graph):
            hint = "; to skip a match, return False from meet_requirements" * (result is None)
            raise TypeError(f"replacement must return a Graph, not {result!r:.60}{hint}")
        return result

    def _from_expression(self, match: MatchResult) -> Graph | Fragment:
        bound = match._region.inputs
        draft = self._drafts.pop(len(bound), None) or _Draft(len(bound))
        builder = GraphBuilder.extending(draft.graph)
        inputs = PatternInputs(builder, draft.stand_for(bound))
        if len(self._parameters) > 1:
            result = self._replacement(inputs, match)
        else:
            result = self._replacement(inputs)
        if isinstance(result, Graph):
            return result
        holders = holders_of(result, "replacement")
        fragment = draft.fragment(builder.nodes, bound, [holder.value for holder in holders])
        if fragment is None:
            return builder.build_and_reset(holders)
        self._drafts[len(bound)] = draft
        return fragment


class _Draft:
    """The graph in which expressions are written. Once their nodes move out, it is as new."""

    def __init__(self, count: int) -> None:
        builder = GraphBuilder("replacement")
        self.graph = builder.graph
        self._placeholders = [builder.create_input(index).value for index in range(count)]

    def stand_for(self, bound: Sequence[Value | None]) -> list[Value]:
        for index, real in enumerate(bound):
            if real is not None:
                self._placeholders[index].type = real.type
        return self._placeholders

    def fragment(
        self, nodes: Sequence[Node], bound: Sequence[Value | None], results: list[Value]
    ) -> Fragment | None:
        """None if the pass did more than add operators, which takes a graph of its own."""
        feeds = {}
        for index, real in enumerate(bound):
            value = self._placeholders[index]
            if value.format is not _ND or value.node.has_control_edges:
                return None
            if real is not None:
                feeds[value] = real
            elif value.uses or value in results:
                return None
        for node in nodes:
            if node.type in INPUT_TYPES:
                return None
        for value in results:
            if value.node.graph is not self.graph:
                return None
        untouched = len(self.graph.nodes) == len(nodes) + len(bound)
        return Fragment(list(nodes), feeds, results) if untouched else None


def _with_context(
    hook: Callable[..., Any], context: PassContext
) -> tuple[Callable[..., Any], list[str]]:
    """The hook, given the context if it asks for it, and the names of its other parameters."""
    names = list(inspect.signature(hook).parameters)
    if "context" not in names[1:]:
        return hook, names
    return functools.partial(hook, context=context), [name for name in names if name != "context"]
