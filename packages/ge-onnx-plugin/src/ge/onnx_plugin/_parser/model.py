"""Parsing a whole model."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx

from ge.compiler import apply_input_shapes, shaped_inputs
from ge.error import GeError
from ge.graph import Graph, Tensor, ValueType, dims
from ge.graph.limits import MAX_NODES, check_count
from ge.hooks import Compilation
from ge.onnx_plugin._parser.declarations import declarations, metadata
from ge.onnx_plugin._parser.files import read_model
from ge.onnx_plugin._parser.functions import inlined_size
from ge.onnx_plugin._parser.routes import Routes, imported_opsets
from ge.onnx_plugin._parser.schemas import DEFAULT_DOMAIN, OLDEST_OPSET, OriginType
from ge.onnx_plugin._parser.scope import Scope
from ge.onnx_plugin._parser.structure import needed_for
from ge.onnx_plugin._parser.tensors import TensorReader
from ge.onnx_plugin._parser.text import with_readable_names
from ge.onnx_plugin._types import OUTPUT_AXES, SOURCE_OPSET, from_proto


def parse(source: Path | onnx.ModelProto, compilation: Compilation) -> Graph:
    """The graph of an ONNX model, inferred. The file's `value_info` is not consulted."""
    path = source if isinstance(source, Path) else None
    model = with_readable_names(read_model(source) if isinstance(source, Path) else source)
    name = path.name if path else f"the model {model.graph.name!r}"
    if not model.HasField("graph"):
        raise GeError(f"{name} holds no graph: it is cut short, or no ONNX model", code="E16004")
    if not model.graph.output:
        raise GeError(f"{name} has no outputs", code="E16001")
    compilation.facts.setdefault("source", model.graph.name)
    compilation.facts["framework"] = "ONNX"
    compilation.facts["onnx"] = declarations(model)

    if model.functions:
        check_count(inlined_size(model), MAX_NODES, name, "nodes once its functions are inlined")
    opsets, routes = imported_opsets(model.opset_import), Routes(model)
    nodes, outputs = _wanted_part(model.graph, compilation.options.get("ge.outNodes", ""))
    if unsupported := routes.unsupported(nodes, opsets):
        raise _unsupported_error(name, unsupported)

    graph = Graph(model.graph.name or (path.stem if path else "graph"))
    graph.metadata = metadata(model)
    scope = Scope(graph, opsets, routes, TensorReader(path), name)
    _add_inputs(scope, model.graph, shaped_inputs(compilation.options))
    apply_input_shapes(graph, compilation.options)
    graph.set_outputs(scope.convert_graph(model.graph, nodes, outputs), outputs)
    tensors = {output.name: output.type.tensor_type for output in model.graph.output}
    shapes = {name: tensor.shape for name, tensor in tensors.items() if tensor.HasField("shape")}
    axes = {name: [dim.dim_param for dim in shape.dim] for name, shape in shapes.items()}
    graph.set_attr(OUTPUT_AXES, json.dumps(axes))
    if DEFAULT_DOMAIN in opsets:
        graph.set_attr(SOURCE_OPSET, opsets[DEFAULT_DOMAIN])
    return graph


def _add_inputs(scope: Scope, proto: onnx.GraphProto, shaped: Collection[str]) -> None:
    """An input with a default is a constant, unless it is among those that the user `shaped`."""
    defaults: dict[str, Any] = {tensor.name: tensor for tensor in proto.initializer}
    defaults.update((sparse.values.name, sparse) for sparse in proto.sparse_initializer)
    frozen = []
    for entry in proto.input:
        name = entry.name
        if name in scope.values or not name:
            problem = f"the inputs of {scope.model_name} need distinct names: {name!r}"
            raise GeError(problem, code="E13009")
        if name in defaults and name not in shaped:
            frozen.append(name)
            continue
        value = scope.graph.add_input(_input_type(entry, scope.model_name), name)
        scope.values[name], value.name = value, name
        if name in defaults:
            value.node.set_attr("_default", Tensor.from_numpy(scope.tensors.read(defaults[name])))
    if frozen:
        scope.graph.set_attr("_frozen_inputs", json.dumps(frozen))


def _wanted_part(
    graph: onnx.GraphProto, out_nodes: str
) -> tuple[Sequence[onnx.NodeProto], list[str]]:
    """What `--out_nodes` needs, so that a tail with unsupported operators can be cut off."""
    entries = [entry.strip() for entry in out_nodes.split(";") if entry.strip()]
    if entries:
        tensors = {name: name for node in graph.node for name in node.output}
        tensors |= {f"{n.name}:{i}": name for n in graph.node for i, name in enumerate(n.output)}
        if all(map(tensors.get, entries)):
            outputs = [tensors[entry] for entry in entries]
            return needed_for(graph.node, outputs), outputs
    return graph.node, [output.name for output in graph.output]


def _input_type(entry: onnx.ValueInfoProto, model_name: str) -> ValueType:
    try:
        return from_proto(entry.type, lambda axis: dims.symbol(f"{entry.name}_dim{axis}"))
    except ValueError as error:
        raise GeError(f"input {entry.name!r} of {model_name}: {error}", code="E10055") from None


def _unsupported_error(
    model_name: str, unsupported: Mapping[OriginType, Sequence[onnx.NodeProto]]
) -> GeError:
    count = len(unsupported)
    lines = [f"{model_name} has {count} operator type{'s' * (count > 1)} with no parser:"]
    for origin, nodes in unsupported.items():
        output = "".join(nodes[0].output[:1])
        example = repr(name) if (name := nodes[0].name) else f"the one that gives {output!r}"
        lines.append(f"  {origin} ({len(nodes)} node{'s' * (len(nodes) > 1)}, such as {example})")
    versions = {origin.opset for origin in unsupported if origin.domain == DEFAULT_DOMAIN}
    newest = onnx.defs.onnx_opset_version()
    if any(not OLDEST_OPSET <= version <= newest for version in versions):
        lines.append(
            f"With onnx {onnx.__version__}, the default domain is read from opset {OLDEST_OPSET} "
            f"to {newest}. Export the model in that range, or use onnx.version_converter."
        )
    if any(origin.type == "ZipMap" for origin in unsupported):
        lines.append("Maps are not supported: export the classifier with zipmap=False.")
    lines.append(
        "To add a parser, start from `ge new onnx-plugin NAME`. A plugin must match the domain and "
        "opset exactly, and be installed or on ASCEND_CUSTOM_OPP_PATH; `ge plugins` shows whether "
        "an installed one failed to load."
    )
    return GeError("\n".join(lines), code="E16002")
