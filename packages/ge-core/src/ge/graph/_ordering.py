"""Topological order, without recursion."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ge.error import GeError

if TYPE_CHECKING:
    from ge.graph.node import Node


def topological_order(roots: Iterable[Node]) -> list[Node]:
    """`roots` and all that they depend on, each after its predecessors.

    Nodes that are in order already stay so. A cycle raises `GeError`, naming its nodes.
    """
    done: dict[Node, None] = {}
    for root in roots:
        if root in done:
            continue
        path = {root: iter(root.predecessors())}
        while path:
            node = next(reversed(path))
            waiting = next((other for other in path[node] if other not in done), None)
            if waiting is None:
                done[path.popitem()[0]] = None
            elif waiting in path:
                cycle = [repr(n.name) for n in list(path)[list(path).index(waiting) :]][::-1]
                raise GeError(f"the graph has a cycle: {' -> '.join([*cycle, cycle[0]])}")
            else:
                path[waiting] = iter(waiting.predecessors())
    return list(done)
