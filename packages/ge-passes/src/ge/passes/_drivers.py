"""How each kind of pass is run over a graph, and blamed for what goes wrong."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ge.error import GeError, GeWarning
from ge.es import GraphBuilder
from ge.graph import Graph, Node
from ge.graph.dims import Unknown
from ge.hooks import PassError, PassRun, describe_exception
from ge.passes._context import PassContext
from ge.passes._match import MatchResult
from ge.passes._matcher import Matcher
from ge.passes._region import Ranks, Region
from ge.passes._splice import SpliceError, splice
from ge.passes.pattern import Pattern, PatternInputs

if TYPE_CHECKING:
    from ge.passes.base import DecomposePass, FusionBasePass, PatternFusionPass

_EDITS_OPTION = "ge.maxPassEdits"


def guarded(run: PassRun, hook: str, call: Callable[[], Any], place: object = None) -> Any:
    """Call into a pass. Whatever it raises becomes an error that names it."""
    try:
        return call()
    except PassError:
        raise
    except (Exception, SystemExit) as error:
        where = "" if place is None else f" at {place}"
        raise run.error(f"failed in {hook}{where}: {describe_exception(error)}") from error


def run_free_form(instance: FusionBasePass, run: PassRun, context: PassContext) -> None:
    """Only this kind of pass has a loop of its own, so only it needs a limit."""
    status = guarded(run, "run", lambda: instance.run(run.graph, context))
    if status is not None and not guarded(run, "run", lambda: bool(status)):
        reason = context.get_error_message() or context._last_failure
        hint = "" if status is False else ", which means failure (return True or None for success)"
        raise run.error(f"failed: run returned {status!r}{hint}" + f": {reason}" * bool(reason))
    run.commit()
    if run.rewrites and run.matches:  # one commit may cover several reported rewrites, or none
        run.rewrites = run.matches


def run_decomposition(instance: DecomposePass, run: PassRun, context: PassContext) -> None:
    accepts = _Requirements(instance.meet_requirements, run, context)
    replacement = _with_context(instance.replacement, context)
    op_types = frozenset(instance.op_types)
    for graph in _levels(run.graph):
        for node in [node for node in graph.nodes if node.type in op_types]:
            if node.is_removed:
                continue
            run.matches += 1
            region = Region(graph, (node,), list(node.inputs), node.outputs)
            if accepts(node, region):
                built = guarded(run, "replacement", lambda: _graph(replacement(node)), region)  # noqa: B023
                count = len(built.net_output.inputs) if built.net_output else 0
                if not any(value.uses for value in node.outputs[count:]):
                    region.outputs = node.outputs[:count]  # unused ones need no stand-in
                _rewrite(run, region, built)


def run_patterns(instance: PatternFusionPass, run: PassRun, context: PassContext) -> None:
    matchers = guarded(run, "its patterns", lambda: _matchers(instance))
    accepts = _Requirements(instance.meet_requirements, run, context)
    build = _replacement_builder(instance.replacement, context)
    explaining = run.traces_near_misses

    def rewrite_at(root: Node, matcher: Matcher, ranks: Ranks, inserted: dict[Node, None]) -> None:
        matched = False
        for match in matcher.matches(root, inserted):
            run.matches += not matched
            matched, region = True, match._region
            try:
                if not accepts(match, region):
                    continue
                if (outsider := ranks.merge(region)) is not None:
                    match.refuse(f"replacing it would make a cycle through {outsider}")
                    continue
                built = guarded(run, "replacement", lambda: build(match), region)  # noqa: B023
            finally:
                match._stale = True
            added = _rewrite(run, region, built)
            ranks.place(added)
            inserted.update(dict.fromkeys(added))
            return
        if explaining and not matched and (miss := matcher.near_miss) is not None:
            run.refuse(miss.nodes or [root], miss.reason)

    for graph in _levels(run.graph):
        ranks, by_type = Ranks(graph.nodes), _by_type(graph.nodes, {})
        for matcher in matchers:
            if not explaining and not matcher.operator_types <= by_type.keys():
                continue
            inserted: dict[Node, None] = {}
            roots = [node for type in matcher.root_types for node in by_type.get(type, ())]
            for root in ranks.in_order(roots):
                if not root.is_removed:
                    rewrite_at(root, matcher, ranks, inserted)
            _by_type(inserted, by_type)


def _by_type(nodes: Iterable[Node], index: dict[str, list[Node]]) -> dict[str, list[Node]]:
    for node in nodes:
        index.setdefault(node.type, []).append(node)
    return index


class _Requirements:
    """A pass's `meet_requirements`, with each refusal put on the trace."""

    def __init__(self, hook: Callable[..., Any], run: PassRun, context: PassContext) -> None:
        self._hook, self._run, self._context = _with_context(hook, context), run, context

    def __call__(self, subject: MatchResult | Node, region: Region) -> bool:
        refusals = self._context._refusals
        met = guarded(self._run, "meet_requirements", lambda: self._ask(subject, region), region)
        if not met and self._context._refusals == refusals:
            self._context.refuse(region.nodes, "meet_requirements returned False")
        return met

    def _ask(self, subject: MatchResult | Node, region: Region) -> bool:
        try:
            answer = self._hook(subject)
        except Unknown as unknown:
            return self._context.refuse(region.nodes, f"it depends on {unknown}, which is unknown")
        if answer is None:
            message = f"meet_requirements of {self._run.spec} returned None, which counts as False"
            warnings.warn(message, GeWarning, stacklevel=1)
        elif not isinstance(answer, int | np.bool_):
            raise TypeError(f"meet_requirements must return True or False, not {answer!r:.60}")
        return bool(answer)


