"""How each kind of pass is run over a graph."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ge._passes_plugin import MAX_PASS_EDITS
from ge.graph import EditLimitReached, Graph, Node
from ge.hooks import MatchRefused, PassRun
from ge.passes._context import PassContext
from ge.passes._hooks import Hooks, guarded
from ge.passes._matcher import Matcher
from ge.passes._near_miss import nearest_miss
from ge.passes._region import Ranks, Region
from ge.passes._search import Entry
from ge.passes._splice import Fragment, SpliceError, splice
from ge.passes._twins import are_twins
from ge.passes.pattern import Pattern

if TYPE_CHECKING:
    from ge.passes.base import DecomposePass, FusionBasePass, PatternFusionPass


def run_free_form(instance: FusionBasePass, run: PassRun, context: PassContext) -> None:
    """Only this kind of pass has a loop of its own, so only it needs a limit."""
    limit = _edit_limit(run)
    run.graph.journal.limit(limit)
    try:
        status = guarded(run, "run", None, instance.run, run.graph, context)
    except EditLimitReached as reached:
        raise run.error(
            f"does not stop rewriting: after {limit:,} edits it was at {reached.node}. See that it "
            f"does not match its own results, or raise the option {MAX_PASS_EDITS.key}"
        ) from None
    if status is not None and not guarded(run, "run", None, bool, status):
        reason = context.get_error_message() or context._last_failure
        hint = "" if status is False else ", which means failure (return True or None for success)"
        raise run.error(f"failed: run returned {status!r}{hint}" + f": {reason}" * bool(reason))
    run.commit()
    if run.rewrites and run.matches:  # one commit may cover several reported rewrites, or none
        run.rewrites = run.matches


def run_decomposition(instance: DecomposePass, run: PassRun, context: PassContext) -> None:
    hooks = guarded(run, "its hooks", None, Hooks, instance, run, context)
    op_types = frozenset(instance.op_types)
    for graph in _levels(run.graph):
        for node in [node for node in graph.nodes if node.type in op_types]:
            if node.is_removed:
                continue
            run.matches += 1
            region = Region(graph, {node: None}, list(node.inputs), node.outputs)
            if hooks.accept(node, region):
                built = hooks.replacement(node, region)
                count = len(built.net_output.inputs) if built.net_output else 0
                if count and not any(value.uses for value in node.outputs[count:]):
                    region.outputs = node.outputs[:count]  # unused ones need no stand-in
                _rewrite(run, context, region, built)


def run_patterns(instance: PatternFusionPass, run: PassRun, context: PassContext) -> None:
    """Each pattern goes once over each graph, and passes over the nodes that it put in."""
    explaining = run.traces_near_misses
    matchers = guarded(run, "its patterns", None, _matchers, instance)
    hooks = guarded(run, "its hooks", None, Hooks, instance, run, context)

    def rewrite_at(
        root: Node, matcher: Matcher, entry: Entry, ranks: Ranks, inserted: dict[Node, None]
    ) -> None:
        matched, found = False, matcher.matches(root, entry, inserted)
        # The search calls the tests of the pattern's conditions, which are the pass's code.
        while match := guarded(run, "its pattern", root, next, found, None):
            run.matches += not matched
            matched, region = True, match._region
            try:
                if not hooks.accept(match, region):
                    continue
                if (outsider := ranks.merge(region)) is not None:
                    match.refuse(f"replacing it would make a cycle through {outsider}")
                    continue
                lent = _adopt_settings(region) if matcher.config.twins else ()
                built = hooks.replacement(match, region)
            finally:
                match._stale = True
            added = _rewrite(run, context, region, built, lent)
            inserted.update(dict.fromkeys(added))
            ranks.place(added)
            return
        if explaining and not matched:
            explain(root, matcher, entry, inserted)

    def explain(root: Node, matcher: Matcher, entry: Entry, inserted: Container[Node]) -> None:
        if miss := guarded(run, "its pattern", root, nearest_miss, matcher, root, entry, inserted):
            run.compilation.emit(MatchRefused(run.spec, *miss))

    for graph in _levels(run.graph):
        ranks, by_type = Ranks(graph.nodes), _by_type(graph.nodes, {})
        for matcher in matchers:
            if not explaining and not matcher.may_match(by_type):
                continue
            inserted: dict[Node, None] = {}
            for entry in matcher.entries:
                wanted = entry[-1].node.type
                types = [t for t in by_type if matcher.comparison.accepts_type(wanted, t)]
                if explaining:
                    types = [t for t in by_type if t in types or are_twins(t, wanted)]
                roots = [node for type in types for node in by_type[type]]
                for root in ranks.in_order(roots):
                    if not root.is_removed:
                        rewrite_at(root, matcher, entry, ranks, inserted)
                if explaining and not roots:  # the last operator may be the only one that is wrong
                    for root in graph.ops:
                        explain(root, matcher, entry, inserted)
            if matcher is not matchers[-1]:
                _by_type(inserted, by_type)


def _adopt_settings(region: Region) -> list[Node]:
    """Make a constant for each placeholder that stands for what a twin has as an attribute."""
    inputs, added = list(region.inputs), []
    for index, value in enumerate(inputs):
        if value is not None and value.node.graph is not region.graph:
            added.append(region.graph.add_copy(value.node, ()))
            inputs[index] = added[-1].outputs[0]
    region.inputs = inputs
    return added


def _by_type(nodes: Iterable[Node], index: dict[str, list[Node]]) -> dict[str, list[Node]]:
    for node in nodes:
        index.setdefault(node.type, []).append(node)
    return index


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


def _rewrite(
    run: PassRun,
    context: PassContext,
    region: Region,
    replacement: Graph | Fragment,
    spare: Sequence[Node] = (),
) -> list[Node]:
    """`spare` are nodes that were added in case the replacement reads them."""
    try:
        added, inferred = splice(region, replacement, context._inference)
    except SpliceError as error:
        raise run.error(f"cannot replace {region}: {error}") from error
    if spare:
        region.graph.remove_unused(spare)
    run.commit(inferred)
    return added


def _edit_limit(run: PassRun) -> int:
    if not (given := MAX_PASS_EDITS.value(run.compilation.options)):
        return 20_000 + 100 * len(run.graph.get_all_nodes())
    return int(given)
