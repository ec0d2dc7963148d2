"""Putting an ONNX node that has no conversion into an `OnnxReference` node."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx import helper, numpy_helper

from ge.graph import Array, Dim, SequenceType, TensorType, Value, dims, dtype_name
from ge.onnx_plugin._kernels import KERNELS
from ge.onnx_plugin._parser.schemas import OriginType
from ge.onnx_plugin._types import fixed_size, from_proto, to_proto
from ge.onnx_plugin.conversion import Conversion

# The operators that may run on `onnx.reference`, in the forms that their converters decline. It is
# wrong for many others, so add one only with a test of its types and attributes.
_TRUSTED = {
    "ai.onnx": (
        *("BitCast", "Conv", "ConvInteger", "ConvTranspose", "DequantizePacked"),
        *("Gemm", "GridSample", "ImageDecoder", "QLinearConv", "Resize", "SpaceToDepth"),
    ),
    "ai.onnx.preview.training": ("Adagrad", "Adam", "Momentum"),
}
_WEIGHT_QUANTISATION = {"ConvInteger": (3,), "QLinearConv": (4, 5)}  # positions among the inputs


def can_carry(origin: OriginType) -> bool:
    """Whether a kernel of ours, or `onnx.reference`, computes this operator."""
    return (origin.domain, origin.type) in KERNELS or origin.type in _TRUSTED.get(origin.domain, ())


def carry_if_trusted(
    c: Conversion, origin: OriginType, opsets: Mapping[str, int]
) -> Sequence[Value | None]:
    """As `carry`, but for the forms of a trusted operator that `onnx.reference` gets wrong."""
    if origin.type == "ConvTranspose":
        if c.attrs["group"] > 1 or "output_shape" in c.attrs:
            raise NotImplementedError("with groups or output_shape")
        if any(c.attrs.get("output_padding", ())) and c.attrs["auto_pad"].startswith("SAME"):
            raise NotImplementedError("with both auto_pad and output_padding")
    cubic_at_border = (c.attrs.get("mode"), c.attrs.get("padding_mode")) == ("cubic", "border")
    if origin.type == "GridSample" and cubic_at_border:
        raise NotImplementedError("cubic, with border padding")
    for value in map(c.optional, _WEIGHT_QUANTISATION.get(origin.type, ())):
        if value and c.has_rank(value) and dims.product(value.shape) != 1:
            raise NotImplementedError("with a scale or zero point for each channel")
    return carry(c, origin, opsets)


def carry(c: Conversion, origin: OriginType, opsets: Mapping[str, int]) -> Sequence[Value | None]:
    """Add the `OnnxReference` node for `c`, and give its outputs."""
    if prepare := KERNELS.get((origin.domain, origin.type)):
        prepare(c.attrs)  # checks the attributes
    node = onnx.NodeProto()
    node.CopyFrom(c.proto)
    node.domain = origin.onnx_domain
    for attribute in node.attribute:
        if attribute.HasField("t"):  # it may be external
            attribute.t.CopyFrom(numpy_helper.from_array(c.attrs[attribute.name]))
        if attribute.HasField("g") or attribute.graphs:
            raise NotImplementedError("its subgraphs must be converted at compile time")
    inputs = {name: value for name, value in zip(node.input, c.inputs, strict=True) if value}
    outputs = list(filter(None, node.output))
    graph = helper.make_graph(
        [node],
        c.name,
        [helper.make_value_info(n, to_proto(v.type, fixed_size)) for n, v in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
    )
    imports = [helper.make_opsetid(origin.onnx_domain, origin.opset)]
    if origin.onnx_domain and "ai.onnx" in opsets:
        imports.append(helper.make_opsetid("", opsets["ai.onnx"]))
    model = helper.make_model(graph, opset_imports=imports)
    known = {name: value.constant for name, value in inputs.items()}
    small = {name: array for name, array in known.items() if array is not None and array.size <= 64}
    attrs = {
        "origin_type": str(origin),
        "model": model.SerializeToString(),
        "types": json.dumps(_output_types(model, small)),
    }
    carrier = c.node("OnnxReference", [[*inputs.values()]], attrs, main=True, outputs=len(outputs))
    results = dict(zip(outputs, carrier.outputs, strict=True))
    return [results.get(name) for name in node.output]


def _output_types(model: onnx.ModelProto, constants: Mapping[str, Array]) -> list[Any]:
    """By ONNX's inference, which reads shapes from small constants."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in constants.items())
    try:
        inferred = onnx.shape_inference.infer_shapes(probe, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        raise ValueError(str(error).strip()) from error
    return [_described(output) for output in inferred.graph.output]


def _described(output: onnx.ValueInfoProto) -> dict[str, Any]:
    def unknown(axis: int) -> Dim:
        return dims.fresh()

    try:
        found = from_proto(output.type, unknown)
    except ValueError as error:
        raise NotImplementedError(f"the type of its output {output.name!r}: {error}") from None
    tensor = found.element if isinstance(found, SequenceType) else found
    if not isinstance(tensor, TensorType):
        raise NotImplementedError(f"its output {output.name!r} is optional")
    return {
        "sequence": tensor is not found,
        "dtype": dtype_name(tensor.dtype),
        "shape": None if tensor.shape is None else [*map(fixed_size, tensor.shape)],
    }
