"""Putting an ONNX node that has no conversion into an `OnnxReference` node."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx import helper, numpy_helper

from ge.graph import Array, Dim, SequenceType, TensorType, Value, dims, dtype_name
from ge.onnx_plugin._parser.schemas import OriginType
from ge.onnx_plugin._types import fixed_size, from_proto, to_proto
from ge.onnx_plugin.conversion import Conversion

_MAP_OPERATORS = {"CastMap", "DictVectorizer", "ZipMap"}  # the IR has no maps


def can_carry(origin: OriginType, node: onnx.NodeProto) -> bool:
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    if origin.type in _MAP_OPERATORS:
        return False
    try:
        ReferenceEvaluator(node, opsets={"": 1, origin.onnx_domain: origin.opset})
    except NotImplementedError:
        return False
    except Exception:  # it has the operator; the conversion will say what is wrong with the node
        return True
    return True


def carry(c: Conversion, origin: OriginType, opsets: Mapping[str, int]) -> Sequence[Value | None]:
    node = onnx.NodeProto()
    node.CopyFrom(c.proto)
    node.domain = origin.onnx_domain
    for attribute in node.attribute:
        if attribute.HasField("t"):  # it may be external
            attribute.t.CopyFrom(numpy_helper.from_array(c.attrs[attribute.name]))
        if attribute.HasField("g") or attribute.graphs:
            raise NotImplementedError("onnx.reference is not used for operators with subgraphs")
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
