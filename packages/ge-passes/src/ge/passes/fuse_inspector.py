"""For rewrites made by hand: whether nodes may be merged, and a record that they were."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ge.graph import Node, expect
from ge.passes._context import PassContext, context_of
from ge.passes._region import detour

__all__ = ["FuseCheckResult", "can_fuse", "report_fuse"]

# Attributes that say where a node runs: nodes that disagree on one cannot become one node.
_PLACEMENT = re.compile(r"stream_?label|super_?kernel|core_?(num|count)", re.IGNORECASE)


@dataclass(frozen=True)
class FuseCheckResult:
    """What `can_fuse` returns. It is true if `ok` is; otherwise `reason` says why not."""

    ok: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.ok


def can_fuse(nodes: Iterable[Node]) -> FuseCheckResult:
    """Whether `nodes` could be replaced as one. Raises `RuntimeError` if one was removed."""
    members = _distinct(nodes)
    for node in members:
        if node.is_removed:
            raise RuntimeError(f"{node} was removed from its graph")
    if not members:
        return FuseCheckResult(False, "there are no nodes")
    first = next(iter(members))
    context_of(first.graph)._close_report()
    placed: dict[str, Node] = {}
    for node in members:
        if node.graph is not first.graph:
            return FuseCheckResult(False, f"{first} and {node} are in different graphs")
        for name in filter(_PLACEMENT.search, node.attrs):
            if (other := placed.setdefault(name, node)).attrs[name] != node.attrs[name]:
                return FuseCheckResult(False, f"{other} and {node} differ in {name}")
    if (outsider := detour(members)) is not None:
        return FuseCheckResult(False, f"merging them would make a cycle through {outsider}")
    return FuseCheckResult(True)


def report_fuse(
    nodes_before: Iterable[Node], nodes_after: Iterable[Node], context: PassContext
) -> None:
    """Record a rewrite, after rewiring and before `nodes_before` are removed.

    Raises `RuntimeError` if `nodes_before` is empty, or a node is removed or in another graph.
    """
    before, after = _distinct(nodes_before), _distinct(nodes_after)
    expect(context, PassContext, "context")
    if not before:
        raise context._failure("report_fuse was given no nodes that the rewrite replaces")
    first = next(iter(before))
    for node in (*before, *after):
        if node.is_removed:
            raise context._failure(f"{node} was removed from its graph; report before removing")
        if node.graph is not first.graph:
            raise context._failure(f"{first} and {node} are in different graphs")
    if context._run is not None and context_of(first.graph) is not context:
        raise context._failure(f"{first} is not in the graph that this pass was given")
    replaced = [name for node in before for name in node.sources or [node.name]]
    for node in after:
        node.sources = tuple(dict.fromkeys([*replaced, *node.sources]))
    context._report()


def _distinct(nodes: Iterable[Node]) -> dict[Node, None]:
    return {expect(node, Node, "each node"): None for node in nodes}
