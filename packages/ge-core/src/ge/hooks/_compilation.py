"""One compilation, and one run of a pass within it, as plugins see them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ge.error import GeError
from ge.hooks._events import Event, MatchRefused, Observer, RewriteApplied
from ge.hooks._options import Options

if TYPE_CHECKING:
    from ge.graph import Graph, Node
    from ge.hooks._registries import PassSpec


@dataclass
class Compilation:
    options: Options = field(default_factory=Options)
    observers: list[Observer] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON values that the model keeps about its making, such as `source` and `fusions`."""

    def emit(self, event: Event) -> None:
        for observer in self.observers:
            observer(event)


@dataclass
class PassRun:
    """A pass edits `graph`, counts its `matches`, and calls `commit` after each whole rewrite."""

    spec: PassSpec
    graph: Graph
    compilation: Compilation
    matches: int = 0
    rewrites: int = 0

    def commit(self) -> None:
        """Put the edits since the last call on the trace, as one rewrite."""
        if edits := self.graph.journal.take():
            self.rewrites += 1
            self.compilation.emit(RewriteApplied(self.spec, self.graph, edits))

    def refuse(self, nodes: Sequence[Node], reason: str) -> None:
        self.compilation.emit(MatchRefused(self.spec, nodes, reason))

    def error(self, problem: str) -> PassError:
        return PassError(f"{self.spec} {problem}", code="E13028")


class PassError(GeError):
    """A failure whose message already names the pass to blame."""
