"""Dead-code removal, constant folding and the merging of equal nodes."""

import zlib
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ge import ops
from ge.compiler._folding import adapt_constants, fold
from ge.compiler._passes import run_pass
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Graph, Node, Tensor
from ge.hooks import Compilation, Origin, PassRun, PassSpec


def simplify(graph: Graph, compilation: Compilation) -> None:
    """Leave `graph` in order, inferred, and with nothing to fold, merge or remove."""
    steps: list[tuple[str, Callable[[PassRun], None]]] = [
        ("DeadCodeRemoval", _remove_dead_nodes),
        ("ConstantAdaptation", adapt_constants),
        ("ConstantFolding", fold),
        ("CommonSubexpressions", _merge_equal_nodes),
    ]
    if not compilation.options.flag("ge.oo.constantFolding", True):
        del steps[2]
    for name, apply in steps:
        if run_pass(PassSpec(name, None, apply, Origin("ge-core")), graph, compilation).rewrites:
            for level in graph.walk():
                level.sort()
    run_pass(PassSpec(steps[0][0], None, steps[0][1], Origin("ge-core")), graph, compilation)
    ops.infer_graph(graph)


def _has_effects(node: Node) -> bool:
    inner = (other for subgraph in node.subgraphs for other in subgraph.nodes)
    return ops.lookup(node.type).has_effects or any(map(_has_effects, inner))


def _remove_dead_nodes(run: PassRun) -> None:
    for graph in run.graph.walk():
        graph.remove_unused(node for node in graph.nodes if not _has_effects(node))


def _merge_equal_nodes(run: PassRun) -> None:
    for graph in run.graph.walk():
        seen: dict[Hashable, Node] = {}
        for node in graph.nodes:
            if node.type in INPUT_TYPES or node.subgraphs or node.has_control_edges:
                continue
            if not node.outputs or not ops.lookup(node.type).pure:
                continue
            first = seen.setdefault(_signature(node), node)
            if first is not node:
                for twin, kept in zip(node.outputs, first.outputs, strict=True):
                    twin.replace_uses(kept)
                if node.type not in CONSTANT_TYPES:
                    first.sources = (
                        *(first.sources or [first.name]),
                        *(node.sources or [node.name]),
                    )
                graph.remove_node(node)
                run.commit()


def _signature(node: Node) -> Hashable:
    formats = [node.input_format(port) for port in range(len(node.inputs))]
    formats += [value.format for value in node.outputs]
    attrs = frozenset((key, _hashable(value)) for key, value in node.attrs.items())
    return node.type, tuple(node.inputs), tuple(formats), attrs


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Tensor):
        return _Elements(value)
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return value.hex() if isinstance(value, float) else value  # -0.0 is not 0.0


class _Elements:
    """A tensor that compares by its bytes, and reads them all only to confirm a likely match."""

    def __init__(self, tensor: Tensor) -> None:
        self._array = tensor.numpy()
        sample = self._array.flat[:: max(self._array.size // 64, 1)]
        self._key = (tensor.dtype, self._array.shape, zlib.crc32(sample.tobytes()))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Elements) or self._key != other._key:
            return False
        if self._array.dtype == object:
            return np.array_equal(self._array, other._array)
        mine, theirs = (side._array.ravel().view(np.uint8) for side in (self, other))
        return np.array_equal(mine, theirs)
