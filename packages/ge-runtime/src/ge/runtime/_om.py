"""What an `.om` file holds: the lasting graph and weights, and the plan as a cache."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ge.graph import Array, Graph, dims
from ge.graph.dims import Requirement
from ge.hooks import Artifact, Engine, Options, WeightLayout
from ge.runtime import _container
from ge.runtime._container import BlockWriter
from ge.runtime._graph_json import GraphDecoder, GraphEncoder
from ge.runtime._memory import bytes_of
from ge.runtime._partition import cut
from ge.runtime._plan import Part, Plan
from ge.runtime._tensor_table import TableReader, TableWriter, block_of
from ge.runtime._weight_folder import WeightStore, model_files
from ge.runtime._weights import Weights

_CACHE_VERSION = 2  # raise it when plans change form or meaning; older files then plan afresh


@dataclass(frozen=True)
class Contents:
    """The lasting part of a model."""

    graph: Graph
    weights: Weights
    options: Options
    facts: dict[str, Any]


def save_om(path: Path, contents: Contents, plan: Plan) -> None:
    external = contents.options.choice("ge.externalWeight", ["0", "1", "2"], "0")
    with model_files(path, external) as (file, store):
        write_om(file, contents, plan, store)


def write_om(file: BinaryIO, contents: Contents, plan: Plan, store: WeightStore | None) -> None:
    """Large weights go to `store`, if there is one."""
    blocks = _container.begin(file)
    table = TableWriter(blocks, contents.weights, store)
    manifest = {
        "graph": GraphEncoder(table.add).graph(contents.graph),
        "tensors": table.entries,
        "options": dict(contents.options),
        "facts": contents.facts,
        "cache": {
            "version": _CACHE_VERSION,
            "offered": plan.offered,
            "parts": [_part_to_json(part, blocks) for part in plan.parts],
        },
    }
    _container.finish(file, blocks, manifest)


def read_om(source: Path | bytes) -> tuple[Contents, CachedPlan]:
    manifest, image = _container.read(source)
    table = TableReader(
        manifest["tensors"], image, source.parent if isinstance(source, Path) else None
    )
    graph = GraphDecoder(table.tensor).graph(manifest["graph"])
    weights = Weights(graph)
    for entry in table.laid_out:
        weights.adopt(*entry)
    contents = Contents(graph, weights, Options(manifest["options"]), manifest["facts"])
    return contents, CachedPlan(manifest["cache"], image)


@dataclass(frozen=True)
class CachedPlan:
    data: dict[str, Any]
    image: Array

    @property
    def engine_names(self) -> set[str]:
        known = self.data["version"] == _CACHE_VERSION
        return {part["engine"] for part in self.data["parts"]} if known else set()

    def restore(self, graph: Graph, engines: Sequence[Engine]) -> Plan | None:
        """The plan, if it is what these engines would make here."""
        named = {engine.name: engine for engine in engines}
        if self.data["version"] != _CACHE_VERSION or not self.engine_names <= named.keys():
            return None
        entries = self.data["parts"]
        if any(named[entry["engine"]].cache_key() != entry["key"] for entry in entries):
            return None
        if "host" in self.engine_names and not named.keys() <= set(self.data["offered"]):
            return None  # an engine that was absent then may take the host's nodes now
        nodes = {node.name: node for node in graph.nodes}
        segments = cut(graph, ([nodes[name] for name in entry["nodes"]] for entry in entries))
        parts = [
            Part(named[entry["engine"]], segment, self._artifact(entry), _requirements(entry))
            for entry, segment in zip(entries, segments, strict=True)
        ]
        return Plan(parts, self.data["offered"])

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
        "program": artifact.program,
        "blobs": [blocks.add(bytes_of(blob)) for blob in artifact.blobs],
        "weights": [[name, layout.to_json()] for name, layout in artifact.weights],
        "arena_bytes": artifact.arena_bytes,
        "timeline": artifact.timeline,
        "streams": artifact.streams,
    }


def _requirements(entry: dict[str, Any]) -> dict[Requirement, str]:
    return {
        Requirement(relation, dims.from_json(left), dims.from_json(right), what): node
        for relation, left, right, what, node in entry["requirements"]
    }
