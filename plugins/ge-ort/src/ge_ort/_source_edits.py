"""Edits to an ONNX model, for two things that ONNX Runtime takes and the compiler does not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ge.graph import Array

_IDENTITY_OPSET = 13


@dataclass(frozen=True)
class ZipMap:
    """Labels a table of scores, as the last node of scikit-learn's classifiers does."""

    labels: Sequence[int] | Sequence[str]

    @property
    def type(self) -> str:
        key = "string" if isinstance(self.labels[0], str) else "int64"
        return f"seq(map({key},tensor(float)))"

    def __call__(self, scores: Array) -> list[dict[object, float]]:
        rows = scores.reshape(-1, scores.shape[-1]).tolist()
        return [dict(zip(self.labels, row, strict=True)) for row in rows]


def without_zip_maps(source: Path | bytes) -> tuple[bytes, dict[str, ZipMap]]:
    """The model with an `Identity` for each `ZipMap` that makes an output, and those by output."""
    import onnx

    model = _read(source)
    outputs, maps = {output.name: output for output in model.graph.output}, {}
    for node in model.graph.node:
        if node.op_type != "ZipMap" or (name := "".join(node.output)) not in outputs:
            continue
        numbers = [number for attribute in node.attribute for number in attribute.ints]
        texts = [text.decode() for attribute in node.attribute for text in attribute.strings]
        if numbers or texts:
            maps[name] = ZipMap(numbers or texts)
            node.op_type, node.domain = "Identity", ""
            node.ClearField("attribute")
            outputs[name].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    if all(opset.domain not in ("", "ai.onnx") for opset in model.opset_import):
        model.opset_import.add(domain="", version=_IDENTITY_OPSET)
    return model.SerializeToString(), maps


def with_any_rank(source: Path | bytes, names: Collection[str]) -> bytes:
    """The model with no shape declared for these inputs."""
    model = _read(source)
    for entry in model.graph.input:
        if entry.name in names:
            entry.type.tensor_type.ClearField("shape")
    return model.SerializeToString()


def _read(source: Path | bytes) -> Any:
    import onnx

    return (
        onnx.load(source, "protobuf") if isinstance(source, Path) else onnx.load_from_string(source)
    )
