"""What an ONNX model says of itself, which the compiled model keeps."""

from typing import Any

import onnx

from ge.onnx_plugin._parser.text import decoded


def metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {decoded(entry.key): decoded(entry.value) for entry in model.metadata_props}


def declarations(model: onnx.ModelProto) -> dict[str, Any]:
    """The fact `onnx`. `defaults` are the inputs that have an initializer."""
    graph = model.graph
    initialized = {tensor.name for tensor in graph.initializer}
    initialized |= {sparse.values.name for sparse in graph.sparse_initializer}
    return {
        "ir_version": model.ir_version,
        "producer_name": model.producer_name,
        "domain": model.domain,
        "model_version": model.model_version if model.HasField("model_version") else None,
        "doc_string": decoded(model.doc_string),
        "graph_name": graph.name,
        "graph_doc_string": decoded(graph.doc_string),
        "inputs": [_declared(entry) for entry in graph.input if entry.name not in initialized],
        "defaults": [_declared(entry) for entry in graph.input if entry.name in initialized],
        "outputs": [_declared(entry) for entry in graph.output],
    }


def _declared(entry: onnx.ValueInfoProto) -> dict[str, Any]:
    """A size is a number, a name or None, and so is the shape if the rank is not stated."""
    tensor = entry.type.tensor_type
    sizes = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor.shape.dim
    ]
    return {
        "name": entry.name,
        "type": _type_name(entry.type),
        "shape": sizes if tensor.HasField("shape") else None,
        "denotations": [dim.denotation for dim in tensor.shape.dim],
    }


def _type_name(proto: onnx.TypeProto) -> str:
    """As ONNX's schemas write it, such as `seq(tensor(float))`. Empty if it is not stated."""
    match proto.WhichOneof("value"):
        case "tensor_type" if proto.tensor_type.elem_type in onnx.TensorProto.DataType.values():
            return f"tensor({onnx.TensorProto.DataType.Name(proto.tensor_type.elem_type).lower()})"
        case "sequence_type":
            return f"seq({_type_name(proto.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_type_name(proto.optional_type.elem_type)})"
    return ""
