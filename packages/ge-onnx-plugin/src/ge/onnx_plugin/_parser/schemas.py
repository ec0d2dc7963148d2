"""What ONNX's schemas say of a node: its version, its attributes, and whether it is well formed."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import onnx
from onnx import defs, helper

from ge.onnx_plugin._parser.retired import retired_schema
from ge.onnx_plugin.conversion import NEWEST_OPSET

DEFAULT_DOMAIN = "ai.onnx"
OLDEST_OPSET = 7


@dataclass(frozen=True)
class OriginType:
    """An operator in one version of its domain."""

    domain: str
    opset: int
    type: str

    def __str__(self) -> str:
        return f"{self.domain}::{self.opset}::{self.type}"

    @property
    def onnx_domain(self) -> str:
        return "" if self.domain == DEFAULT_DOMAIN else self.domain


@functools.cache
def schema_of(origin: OriginType) -> defs.OpSchema | None:
    """None also where the opset is newer than the installed onnx, which cannot know its meaning."""
    oldest, newest = defs.C.schema_version_map().get(origin.onnx_domain, (0, 0))
    if not oldest <= origin.opset <= newest:
        return None
    try:
        return defs.get_schema(origin.type, origin.opset, origin.onnx_domain)
    except defs.SchemaError:
        return None if origin.onnx_domain else retired_schema(origin.type, origin.opset)


def newest_version(domain: str) -> int:
    """The newest that the installed onnx defines, or 1 for a domain that it does not know."""
    if domain == DEFAULT_DOMAIN:
        return min(defs.onnx_opset_version(), NEWEST_OPSET)
    return defs.C.schema_version_map().get(domain, (1, 1))[1]


def known_version(origin: OriginType) -> int | None:
    """The opset by which converters are chosen: the nearest known one with the same meaning."""
    if origin.domain != DEFAULT_DOMAIN:
        return origin.opset
    nearest = min(max(origin.opset, OLDEST_OPSET), NEWEST_OPSET)
    if nearest == origin.opset:
        return nearest
    own, other = schema_of(origin), schema_of(OriginType(origin.domain, nearest, origin.type))
    return nearest if own and other and own.since_version == other.since_version else None


class Signature:
    """A schema in the form that checking every node needs."""

    def __init__(self, schema: defs.OpSchema) -> None:
        attributes = schema.attributes
        self.kinds: dict[str, Any] = {name: found.type for name, found in attributes.items()}
        self.required = {name for name, attribute in attributes.items() if attribute.required}
        self.defaults = [a.default_value for a in attributes.values() if a.default_value.type]
        self.inputs = range(schema.min_input, schema.max_input + 1)
        self.outputs = range(schema.max_output + 1)

    def check(self, node: onnx.NodeProto) -> None:
        if len(node.input) not in self.inputs:
            raise ValueError(f"it cannot have {len(node.input)} inputs")
        if len(node.output) not in self.outputs:
            raise ValueError(f"it cannot have {len(node.output)} outputs")
        for attribute in node.attribute:
            kind = self.kinds.get(attribute.name)
            if kind is None and not attribute.name.startswith("_"):
                raise ValueError(f"this version has no attribute {attribute.name!r}")
            if kind is not None and int(kind) != attribute.type:
                wanted = onnx.AttributeProto.AttributeType.Name(int(kind))
                raise ValueError(f"its attribute {attribute.name!r} must be of type {wanted}")
        if missing := self.required.difference(attribute.name for attribute in node.attribute):
            raise ValueError(f"its attribute {min(missing)!r} is missing")


@functools.cache
def signature_of(origin: OriginType) -> Signature | None:
    schema = schema_of(origin)
    return None if schema is None else Signature(schema)


def attribute_value(attribute: onnx.AttributeProto, read: Callable[[Any], Any]) -> Any:
    """As Python has it: text decoded, and tensors through `read`."""

    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
            return read(value)
        return [*map(plain, value)] if isinstance(value, list) else value

    return plain(helper.get_attribute_value(attribute))
