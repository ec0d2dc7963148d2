"""Outputs that are lists of dicts, which scikit-learn's classifiers make with a final `ZipMap`.

The compiler has no maps. So the model gives the table of scores, and Python adds the labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ge.graph import Array

_IDENTITY_OPSET = 13


@dataclass(frozen=True)
class ZipMap:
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

    model = onnx.load(source) if isinstance(source, Path) else onnx.load_from_string(source)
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
