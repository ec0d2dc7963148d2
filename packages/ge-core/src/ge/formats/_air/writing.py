"""From a graph to a `ModelDef`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.formats._air.schema import DATA_TYPES, EXTRAS, LIST_FIELDS, ModelDef
from ge.formats._air.weights import WeightFolder, to_bytes
from ge.graph import (
    CONSTANT_TYPES,
    INPUT_TYPES,
    UNINFERRED,
    AttrValueType,
    Format,
    Graph,
    Node,
    Port,
    Tensor,
    TensorDesc,
    TensorType,
    Value,
    ValueType,
    attribute_kind,
    limits,
    to_data_type,
    to_dtype,
    type_to_json,
)
from ge.graph._ports import describe

_MODEL_COUNTS = ("memory_size", "p2p_memory_size", "stream_num", "event_num", "label_num")
_SMALL = 1024  # bytes; shapes and axes stay inside a file whose weights are outside


def encode(
    graph: Graph,
    *,
    weights: bool = True,
    inner_types: bool = True,
    folder: WeightFolder | None = None,
) -> Any:
    """Without `inner_types`, only inputs and constants are described."""
    writer = _Writer(weights, inner_types, folder)
    writer.add_graph(graph, depth=0)
    writer.attributes(writer.model, dict.fromkeys((*_MODEL_COUNTS, "weight_size"), 0))
    writer.attributes(writer.model, {"target_type": "MINI"})
    return writer.model


class _Writer:
    def __init__(self, weights: bool, inner_types: bool, folder: WeightFolder | None) -> None:
        self.model = ModelDef()
        self._weights, self._inner_types, self._folder = weights, inner_types, folder
        self._names: set[str] = set()
        self._depth = 0

    def add_graph(self, graph: Graph, depth: int) -> str:
        """Graphs lie side by side in the file, so each needs a name of its own."""
        name = graph.name
        while not name or name in self._names:
            name += f"_{len(self._names)}"
        self._names.add(name)
        self._graph(self.model.graph.add(), graph, name, depth)
        return name

    def attributes(self, owner: Any, attrs: Mapping[str, Any]) -> None:
        for name, value in attrs.items():
            self._attribute(owner.attr[name], value)

    def _graph(self, target: Any, graph: Graph, name: str, depth: int) -> None:
        limits.check_count(depth, limits.MAX_NESTING, "the graph", "levels of subgraphs")
        outer, self._depth = self._depth, depth
        target.name = name
        target.input.extend(map(_source, graph.inputs))
        target.output.extend(map(_source, graph.net_output.inputs if graph.net_output else ()))
        self.attributes(target, graph.attrs)
        for number, node in enumerate(graph.nodes):
            try:
                self._node(target.op.add(name=node.name, type=node.type, id=number), node)
            except GeError:
                raise
            except RuntimeError as error:  # a tensor whose count disagrees with its shape
                raise GeError(f"cannot write {node}: {error}") from error
        loose = [self.add_graph(other, depth + 1) for other in graph._loose_subgraphs.values()]
        _add_extras(
            target, name=graph.name if name != graph.name else None, subgraphs=loose or None
        )
        self._depth = outer

    def _node(self, op: Any, node: Node) -> None:
        op.input.extend(map(_source, node.inputs))
        op.input.extend(f"{earlier.name}:-1" for earlier in node.get_in_control_nodes())
        op.subgraph_name.extend(self.add_graph(graph, self._depth + 1) for graph in node.subgraphs)
        for index, value in enumerate(node.inputs):
            desc, port = op.input_desc.add(), node.input_port(index)
            if value is None and node.type not in INPUT_TYPES:
                desc.layout = Format.FORMAT_RESERVED.name
                continue
            value_type = port.type or self._type_of(value or node.outputs[0])
            self._port(desc, value_type, node.input_format(index), port)
            if value is not None and port.format is Format.FORMAT_ND is not value.format:
                _add_extras(desc, keeps_format=True)
        for value in node.outputs:
            desc, value_type = op.output_desc.add(), self._type_of(value)
            self._port(desc, value_type, value.format, node.output_port(value.index))
            # A bare scalar reads as "not inferred yet", except on an input or a constant.
            says_all = _is_plain(value_type) and bool(desc.shape.dim or not node.predecessors())
            unsaid = None if says_all else [type_to_json(value_type)]
            _add_extras(desc, name=value.name, type=unsaid)
        self.attributes(op, {**node.attrs, **_port_names(node)})
        _add_extras(op, sources=list(node.sources) or None)
        if self._folder and node.type in CONSTANT_TYPES and "value" in node.attrs:
            self._move_out(op, self._folder)

    def _type_of(self, value: Value) -> ValueType:
        stated = self._inner_types or value.is_constant or value.node.type in INPUT_TYPES
        return value.type if stated else UNINFERRED

    def _move_out(self, op: Any, folder: WeightFolder) -> None:
        tensor = op.attr["value"].t
        if len(data := tensor.data) > _SMALL:
            self.attributes(op, {"location": folder.write(data), "length": len(data)})
            tensor.ClearField("data")

    def _port(self, target: Any, value_type: ValueType, format: Format, port: Port) -> None:
        self._descriptor(target, describe(value_type, format, port))
        self.attributes(target, port.attrs)

    def _descriptor(self, target: Any, desc: TensorDesc) -> None:
        target.dtype = DATA_TYPES.index(desc.data_type) if desc.data_type in DATA_TYPES else 0
        target.shape.dim.extend(desc.shape)
        target.shape.SetInParent()
        target.layout = _layout(desc.format)
        if desc.origin_format is not desc.format:
            self.attributes(target, {"origin_format": _layout(desc.origin_format)})
        if desc.origin_shape != desc.shape:
            origin = {"origin_shape": desc.origin_shape, "origin_shape_initialized": True}
            self.attributes(target, origin)

    def _tensor(self, target: Any, tensor: Tensor) -> None:
        self._descriptor(target.desc, tensor.get_tensor_desc())
        if not _is_plain(value_type := TensorType(tensor.dtype, tuple(tensor.shape))):
            _add_extras(target.desc, type=[type_to_json(value_type)])
        if self._weights:
            target.data = to_bytes(tensor.numpy())

    def _attribute(self, target: Any, value: Any) -> None:
        kind = attribute_kind(value)
        if kind is AttrValueType.VT_LIST_LIST_INT:
            for row in value:
                target.list_list_int.list_list_i.add(list_i=row)
        elif kind is AttrValueType.VT_LIST_LIST_FLOAT:
            for row in value:
                target.list_list_float.list_list_f.add(list_f=row)
        elif isinstance(value, list):
            target.list.val_type, field = kind.name, LIST_FIELDS[kind.name]
            if field in ("td", "t", "g"):
                for item in value:
                    self._message(getattr(target.list, field).add(), item)
            else:
                getattr(target.list, field).extend(map(_scalar, value))
        elif (field := LIST_FIELDS[kind.name.replace("VT_", "VT_LIST_")]) in ("td", "t", "g"):
            self._message(getattr(target, field), value)
        else:
            setattr(target, field, _scalar(value))

    def _message(self, target: Any, value: TensorDesc | Tensor | Graph) -> None:
        target.SetInParent()
        if isinstance(value, TensorDesc):
            self._descriptor(target, value)
        elif isinstance(value, Tensor):
            self._tensor(target, value)
        else:
            self._graph(target, value, value.name, self._depth + 1)


def _scalar(value: Any) -> Any:
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            return float(np.float32(value))
    return value.encode(errors="surrogateescape") if isinstance(value, str) else value


def _source(value: Value | None) -> str:
    return "" if value is None else f"{value.node.name}:{value.index}"


def _layout(format: Format) -> str:
    return format.name if format is Format.FORMAT_RESERVED else format.name.removeprefix("FORMAT_")


def _is_plain(value_type: ValueType) -> bool:
    """Whether a descriptor's own fields can say it."""
    if not isinstance(value_type, TensorType) or not value_type.is_static:
        return False
    data_type = to_data_type(value_type.dtype)
    return data_type in DATA_TYPES and to_dtype(data_type) == value_type.dtype


