"""One compilation, and one run of a pass within it, as plugins see them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from ge.error import GeError
from ge.hooks._events import Event, MatchRefused, Observer, RewriteApplied
from ge.options import Options, standard

if TYPE_CHECKING:
    from ge.graph import Graph, Node
    from ge.hooks._models import Model
    from ge.hooks._registries import PassSpec


class Facts(TypedDict, total=False):
    """What a model keeps about its making. A plugin may add JSON values under keys of its own."""

    source: str
    """The name of the file or the graph."""
    framework: str
    """The name of the source's format, such as "ONNX"."""
    onnx: dict[str, Any]
    """What an ONNX source says of itself: its producer, and its inputs and outputs as declared."""
    command_line: str
    """That of `atc`."""
    fusions: dict[str, int]
    """The number of rewrites of each pass that made any."""
    notes: list[str]
    """Lines from observers, which `atc` prints at the end."""
    observed_options: list[str]
    """The keys of options such as `ge.verify` that an observer has taken on."""


@dataclass
class Compilation:
    """One compilation: its options, its trace, and the facts that the model will keep."""

    options: Options = field(default_factory=Options)
    observers: list[Observer] = field(default_factory=list)
    facts: Facts = field(default_factory=Facts)
    build_without: Callable[[str], Model] | None = None
    """For a plugin's observer: compiles the source again, unobserved, with the named pass off."""

    def emit(self, event: Event) -> None:
        """Pass an event to every observer."""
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
        return standard.TRACE_NEAR_MISSES.is_on(options) or bool(standard.EXPLAIN.value(options))

    def commit(self, inferred: Iterable[Node] = ()) -> None:
        """Put the edits since the last call on the trace, as one rewrite.

        `inferred` names new nodes that the pass has inferred in place, and that need no check.
        """
        edits, unchecked = self.graph.journal.take(), self.unchecked
        if edits:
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
        """Put on the trace that the pass turned these nodes down, and why."""
        self.compilation.emit(MatchRefused(self.spec, nodes, reason))

    def error(self, problem: str) -> PassError:
        """An error to raise, whose message is the pass's name and then `problem`."""
        return PassError(f"{self.spec} {problem}", code="E13028")


class PassError(GeError):
    """A failure whose message already names the pass to blame."""
