"""The operators that the parser adds where GE has none. Most are ONNX's under another name."""

from typing import Any

import numpy as np
import onnx
from onnx import version_converter

from ge.graph import dtype_named, is_float
from ge.onnx_plugin._export.rules import exports
from ge.onnx_plugin._export.writer import USUAL_OPSET, Writer
from ge.onnx_plugin._types import element_number, fixed_size, to_proto

_UNCHANGED = """
    AveragePool Col2Im ConcatFromSequence CumProd Det LpPool MaxPool MaxRoiPool
    MelWeightMatrix OptionalGetElement OptionalHasElement SequenceAt
    SequenceConstruct SequenceErase SequenceInsert SequenceLength SplitToSequence Unique
"""
_NEWER_THAN_USUAL = {"CumProd": 26}


@exports("OnnxMaxPoolWithIndices", *(f"Onnx{name}" for name in _UNCHANGED.split()))
def unchanged(w: Writer, op: Any) -> list[str]:
    type = op.node.type.removeprefix("Onnx").removesuffix("WithIndices")
    w.document.require(_NEWER_THAN_USUAL.get(type, USUAL_OPSET))
    attrs = {attr.name: op.node.attrs.get(attr.name) for attr in op.prototype.attrs}
    if attrs.get("auto_pad", "NOTSET") != "NOTSET":
        del attrs["pads"]
    return w.node(type, op.node.inputs, len(op.node.outputs), **attrs)


@exports("OnnxCast")
def cast(w: Writer, op: Any) -> str:
    dtype = dtype_named(op.to)
    saturate = op.saturate if is_float(dtype) and dtype.itemsize == 1 else None
    mode = op.round_mode if dtype.name == "float8_e8m0fnu" else None
    return w.Cast(op.x, to=element_number(dtype), saturate=saturate, round_mode=mode)


@exports("OnnxSequenceEmpty")
def sequence_empty(w: Writer, op: Any) -> str:
    return w.SequenceEmpty(dtype=element_number(op.y.dtype))


@exports("OnnxOptional")
def optional(w: Writer, op: Any) -> str:
    return w.Optional(op.x, type=to_proto(op.y.type.element, fixed_size))


@exports("OnnxDFT")
def dft(w: Writer, op: Any) -> str:
    length, axis = (w.shaped(operand, [], np.int64) for operand in (op.dft_length, op.axis))
    return w.DFT(op.x, length, axis, inverse=op.inverse, onesided=op.onesided)


@exports("OnnxRandomUniform")
def random_uniform(w: Writer, op: Any) -> str:
    like = w.ConstantOfShape(w.vector(op.shape))
    return w.RandomUniformLike(like, dtype=onnx.TensorProto.DOUBLE, seed=op.seed)


@exports("OnnxReference")
def carried(w: Writer, op: Any) -> list[str]:
    """The node as it came, brought up to this model's opset if need be."""
    model = onnx.ModelProto.FromString(op.model)
    domain, version = model.opset_import[0].domain, model.opset_import[0].version
    if not domain and version < USUAL_OPSET:
        try:
            model = version_converter.convert_version(model, USUAL_OPSET)
        except (RuntimeError, version_converter.ConvertError) as error:
            raise NotImplementedError(f"{op.origin_type} has no newer form") from error
    w.document.require(version, domain)
    names = {entry.name: w.tensor(x) for entry, x in zip(model.graph.input, op.inputs, strict=True)}
    for tensor in model.graph.initializer:
        names[tensor.name] = w.tensor(onnx.numpy_helper.to_array(tensor))
    for node in model.graph.node:
        names |= {name: w.document.unique(f"{w.prefix}/{name}") for name in node.output if name}
        for tensors in (node.input, node.output):
            tensors[:] = [name and names[name] for name in tensors]
        w.nodes.append(node)
    return [names[entry.name] for entry in model.graph.output]
