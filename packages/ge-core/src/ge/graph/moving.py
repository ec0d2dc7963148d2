"""Moving nodes from one graph to another, which costs less than copying them."""

from collections.abc import Iterable, Mapping

from ge.graph._value import Value
from ge.graph.graph import Graph
from ge.graph.node import Node

__all__ = ["move_nodes"]


def move_nodes(
    nodes: Iterable[Node], target: Graph, feeds: Mapping[Value, Value], prefix: str = ""
) -> None:
    """Move operators and constants, whose only edges to nodes that stay are reads of `feeds`.

    They then read the value of `target` that `feeds` gives. Only the journal of `target` is told.
    """
    journal = target.journal
    for node in nodes:
        del node._graph._nodes[node._name]
        if (name := prefix + node._name) in target._nodes:
            name = target._free_name(name)
        node._graph, node._name, target._nodes[name] = target, name, node
        for port, value in enumerate(node._inputs):
            if value is not None and value in feeds:
                del value._uses[node, port]
                node._inputs[port] = feed = feeds[value]
                feed._uses[node, port] = None
        journal._note_added(node)
