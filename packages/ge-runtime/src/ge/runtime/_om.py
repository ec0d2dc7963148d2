"""What an `.om` file holds: the lasting graph and weights, and the plan as a cache."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ge.graph import Graph, Node, Tensor
from ge.hooks import Facts, Options
from ge.options import standard
from ge.runtime import _container
from ge.runtime._expanding import Expanded
from ge.runtime._graph_json import GraphDecoder, GraphEncoder
from ge.runtime._plan import Plan
from ge.runtime._plan_cache import CachedPlan, plan_to_json
from ge.runtime._tensor_table import TableReader, TableWriter
from ge.runtime._weight_folder import WeightStore, model_files
from ge.runtime._weights import Weights


@dataclass(frozen=True)
class Contents:
    """The lasting part of a model."""

    graph: Graph
    weights: Weights
    options: Options
    facts: Facts
    expansions: Mapping[Node, Graph]
    """What each node of a plugin's composite operator stands for, in built-in operators."""


def save_om(path: Path, contents: Contents, plan: Plan) -> None:
    external = standard.EXTERNAL_WEIGHT.value(contents.options)
    with model_files(path, external) as (file, store):
        write_om(file, contents, plan, store)


def write_om(file: BinaryIO, contents: Contents, plan: Plan, store: WeightStore | None) -> None:
    """Large weights go to `store`, if there is one."""
    blocks = _container.begin(file)
    table = TableWriter(blocks, contents.weights, store)
    numbers: dict[Node, int] = {}

    def add_tensor(tensor: Tensor, owner: Node | None) -> int:
        if owner is None:
            return table.add(tensor, None)
        if (owner := plan.expanded.weight(owner)) not in numbers:  # both graphs share a constant
            numbers[owner] = table.add(tensor, owner)
        return numbers[owner]

    encoder = GraphEncoder(add_tensor, contents.expansions)
    manifest = {
        "graph": encoder.graph(contents.graph),
        "tensors": table.entries,
        "options": dict(contents.options),
        "facts": contents.facts,
        "cache": plan_to_json(plan, blocks),
    }
    if plan.expanded.graph is not contents.graph:
        manifest["expanded_graph"] = encoder.graph(plan.expanded.graph)
    _container.finish(file, blocks, manifest)


def read_om(source: Path | bytes) -> tuple[Contents, CachedPlan]:
    manifest, image = _container.read(source)
    table = TableReader(
        manifest["tensors"], image, source.parent if isinstance(source, Path) else None
    )
    tensor = functools.cache(table.tensor)
    for number, entry in enumerate(manifest["tensors"]):
        if "file" in entry:  # now, since an expansion is decoded later, when the file may be gone
            tensor(number)
    decoder, weights = GraphDecoder(tensor), Weights()
    graph = decoder.graph(manifest["graph"])
    copy = decoder.graph(manifest["expanded_graph"]) if "expanded_graph" in manifest else graph
    for number, layout, data in table.laid_out:
        weights.adopt(decoder.owners[number], layout, data)
    contents = Contents(
        graph, weights, Options(manifest["options"]), manifest["facts"], decoder.expansions
    )
    return contents, CachedPlan(manifest["cache"], image, Expanded(graph, copy))
