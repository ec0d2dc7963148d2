"""From a `ModelDef`, whoever wrote it, to a graph."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ge import ops
from ge.error import GeError
from ge.formats._air.ports import bind_inputs, dynamic_counts, subgraph_input_index
from ge.formats._air.values import ValueReader, descriptor, extras, peek
from ge.formats._air.weights import WeightFolder, from_bytes
from ge.graph import (
    CONSTANT_TYPES,
    INPUT_TYPES,
    DataType,
    Format,
    Graph,
    Node,
    Port,
    Tensor,
    Value,
    expect,
    limits,
    to_dtype,
)
from ge.graph._ports import BARE_PORT, labelled

_CONTROL = ":-1"
_PARENT_PORT = "_parent_node_index"
_FILE_ATTRS = ("location", "file_path", "file_id", "offset", "length", "shape", "dtype")


def decode(model: Any, folder: WeightFolder) -> Graph:
    if not model.graph:
        raise GeError("it holds no graph, so it is not an AIR file")
    limits.check_count(sum(len(g.op) for g in model.graph), limits.MAX_NODES, "it", "nodes")
    with _blaming("its subgraphs"):
        reader = _Reader(model.graph[1:], folder)
        graph = reader.graph(model.graph[0])
        while reader.unclaimed:
            graph.add_subgraph(reader.claim(next(iter(reader.unclaimed))))
    return graph


@contextlib.contextmanager
def _blaming(culprit: str) -> Iterator[None]:
    """Whatever nonsense a damaged file holds, the error says where."""
    try:
        yield
    except GeError as error:
        if error.context:
            raise
        raise GeError(str(error), code=error.code, context={"in": culprit}) from error
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RuntimeError,
    ) as error:
        raise GeError(str(error), code="E10041", context={"in": culprit}) from error


class _Reader:
    def __init__(self, subgraphs: Sequence[Any], folder: WeightFolder) -> None:
        self.unclaimed = {graph.name: graph for graph in subgraphs}
        if len(self.unclaimed) < len(subgraphs):
            raise ValueError("two have one name")
        self._folder, self._values, self._depth = folder, ValueReader(self.graph), 0

    def claim(self, name: str, parent_type: str = "") -> Graph:
        if name not in self.unclaimed:
            raise ValueError(f"its subgraph {name!r} is missing, or belongs to another node")
        return self.graph(self.unclaimed.pop(name), parent_type)

    def graph(self, source: Any, parent_type: str = "") -> Graph:
        limits.check_count(self._depth, limits.MAX_NESTING, "it", "levels of subgraphs")
        self._depth += 1
        with _blaming(f"graph {source.name!r}"):
            more = extras(source)
            graph = Graph(more.get("name", source.name))
            for name, value in self._values.attributes(source).items():
                graph.set_attr(name, value)
            self._add_nodes(graph, source, parent_type)
            for name in more.get("subgraphs", ()):
                graph.add_subgraph(self.claim(name))
            graph.sort()
        self._depth -= 1
        return graph

    def _add_nodes(self, graph: Graph, source: Any, parent_type: str) -> None:
        nodes: dict[str, Node] = {}
        edges = []
        for op in source.op:
            if op.name in nodes or not op.name:
                raise GeError(f"the node name {op.name!r} is empty or used twice", code="E13009")
            with _blaming(f"node {op.name!r} ({op.type})"):
                nodes[op.name], sources = self._add_node(graph, op, nodes, parent_type)
            edges.append((op, sources))
        for op, sources in edges:  # an edge may come from a later node
            node = nodes[op.name]
            with _blaming(str(node)):
                for port, entry in enumerate(sources):
                    if node.inputs[port] is None and (value := _value(entry, nodes)):
                        node.set_input(port, value)
                for entry in filter(lambda entry: entry.endswith(_CONTROL), op.input):
                    graph.add_control_edge(_node(entry.removesuffix(_CONTROL), nodes), node)
        if graph.net_output is None and source.output:
            listed = (entry if ":" in entry else f"{entry}:0" for entry in source.output)
            graph.set_outputs(
                [expect(_value(entry, nodes), Value, "an output") for entry in listed]
            )
        if not parent_type:
            _number_inputs(graph, source.input)

    def _add_node(
        self, graph: Graph, op: Any, nodes: dict[str, Node], parent_type: str
    ) -> tuple[Node, list[str]]:
        entries = [entry for entry in op.input if not entry.endswith(_CONTROL)]
        count = max(len(entries), len(op.input_desc))
        limits.check_count(max(count, len(op.output_desc)), limits.MAX_PORTS, "it", "ports")
        type, attrs = self._with_weights(op, self._values.attributes(op))
        declared = ops.find(type)
        prototype = declared.prototype if declared else None
        if prototype is not None:
            attrs = dynamic_counts(op, count, prototype) | _conformed(attrs, prototype)
        if type in INPUT_TYPES and parent_type and _PARENT_PORT in op.attr:
            attrs["index"] = subgraph_input_index(parent_type, peek(op, _PARENT_PORT, 0))
        ports = (
            _output_order(op, count) if type == "NetOutput" else bind_inputs(op, count, prototype)
        )
        sources = ["" if port is None or port >= len(entries) else entries[port] for port in ports]
        outputs = len(op.output_desc) if type != "NetOutput" else 0
        if type in INPUT_TYPES | CONSTANT_TYPES and outputs != 1:
            raise ValueError(f"it has {outputs} outputs, not one")
        node = graph.add_node(
            type,
            [
                _value(entry, nodes) if entry.rpartition(":")[0] in nodes else None
                for entry in sources
            ],
            attrs,
            outputs=outputs,
            name=op.name,
            subgraphs=[self.claim(name, type) for name in op.subgraph_name if name],
        )
        node.sources = tuple(
            expect(name, str, "a source") for name in extras(op).get("sources", ())
        )
        for index, port in enumerate(ports):
            if port is not None and port < len(op.input_desc):
                self._label_input(node, index, op.input_desc[port])
        for value, desc in zip(node.outputs, op.output_desc, strict=False):
            self._describe_output(value, desc, is_source=not any(op.input) or type in INPUT_TYPES)
        return node, sources

    def _with_weights(self, op: Any, attrs: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """A constant with its elements read in, wherever the file keeps them."""
        place = attrs.get("location") or attrs.get("file_path")
        if place and op.type in (*CONSTANT_TYPES, "FileConstant"):
            data = self._folder.read(place, attrs.get("offset", 0), attrs.get("length", 0))
            rest = {name: value for name, value in attrs.items() if name not in _FILE_ATTRS}
            if op.type in CONSTANT_TYPES:
                return op.type, {**rest, "value": self._values.tensor(op.attr["value"].t, data)}
            dtype, shape = to_dtype(attrs.get("dtype", DataType.DT_FLOAT)), attrs.get("shape", [])
            limits.check_tensor(dtype, shape, "its tensor")
            return "Const", {**rest, "value": Tensor.from_numpy(from_bytes(data, dtype, shape))}
        tensor = attrs.get("value") if op.type in CONSTANT_TYPES else None
        if isinstance(tensor, Tensor) and list(tensor.numpy().shape) != tensor.shape:
            raise ValueError("it has no elements")
        return op.type, attrs

    def _labels(self, source: Any) -> Port:
        """ND is what an unset format looks like, and must not hide one that flows in."""
        port = labelled(BARE_PORT, descriptor(source))
        unset = port.format is Format.FORMAT_ND and not extras(source).get("keeps_format")
        attrs = self._values.attributes(source)
        return replace(port, format=None if unset else port.format, attrs=attrs)

    def _label_input(self, node: Node, index: int, source: Any) -> None:
        if (port := self._labels(source)) != BARE_PORT:
            node._set_input_port(index, port)

    def _describe_output(self, value: Value, source: Any, is_source: bool) -> None:
        port, more = self._labels(source), extras(source)
        if port.format is None:  # a constant has that of its tensor
            port = replace(port, format=value._port.format)
        value._port, value.name = port, more.get("name") and expect(more["name"], str, "a name")
        if not value.is_constant and (is_source or source.shape.dim or "type" in more):
            value.type = self._values.type(source)


def _conformed(attrs: dict[str, Any], prototype: ops.Prototype) -> dict[str, Any]:
    """With the prototype's defaults, which writers may leave out, and its types."""
    conformed = prototype.defaults | attrs
    for attr in prototype.attrs:
        if attr.name in attrs:
            value = attrs[attr.name]
            try:
                is_switch = attr.type is bool and isinstance(value, int)
                conformed[attr.name] = bool(value) if is_switch else attr.convert(value)
            except TypeError as error:
                raise GeError(str(error), code="E13014") from error
    return conformed


