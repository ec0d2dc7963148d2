"""Assembling a model and saving it."""

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ge.error import GeError
from ge.files import user_path, write_atomically
from ge.graph import Dim, Graph, dims
from ge.onnx_plugin._export.document import Document, Names
from ge.onnx_plugin._export.rules import installed_rules, rule_table
from ge.onnx_plugin._export.schemas import LAST_OPSET, first_opset_with
from ge.onnx_plugin._export.writer import Writer, value_info
from ge.onnx_plugin._parser.schemas import OLDEST_OPSET
from ge.onnx_plugin._parser.structure import all_nodes, needed_for
from ge.onnx_plugin._types import OUTPUT_AXES, SOURCE_OPSET

_USUAL_OPSET = 21  # for a graph that did not come from ONNX
_FIRST_IR_VERSION = 4  # in which an initializer need not be an input
_IMPURE = {"Bernoulli", "Dropout", "Multinomial", "If", "Loop", "Scan"}
_IMPURE |= {f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")}
MOST_INLINE_BYTES = 2**31 - 2**26  # protobuf's limit, less room for the nodes
_LEAST_EXTERNAL_BYTES = 1024
_ALIGNMENT = 4096


def export(
    graph: Graph,
    path: str | os.PathLike[str],
    *,
    opset: int | None = None,
    domains: Sequence[str] = (),
) -> int:
    """Write an inferred graph as an ONNX model, and give the opset that it has.

    `opset` defaults to the source model's, or to the first later one that can say every node.
    `domains` are those besides the default one that may be used, such as `com.microsoft`. Weights
    that one file cannot hold go to `<path>.data`. Raises `GeError`, and writes nothing, if a node
    cannot be exported.
    """
    path, rules = user_path(path), installed_rules()
    _check_target(opset, domains, {rule.domain for rule in rules} - {""})
    table, source = rule_table(rules, domains), graph.attrs.get(SOURCE_OPSET, _USUAL_OPSET)
    target = opset or min(max(source, OLDEST_OPSET), LAST_OPSET)
    while True:
        document = Document(table, target, tuple(domains))
        try:
            model = _without_weights(graph, document)
        except ValueError as error:
            raise GeError(f"cannot export {path.name}: {error}", code="E10055") from error
        if not document.refused:
            _save(model, document, path)
            return target
        if opset or not document.needed_opset:
            raise _refusal(path, document)
        target = document.needed_opset


def _check_target(opset: int | None, domains: Sequence[str], known: set[str]) -> None:
    if opset is not None and not OLDEST_OPSET <= opset <= LAST_OPSET:
        problem = f"the opset to export is {opset}; it must be from {OLDEST_OPSET} to {LAST_OPSET}"
        raise GeError(problem, code="E10001")
    if unknown := set(domains) - known:
        raise GeError(
            f"no installed export rule writes the domain {min(unknown)!r}. There are rules for: "
            f"{', '.join(sorted(known)) or 'only the default domain'}.",
            code="E10001",
        )


def _save(model: onnx.ModelProto, document: Document, path: Path) -> None:
    graph = model.graph
    read = {name for node in all_nodes(graph.node) for name in node.input}
    read.update(entry.name for entry in graph.input)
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
    for name in dict.fromkeys([*inputs, *graph.output_names]):
        document.names.unique(name)
    for value in graph.inputs:
        if (needed := first_opset_with(value.type)) > document.opset:
            document.refused["Data", f"{value.dtype} needs opset {needed}"].append(value.node)
            document.needed_opset = max(document.needed_opset, needed)
    w = Writer(document)
    results = w.inline(graph, inputs)

    # A result takes its output's name, unless it has another that it must keep.
    free, named = {name for node in w._nodes for name in node.output}, set(inputs)
    for tensor, name in zip(results, graph.output_names, strict=True):
        if name not in named:
            copy = tensor if tensor in free else w.custom("", "Identity", [tensor])[0]
            document.better_names[copy] = name
            free.discard(tensor)
            named.add(name)
    wanted = set(graph.output_names)
    finals = [tensor for tensor, name in document.better_names.items() if name in wanted]
    body = helper.make_graph(
        _merged(needed_for(w._nodes, finals), set(finals)),
        graph.name,
        [value_info(n, value.type, _axis) for n, value in zip(inputs, graph.inputs, strict=True)],
        [
            value_info(n, v.type, _axis)
            for n, v in zip(graph.output_names, graph.outputs, strict=True)
        ],
    )
    _restore_axis_names(body, json.loads(graph.attrs.get(OUTPUT_AXES, "{}")))
    node_names = Names()
    for node in all_nodes(body.node):
        node.name = node_names.unique(node.name)
        for names in (node.input, node.output):
            names[:] = [document.better_names.get(name, name) for name in names]
        for output in (output for attribute in node.attribute for output in attribute.g.output):
            output.name = document.better_names.get(output.name, output.name)
    for name, value in zip(inputs, graph.inputs, strict=True):
        if (default := value.node.attrs.get("_default")) is not None:
            document.initializers[name] = np.asarray(default)
    used = {node.domain for node in all_nodes(body.node)}
    versions = {domain: version for domain, version in document.versions.items() if domain in used}
    imports = [helper.make_opsetid(*entry) for entry in {"": document.opset, **versions}.items()]
    version = max(helper.find_min_ir_version_for(imports, ignore_unknown=True), _FIRST_IR_VERSION)
    model = helper.make_model(body, opset_imports=imports, ir_version=version, producer_name="ge")
    helper.set_model_props(model, graph.metadata)
    return model


def _merged(nodes: Sequence[onnx.NodeProto], kept: set[str]) -> list[onnx.NodeProto]:
    """Without the nodes that repeat an earlier one, as the expansions of each layer do."""
    firsts: dict[object, onnx.NodeProto] = {}
    same: dict[str, str] = {}
    distinct = []
    for node in nodes:
        for inner in all_nodes([node]):
            inner.input[:] = [same.get(name, name) for name in inner.input]
        attributes = tuple(attribute.SerializeToString() for attribute in node.attribute)
        key = (node.op_type, tuple(node.input), len(node.output), attributes)
        is_pure = not node.domain and node.op_type not in _IMPURE and kept.isdisjoint(node.output)
        if is_pure and (first := firsts.setdefault(key, node)) is not node:
            same.update(zip(node.output, first.output, strict=True))
        else:
            distinct.append(node)
    return distinct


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


def _refusal(path: Path, document: Document) -> GeError:
    lines = [
        f"  {type} ({len(nodes)} node{'s' * (len(nodes) > 1)}, such as {nodes[0].name!r}): {reason}"
        for (type, reason), nodes in document.refused.items()
    ]
    advice = "Switch off the pass that adds them, decompose them in a pass, or export to .air."
    if document.needed_opset:
        advice = f"Ask for opset {document.needed_opset} (--export_opset), or for none."
    title = f"cannot export {path.name} in opset {document.opset}:"
    return GeError("\n".join([title, *lines, advice]), code="E10055")
