"""An ONNX node as a parser plugin sees it."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ge.onnx_plugin.conversion import Conversion

_PLAIN_KINDS = frozenset({1, 2, 3, 6, 7, 8})  # ONNX's FLOAT, INT and STRING, and lists of them


class OnnxNode:
    """Read-only. `parse_node` is given one."""

    __slots__ = ("_conversion", "_origin_type")

    _conversion: Conversion
    _origin_type: str

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("an OnnxNode cannot be constructed; parse_node is given one")

    @classmethod
    def _of(cls, conversion: Conversion, origin_type: str) -> OnnxNode:
        node = cls.__new__(cls)
        node._conversion, node._origin_type = conversion, origin_type
        return node

    @property
    def name(self) -> str:
        """The node's name, or `<type>_<counter>` if the file gives none."""
        return self._conversion.name

    @property
    def origin_type(self) -> str:
        """As in `ai.onnx::11::Elu`."""
        return self._origin_type

    @property
    def inputs(self) -> tuple[str, ...]:
        """The tensors' names, with "" for an optional one that is skipped."""
        return tuple(self._conversion.proto.input)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of its results, with "" for an optional one that is skipped."""
        return tuple(self._conversion.proto.output)

    @property
    def attrs(self) -> Mapping[str, Any]:
        """The attributes that the node itself has: numbers, text, and lists of them."""
        attrs = {}
        for attribute in self._conversion.proto.attribute:
            if not attribute.name or attribute.type not in _PLAIN_KINDS:
                raise RuntimeError(
                    f"attribute {attribute.name!r} of node {self.name!r} is nameless, or a tensor "
                    "or a graph, which `attrs` cannot show. Use parse_operator instead."
                )
            value = self._conversion.attrs[attribute.name]
            attrs[attribute.name] = list(value) if isinstance(value, list) else value
        return MappingProxyType(attrs)

    def __repr__(self) -> str:
        return f"<OnnxNode {self.name!r} ({self.origin_type})>"
