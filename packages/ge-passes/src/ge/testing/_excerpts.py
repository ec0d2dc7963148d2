"""A region of a rewrite as two small graphs of their own, to evaluate, draw and save."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ge.error import GeError
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Format, Graph, Node, Value
from ge.testing._rewrites import Pair, Region, Rewrite


@dataclass(frozen=True)
class Copy:
    graph: Graph
    copies: Mapping[Value, Value]
    """The copy of each value of the real graph."""


@dataclass(frozen=True)
class Excerpt:
    """Both graphs take `inputs`, and have an output for each of `pairs`. Neither is inferred."""

    inputs: Sequence[Value]
    pairs: Sequence[Pair]
    before: Copy
    after: Copy


def excerpt_of(rewrite: Rewrite, region: Region) -> Excerpt:
    """Raises `GeError` if the region has a cycle."""
    pairs = rewrite.pairs(region)
    read = rewrite.reads(region, old=True) | rewrite.reads(region, old=False)
    inputs = [value for value in read if value.constant is None]
    before, after = (
        _Copier(rewrite, region.nodes, old).copy(inputs, [pair[not old] for pair in pairs])
        for old in (True, False)
    )
    return Excerpt(inputs, pairs, before, after)


def level_as_it_was(rewrite: Rewrite, level: Graph) -> Copy:
    """A whole graph or subgraph, before the rewrite."""
    removed = (node for node in rewrite.before if node.is_removed and node.graph is level)
    nodes = (node for node in (*level.nodes, *removed) if node not in rewrite.added)
    body = {node: None for node in nodes if node.type not in INPUT_TYPES | CONSTANT_TYPES}
    values = [value for node in body for value in node.outputs]
    return _Copier(rewrite, body, old=True).copy(level.inputs, values)


class _Copier:
    def __init__(self, rewrite: Rewrite, nodes: Collection[Node], old: bool) -> None:
        self._rewrite, self._nodes, self._old = rewrite, nodes, old
        self._graph = Graph("before" if old else "after")
        self._copies: dict[Value, Value] = {}

    def copy(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> Copy:
        for value in inputs:
            copy = self._stand_in(value, self._graph.add_input(value.type, _name(value)))
            copy.content = value.content
        for value in outputs:
            self._copy_up_to(value)
        self._graph.set_outputs([self._copies[value] for value in outputs])
        return Copy(self._graph, self._copies)

    def _copy_up_to(self, result: Value) -> None:
        path = {result: None}
        while path:
            value = next(reversed(path))
            if value in self._copies:
                path.popitem()
            elif value.node not in self._nodes and not value.is_constant:  # inference knows it
                assert value.constant is not None
                self._stand_in(value, self._graph.add_constant(value.constant, _name(value)))
            else:
                inputs = self._rewrite.inputs(value.node, old=self._old)
                waiting = next((v for v in inputs if v and v not in self._copies), None)
                if waiting is None:
                    self._copy_node(value.node)
                elif waiting in path:
                    raise GeError(f"{value.node} is on a cycle")
                else:
                    path[waiting] = None

    def _stand_in(self, value: Value, copy: Value) -> Value:
        if value.format is not Format.FORMAT_ND:
            copy.node.label_output(0, format=value.format)
        self._copies[value] = copy
        return copy

    def _copy_node(self, node: Node) -> None:
        state = self._rewrite.state(node, old=self._old)
        copy = self._graph.add_node(
            node.type,
            [value and self._copies[value] for value in state.inputs],
            state.attrs,
            outputs=len(node.outputs),
            name=node.name,
            subgraphs=[subgraph.clone() for subgraph in state.subgraphs],
        )
        for index, port in state.input_ports.items():
            if port.format is not None:
                copy.label_input(index, format=port.format)
        for index, port in enumerate(state.output_ports):
            if port.format is not None:
                copy.label_output(index, format=port.format)
            if node.type not in CONSTANT_TYPES:
                copy.outputs[index].type = state.output_types[index]
            self._copies[node.outputs[index]] = copy.outputs[index]


def _name(value: Value) -> str:
    return f"{value.node.name}_{value.index}" if value.index else value.node.name
