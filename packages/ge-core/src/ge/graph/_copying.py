"""Copying nodes from one graph into another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ge.graph._enums import Format

if TYPE_CHECKING:
    from ge.graph._value import Value
    from ge.graph.graph import Graph
    from ge.graph.node import Node


def copy_nodes(
    nodes: Iterable[Node], target: Graph, feeds: Mapping[Value, Value], prefix: str = ""
) -> tuple[dict[Node, Node], dict[Value, Value]]:
    """Copy `nodes`, which are in topological order, and return the twin of each node and value.

    `feeds` says what stands for each value that they read but do not produce.
    """
    twins: dict[Node, Node] = {}
    values = dict(feeds)
    for node in nodes:
        twin = twins[node] = target.add_node(
            node.type,
            [None if value is None else values[value] for value in node.inputs],
            outputs=len(node.outputs),
            name=prefix + node.name,
            subgraphs=[subgraph.clone() for subgraph in node.subgraphs],
        )
        twin._attrs, twin._input_ports = node._attrs, node._input_ports
        twin._omitted, twin.sources = node._omitted, node.sources
        twin.requirements = node.requirements
        for old, new in zip(node.outputs, twin.outputs, strict=True):
            new.type, new.name, new._port, new._content = (
                old.type,
                old.name,
                old._port,
                old._content,
            )
            values[old] = new
        _keep_formats_of_feeds(twin, node.inputs, feeds)
        for earlier in node.get_in_control_nodes():
            if earlier in twins:
                target.add_control_edge(twins[earlier], twin)
            elif earlier.outputs and earlier.outputs[0] in feeds:
                target.add_control_edge(feeds[earlier.outputs[0]].node, twin)
    return twins, values


def _keep_formats_of_feeds(
    twin: Node, inputs: Sequence[Value | None], feeds: Mapping[Value, Value]
) -> None:
    """A port that took its format from a placeholder must not lose it with the placeholder."""
    for port, value in enumerate(inputs):
        if value is None or value not in feeds or value.format is Format.FORMAT_ND:
            continue
        if twin.input_port(port).format is None:
            twin.label_input(port, format=value.format)
