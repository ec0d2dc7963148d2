"""A model's inputs, outputs and metadata, as ONNX Runtime reports them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ge.graph import Dim, TensorType
from ge.hooks import Model
from ge_ort._options import SessionOptions
from ge_ort._source_edits import ZipMap
from ge_ort._values import type_name

Size = int | str | None

_NO_VERSION = 2**63 - 1
_FIRST_IR_WITH_DEFAULTS = 4  # before it, every initializer had to be listed as an input


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A size is a number, the name of an axis, or None."""

    name: str
    type: str
    shape: list[Size]


@dataclass
class ModelMetadata:
    """What the model says of itself. `custom_metadata_map` is its `metadata_props`."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Declarations:
    """From the facts that the ONNX parser left, so a cached model needs no parsing."""

    def __init__(self, model: Model, options: SessionOptions, maps: Mapping[str, ZipMap]) -> None:
        facts = model.facts["onnx"]
        defaults = facts["defaults"] if facts["ir_version"] >= _FIRST_IR_WITH_DEFAULTS else []
        self.inputs = [_input(entry, options) for entry in facts["inputs"]]
        self.defaults = [_input(entry, options) for entry in defaults]
        self.unranked = {e["name"] for e in facts["inputs"] + defaults if e["shape"] is None}
        self.has_overrides = bool(options._sizes_by_name or options._sizes_by_denotation)

        declared = {entry.name: entry.shape for entry in self.inputs}
        size_of: dict[Dim, Size] = {}
        for info in model.inputs:
            if isinstance(info.type, TensorType) and info.type.shape:
                size_of.update(zip(info.type.shape, declared.get(info.name, ()), strict=False))
        outputs = {entry["name"]: entry for entry in facts["outputs"]}
        self.outputs = []
        for info in model.outputs:
            if info.name in maps:
                self.outputs.append(NodeArg(info.name, maps[info.name].type, []))
                continue
            entry = outputs.get(info.name, {})
            inferred = info.type.shape if isinstance(info.type, TensorType) else None
            shape = _merged(entry.get("shape"), inferred, size_of)
            self.outputs.append(
                NodeArg(info.name, entry.get("type") or type_name(info.dtype), shape)
            )

        self.metadata = ModelMetadata(
            facts["producer_name"],
            facts["graph_name"],
            facts["domain"],
            facts["doc_string"],
            facts["graph_doc_string"],
            _NO_VERSION if facts["model_version"] is None else facts["model_version"],
            model.metadata,
        )


def _input(entry: Mapping[str, Any], options: SessionOptions) -> NodeArg:
    shape = [options._sizes_by_name.get(size, size) for size in entry["shape"] or ()]
    for axis, denotation in enumerate(entry["denotations"]):
        if not isinstance(shape[axis], int):
            shape[axis] = options._sizes_by_denotation.get(denotation.upper(), shape[axis])
    return NodeArg(entry["name"], entry["type"], shape)


def _merged(
    declared: Sequence[Size] | None, inferred: Sequence[Dim] | None, size_of: Mapping[Dim, Size]
) -> list[Size]:
    """A number that inference found beats the declared size, which beats an input's name for it."""
    if inferred is None:
        return list(declared or ())
    found = [dim if isinstance(dim, int) else size_of.get(dim) for dim in inferred]
    if declared is None or len(declared) != len(found):
        return found
    pairs = zip(declared, found, strict=True)
    return [new if isinstance(new, int) or own is None else own for own, new in pairs]