def _add_extras(owner: Any, **extras: Any) -> None:
    if said := {key: value for key, value in extras.items() if value is not None}:
        owner.attr[EXTRAS].s = json.dumps(said).encode()


def _port_names(node: Node) -> dict[str, Any]:
    """The attributes from which GE learns a node's prototype."""
    if (declared := ops.find(node.type)) is None or node.type == "NetOutput":
        return {}
    prototype = declared.prototype
    outputs: list[str] = []
    for field in prototype.outputs:
        count = prototype.output_count(node, field)
        dynamic = field.kind == "dynamic"
        outputs += (f"{field.name}{n}" for n in range(count)) if dynamic else [field.name]
    kinds = ("required", "optional", "dynamic")
    lists = {
        **_numbered("_input_name", prototype.input_names(node)),
        **_numbered("_output_name", outputs[: len(node.outputs)]),
        "_opt_input": [field.name for field in prototype.inputs if field.kind == "optional"],
        "_ir_inputs_key": [field.name for field in prototype.inputs],
        "_ir_inputs_value": [kinds.index(field.kind) for field in prototype.inputs],
        "_ir_outputs_key": [field.name for field in prototype.outputs],
        "_ir_outputs_value": [int(field.kind == "dynamic") for field in prototype.outputs],
        "_ir_attr_names": [attr.name for attr in prototype.attrs],
    }
    return {name: items for name, items in lists.items() if items}


def _numbered(prefix: str, names: Sequence[str]) -> dict[str, list[Any]]:
    ports = sorted(range(len(names)), key=names.__getitem__)  # GE lists them by name
    return {f"{prefix}_key": [names[port] for port in ports], f"{prefix}_value": ports}
