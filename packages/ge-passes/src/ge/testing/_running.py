"""Running a graph on the reference evaluator, and keeping every tensor."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ge import ops
from ge.error import GeError
from ge.graph import STRUCTURAL_TYPES, UNINFERRED, Graph, Node, TensorType, Value, dims
from ge.testing._seeding import seeded

_RANDOM_ONNX_TYPES = re.compile("Random|Bernoulli|Multinomial|Dropout")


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
    """Run as much of an ordered graph as can be. Seeded values stand in where no kernel is."""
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
        try:
            if reason := without_kernel([node]):
                doubt = reason
                run.data.update(_made_up(node, run))
            elif all(v is None or v.is_constant or v in run.data for v in sources):
                results = ops.NodeEvaluator(node, variables)([*map(run.read, sources)])
                run.data.update(zip(node.outputs, results, strict=True))
        except GeError as fault:
            run.faults += [fault] * (doubt is None)
            doubt = doubt or str(fault)
        if doubt := doubt or randomness([node]):
            run.doubts.update(dict.fromkeys(node.outputs, doubt))
    return run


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
    """Why two evaluations of `nodes` may differ, if they may."""
    for node in with_inner_nodes(nodes):
        declared = ops.find(node.type)
        if declared is None or declared.pure or node.type == "Variable":
            continue
        carried = node.attrs.get("origin_type")  # by an operator that wraps any ONNX node
        if carried is None or _RANDOM_ONNX_TYPES.search(carried):
            return f"{node} is random"
    return None


def _made_up(node: Node, run: Run) -> dict[Value, Any]:
    sizes = {
        name: size
        for value in node.inputs
        if value in run.data and isinstance(value.type, TensorType)
        for dim, size in zip(value.type.shape or (), run.data[value].shape, strict=False)
        if (name := dims.symbol_name(dim))
    }
    return {
        value: seeded(tuple(dims.evaluate(dim, sizes) for dim in value.shape), value.dtype, index)
        for index, value in enumerate(node.outputs)
        if value.type is not UNINFERRED and isinstance(value.type, TensorType)
        if value.type.shape is not None and dims.symbols(value.shape) <= sizes.keys()
    }
