"""Copying nodes from one graph into another, and moving them, which costs less."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ge.graph._enums import ND

if TYPE_CHECKING:
    from ge.graph._value import Value
    from ge.graph.graph import Graph
    from ge.graph.node import Node


def copy_nodes(
    nodes: Iterable[Node], target: Graph, feeds: Mapping[Value, Value], prefix: str = ""
) -> tuple[list[Node], dict[Value, Value]]:
    """Copy `nodes`, which are in topological order. Returns the copies, and that of each value.

    `feeds` says what stands for each value that they read but do not produce.
    """
    copies: dict[Node, Node] = {}
    values: dict[Value, Value] = dict(feeds)
    for node in nodes:
        inputs = [value and values[value] for value in node._inputs] if node._inputs else ()
        copy = copies[node] = target.add_copy(node, inputs, prefix + node._name)
        for new in copy._outputs:
            values[node._outputs[new.index]] = new
        for earlier in node._control_inputs:
            if earlier in copies:
                target.add_control_edge(copies[earlier], copy)
            elif earlier.outputs and earlier.outputs[0] in feeds:
                target.add_control_edge(feeds[earlier.outputs[0]].node, copy)
    for value in feeds:  # a port that took its format from a placeholder must not lose it
        if (format := value.format) is not ND:
            for user, port in value.uses:
                if user in copies and user.input_port(port).format is None:
                    copies[user].label_input(port, format=format)
    return list(copies.values()), values


def move_nodes(
    nodes: Iterable[Node], target: Graph, feeds: Mapping[Value, Value], prefix: str = ""
) -> None:
    """Move `nodes` out of their graph into `target`, putting `prefix` before their names.

    Their only edges to nodes that stay must be reads of the keys of `feeds`; they then read the
    value of `target` that `feeds` gives. Only the journal of `target` records the move.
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
                node._inputs.store(port, feed := feeds[value])
                feed._uses[node, port] = None
        journal._note_added(node)
    target._in_order = False
