"""Inferring the nodes that rewrites put in."""

from collections.abc import Hashable
from typing import Any

from ge import ops
from ge.error import GeError
from ge.graph import CONSTANT_TYPES, UNINFERRED, Format, Node, TensorType, ValueType

_ND = Format.FORMAT_ND
_PLAIN = (int, float, str)
_SMALL = 512  # bytes of a constant that are worth comparing


class Inference:
    """Models repeat their layers, so a pass puts in like nodes; each kind is inferred once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, list[ValueType]] = {}

    def infer(self, nodes: list[Node]) -> list[Node]:
        """Infer `nodes` in order, and give them as far as that succeeded.

        A failure is left to the compiler's check of the pass, since a later pass may mend it.
        """
        for count, node in enumerate(nodes):
            if node.type in CONSTANT_TYPES and node.outputs[0].type is not UNINFERRED:
                continue
            key = _all_that_inference_reads(node)
            if types := self._known.get(key):
                for port, value in enumerate(node.outputs):
                    value.type, value.content = types[port], None
                continue
            if any(value is not None and value.type is UNINFERRED for value in node.inputs):
                return nodes[:count]
            try:
                ops.infer_node(node)
            except GeError:
                return nodes[:count]
            if key is not None and _has_plain_types(node):
                self._known[key] = [value.type for value in node.outputs]
        return nodes


def _all_that_inference_reads(node: Node) -> Hashable:
    """None for a node with subgraphs, stated types, layouts or much data: it is a case apart."""
    if node.subgraphs or node.labelled_inputs:
        return None
    for output in node.outputs:
        if output.type is not UNINFERRED:
            return None
    key: list[Any] = [node.type, len(node.outputs)]
    for name, attr in node.attrs.items():
        if isinstance(attr, _PLAIN):
            key += name, attr
        elif isinstance(attr, list) and (not attr or isinstance(attr[0], _PLAIN)):
            key += name, tuple(attr)
        else:
            return None
    for value in node.inputs:
        if value is None:
            key.append(None)
            continue
        kind, content = value.type, value.content
        if kind is UNINFERRED or not isinstance(kind, TensorType) or value.format is not _ND:
            return None
        if content is None:
            key.append((kind.dtype, kind.shape))
        elif content.nbytes > _SMALL or content.dtype.hasobject:
            return None
        else:
            producer = value.node
            literal = ops.LITERAL in producer.attrs
            key.append((kind.dtype, kind.shape, content.tobytes(), producer.type, literal))
    return tuple(key)


def _has_plain_types(node: Node) -> bool:
    """Whether types say all that inference found, with no symbol that is this node's alone."""
    return not node.requirements and all(
        isinstance(value.type, TensorType) and value.type.is_static and value.content is None
        for value in node.outputs
    )
