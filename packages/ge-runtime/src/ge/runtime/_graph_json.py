"""The portable graph as JSON, with its inferred types. Tensors are kept apart, by number."""

import base64
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ge.graph import (
    DataType,
    Format,
    Graph,
    Node,
    Port,
    Tensor,
    TensorDesc,
    topological_order,
    type_from_json,
    type_to_json,
)


class GraphEncoder:
    def __init__(
        self, add_tensor: Callable[[Tensor, Node | None], int], expansions: Mapping[Node, Graph]
    ) -> None:
        self._add_tensor, self._expansions = add_tensor, expansions

    def graph(self, graph: Graph) -> dict[str, Any]:
        number = {node: index for index, node in enumerate(topological_order(graph.nodes))}
        nodes = [self._node(node, number) for node in number]
        return _dense(name=graph.name, attrs=self._attrs(graph.attrs), nodes=nodes)

    def _node(self, node: Node, number: Mapping[Node, int]) -> dict[str, Any]:
        labels = {str(i): self._port(node.input_port(i)) for i in range(len(node.inputs))}
        return _dense(
            type=node.type,
            name=node.name,
            inputs=[value and [number[value.node], value.index] for value in node.inputs],
            labels=_dense(**labels),
            outputs=[
                _dense(type=type_to_json(v.type), name=v.name)
                | self._port(node.output_port(v.index))
                for v in node.outputs
            ],
            attrs=self._attrs(node.attrs, node),
            after=[number[earlier] for earlier in node.get_in_control_nodes()],
            subgraphs=[self.graph(subgraph) for subgraph in node.subgraphs],
            sources=list(node.sources),
            expansion=self._text(self._expansions[node]) if node in self._expansions else None,
        )

    def _text(self, graph: Graph) -> str:
        """For a graph that is seldom read, since a string takes far less memory than objects."""
        return json.dumps(self.graph(graph), separators=(",", ":"))

    def _port(self, port: Port) -> dict[str, Any]:
        formats = {"format": port.format, "origin_format": port.origin_format}
        names = {key: format.name for key, format in formats.items() if format is not None}
        return _dense(**names, origin_shape=port.origin_shape, attrs=self._attrs(port.attrs))

    def _attrs(self, attrs: Mapping[str, Any], owner: Node | None = None) -> dict[str, Any]:
        return {k: self._value(v, owner if k == "value" else None) for k, v in attrs.items()}

    def _value(self, value: Any, owner: Node | None = None) -> Any:
        """JSON's own kinds stand as they are; each other is an object with one telling key."""
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, Tensor):
            return {"tensor": self._add_tensor(value, owner)}
        if isinstance(value, DataType):
            return {"data_type": value.name}
        if isinstance(value, bytes):
            return {"bytes": base64.b64encode(value).decode("ascii")}
        if isinstance(value, Graph):
            return {"graph": self.graph(value)}
        if isinstance(value, TensorDesc):
            labels = [value.format.name, value.data_type.name, value.origin_format.name]
            return {"desc": [value.shape, value.origin_shape, *labels]}
        return value


class GraphDecoder:
    def __init__(self, tensor: Callable[[int], Tensor]) -> None:
        self._tensor = tensor
        self.owners: dict[int, Node] = {}
        """For each tensor that is the `value` of a node, that node."""
        self._expansions: dict[Node, str] = {}
        self._types: dict[str, Any] = {}

    @property
    def expansions(self) -> Mapping[Node, Graph]:
        """What the nodes of plugins' operators stand for. Most loads never look."""
        return _Decoded(self._expansions, self._tensor) if self._expansions else {}

    def graph(self, data: dict[str, Any]) -> Graph:
        """Empties `data` as it goes, so that the nodes reuse the memory of their JSON."""
        graph = Graph(data.get("name", ""))
        for key, value in self._attrs(data).items():
            graph.set_attr(key, value)
        nodes: list[Node] = []
        pending = data.pop("nodes", [])[::-1]
        while pending:
            entry = pending.pop()
            node = graph.add_node(
                entry["type"],
                [edge and nodes[edge[0]].outputs[edge[1]] for edge in entry.get("inputs", [])],
                self._attrs(entry),
                outputs=len(entry.get("outputs", [])),
                name=entry["name"],
                subgraphs=[self.graph(subgraph) for subgraph in entry.get("subgraphs", [])],
            )
            match entry.get("attrs"):
                case {"value": {"tensor": number}}:
                    self.owners.setdefault(number, node)
            if "expansion" in entry:
                self._expansions[node] = entry["expansion"]
            node.sources = tuple(entry.get("sources", ()))
            for port, labels in entry.get("labels", {}).items():
                node.label_input(int(port), **self._port(labels))
            for value, output in zip(node.outputs, entry.get("outputs", []), strict=True):
                value.name = output.get("name")
                if not value.is_constant:  # whose type is that of its elements
                    value.type = self._type(output.get("type"))
                if labels := self._port(output):
                    node.label_output(value.index, **labels)
            for earlier in entry.get("after", []):
                graph.add_control_edge(nodes[earlier], node)
            nodes.append(node)
        return graph

    def _type(self, data: Any) -> Any:
        """Equal types are one object. Most repeat, and their symbolic sizes take much memory."""
        if (key := repr(data)) not in self._types:
            self._types[key] = type_from_json(data)
        return self._types[key]

    def _port(self, data: dict[str, Any]) -> dict[str, Any]:
        if data.keys() <= {"type", "name"}:
            return {}
        labels: dict[str, Any] = {
            k: Format[data[k]] for k in ("format", "origin_format") if k in data
        }
        if "origin_shape" in data:
            labels["origin_shape"] = tuple(data["origin_shape"])
        return labels | _dense(attrs=self._attrs(data))

    def _attrs(self, data: dict[str, Any]) -> dict[str, Any]:
        return {key: self._value(value) for key, value in data.get("attrs", {}).items()}

    def _value(self, data: Any) -> Any:
        match data:
            case list():
                return [self._value(item) for item in data]
            case {"tensor": number}:
                return self._tensor(number)
            case {"data_type": name}:
                return DataType[name]
            case {"bytes": text}:
                return base64.b64decode(text)
            case {"graph": graph}:
                return self.graph(graph)
            case {"desc": [shape, origin_shape, format, data_type, origin_format]}:
                desc = TensorDesc(shape, Format[format], DataType[data_type])
                return desc.set_origin_shape(origin_shape).set_origin_format(Format[origin_format])
        return data


@dataclass(frozen=True, eq=False)
class _Decoded(Mapping[Node, Graph]):
    """Graphs that are decoded when they are asked for."""

    encoded: Mapping[Node, str]
    tensor: Callable[[int], Tensor]

    def __getitem__(self, node: Node) -> Graph:
        return GraphDecoder(self.tensor).graph(json.loads(self.encoded[node]))

    def __iter__(self) -> Iterator[Node]:
        return iter(self.encoded)

    def __len__(self) -> int:
        return len(self.encoded)


def _dense(**fields: Any) -> dict[str, Any]:
    """Without the fields that are empty."""
    return {key: value for key, value in fields.items() if value not in (None, [], {})}
