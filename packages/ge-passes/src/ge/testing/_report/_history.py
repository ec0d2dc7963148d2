"""Every node that the graph has at any time, so that the page can walk it as it then stood."""

from typing import Any

from ge.graph import Edits, Graph, Node
from ge.testing._report._drawings import describe, edge_label


class History:
    """`records` has `[id, from, until, kind, title, name, details, operands]` for each version.

    Times count rewrites: a version stands from `from` until before `until`, which is None if it
    lasts. Each operand is `[id, port, shape]`.
    """

    def __init__(self) -> None:
        self.records: list[list[Any]] = []
        self._ids: dict[Node, int] = {}
        self._current: dict[Node, list[Any]] = {}

    def id_of(self, node: Node) -> int:
        return self._ids.setdefault(node, len(self._ids))

    def catch_up(self, graph: Graph, time: int) -> None:
        """Take in the nodes that are new, and the shapes that inference has found since."""
        for node in graph.get_all_nodes():
            if (record := self._current.get(node)) is None:
                self._add(node, time)
            else:
                record[3:] = self._fields(node)

    def apply(self, edits: Edits, time: int) -> None:
        """`time` is the number of rewrites so far, with this one."""
        for node in edits.before:
            if record := self._current.pop(node, None):
                record[2] = time
        for node in (*edits.changed, *edits.added):
            self._add(node, time)

    def _add(self, node: Node, time: int) -> None:
        self._current[node] = [self.id_of(node), time, None, *self._fields(node)]
        self.records.append(self._current[node])

    def _fields(self, node: Node) -> list[Any]:
        operands = [
            [self.id_of(value.node), port, edge_label(value)]
            for port, value in enumerate(node.inputs)
            if value is not None
        ]
        return [*describe(node), operands]
