"""The observer behind `--explain`: what a pass rewrote, and why it left the rest."""

from __future__ import annotations

import difflib
import inspect
import textwrap
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from ge import ops
from ge.error import GeError, printable
from ge.graph import STRUCTURAL_TYPES, Graph, Node
from ge.hooks import Event, MatchRefused, PassEnded, PassSpec, RewriteApplied, StageEnded
from ge.passes import DecomposePass, PatternFusionPass
from ge.passes._language import ONE_OF
from ge.passes._region import show_nodes
from ge.passes._twins import are_twins, stands_for
from ge.testing._near_misses import NearMisses
from ge.testing._rewrites import Rewrite
from ge.testing._verifier import LAST_STAGE

_LISTED = 10  # near misses of a pass


class Explainer:
    """Prints each match as it is made, so that a pass that fails later is explained too."""

    def __init__(self, names: str) -> None:
        self._names = {name.strip() for name in names.split(",")} | {names}
        self._asked, self._ran = names, dict[str, None]()
        self._graph: Graph | None = None
        self._current: PassSpec | None = None
        self._misses = NearMisses()

    def __call__(self, event: Event) -> None:
        if isinstance(event, StageEnded):
            self._graph = event.graph
            if event.name == LAST_STAGE:
                self._check_names()
        if not isinstance(event, RewriteApplied | MatchRefused | PassEnded):
            return
        self._ran[event.spec.name] = None
        if event.spec.name not in self._names:
            return
        if self._current is None:
            self._current = event.spec
            stage = f"at {event.spec.stage.value}" if event.spec.stage else "a built-in step"
            print(f"Explaining {event.spec}, {stage}:")
        if isinstance(event, RewriteApplied):
            for line in _matches(event):
                print(f"  {printable(line)}")
        elif isinstance(event, MatchRefused):
            self._misses.add(event)
        else:
            self._conclude(event)

    def _conclude(self, event: PassEnded) -> None:
        assert self._graph is not None
        nodes, wanted = self._graph.get_all_nodes(), _types_sought(event.spec.cls)
        present = {node.type for node in nodes}
        if not issubclass(event.spec.cls or object, PatternFusionPass):  # the matcher tells those
            for node, reason in _twins(nodes, wanted):
                self._misses.add(MatchRefused(event.spec, [node], reason))
        ranked, self._misses = self._misses.ranked(), NearMisses()
        # A miss in which most does not fit is worth reading only if there is nothing else.
        listed = [miss for miss in ranked[:_LISTED] if miss.closeness > 0]
        listed = listed or ranked[: 0 if event.rewrites else _LISTED]
        for miss in listed:
            print(f"  {printable(str(miss))}")
            if miss is ranked[0] and (code := miss.code()):
                print("    The graph there, as a pattern:\n")
                print(textwrap.indent(code, "    "), end="\n\n")
        if rest := sum(miss.count for miss in ranked[len(listed) :]):
            print(f"  {rest} more distant, which --report lists")
        if not event.matches and (absent := _absent(event.spec.cls, wanted, present)):
            print(f"  the graph has no {', '.join(absent)} at this stage")
        rewrites, misses = event.rewrites, sum(miss.count for miss in ranked)
        print(
            f"  {rewrites} rewrite{'s' * (rewrites != 1)}, {misses} near miss{'es' * (misses != 1)}"
        )
        self._current = None

    def _check_names(self) -> None:
        asked = [self._asked] if self._asked in self._ran else self._asked.split(",")
        for name in (name.strip() for name in asked if name.strip() not in self._ran):
            similar = difflib.get_close_matches(name, self._ran, n=1)
            raise GeError(
                f"--explain: no pass named {name!r} ran. "
                + (f"Did you mean {similar[0]!r}? " if similar else "")
                + "`ge plugins` lists the passes; see that it is not switched off.",
                code="E10001",
            )


def _matches(event: RewriteApplied) -> Iterator[str]:
    rewrite = Rewrite(event.edits)
    for region in rewrite.regions():
        old = [node for node in region.nodes if node not in rewrite.added]
        new = [node for node in region.nodes if not node.is_removed]
        old, new = (sorted(side, key=_depth_within(rewrite, side)) for side in (old, new))
        where = f" in subgraph {region.level.name!r}" * (region.level.parent is not None)
        if old:
            yield f"match at {show_nodes(old)}{where} -> {show_nodes(new) or 'no operator'}"
        else:
            yield f"match before {show_nodes(region.frontier)}{where}: added {show_nodes(new)}"


def _depth_within(rewrite: Rewrite, nodes: list[Node]) -> Callable[[Node], int]:
    """A key that puts the first few of `nodes` after those of them that they read."""
    depths = dict.fromkeys(nodes, 0)
    for _ in range(min(len(nodes), 12)):
        for node in nodes:
            sources = (value.node for value in rewrite.inputs(node, old=True) if value)
            depths[node] = max((depths[s] + 1 for s in sources if s in depths), default=0)
    return depths.__getitem__


def _absent(cls: Any, wanted: set[str], present: set[str]) -> list[str]:
    if cls is not None and issubclass(cls, PatternFusionPass) and cls()._matcher_config.twins:
        return sorted(t for t in wanted if not any(stands_for(real, t) for real in present))
    return sorted(wanted - present)


def _twins(nodes: list[Node], wanted: set[str]) -> Iterator[tuple[Node, str]]:
    unwanted = {node.type for node in nodes} - wanted
    twins = {t: sorted(other for other in wanted if are_twins(t, other)) for t in unwanted}
    for node in nodes:
        if similar := twins.get(node.type):
            named = " and ".join(similar)
            yield node, f"it is only a twin of {named}, and the pass does not name {node.type}"


def _types_sought(cls: Any) -> set[str]:
    """The operator types that a pass looks for. One written by hand has them in its code."""
    if cls is None:
        return set()
    if issubclass(cls, DecomposePass):
        return set(cls.op_types)
    if issubclass(cls, PatternFusionPass):
        graphs = (getattr(found, "graph", found) for found in cls().patterns())
        return {node.type for graph in graphs for node in graph.ops} - {ONE_OF}
    own = (base for base in cls.__mro__ if not base.__module__.startswith("ge.passes.base"))
    pending: list[Any] = [item for base in own for item in vars(base).values()]
    scope, texts, seen = cls.run.__globals__, set(), set()
    while pending:
        item = pending.pop()
        item = getattr(item, "__func__", item)
        if isinstance(item, str):
            texts.add(item)
        elif id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, tuple | list | set | frozenset | dict):
                pending += item
            elif inspect.isfunction(item) and item.__globals__ is scope:
                pending.append(item.__code__)
            elif isinstance(item, CodeType):
                pending += [*item.co_consts, *(scope.get(name) for name in item.co_names)]
    return {text for text in texts - STRUCTURAL_TYPES if ops.find(text)}
