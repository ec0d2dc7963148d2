"""Function bodies, from the model or from ONNX's schemas, made ready for one call."""

from collections.abc import Iterable, Mapping, Sequence

import onnx
from onnx import defs

from ge.error import GeError
from ge.graph import Value
from ge.onnx_plugin._parser.structure import all_nodes
from ge.onnx_plugin._types import fixed_size, to_proto

_DEEPEST_CALL = 50


def inlined_size(model: onnx.ModelProto) -> int:
    """The number of nodes once every function of the model is inlined."""
    bodies = {(f.domain, f.name, f.overload): f.node for f in model.functions}
    sizes: dict[tuple[str, str, str], int] = {}

    def size(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        keys = [(node.domain, node.op_type, node.overload) for node in all_nodes(nodes)]
        for key in keys:
            if key in bodies and key not in sizes:
                if depth == _DEEPEST_CALL:
                    problem = f"calls itself, or lies over {_DEEPEST_CALL} calls deep"
                    raise GeError(f"the function {key[1]!r} {problem}", code="E10013")
                sizes[key] = size(bodies[key], depth + 1)
        return sum(sizes.get(key, 0) + 1 for key in keys)

    return size(model.graph.node, 0)


def has_body(schema: defs.OpSchema) -> bool:
    return bool(schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]


def schema_body(
    schema: defs.OpSchema, opset: int, node: onnx.NodeProto, inputs: Sequence[Value | None]
) -> onnx.FunctionProto:
    """The definition of a standard operator in terms of others."""
    if schema.has_context_dependent_function:  # type: ignore[attr-defined]
        types = [to_proto(v.type, fixed_size) if v else onnx.TypeProto() for v in inputs]
        version = _nearest(schema.context_dependent_function_opset_versions, opset)  # type: ignore[attr-defined]
        data = schema.get_context_dependent_function_with_opset_version(  # type: ignore[attr-defined]
            version, node.SerializeToString(), [found.SerializeToString() for found in types]
        )
    else:
        version = _nearest(schema.function_opset_versions, opset)  # type: ignore[attr-defined]
        data = schema.get_function_with_opset_version(version)  # type: ignore[attr-defined]
    function = onnx.FunctionProto.FromString(data)
    if not function.node:
        raise NotImplementedError("ONNX has no definition of this form")
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    function.attribute_proto.extend(default for default in defaults if default.type)
    return function


def bound_nodes(function: onnx.FunctionProto, call: onnx.NodeProto) -> Sequence[onnx.NodeProto]:
    """The body, with the attributes of `call` in place, and without the inputs that it omits."""
    given = {
        attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)
    }
    supplied = {
        formal for formal, actual in zip(function.input, call.input, strict=False) if actual
    }
    omitted = set(function.input) - supplied
    body = onnx.GraphProto(node=function.node)
    for node in list(all_nodes(body.node)):
        node.input[:] = ["" if name in omitted else name for name in node.input]
        _resolve_references(node, given)
    return body.node


def _resolve_references(node: onnx.NodeProto, given: Mapping[str, onnx.AttributeProto]) -> None:
    for position, attribute in reversed(list(enumerate(node.attribute))):
        if not attribute.ref_attr_name:
            continue
        if attribute.ref_attr_name not in given:
            del node.attribute[position]
            continue
        name = attribute.name
        attribute.CopyFrom(given[attribute.ref_attr_name])
        attribute.name = name


def _nearest(versions: Iterable[int], opset: int) -> int:
    ordered = sorted(versions)
    return max((version for version in ordered if version <= opset), default=ordered[0])
