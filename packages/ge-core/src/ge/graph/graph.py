"""A graph: named nodes, joined by data and control edges."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy.typing as npt

from ge.files import user_path
from ge.graph import _size_limits
from ge.graph._attributes import IMMUTABLE, detached, read_attribute
from ge.graph._checks import Uncopyable, expect
from ge.graph._copying import copy_nodes
from ge.graph._enums import DumpFormat
from ge.graph._journal import Journal
from ge.graph._ordering import topological_order
from ge.graph._serializer import serializer
from ge.graph._size_limits import SizeLimits
from ge.graph._value import CONSTANT_TYPES, Value
from ge.graph._value_types import ValueType
from ge.graph.node import Node
from ge.graph.tensor import Tensor

__all__ = ["Graph"]

INPUT_TYPES = frozenset({"Data", "RefData", "AippData", "AnyData"})
"""The operator types of a graph's inputs."""
STRUCTURAL_TYPES = INPUT_TYPES | CONSTANT_TYPES | {"NetOutput"}
"""The operator types that compute nothing: inputs, constants and `NetOutput`."""
_OUTPUT_NAME = "_output_name"
_METADATA = "_metadata"

StrPath = str | os.PathLike[str]


class Graph(Uncopyable):
    """A computation: named nodes, joined by data edges and control edges.

    This is the compiler's own IR, so a pass edits what the compiler sees. `Graph(name)` is empty;
    graphs usually come from `ge.es`, a parser or `load_from_air`. Each edit takes constant time and
    is recorded in `journal`.

    Methods raise `TypeError` for an argument of the wrong type, and `RuntimeError` for a node that
    is not in the graph or a port that does not exist.
    """

    def __init__(self, name: str | None = "graph") -> None:
        self._name = "graph" if name is None else expect(name, str, "name")
        self._nodes: dict[str, Node] = {}
        self._in_order = True  # a new node follows its inputs, so only a new edge can spoil that
        self._inputs: dict[Node, None] = {}
        self._net_output: Node | None = None
        self._attrs: dict[str, Any] = {}
        self._loose_subgraphs: dict[str, Graph] = {}  # added by name, and used by no node
        self._parent: Node | None = None
        self._journal = Journal()
        self._next_suffix: dict[str, int] = {}

    # Structure

    @property
    def name(self) -> str:
        """The name that it was made with."""
        return self._name

    @property
    def attrs(self) -> Mapping[str, Any]:
        """Its attributes by name, read-only. `set_attr` changes one."""
        return MappingProxyType(self._attrs)

    @property
    def size_limits(self) -> SizeLimits:
        """The ranges or gears of its named sizes, which each run checks. Setting it is an edit."""
        return _size_limits.from_attributes(self._attrs)

    @size_limits.setter
    def size_limits(self, limits: SizeLimits) -> None:
        for key in _size_limits.ATTRIBUTES:
            self.remove_attr(key)
        for key, data in limits.to_json().items():
            self.set_attr(key, json.dumps(data))

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of the model's key-value metadata. Setting it is an edit."""
        return json.loads(self._attrs.get(_METADATA, "{}"))

    @metadata.setter
    def metadata(self, metadata: Mapping[str, str]) -> None:
        self.remove_attr(_METADATA)
        if metadata:
            self.set_attr(_METADATA, json.dumps(dict(metadata)))

    @property
    def parent(self) -> Node | None:
        """The node that has this graph as a subgraph, or None for a main graph."""
        return self._parent

    @property
    def journal(self) -> Journal:
        """The record of edits, which a graph shares with its subgraphs."""
        return self._journal if self._parent is None else self._parent.graph.journal

    @property
    def nodes(self) -> list[Node]:
        """A snapshot of this graph's own nodes: in topological order after `sort`."""
        return list(self._nodes.values())

    @property
    def ops(self) -> list[Node]:
        """The nodes that compute: all but inputs, constants and `NetOutput`."""
        return [node for node in self._nodes.values() if node._type not in STRUCTURAL_TYPES]

    @property
    def inputs(self) -> list[Value]:
        """The values of the `Data` nodes, by their `index`."""
        return [node._outputs[0] for node in sorted(self._inputs, key=_input_index)]

    @property
    def net_output(self) -> Node | None:
        """The `NetOutput` node, whose inputs are the graph's outputs; None if there is none yet."""
        return self._net_output

    @property
    def outputs(self) -> list[Value]:
        """The values that the graph returns, in order. Raises `GeError` if one is disconnected."""
        node = self._net_output
        if node is None:
            return []
        return [value or node._connected(port) for port, value in enumerate(node._inputs)]

    @property
    def output_names(self) -> list[str]:
        """The names given to `set_outputs`, which outlast rewrites; else those of the values."""
        node = self._net_output
        return [
            node.input_port(port).attrs.get(_OUTPUT_NAME) or str(value)
            for port, value in enumerate(self.outputs)
            if node is not None
        ]

    def walk(self) -> Iterator[Graph]:
        """This graph, then its subgraphs at every depth.

        A graph is searched for subgraphs after it was yielded, so the caller may edit it.
        """
        pending = [self]
        while pending:
            graph = pending.pop()
            yield graph
            held = [sub for node in graph._nodes.values() for sub in node._subgraphs]
            pending += reversed(held + list(graph._loose_subgraphs.values()))

    # Edits

    def add_node(
        self,
        type: str,
        inputs: Sequence[Value | None] = (),
        attrs: Mapping[str, Any] | None = None,
        *,
        outputs: int = 1,
        name: str | None = None,
        subgraphs: Sequence[Graph] = (),
    ) -> Node:
        """Add a node of operator `type` with `outputs` outputs, and return it.

        Nothing is checked against the operator's declaration, and no default is filled in;
        `ge.ops.add_op` does both. None in `inputs` omits an optional input. A `name` that is taken
        gets a numeric suffix. Raises `RuntimeError` if an input is not in this graph or a subgraph
        already belongs to a node, and `ValueError` for a value that no attribute can hold.
        """
        for subgraph in subgraphs:
            if subgraph._parent is not None or subgraph is self:
                raise RuntimeError(f"graph {subgraph.name!r} already belongs to a node")
        checked = dict(attrs) if attrs else {}
        for key, item in checked.items():
            if item.__class__ not in IMMUTABLE:
                checked[key] = detached(item)
        node = self._new_node(type, name or type, inputs, outputs, MappingProxyType(checked))
        if type in CONSTANT_TYPES:
            node._describe_constant()
        if subgraphs:
            node._hold(subgraphs)
        return node

    def add_copy(self, node: Node, inputs: Sequence[Value | None], name: str | None = None) -> Node:
        """Add a copy of `node`, which may be of any graph, that reads `inputs`; and return it.

        The copy has the same attributes, port labels and inferred types, clones of the subgraphs,
        and no control edges. Raises `ValueError` if the number of inputs differs.
        """
        if len(inputs) != len(node._inputs):
            raise ValueError(f"{node} has {len(node._inputs)} inputs, not {len(inputs)}")
        outputs = node._outputs
        copy = self._new_node(node._type, name or node._name, inputs, len(outputs), node._attrs)
        copy._input_ports, copy._omitted = node._input_ports, node._omitted
        copy.sources, copy.requirements = node.sources, node.requirements
        for new in copy._outputs:
            old = outputs[new.index]
            new.type, new.name = old.type, old.name
            new._port, new._content = old._port, old._content
        if node._subgraphs:
            copy._hold([subgraph.clone() for subgraph in node._subgraphs])
        return copy

    def add_input(self, type: ValueType, name: str | None = None) -> Value:
        """Add the next input of the graph, as a `Data` node, and return its value."""
        index = len(self._inputs)
        node = self.add_node("Data", [None], {"index": index}, name=name or f"input_{index}")
        node.outputs[0].type = type
        return node.outputs[0]

    def add_constant(self, array: npt.ArrayLike | Tensor, name: str | None = None) -> Value:
        """Add a `Const` node that shares the memory of `array`, and return its value."""
        tensor = array if isinstance(array, Tensor) else Tensor.from_numpy(array)
        return self.add_node("Const", attrs={"value": tensor}, name=name).outputs[0]

    def set_outputs(self, values: Sequence[Value], names: Sequence[str] = ()) -> None:
        """Make `values` the graph's outputs, in place of any others, and call them `names`."""
        old = self._net_output
        awaited = old.get_in_control_nodes() if old else []
        if old is not None:
            self.remove_node(old)
        node = self.add_node("NetOutput", values, outputs=0, name="Node_Output")
        for port, name in enumerate(names):
            node.set_input_attr(_OUTPUT_NAME, port, name)
        for earlier in awaited:
            self.add_control_edge(earlier, node)

    def inline(
        self, other: Graph, inputs: Sequence[Value | None], prefix: str = ""
    ) -> tuple[list[Node], list[Value]]:
        """Copy the nodes of `other` into this graph, with `inputs[i]` in place of its input i.

        Returns the new nodes, whose names start with `prefix`, and the values that stand for the
        outputs of `other`. Raises `RuntimeError` if `other` reads an input that is not given.
        """
        feeds, body = {}, []
        for node in other._ordered():
            if node in other._inputs:
                index = node._attrs["index"]
                if 0 <= index < len(inputs) and (feed := inputs[index]) is not None:
                    feeds[node._outputs[0]] = feed
                elif node._outputs[0]._uses:
                    raise RuntimeError(
                        f"graph {other.name!r} reads input {index}, which nothing feeds"
                    )
            elif node is not other._net_output:
                body.append(node)
        results = other.outputs
        copies, values = copy_nodes(body, self, feeds, prefix)
        return copies, [values[value] for value in results]

    def clone(self) -> Graph:
        """An independent graph that shares this one's constants."""
        copy = Graph(self._name)
        copy._attrs = dict(self._attrs)
        copy._loose_subgraphs = {k: graph.clone() for k, graph in self._loose_subgraphs.items()}
        copy_nodes(self._ordered(), copy, {})
        return copy

    def remove_attr(self, key: str) -> None:
        """Drop an attribute of the graph, if it has one of that name."""
        if key in self._attrs:
            self.journal._note_attrs(self)
            del self._attrs[key]

    def sort(self, first: Iterable[Node] = ()) -> None:
        """Put the nodes in topological order, starting from `first`. A cycle raises `GeError`."""
        if first or not self._in_order:
            ordered = topological_order([*first, *self._nodes.values()])
            self._nodes, self._in_order = {node._name: node for node in ordered}, True

    def remove_unused(self, nodes: Iterable[Node]) -> None:
        """Remove those of `nodes` that nothing depends on, and constants that only they used."""
        pending = list(nodes)
        candidates = set(pending)
        while pending:
            node = pending.pop()
            if node._removed or node._control_outputs or any(v._uses for v in node._outputs):
                continue
            if node not in self._inputs and node is not self._net_output:
                earlier = node.predecessors()
                self.remove_node(node)
                pending += (n for n in earlier if n in candidates or n.type in CONSTANT_TYPES)

    # The published interface

    def get_all_nodes(self) -> list[Node]:
        """A list of the nodes of this graph and of its subgraphs at every depth."""
        return [node for graph in self.walk() for node in graph._nodes.values()]

    def get_direct_nodes(self) -> list[Node]:
        """A list of this graph's own nodes, without those of its subgraphs."""
        return self.nodes

    def find_node_by_name(self, name: str) -> Node:
        """The node called `name`, here or in a subgraph. Raises `RuntimeError` if there is none."""
        expect(name, str, "name")
        for graph in self.walk():
            if name in graph._nodes:
                return graph._nodes[name]
        raise RuntimeError(f"graph {self._name!r} has no node named {name!r}")

    get_direct_node = get_direct_nodes
    get_node = find_node_by_name

    def get_attr(self, key: str) -> Any:
        """A copy of the graph's attribute `key`. Raises `RuntimeError` if there is none."""
        return read_attribute(self._attrs, key, f"graph {self._name!r}")

    def set_attr(self, key: str, value: Any) -> None:
        """Set the graph's attribute `key`. Raises `ValueError` if no attribute can hold `value`."""
        key, value = expect(key, str, "key"), detached(value)
        self.journal._note_attrs(self)
        self._attrs[key] = value

    def add_data_edge(
        self, src_node: Node, src_port_index: int, dst_node: Node, dst_port_index: int
    ) -> None:
        """Feed an input of `dst_node` from an output of `src_node`.

        Raises `RuntimeError` if that input is already fed: remove its edge first.
        """
        value = self._member(src_node)._output(src_port_index)
        fed_by = dst_node.inputs[self._member(dst_node)._input_index(dst_port_index)]
        if fed_by is not None:
            raise RuntimeError(
                f"input {dst_port_index} of {dst_node} is already fed by {fed_by.node}; "
                "remove that edge first"
            )
        dst_node.set_input(dst_port_index, value)

    def add_control_edge(self, src_node: Node, dst_node: Node) -> None:
        """Make `dst_node` run after `src_node`. Raises `RuntimeError` if their graphs differ."""
        if self._member(src_node)._graph is not self._member(dst_node)._graph:
            raise RuntimeError(f"{src_node} and {dst_node} are in different graphs")
        dst_node._wait_for(src_node)

    def remove_edge(
        self, src_node: Node, src_port_index: int, dst_node: Node, dst_port_index: int
    ) -> None:
        """Remove a data edge or, if both ports are -1, a control edge.

        Raises `RuntimeError` if there is no such edge.
        """
        source, target = self._member(src_node), self._member(dst_node)
        ports = (expect(src_port_index, int, "a port"), expect(dst_port_index, int, "a port"))
        if ports == (-1, -1):
            if source not in target._control_inputs:
                raise RuntimeError(f"there is no control edge from {source} to {target}")
            target._edit()
            del target._control_inputs[source], source._control_outputs[target]
        elif (target, dst_port_index) in source._output(src_port_index)._uses:
            target.set_input(dst_port_index, None)
        else:
            raise RuntimeError(
                f"output {src_port_index} of {source} does not feed "
                f"input {dst_port_index} of {target}"
            )

    def remove_node(self, node: Node) -> None:
        """Drop a node and its edges. Its consumers are left unconnected."""
        owner = self._member(node)._graph
        journal = owner.journal
        journal._note_edit(node)
        for port, value in enumerate(node._inputs):
            if value is not None:
                del value._uses[node, port]
                node._inputs.store(port, None)
        for output in node._outputs:
            if output._uses:
                for consumer, port in list(output._uses):
                    consumer.set_input(port, None)
        if node._control_inputs or node._control_outputs:
            for earlier in node.get_in_control_nodes():
                owner.remove_edge(earlier, -1, node, -1)
            for later in node.get_out_control_nodes():
                owner.remove_edge(node, -1, later, -1)
        del owner._nodes[node._name]
        owner._inputs.pop(node, None)
        if node is owner._net_output:
            owner._net_output = None
        node._removed = True
        journal._note_removed(node)

    def get_all_subgraphs(self) -> list[Graph]:
        """A list of the subgraphs at every depth."""
        return list(self.walk())[1:]

    def get_subgraph(self, name: str) -> Graph | None:
        """The subgraph called `name`, at any depth, or None."""
        expect(name, str, "name")
        return next((graph for graph in self.get_all_subgraphs() if graph.name == name), None)

    def add_subgraph(self, subgraph: Graph) -> None:
        """Keep `subgraph` under its name, though no node uses it.

        Raises `RuntimeError` if the name is taken, or if the graph would hold itself.
        """
        if self.get_subgraph(expect(subgraph, Graph, "subgraph").name) is not None:
            raise RuntimeError(f"graph {self._name!r} already has a subgraph {subgraph.name!r}")
        if any(graph is self for graph in subgraph.walk()):
            raise RuntimeError(f"graph {self._name!r} cannot hold itself")
        self._loose_subgraphs[subgraph.name] = subgraph

    def remove_subgraph(self, name: str) -> None:
        """Remove the subgraph `name`, also from its node. Raises `RuntimeError` if it is absent."""
        subgraph = self.get_subgraph(name)
        if subgraph is None:
            raise RuntimeError(f"graph {self._name!r} has no subgraph {name!r}")
        if (user := subgraph._parent) is not None:
            user._edit()
            user._subgraphs = tuple(other for other in user._subgraphs if other is not subgraph)
            subgraph._parent = None
        for graph in self.walk():
            graph._loose_subgraphs.pop(name, None)

    # Files and text

    def save_to_air(self, file_path: StrPath, *, external_weights: bool = False) -> None:
        """Write the graph as an `.air` file. Raises `GeError` if it cannot be written.

        With `external_weights`, or where the file would near protobuf's limit of 2 GiB, the weights
        go into `air_weight/` beside it.
        """
        serializer().save_air(self, user_path(file_path), external_weights)

    def load_from_air(self, file_path: StrPath) -> None:
        """Replace this graph's content with that of an `.air` file.

        Raises `GeError` if the file is missing or damaged, and the graph then stays as it was.
        """
        loaded = serializer().load_air(user_path(file_path))
        for node in self.nodes:
            self.remove_node(node)
        self.journal._note_attrs(self)
        self._name, self._attrs, self._nodes = loaded._name, loaded._attrs, loaded._nodes
        self._inputs, self._net_output = loaded._inputs, loaded._net_output
        self._loose_subgraphs, self._in_order = loaded._loose_subgraphs, loaded._in_order
        for node in self._nodes.values():
            node._graph = self
            self.journal._note_added(node)

    def dump_to_file(self, format: DumpFormat = DumpFormat.kReadable, suffix: str = "") -> None:
        """Write `ge_<format>_<number>_<name>_0_<suffix>` in the working folder, without weights."""
        expect(format, DumpFormat, "format")
        serializer().dump_to_file(self, format, expect(suffix, str, "suffix"))

    def dump_to_stream(self, format: DumpFormat = DumpFormat.kReadable) -> str:
        """The graph as text in `format`, without weights. `str(graph)` is the readable form."""
        return serializer().dump_text(self, expect(format, DumpFormat, "format"))

    def __str__(self) -> str:
        return self.dump_to_stream()

    def __repr__(self) -> str:
        return f"<Graph {self._name!r} with {len(self._nodes)} nodes>"

    def _new_node(
        self,
        type: str,
        name: str,
        inputs: Sequence[Value | None],
        outputs: int,
        attrs: Mapping[str, Any],
    ) -> Node:
        for value in inputs:
            if value is not None and (value.node._graph is not self or value.node._removed):
                raise RuntimeError(f"{value.node} is not in graph {self._name!r}")
        if type == "NetOutput" and self._net_output is not None:
            raise RuntimeError(f"graph {self._name!r} already has a NetOutput")
        if name in self._nodes:
            name = self._free_name(name)
        node = self._nodes[name] = Node.__new__(Node)
        node._setup(self, type, name, inputs, outputs, attrs)
        if type in INPUT_TYPES:
            self._inputs[node] = None
        elif type == "NetOutput":
            self._net_output = node
        self.journal._note_added(node)
        return node

    def _ordered(self) -> list[Node]:
        nodes = self._nodes.values()
        return list(nodes) if self._in_order else topological_order(nodes)

    def _member(self, node: Node) -> Node:
        """`node`, if it lives in this graph or one of its subgraphs."""
        graph = (node if isinstance(node, Node) else expect(node, Node, "node"))._graph
        while graph is not self and graph._parent is not None:
            graph = graph._parent._graph
        if graph is not self or node._removed:
            raise RuntimeError(f"{node} is not in graph {self._name!r}")
        return node

    def _free_name(self, wanted: str) -> str:
        name = wanted
        while name in self._nodes:
            suffix = self._next_suffix[wanted] = self._next_suffix.get(wanted, 0) + 1
            name = f"{wanted}_{suffix}"
        return name


def _input_index(node: Node) -> int:
    return node._attrs.get("index", 0)
