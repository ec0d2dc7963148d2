"""The warning that a third-party rewrite moved work from native code to the host.

It watches every compilation, so it imports `ge.testing` only once such a pass rewrites something.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ge.error import GeError
from ge.hooks import Compilation, Event, Model, ModelBuilt, PassSpec, RewriteApplied, plugins

if TYPE_CHECKING:
    from ge.graph import Graph, Node


def is_third_party(spec: PassSpec) -> bool:
    """False for the compiler's own steps and the built-in fusions."""
    return spec.cls is not None and not spec.cls.__module__.startswith("ge.")


@dataclass
class _Kind:
    """The rewrites of one pass between the same operator and element types."""

    spec: PassSpec
    replaced: list[Graph]
    """What the first of them replaced."""
    nodes: list[Node] = field(default_factory=list)
    """What they added or changed."""


class HostWatch:
    """Adds a warning to the compilation's notes for each such kind of rewrite."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._kinds: dict[Hashable, _Kind] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, RewriteApplied) and is_third_party(event.spec):
            self._remember(event)
        elif isinstance(event, ModelBuilt) and self._kinds:
            reasons = _host_reasons(event.model)
            for kind in self._kinds.values():
                self._judge(kind, reasons)
            self._kinds.clear()

    def _remember(self, event: RewriteApplied) -> None:
        edits, old_types = event.edits, set()
        new = list(edits.added)
        for node, state in edits.before.items():
            if node.is_removed:
                old_types.add(node.type)
            elif node.attrs is not state.attrs:
                new.append(node)
        key = event.spec.name, frozenset(old_types), frozenset(map(_signature, edits.added))
        if (kind := self._kinds.get(key)) is None:
            kind = self._kinds[key] = _Kind(event.spec, _replaced(event))
        kind.nodes += new

    def _judge(self, kind: _Kind, reasons: Mapping[str, str]) -> None:
        moved = [node for node in kind.nodes if not node.is_removed and node.name in reasons]
        if moved and any(map(self._runs_natively, kind.replaced)):
            others = f" and {len(moved) - 1} more" * (len(moved) > 1)
            self._compilation.facts.setdefault("notes", []).append(
                f"Warning: {kind.spec} moved work from native code to the host: {moved[0]}{others} "
                f"({reasons[moved[0].name]}). --time_passes shows what that costs."
            )

    def _runs_natively(self, graph: Graph) -> bool:
        from ge import ops

        try:
            ops.infer_graph(graph)
            compilation = Compilation(self._compilation.options)
            model = plugins().first("ge_build_model", graph=graph, compilation=compilation)
        except GeError:
            return False
        return not _host_reasons(model)


def _replaced(event: RewriteApplied) -> list[Graph]:
    from ge.testing._excerpts import excerpt_of
    from ge.testing._rewrites import Rewrite

    rewrite, graphs = Rewrite(event.edits), []
    for region in rewrite.regions()[:1]:
        with contextlib.suppress(GeError):  # a cycle, which the compiler is about to report
            graphs.append(excerpt_of(rewrite, region).before.graph)
    return graphs


def _signature(node: Node) -> Hashable:
    return node.type, getattr(node.outputs[0].type, "dtype", None) if node.outputs else None


def _host_reasons(model: Model) -> dict[str, str]:
    return {entry["name"]: entry["reason"] for entry in model.summary()["host_nodes"]}