def _levels(root: Graph) -> Iterator[Graph]:
    """The graphs that were there when the pass began and still are."""
    for graph in list(root.walk()):
        level = graph
        while level.parent is not None and not level.parent.is_removed:
            level = level.parent.graph
        if level is root:
            if graph is not root:  # the compiler keeps only the outermost in order
                graph.sort()
            yield graph


def _matchers(instance: PatternFusionPass) -> list[Matcher]:
    patterns: Any = instance.patterns()
    if isinstance(patterns, Pattern | Graph | None):
        raise TypeError(f"patterns must return a list of Pattern or Graph, not {patterns!r}")
    config = instance._matcher_config
    return [Matcher(p if isinstance(p, Pattern) else Pattern(p), config) for p in patterns]


def _with_context(hook: Callable[..., Any], context: PassContext) -> Callable[..., Any]:
    if "context" not in list(inspect.signature(hook).parameters)[1:]:
        return hook
    return lambda *arguments: hook(*arguments, context=context)


def _replacement_builder(
    hook: Callable[..., Any], context: PassContext
) -> Callable[[MatchResult], Graph]:
    """Either style of `replacement`, as a function from a match to a graph."""
    names = [name for name in inspect.signature(hook).parameters if name != "context"]
    call = _with_context(hook, context)
    if names[:1] != ["inputs"]:
        return lambda match: _graph(call(match))

    def from_expression(match: MatchResult) -> Graph:
        inputs = PatternInputs(GraphBuilder("replacement"), match.inputs)
        result = call(inputs, match) if len(names) > 1 else call(inputs)
        return result if isinstance(result, Graph) else inputs._finish(result, "replacement")

    return from_expression


def _graph(result: object) -> Graph:
    if not isinstance(result, Graph):
        hint = "; to skip a match, return False from meet_requirements" * (result is None)
        raise TypeError(f"replacement must return a Graph, not {result!r:.60}{hint}")
    return result


def _rewrite(run: PassRun, region: Region, replacement: Graph) -> list[Node]:
    try:
        added, inferred = splice(region, replacement)
    except SpliceError as error:
        raise run.error(f"cannot replace {region}: {error}") from error
    run.commit(inferred)
    return added


def _edit_limit(run: PassRun) -> int:
    given = run.compilation.options.get(_EDITS_OPTION, "").strip()
    if not given:
        return 20_000 + 100 * len(run.graph.get_all_nodes())
    if not given.isdecimal():
        raise GeError(f"option {_EDITS_OPTION} is {given!r}; give a whole number", code="E10001")
    return int(given)