def _output_order(op: Any, count: int) -> list[int | None]:
    places = [peek(desc, _PARENT_PORT, port) for port, desc in enumerate(op.input_desc)]
    places += range(len(places), count)
    if sorted(places) != list(range(count)):
        raise ValueError(f"it feeds its parent's outputs {places}, not each of them once")
    return [*sorted(range(count), key=places.__getitem__)]


def _number_inputs(graph: Graph, listed: Sequence[str]) -> None:
    """Graphs whose inputs were set as a list leave every `index` at its default."""
    nodes = [value.node for value in graph.inputs]
    indexes = [node.attrs.get("index") for node in nodes]
    if len(set(indexes) - {None}) < len(nodes):
        places = {entry.rpartition(":")[0]: place for place, entry in enumerate(listed)}
        nodes.sort(key=lambda node: places.get(node.name, len(places)))
        for index, node in enumerate(nodes):
            node.set_attr("index", index)


def _node(name: str, nodes: dict[str, Node]) -> Node:
    if name not in nodes:
        raise ValueError(f"an edge comes from {name!r}, which is not in the graph")
    return nodes[name]


def _value(entry: str, nodes: dict[str, Node]) -> Value | None:
    name, colon, port = entry.rpartition(":")
    return _node(name, nodes)._output(int(port)) if colon else None
