"""One compilation, and one run of a pass within it, as plugins see them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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
    unchecked: dict[Node, bool] = field(default_factory=dict)
    """The nodes that the compiler must infer again after the pass; True for those that it added."""

    @property
    def traces_near_misses(self) -> bool:
        """Whether to spend time on saying where a pattern almost matched, and why it did not."""
        options = self.compilation.options
        return options.flag("ge.traceNearMisses") or bool(options.get("ge.explain"))

    def commit(self, inferred: Iterable[Node] = ()) -> None:
        """Put the edits since the last call on the trace, as one rewrite.

        `inferred` names new nodes that the pass has inferred in place, and that need no check.
        """
        edits, unchecked = self.graph.journal.take(), self.unchecked
        if edits.added or edits.before:
            self.rewrites += 1
            for node in edits.added.keys() - inferred:
                unchecked[node] = True
            for node in edits.before:
                if node.is_removed:
                    unchecked.pop(node, None)
                else:
                    unchecked.setdefault(node, False)
            self.compilation.emit(RewriteApplied(self.spec, self.graph, edits))

    def refuse(self, nodes: Sequence[Node], reason: str) -> None:
        self.compilation.emit(MatchRefused(self.spec, nodes, reason))

    def error(self, problem: str) -> PassError:
        return PassError(f"{self.spec} {problem}", code="E13028")


class PassError(GeError):
    """A failure whose message already names the pass to blame."""
