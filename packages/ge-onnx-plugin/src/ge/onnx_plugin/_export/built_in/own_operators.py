"""The operators that the parser adds where GE has none. Most are ONNX's under another name."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import version_converter

from ge.graph import OptionalType, dtype_named, is_float
from ge.onnx_plugin._export.built_in.images import check_rounding_up
from ge.onnx_plugin._export.rules import export_rule
from ge.onnx_plugin._export.schemas import NeedsOpset
from ge.onnx_plugin._export.writer import Writer
from ge.onnx_plugin._fallback import OnnxReference
from ge.onnx_plugin._types import element_number, fixed_size, to_proto
from ge.ops import Operator, families, library


@export_rule(
    *(library.OnnxCol2Im, library.OnnxConcatFromSequence, library.OnnxCumProd, library.OnnxDet),
    *(library.OnnxMaxRoiPool, library.OnnxMelWeightMatrix, library.OnnxOptionalGetElement),
    *(library.OnnxOptionalHasElement, library.OnnxSequenceAt, library.OnnxSequenceConstruct),
    *(library.OnnxSequenceErase, library.OnnxSequenceInsert, library.OnnxSequenceLength),
    *(library.OnnxSplitToSequence, library.OnnxUnique),
)
def unchanged(w: Writer, op: Operator) -> list[str]:
    type = op.node.type.removeprefix("Onnx")
    return w.node(type, op.node.inputs, len(op.node.outputs), **_attributes(op))


@export_rule(
    library.OnnxAveragePool, library.OnnxLpPool, library.OnnxMaxPool, library.OnnxMaxPoolWithIndices
)
def pool(w: Writer, op: families.Pools) -> list[str]:
    type, attrs = op.node.type.removeprefix("Onnx").removesuffix("WithIndices"), _attributes(op)
    if attrs["auto_pad"] not in (None, "NOTSET"):
        del attrs["pads"]
    if attrs.pop("divisor_override", 0) not in (None, 0, math.prod(attrs["kernel_shape"])):
        raise NotImplementedError("ONNX cannot override the divisor")
    if op.rounds_up:
        shape = w.shape_of(op.x)
        check_rounding_up(w, attrs, shape and shape[2:])
    return w.node(type, [op.x], len(op.node.outputs), **attrs)


def _attributes(op: Operator) -> dict[str, Any]:
    return {attr.name: op.node.attrs.get(attr.name) for attr in op.prototype.attrs}


@export_rule(library.OnnxCast)
def cast(w: Writer, op: library.OnnxCast) -> str:
    dtype = dtype_named(op.to)
    saturate = op.saturate if is_float(dtype) and dtype.itemsize == 1 else None
    mode = op.round_mode if dtype.name == "float8_e8m0fnu" else None
    return w.Cast(op.x, to=element_number(dtype), saturate=saturate, round_mode=mode)


@export_rule(library.OnnxQuantizeLinear)
def quantize(w: Writer, op: library.OnnxQuantizeLinear) -> str:
    is_implied = op.zero_point or op.y.dtype == np.uint8
    return w.QuantizeLinear(
        *op.node.inputs,
        output_dtype=None if is_implied else element_number(op.y.dtype),
        precision=element_number(dtype_named(op.precision)) if op.precision else None,
        saturate=None if op.saturate else 0,
        **_granularity(w, op),
    )


@export_rule(library.OnnxDequantizeLinear)
def dequantize(w: Writer, op: library.OnnxDequantizeLinear) -> str:
    dtype = None if op.y.dtype == op.scale.dtype else element_number(op.y.dtype)
    return w.DequantizeLinear(*op.node.inputs, output_dtype=dtype, **_granularity(w, op))


def _granularity(
    w: Writer, op: library.OnnxQuantizeLinear | library.OnnxDequantizeLinear
) -> dict[str, int | None]:
    if w.shape_of(op.scale) in ((), (1,)) and not op.block_size:
        return {}
    if w.opset < 13:
        raise NeedsOpset("quantisation along an axis", 13)
    return {"axis": op.axis, "block_size": op.block_size or None}


@export_rule(library.OnnxSequenceEmpty)
def sequence_empty(w: Writer, op: library.OnnxSequenceEmpty) -> str:
    return w.SequenceEmpty(dtype=element_number(op.y.dtype))


@export_rule(library.OnnxOptional)
def optional(w: Writer, op: library.OnnxOptional) -> str:
    assert isinstance(op.y.type, OptionalType)
    return w.Optional(op.x, type=to_proto(op.y.type.element, fixed_size))


@export_rule(library.OnnxDFT)
def dft(w: Writer, op: library.OnnxDFT) -> str:
    length, axis = (w.shaped(operand, [], np.int64) for operand in (op.dft_length, op.axis))
    return w.DFT(op.x, length, axis, inverse=op.inverse, onesided=op.onesided)


@export_rule(library.OnnxRandomUniform)
def random_uniform(w: Writer, op: library.OnnxRandomUniform) -> str:
    like = w.ConstantOfShape(w.vector(op.shape))
    return w.RandomUniformLike(like, dtype=onnx.TensorProto.DOUBLE, seed=op.seed)


@export_rule(OnnxReference)
def carried(w: Writer, op: OnnxReference) -> list[str]:
    """The node as it came, brought up to the target's opset if need be."""
    model = onnx.ModelProto.FromString(op.model)
    domain, version = model.opset_import[0].domain, model.opset_import[0].version
    if not domain:
        since = onnx.defs.get_schema(type := model.graph.node[0].op_type, version).since_version
        if w.opset < since:
            raise NeedsOpset(f"this version of {type}", since)
        if onnx.defs.get_schema(type, w.opset).since_version != since:
            try:
                model = version_converter.convert_version(model, w.opset)
            except (RuntimeError, version_converter.ConvertError) as error:
                raise NotImplementedError(f"{op.origin_type} has no newer form") from error
    names = {entry.name: w.tensor(x) for entry, x in zip(model.graph.input, op.inputs, strict=True)}
    for tensor in model.graph.initializer:
        names[tensor.name] = w.tensor(onnx.numpy_helper.to_array(tensor))
    for node in model.graph.node:
        inputs, count = [name and names[name] for name in node.input], len(node.output)
        attrs = {attribute.name: attribute for attribute in node.attribute}
        results = w.custom(node.domain, node.op_type, inputs, count, version=version, **attrs)
        names.update(zip(node.output, results, strict=True))
    return [names[entry.name] for entry in model.graph.output]
