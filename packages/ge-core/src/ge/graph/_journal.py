"""The journal, through which every edit of a graph goes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ge.graph._ports import Port
    from ge.graph._value import Value
    from ge.graph._value_types import ValueType
    from ge.graph.graph import Graph
    from ge.graph.node import Node


class NodeState(NamedTuple):
    """All that an edit can change about a node."""

    inputs: tuple[Value | None, ...]
    attrs: Mapping[str, Any]
    input_ports: Mapping[int, Port]
    output_ports: tuple[Port, ...]
    output_types: tuple[ValueType, ...]
    control_inputs: tuple[Node, ...]
    subgraphs: tuple[Graph, ...]


@dataclass(slots=True)
class Edits:
    """A run of edits. Together with the graph as it is now, it describes the graph as it was."""

    added: dict[Node, None] = field(default_factory=dict)
    """The nodes that were added and still exist, in order."""
    before: dict[Node, NodeState] = field(default_factory=dict)
    """Each older node that was changed or removed, as it stood before its first edit."""
    graph_attrs: dict[Graph, Mapping[str, Any]] = field(default_factory=dict)
    """Each graph whose own attributes were changed, with those that it had before."""

    @property
    def removed(self) -> list[Node]:
        """The older nodes that have been removed."""
        return [node for node in self.before if node.is_removed]

    @property
    def changed(self) -> list[Node]:
        """The older nodes that were edited and still exist."""
        return [node for node in self.before if not node.is_removed]

    def __bool__(self) -> bool:
        return bool(self.added or self.before or self.graph_attrs)


class EditLimitReached(BaseException):
    """Raised by the edit of `node` that went past `Journal.limit`.

    It is not an `Exception`, so that a pass's own `except Exception` does not swallow it.
    """

    def __init__(self, node: Node) -> None:
        super().__init__(f"too many edits, the last at {node}")
        self.node = node


class Journal:
    """Collects the edits of a graph and its subgraphs, from `start` until `stop`."""

    def __init__(self) -> None:
        self._edits: Edits | None = None
        self._allowance: int | None = None
        self.last_edited: Node | None = None
        """The node that was last added, changed or removed since `start`."""

    def start(self) -> None:
        """Begin recording, with no edits so far and no limit."""
        self._edits, self._allowance, self.last_edited = Edits(), None, None

    def stop(self) -> None:
        """End recording, and drop the edits that were not taken."""
        self._edits = self._allowance = None

    def limit(self, edits: int) -> None:
        """Allow so many more edits; each later one raises `EditLimitReached`, until `stop`."""
        self._allowance = edits

    def take(self) -> Edits:
        """Return the edits since `start` or the last call, and forget them."""
        if self._edits is None:
            return Edits()
        edits, self._edits = self._edits, Edits({}, {})
        return edits

    def _note_added(self, node: Node) -> None:
        if self._edits is not None:
            self._edits.added[node], self.last_edited = None, node
        if self._allowance is not None:
            self._spend(node, self._allowance)

    def _note_edit(self, node: Node) -> None:
        if self._allowance is not None:
            self._spend(node, self._allowance)
        if (edits := self._edits) is not None:
            self.last_edited = node
            if node not in edits.before and node not in edits.added:
                edits.before[node] = node.state()

    def _note_attrs(self, graph: Graph) -> None:
        if self._edits is not None and graph not in self._edits.graph_attrs:
            self._edits.graph_attrs[graph] = dict(graph.attrs)

    def _note_removed(self, node: Node) -> None:
        if self._edits is not None:
            self._edits.added.pop(node, None)

    def _spend(self, node: Node, allowance: int) -> None:
        if allowance <= 0:
            raise EditLimitReached(node)
        self._allowance = allowance - 1
