"""Running a graph on the reference evaluator, and keeping every tensor."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import STRUCTURAL_TYPES, Array, Graph, Node, TensorType, Value, dims
from ge.testing._numbers import gap_between
from ge.testing._seeding import seeded

_RANDOM_TYPES = re.compile("Random|Bernoulli|Multinomial|Dropout")


@dataclass
class Run:
    data: dict[Value, Any]
    outputs: list[Value] = field(default_factory=list)
    doubts: dict[Value, str] = field(default_factory=dict)
    """Why a value is missing, made up, or different in each run."""
    faults: list[GeError] = field(default_factory=list)
    """Of the nodes that could have run, but not on these inputs."""

    def read(self, value: Value | None) -> Any:
        return value and self.data.get(value, value.constant if value.is_constant else None)


def run_all(graph: Graph, inputs: Sequence[Any]) -> Run:
    """Run an ordered graph. Where a node cannot run, seeded values stand in if its types allow."""
    run = Run(dict(zip(graph.inputs, inputs, strict=True)))
    nodes, variables = graph.nodes, dict[str, Any]()
    reads = ops.latest_writes(nodes)
    for node in nodes:
        if node.type in STRUCTURAL_TYPES and node is not graph.net_output:
            continue
        sources = [reads.get((node, port), value) for port, value in enumerate(node.inputs)]
        if node is graph.net_output:
            run.outputs = [value for value in sources if value is not None]
            continue
        doubt = next((run.doubts[value] for value in sources if value in run.doubts), None)
        obstacle = without_kernel([node])
        if not obstacle and all(v is None or v.is_constant or v in run.data for v in sources):
            try:
                compute, operands = ops.NodeEvaluator(node, variables), [*map(run.read, sources)]
                run.data.update(zip(node.outputs, results := compute(operands), strict=True))
                may_vary = _impure([node]) and not ops.has_effects(node)
                if may_vary and gap_between(results, compute(operands)).largest:
                    obstacle = f"{node} is random"
            except GeError as fault:
                obstacle = str(fault)
                run.faults += [fault] * (doubt is None)
        if doubt := doubt or obstacle or randomness([node]):
            run.doubts.update(dict.fromkeys(node.outputs, doubt))
            run.data.update(_made_up(node, run))
    return run


def sizes_of(arrays: Iterable[tuple[Value, Any]]) -> dict[str, int]:
    """The named sizes that these arrays show."""
    return {
        name: size
        for value, array in arrays
        if isinstance(value.type, TensorType) and isinstance(array, np.ndarray)
        for dim, size in zip(value.type.shape or (), array.shape, strict=False)
        if (name := dims.symbol_name(dim))
    }


def with_inner_nodes(nodes: Iterable[Node]) -> list[Node]:
    """The operators among `nodes`, and those of their subgraphs."""
    found = list(nodes)
    found += [inner for node in found for sub in node.subgraphs for inner in sub.get_all_nodes()]
    return [node for node in found if node.type not in STRUCTURAL_TYPES]


def without_kernel(nodes: Iterable[Node]) -> str | None:
    """Why one of `nodes` cannot be evaluated, if one cannot."""
    for node in with_inner_nodes(nodes):
        declared = ops.find(node.type)
        if reason := declared(node).refusal() if declared else "no such operator is installed":
            return f"{node} cannot run: {reason}"
    return None


def randomness(nodes: Iterable[Node]) -> str | None:
    """Which of `nodes` is known to draw random numbers, if one is."""
    for node in _impure(nodes):
        if _RANDOM_TYPES.search(node.attrs.get("origin_type", node.type)):
            return f"{node} is random"
    return None


def _impure(nodes: Iterable[Node]) -> list[Node]:
    """A plugin's operator is often declared so only to keep it from being folded."""
    declared = ((node, ops.find(node.type)) for node in with_inner_nodes(nodes))
    return [node for node, op in declared if op and not op.pure and node.type != "Variable"]


def _made_up(node: Node, run: Run) -> Iterator[tuple[Value, Array]]:
    for value in node.outputs:
        if value in run.data or not isinstance(value.type, TensorType) or value.type.shape is None:
            continue
        known = (v for v in (*node.graph.inputs, *node.inputs) if v is not None and v in run.data)
        sizes = sizes_of((source, run.data[source]) for source in known)
        if dims.symbols(value.shape) <= sizes.keys():
            shape = tuple(max(dims.evaluate(dim, sizes), 0) for dim in value.shape)
            yield value, seeded(shape, value.dtype, len(run.data))
