"""Merging the nodes that compute the same from the same."""

import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from ge import ops
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Node, Tensor
from ge.hooks import PassRun

_SAMPLED = 64  # elements of a tensor that its hash reads


def merge_equal_nodes(run: PassRun) -> None:
    for graph in run.graph.walk():
        seen: dict[Hashable, Node] = {}
        for node in graph.nodes:
            if node.type in INPUT_TYPES or node.subgraphs or node.has_control_edges:
                continue
            declared = ops.lookup(node.type)
            if not node.outputs or not declared.pure or declared.has_effects:
                continue
            if declared.prototype.updates and any(map(ops.storage_of, node.outputs)):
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
        array = value.numpy()
        if array.size > _SAMPLED or array.dtype == object:
            return _Elements(value)
        return array.dtype, array.shape, array.tobytes()
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    if not isinstance(value, Hashable):
        return id(value)
    return value.hex() if isinstance(value, float) else value  # -0.0 is not 0.0


class _Elements:
    """A tensor that compares by its bytes, and reads them all only to confirm a likely match."""

    def __init__(self, tensor: Tensor) -> None:
        self._array = tensor.numpy()
        sample = self._array.flat[:: max(self._array.size // _SAMPLED, 1)]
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
