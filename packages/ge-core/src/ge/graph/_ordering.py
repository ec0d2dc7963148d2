"""Topological order, without recursion."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING

from ge.error import GeError

if TYPE_CHECKING:
    from ge.graph.node import Node


def topological_order(roots: Iterable[Node]) -> list[Node]:
    """`roots` and all that they depend on, each after its predecessors.

    Nodes that are in order already stay so. A cycle raises `GeError`, naming its nodes.
    """
    done: dict[Node, None] = {}
    path: dict[Node, None] = {}  # the nodes that wait for predecessors higher on the stack
    stack = list(roots)[::-1]
    while stack:
        node = stack[-1]
        if node in path:
            del path[node]
        elif node not in done and not _is_ready(node, done):
            path[node] = None
            for other in reversed(node.predecessors()):
                if other in path:
                    cycle = [repr(n.name) for n in list(path)[list(path).index(other) :]][::-1]
                    raise GeError(f"the graph has a cycle: {' -> '.join([*cycle, cycle[0]])}")
                if other not in done:
                    stack.append(other)
            continue
        done[stack.pop()] = None
    return list(done)


def _is_ready(node: Node, done: Container[Node]) -> bool:
    for value in node._inputs:
        if value is not None and value.node not in done:
            return False
    return not node._control_inputs
