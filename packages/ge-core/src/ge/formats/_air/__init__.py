"""AIR: a graph as GE's protobuf message `ModelDef`, in binary, as text and as JSON."""

import math
from pathlib import Path
from typing import Any

from google.protobuf import message, text_format

from ge.error import GeError
from ge.files import write_atomically
from ge.formats._air.reading import decode
from ge.formats._air.schema import ModelDef
from ge.formats._air.weights import MAX_INLINE_BYTES, WeightFolder, weight_bytes
from ge.formats._air.writing import encode
from ge.graph import Graph

__all__ = ["encode", "from_text", "load", "save", "to_json", "to_text"]

# ONNX keeps its graph in the same field, and so would read as an AIR file with no nodes.
_ONNX_START = b"\x08"


def save(graph: Graph, path: Path, *, external_weights: bool = False) -> None:
    outside = external_weights or weight_bytes(graph) > MAX_INLINE_BYTES
    model = encode(graph, folder=WeightFolder(path) if outside else None)
    with write_atomically(path) as file:
        file.write(model.SerializeToString(deterministic=True))


def load(path: Path) -> Graph:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise GeError(f"cannot read {path}: {error.strerror}", code="E10410") from error
    try:
        if data.startswith((b"IMOD", b"PICO")):
            raise GeError("it is already compiled for an Ascend chip")
        if data.startswith(_ONNX_START):
            raise GeError("it starts as an ONNX model does, not as an AIR file")
        return decode(ModelDef.FromString(data), WeightFolder(path))
    except GeError as error:
        raise GeError(f"cannot load {path}: {error}", code=error.code or "E10041") from error
    except (message.DecodeError, UnicodeDecodeError) as error:
        raise GeError(f"{path} is not an AIR file, or is damaged", code="E10041") from error


def to_text(model: Any) -> str:
    return text_format.MessageToString(model, as_utf8=True)


def from_text(text: str, source: str) -> Any:
    try:
        model = text_format.Parse(text, ModelDef(), allow_unknown_field=True)
    except text_format.ParseError as error:
        raise GeError(f"{source} is not a ge_proto dump: {error!s:.200}", code="E13018") from None
    if not any(graph.op for graph in model.graph):
        raise GeError(f"{source} is not a ge_proto dump: it holds no graph", code="E13018")
    return model


def to_json(item: Any) -> Any:
    """As protobuf's own JSON, but strings stay readable, numbers numbers, and weights out."""
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    if isinstance(item, float):
        return item if math.isfinite(item) else str(item)  # JSON has no infinity
    if isinstance(item, str | int):
        return item
    if hasattr(item, "items"):
        return {key: to_json(item[key]) for key in sorted(item)}
    if not isinstance(item, message.Message):
        return [to_json(element) for element in item]
    fields = {}
    for field, value in item.ListFields():
        member = field.enum_type and field.enum_type.values_by_number.get(value)
        if field.name != "data":
            fields[field.name] = member.name if member else to_json(value)
    return fields
