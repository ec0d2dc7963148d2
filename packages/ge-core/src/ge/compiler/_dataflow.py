"""Lowering `Switch` and `Merge`, which no engine can run: their values may never arrive."""

import functools
from collections.abc import Sequence

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import Graph, Node, Value
from ge.hooks import PassRun

_Path = frozenset[tuple[Value | None, bool]]  # how each predicate must fall for a value to arrive


def lower_switches(run: PassRun) -> None:
    """Compute both sides of each `Switch`, and let each `Merge` choose by the predicates."""
    for graph in run.graph.walk():
        if any(node.type in ("Switch", "Merge") for node in graph.nodes):
            _Lowering(graph).apply()
            ops.infer_graph(graph)
            run.commit()


class _Lowering:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._needs: dict[Value | Node | None, _Path] = {}

    def apply(self) -> None:
        for node in self._graph.nodes:
            sources = [*node.inputs, *node.get_in_control_nodes()]
            path = frozenset().union(*(self._needs.get(source, ()) for source in sources))
            if node.type == "Switch":
                data, pred = node.inputs
                sides = [self._add("Identity", data) for _ in node.outputs]
                self._needs |= {side: path | {(pred, bool(i))} for i, side in enumerate(sides)}
                self._replace(node, sides)
            elif node.type == "Merge":
                self._lower_merge(node)
            elif path and (node.type == "NetOutput" or ops.has_effects(node)):
                raise GeError(f"{node} follows a Switch with no Merge between; use an If")
            else:
                self._needs |= dict.fromkeys([node, *node.outputs], path)

    def _lower_merge(self, node: Node) -> None:
        inputs = [value for value in node.inputs if value is not None]
        paths = [self._needs.get(value, frozenset()) for value in inputs]
        *earlier, index = (self._graph.add_constant(np.int32(i)) for i in range(len(inputs)))
        for path, position in reversed(list(zip(paths, earlier, strict=False))):
            index = self._add("SelectV2", self._holds(path), position, index) if path else position
        branches = [_passing(f"{node.name}/{i}", inputs, i) for i in range(len(inputs))]
        case = ops.add_op(self._graph, "Case", [index, inputs], subgraphs=branches)
        results = [case.outputs[0], self._add("Identity", index)]
        shared = frozenset.intersection(*paths)
        if not _covers([path - shared for path in paths]):
            raise GeError(f"{node} may get none of its inputs; use an If")
        self._needs |= dict.fromkeys(results, shared)
        self._replace(node, results)

    def _holds(self, path: _Path) -> Value:
        ordered = sorted(path, key=str)
        terms = (pred if side else self._add("LogicalNot", pred) for pred, side in ordered)
        verdict = functools.reduce(functools.partial(self._add, "LogicalAnd"), terms)
        return self._add("Reshape", verdict, self._graph.add_constant(np.zeros(0, np.int64)))

    def _add(self, type: str, *inputs: Value | None) -> Value:
        return ops.add_op(self._graph, type, inputs).outputs[0]

    def _replace(self, node: Node, results: Sequence[Value]) -> None:
        for old, new in zip(node.outputs, results, strict=True):
            old.replace_uses(new)
        self._graph.remove_node(node)


def _covers(paths: list[_Path]) -> bool:
    """Whether one of `paths` is taken, however the predicates fall."""
    if not paths or not all(paths):
        return bool(paths)
    pred, _ = next(iter(paths[0]))
    return all(
        _covers([path - {(pred, side)} for path in paths if (pred, not side) not in path])
        for side in (False, True)
    )


def _passing(name: str, values: Sequence[Value], position: int) -> Graph:
    """A graph that takes `values` and gives one of them."""
    graph = Graph(name)
    graph.set_outputs([[graph.add_input(value.type) for value in values][position]])
    return graph
