"""Assembling a model and saving it."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from ge.error import GeError
from ge.files import write_atomically
from ge.graph import Dim, Graph, Node, dims
from ge.onnx_plugin._export.writer import Document, Writer, value_info
from ge.onnx_plugin._parser.structure import all_nodes, needed_for
from ge.onnx_plugin._types import OUTPUT_AXES

MOST_INLINE_BYTES = 2**31 - 2**26  # protobuf's limit, less room for the nodes
_LEAST_EXTERNAL_BYTES = 1024
_ALIGNMENT = 4096


def export(graph: Graph, path: Path) -> None:
    """Write an inferred graph. Weights that one file cannot hold go to `<path>.data`."""
    document = Document()
    try:
        model = _without_weights(graph, document)
    except ValueError as error:
        raise GeError(f"cannot export {path.name}: {error}", code="E10055") from error
    if document.refused:
        raise _refusal(path, document.refused)
    read = {name for node in all_nodes(model.graph.node) for name in node.input}
    weights = {name: array for name, array in document.initializers.items() if name in read}
    with write_atomically(path) as file, contextlib.ExitStack() as stack:
        data_path, data = path.with_name(f"{path.name}.data"), None
        if sum(array.nbytes for array in weights.values()) > MOST_INLINE_BYTES:
            data = stack.enter_context(write_atomically(data_path))
        for name, array in weights.items():
            tensor = numpy_helper.from_array(array, name)
            if data and array.dtype != object and array.nbytes >= _LEAST_EXTERNAL_BYTES:
                data.write(bytes(-data.tell() % _ALIGNMENT))
                offset, length = data.tell(), data.write(tensor.raw_data)
                onnx.external_data_helper.set_external_data(tensor, data_path.name, offset, length)
                tensor.ClearField("raw_data")
            model.graph.initializer.append(tensor)
        file.write(model.SerializeToString())


def _without_weights(graph: Graph, document: Document) -> onnx.ModelProto:
    inputs = [value.name or value.node.name for value in graph.inputs]
    document.taken = dict.fromkeys([*inputs, *graph.output_names], 0)
    for value in graph.inputs:
        document.admit(value.dtype)
    w = Writer(document)
    results = w.inline(graph, inputs)

    # A result takes its output's name, unless it has another that it must keep.
    free, named = {name for node in w.nodes for name in node.output}, set(inputs)
    for tensor, name in zip(results, graph.output_names, strict=True):
        if name not in named:
            document.better_names[tensor if tensor in free else w.Identity(tensor)] = name
            free.discard(tensor)
            named.add(name)
    wanted = set(graph.output_names)
    finals = [tensor for tensor, name in document.better_names.items() if name in wanted]
    body = helper.make_graph(
        needed_for(w.nodes, finals),
        graph.name,
        [value_info(n, value.type, _axis) for n, value in zip(inputs, graph.inputs, strict=True)],
        [
            value_info(n, v.type, _axis)
            for n, v in zip(graph.output_names, graph.outputs, strict=True)
        ],
    )
    _restore_axis_names(body, json.loads(graph.attrs.get(OUTPUT_AXES, "{}")))
    node_names = Document()
    for node in all_nodes(body.node):
        node.name = node_names.unique(node.name)
        for names in (node.input, node.output):
            names[:] = [document.better_names.get(name, name) for name in names]
    imports = [helper.make_opsetid(*entry) for entry in document.opsets.items()]
    version = helper.find_min_ir_version_for(imports, ignore_unknown=True)
    return helper.make_model(body, opset_imports=imports, ir_version=version, producer_name="ge")


def _axis(dim: Dim) -> int | str | None:
    if isinstance(dim, int):
        return dim
    return None if any(name.startswith("?") for name in dims.symbols([dim])) else str(dim)


def _restore_axis_names(body: onnx.GraphProto, source: Mapping[str, Sequence[str]]) -> None:
    """Give outputs the source's rank where none was inferred, and its names for their free axes.

    A name is left out if the source wrongly used that of an input's axis.
    """
    of_inputs = {dim.dim_param for x in body.input for dim in x.type.tensor_type.shape.dim}
    for output in body.output:
        tensor, names = output.type.tensor_type, source.get(output.name, ())
        if output.name in source and not tensor.HasField("shape"):  # ONNX's checker demands one
            tensor.shape.SetInParent()
            tensor.shape.dim.extend(onnx.TensorShapeProto.Dimension() for _ in names)
        axes = tensor.shape.dim
        for dim, name in zip(axes, names if len(names) == len(axes) else (), strict=False):
            if name and not dim.HasField("dim_value") and not (dim.dim_param and name in of_inputs):
                dim.dim_param = name


def _refusal(path: Path, refused: Mapping[tuple[str, str], Sequence[Node]]) -> GeError:
    lines = [
        f"  {type} ({len(nodes)} node{'s' * (len(nodes) > 1)}, such as {nodes[0].name!r}): {reason}"
        for (type, reason), nodes in refused.items()
    ]
    advice = "Switch off the pass that adds them, decompose them in a pass, or export to .air."
    return GeError("\n".join([f"cannot export {path.name}:", *lines, advice]), code="E10055")
