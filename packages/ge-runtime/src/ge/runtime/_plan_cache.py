"""A plan as the cache of an `.om` file, which a loader may use or make anew."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ge.graph import Array, Graph, dims
from ge.graph.dims import Requirement
from ge.hooks import Artifact, Engine, WeightLayout
from ge.runtime._container import BlockWriter
from ge.runtime._expanding import Expanded
from ge.runtime._memory import bytes_of
from ge.runtime._partition import cut
from ge.runtime._plan import Part, Plan
from ge.runtime._tensor_table import block_of

_VERSION = 5  # raise it when plans change form or meaning; older files then plan afresh


def plan_to_json(plan: Plan, blocks: BlockWriter) -> dict[str, Any]:
    parts = [_part_to_json(part, blocks) for part in plan.parts]
    return {"version": _VERSION, "offered": plan.offered, "parts": parts}


@dataclass(frozen=True)
class CachedPlan:
    data: dict[str, Any]
    image: Array
    expanded: Expanded

    @property
    def engine_names(self) -> set[str]:
        known = self.data["version"] == _VERSION
        return {entry["engine"] for entry in _walk(self.data["parts"])} if known else set()

    def restore(self, engines: Sequence[Engine]) -> Plan | None:
        """The plan, if it is what these engines would make here."""
        named = {engine.name: engine for engine in engines}
        if self.data["version"] != _VERSION or not self.engine_names <= named.keys():
            return None
        if any(named[e["engine"]].cache_key() != e["key"] for e in _walk(self.data["parts"])):
            return None
        if "host" in self.engine_names and not named.keys() <= set(self.data["offered"]):
            return None  # an engine that was absent then may take the host's nodes now
        parts = self._parts(self.expanded.graph, self.data["parts"], named)
        return Plan(self.expanded, parts, self.data["offered"])

    def _parts(
        self, graph: Graph, entries: list[dict[str, Any]], engines: Mapping[str, Engine]
    ) -> list[Part]:
        nodes, parts = {node.name: node for node in graph.nodes}, []
        segments = cut(graph, ([nodes[name] for name in entry["nodes"]] for entry in entries))
        for entry, segment in zip(entries, segments, strict=True):
            held = ((nodes[name].subgraphs[n], inner) for name, n, inner in entry["subgraphs"])
            subgraphs = {sub: self._parts(sub, inner, engines) for sub, inner in held}
            artifact, needs = self._artifact(entry), _requirements(entry)
            engine, reasons = engines[entry["engine"]], entry["host_reasons"]
            parts.append(Part(engine, segment, artifact, needs, subgraphs, reasons))
        return parts

    def _artifact(self, entry: dict[str, Any]) -> Artifact:
        return Artifact(
            entry["program"],
            [block_of(self.image, block) for block in entry["blobs"]],
            [(name, WeightLayout.from_json(layout)) for name, layout in entry["weights"]],
            entry["arena_bytes"],
            entry["timeline"],
            entry["streams"],
        )


def _part_to_json(part: Part, blocks: BlockWriter) -> dict[str, Any]:
    artifact = part.artifact
    return {
        "engine": part.engine.name,
        "key": part.engine.cache_key(),
        "nodes": [node.name for node in part.segment.nodes],
        "requirements": [
            [need.relation, dims.to_json(need.left), dims.to_json(need.right), need.what, node]
            for need, node in part.requirements.items()
        ],
        "host_reasons": part.host_reasons,
        "program": artifact.program,
        "blobs": [blocks.add(bytes_of(blob)) for blob in artifact.blobs],
        "weights": [[name, layout.to_json()] for name, layout in artifact.weights],
        "arena_bytes": artifact.arena_bytes,
        "timeline": artifact.timeline,
        "streams": artifact.streams,
        "subgraphs": [
            [node.name, number, [_part_to_json(inner, blocks) for inner in part.subgraphs[graph]]]
            for node in part.segment.nodes
            for number, graph in enumerate(node.subgraphs)
            if graph in part.subgraphs
        ],
    }


def _walk(entries: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for entry in entries:
        yield entry
        for _, _, inner in entry["subgraphs"]:
            yield from _walk(inner)


def _requirements(entry: dict[str, Any]) -> dict[Requirement, str]:
    return {
        Requirement(relation, dims.from_json(left), dims.from_json(right), what): node
        for relation, left, right, what, node in entry["requirements"]
    }
