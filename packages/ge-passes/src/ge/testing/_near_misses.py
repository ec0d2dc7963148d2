"""The near misses of a pass, with the closest first and equal ones together."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ge.graph import Node
from ge.hooks import MatchRefused
from ge.passes._region import show_nodes
from ge.testing._pattern_code import can_be_written, code_for

_NAMED = 3  # nodes of a miss; a larger one goes by its last node
_BEYOND = 2  # levels of the graph to show behind a place at which a pattern stopped fitting


@dataclass(frozen=True)
class NearMiss:
    """The refusals that differ only in their place, as a model's layers do."""

    events: Sequence[MatchRefused]

    @property
    def nodes(self) -> Sequence[Node]:
        """Those of the first place."""
        return self.events[0].nodes

    @property
    def reason(self) -> str:
        return self.events[0].reason

    @property
    def count(self) -> int:
        return len(self.events)

    @property
    def closeness(self) -> float:
        """Positive if more of the pattern fits than does not."""
        return self.events[0].closeness

    def code(self) -> str | None:
        """The graph at the first place, as a pattern. None if all of the pattern already fits."""
        first = self.events[0]
        if math.isinf(first.closeness) or not can_be_written(first.nodes[-1]):
            return None
        return code_for(first.nodes, _BEYOND, first.inputs, first.constants)

    def __str__(self) -> str:
        place = show_nodes(self.nodes if len(self.nodes) <= _NAMED else self.nodes[-1:])
        others = f" and {self.count - 1} more like it" * (self.count > 1)
        return f"near miss at {place}{others}: {self.reason}"


class NearMisses:
    """The refusals of one run of a pass."""

    def __init__(self) -> None:
        self._events: list[MatchRefused] = []

    def add(self, event: MatchRefused) -> None:
        self._events.append(event)

    def ranked(self) -> list[NearMiss]:
        """Without those at nodes that were then rewritten, or that lie within a closer miss."""
        left = [e for e in self._events if not any(node.is_removed for node in e.nodes)]
        groups: dict[Hashable, dict[Hashable, MatchRefused]] = {}
        explained: set[Node] = set()
        for event in sorted(left, key=lambda event: -event.closeness):
            if math.isinf(event.closeness) or event.nodes[-1] not in explained:
                groups.setdefault(_kind(event), {}).setdefault(frozenset(event.nodes), event)
                explained.update(event.nodes)
        misses = [NearMiss(list(group.values())) for group in groups.values()]
        return sorted(misses, key=lambda miss: (-miss.closeness, -miss.count))

    def take(self) -> list[str]:
        """A line for each of `ranked`. It then starts afresh, for the next pass."""
        lines = [str(miss) for miss in self.ranked()]
        self._events = []
        return lines


def _kind(event: MatchRefused) -> Hashable:
    """The types of its nodes, and its reason without the names of nodes and tensors."""
    reason = re.sub(r"""node ('.*?'|".*?") \(""", "node (", event.reason)
    values = (value for node in event.nodes for value in (*node.inputs, *node.outputs) if value)
    for name in sorted({repr(value) for value in values}, key=len, reverse=True):
        if name in reason:
            reason = re.sub(rf"(?<![\w.]){re.escape(name)}(?!\w)", "", reason)
    return tuple(node.type for node in event.nodes), reason
