"""Reading a whole model: the file, its inputs and its outputs."""

import difflib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from ge.compiler import apply_input_shapes, shaped_inputs
from ge.error import GeError, PluginError
from ge.graph import Graph, TensorType, Value, dims, limits
from ge.hooks import Compilation
from ge.options import Options, standard
from ge_tensorflow._building import Builder, Region
from ge_tensorflow._control_flow import Operand
from ge_tensorflow._file_kinds import how_to_freeze
from ge_tensorflow._reader.attributes import MAX_BYTES
from ge_tensorflow._reader.converting import NodeError, call
from ge_tensorflow._reader.dataflow import with_structured_control_flow
from ge_tensorflow._reader.functions import Function, Node, Tensor, needed_by
from ge_tensorflow._reader.library import Library
from ge_tensorflow._reader.schema import GraphDef
from ge_tensorflow._reader.survey import check_convertible
from ge_tensorflow._registry import load_converters, output_names

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
_NEVER_OUTPUTS = (*_PLACEHOLDERS, "PlaceholderWithDefault", "Const", "NoOp", "Assert")
_FIRST_VERSION_WITH_SCALARS = 22  # before it, a Placeholder's empty shape meant any shape


def read(path: Path, compilation: Compilation) -> Graph:
    """The inferred graph of a frozen binary GraphDef, pruned to the outputs that are wanted."""
    compilation.facts["framework"] = "TensorFlow"
    load_converters()
    try:
        return _convert(_parse(path), path.stem, compilation.options)
    except PluginError:
        raise
    except GeError as error:
        raise GeError(f"cannot import {path.name}: {error}", code=error.code) from error


def _parse(path: Path) -> Any:
    try:
        if remedy := how_to_freeze(path):
            raise GeError(f"it is {remedy}", code="E10041")
        limits.check_count(path.stat().st_size, MAX_BYTES, "it", "bytes")
        proto = GraphDef.FromString(path.read_bytes())
    except OSError as error:
        raise GeError(error.strerror or str(error), code="E13001") from error
    except DecodeError as error:
        problem = "it is cut short, damaged, or no TensorFlow GraphDef. Fetch or freeze it again"
        raise GeError(problem, code="E10041") from error
    if not proto.node:
        raise GeError("it has no nodes: it is damaged, or no TensorFlow GraphDef", code="E10041")
    limits.check_count(len(proto.node), limits.MAX_NODES, "it", "nodes")
    return proto


def _convert(proto: Any, name: str, options: Options) -> Graph:
    nodes = Library(proto.library, output_names).nodes(proto.node)
    outputs = _named_outputs(nodes, standard.OUT_NODES.value(options)) or _last_outputs(nodes)
    inputs = _inputs(nodes, outputs, shaped_inputs(options))
    parameters = [Tensor(node.name) for node in inputs]
    main = Function(name, with_structured_control_flow(nodes, outputs), parameters, outputs)
    check_convertible(main)

    region = Region(name)
    arguments = [_add_input(region.graph, node, proto.versions.producer) for node in inputs]
    apply_input_shapes(region.graph, options)
    for value in arguments:
        region.note_sizes(value)
    try:
        results = call(main, region, arguments)
    except NodeError as error:
        vague = [value.node.name for value in arguments if not Builder.is_static(value)]
        if not error.needs_shapes or not vague:
            raise
        hint = f"Give the shape of {', '.join(map(repr, vague))} with --input_shape"
        raise GeError(f"{error}. {hint}", code=error.code) from error
    values = [_output(region, *pair) for pair in zip(outputs, results, strict=True)]
    region.graph.set_outputs(values, [str(tensor) for tensor in outputs])
    region.graph.remove_unused(region.graph.nodes)
    return region.graph


def _named_outputs(nodes: Mapping[str, Node], out_nodes: str) -> list[Tensor]:
    outputs = [Tensor.parse(entry) for part in out_nodes.split(";") if (entry := part.strip())]
    for tensor in outputs:
        if tensor.node not in nodes:
            last = _listing([str(last) for last in _unconsumed(nodes)])
            raise GeError(
                f"--out_nodes: {tensor.node!r} is not a node of the model. "
                f"{_suggestion(tensor.node, nodes)}The outputs are {last}",
                code="E10016",
            )
    return outputs


