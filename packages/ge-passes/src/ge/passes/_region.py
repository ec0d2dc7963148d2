"""A region: nodes that are to be replaced as one, and the conditions under which they can be."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from ge.graph import Format, Graph, Node, Value

_SHOWN = 12  # nodes in a message
_has_control_edges = operator.attrgetter("has_control_edges")


@dataclass(slots=True)
class Region:
    """`inputs[i]` feeds a replacement's input i, and its output j stands for `outputs[j]`.

    Constants are not among `nodes`: they go when their last user does.
    """

    graph: Graph
    nodes: dict[Node, None]
    inputs: Sequence[Value | None]
    outputs: Sequence[Value]

    def leak(self) -> str | None:
        """Why removing the nodes would leave something unfed, if it would."""
        for value in self.inputs:
            if value is not None and value.node in self.nodes:
                return f"{value.node} is inside the region and also gives one of its inputs"
        for node in self.nodes:
            for value in node.outputs:
                if value not in self.outputs:
                    for user, _ in value.uses:
                        if user not in self.nodes:
                            role = (
                                "a graph output" if user.type == "NetOutput" else f"used by {user}"
                            )
                            return f"the result of {node} is also {role}"
        return None

    def followers(self) -> list[Node]:
        """The outside nodes that will come after a replacement."""
        later = [user for value in self.outputs for user, _ in value.uses]
        for node in self.nodes:
            if node.has_control_edges:
                later += node.get_out_control_nodes()
        return [node for node in later if node not in self.nodes]

    def input_formats(self) -> dict[Value, Format]:
        """The layouts that the region's ports give to inputs that do not say so themselves."""
        formats: dict[Value, Format] = {}
        for node in self.nodes:
            for port, labels in node.labelled_inputs.items():
                value, format = node.inputs[port], labels.format
                if format is not None and value and format not in (value.format, Format.FORMAT_ND):
                    formats[value] = format
        return formats

    def __str__(self) -> str:
        return show_place(self.nodes or [value.node for value in self.outputs])


def show_nodes(nodes: Iterable[Node]) -> str:
    shown = [f"{node.name!r} ({node.type})" for node in nodes]
    return ", ".join(shown[:_SHOWN]) + f" and {len(shown) - _SHOWN} more" * (len(shown) > _SHOWN)


def show_place(nodes: Collection[Node]) -> str:
    return f"node{'s' * (len(nodes) > 1)} {show_nodes(nodes)}"


def detour(nodes: Collection[Node]) -> Node | None:
    """An outside node on a path from `nodes` back to them: merged, they would form a cycle."""
    leaving = [[n for n in node.successors() if n not in nodes] for node in nodes]
    ends = [
        node
        for node, outside in zip(nodes, leaving, strict=True)
        if outside or not node.successors()
    ]
    if len(ends) == 1:  # every node leads to it, so a way back would be a cycle already
        return None
    return _search(nodes, (node for outside in leaving for node in outside), set(), lambda _: True)


class Ranks:
    """A topological numbering that survives rewrites, which keeps each search for a cycle local.

    No edge leads to a lower rank, so nothing ranked above a region can lead back into it.
    """

    def __init__(self, ordered: Iterable[Node]) -> None:
        self._ranks = {node: rank for rank, node in enumerate(ordered)}
        self._merged = 0

    def in_order(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(nodes, key=lambda node: self._ranks.get(node, 0))

    def merge(self, region: Region) -> Node | None:
        """Make room for a replacement of `region`, or give the node on the cycle it would make."""
        ranks, outputs = self._ranks, region.outputs
        if len(outputs) == 1 and not any(map(_has_control_edges, region.nodes)):
            self._merged = ranks.get(outputs[0].node, 0)  # all else leads to this one way out
            return None
        members = [*region.nodes, *(value.node for value in outputs)]
        top = self._merged = max(ranks.get(node, 0) for node in members)
        below: set[Node] = set()
        found = _search(region.nodes, region.followers(), below, lambda n: ranks.get(n, 0) <= top)
        if found is None:
            ranks.update(dict.fromkeys(below, top))
        return found

    def place(self, nodes: Iterable[Node]) -> None:
        """Rank the nodes that replace the region last merged."""
        self._ranks.update(dict.fromkeys(nodes, self._merged))


def _search(
    goal: Collection[Node], starts: Iterable[Node], seen: set[Node], near: Callable[[Node], bool]
) -> Node | None:
    pending = list(starts)
    while pending:
        node = pending.pop()
        if node not in seen and near(node):
            seen.add(node)
            later = node.successors()
            if any(other in goal for other in later):
                return node
            pending += later
    return None