def _last_outputs(nodes: Mapping[str, Node]) -> list[Tensor]:
    if outputs := _unconsumed(nodes):
        return outputs
    raise GeError("it has no outputs; name them with --out_nodes", code="E16001")


def _unconsumed(nodes: Mapping[str, Node]) -> list[Tensor]:
    """The first output of each node that nothing reads, but for the loose ends of control flow."""
    read = {tensor.node for node in nodes.values() for tensor in node.inputs}
    read.update(name for node in nodes.values() for name in node.controls)
    last = [n for n in nodes.values() if n.name not in read and n.op not in _NEVER_OUTPUTS]

    def is_loose_end(node: Node) -> bool:
        sources = [nodes[tensor.node].op for tensor in node.inputs if tensor.node in nodes]
        is_pivot = node.op == "Identity" and sources in (["Switch"], ["_SwitchN"])
        return is_pivot or node.op in ("Switch", "_SwitchN", "Enter", "Merge", "Exit")

    wanted = [node for node in last if not is_loose_end(node)]
    wanted = wanted or [node for node in last if node.op in ("Merge", "Exit")]
    return [Tensor(node.name) for node in wanted]


def _inputs(nodes: Mapping[str, Node], outputs: list[Tensor], shaped: list[str]) -> list[Node]:
    """The Placeholders that the user lists, in that order, then the others that are needed.

    One with a default is a constant unless it is listed.
    """
    listed = dict.fromkeys(name.removesuffix(":0") for name in shaped)
    inputs = {name: nodes[name] for name in listed if name in nodes}
    inputs = {name: node for name, node in inputs.items() if node.op.startswith("Placeholder")}
    needed = needed_by(nodes, (tensor.node for tensor in outputs), inputs)
    inputs |= {n.name: n for n in nodes.values() if n.name in needed and n.op in _PLACEHOLDERS}
    for name in (name for name in listed if name not in inputs):
        names = list(inputs)
        problem = "is not a Placeholder" if name in nodes else "is not in the model"
        hint = "Separate inputs with ';'. " if "," in name else _suggestion(name, names)
        raise GeError(
            f"--input_shape: {name!r} {problem}. {hint}The inputs are {_listing(names)}",
            code="E10017" if name in nodes else "E10016",
        )
    return list(inputs.values())


def _add_input(graph: Graph, node: Node, version: int) -> Value:
    try:
        dtype, shape = node.attrs["dtype"], node.attrs.get("shape")
        if shape == () and version < _FIRST_VERSION_WITH_SCALARS and node.op == "Placeholder":
            shape = None
        sizes = shape and tuple(
            dims.symbol(f"{node.name}_dim{axis}") if size < 0 else size
            for axis, size in enumerate(shape)
        )
        limits.check_tensor(dtype, sizes or (), f"input {node.name!r}")
    except NotImplementedError as error:
        raise GeError(f"input {node.name!r} is not supported: {error}", code="E10055") from None
    except (KeyError, TypeError, AttributeError, ValueError):
        raise GeError(f"input {node.name!r} has no valid dtype and shape", code="E14001") from None
    value = graph.add_input(TensorType(dtype, sizes), node.name)
    value.name = str(Tensor(node.name))
    return value


def _output(region: Region, tensor: Tensor, result: Operand) -> Value:
    """The result, as an output that the compiler will call `node:port`."""
    if not isinstance(result, Value):
        raise GeError(f"the output {str(tensor)!r} is a list, not a tensor", code="E10055")
    if Tensor(result.node.name, result.index) != tensor:
        result = Builder(region, tensor.node).op("Identity", result).value
        result.node.set_output_attr("_source_index", 0, tensor.port)
        result.name = str(tensor)
    return result


def _suggestion(name: str, known: Collection[str]) -> str:
    similar = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {similar[0]!r}? " if similar else ""


def _listing(names: list[str], limit: int = 12) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return (", ".join(map(repr, names[:limit])) or "none") + more
