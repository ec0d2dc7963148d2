"""A node: one operator with its inputs, attributes, subgraphs and control edges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Final

from ge.error import GeError, printable
from ge.graph import _ports
from ge.graph._attributes import detached, read_attribute
from ge.graph._checks import Uncopyable, expect, read_only
from ge.graph._enums import ND, Format
from ge.graph._input_list import InputList
from ge.graph._journal import NodeState
from ge.graph._ports import BARE_PORT, Port
from ge.graph._value import CONSTANT_TYPES, Value
from ge.graph._value_types import UNINFERRED, Dims, TensorType, ValueType
from ge.graph.dims import Requirement
from ge.graph.tensor import Tensor
from ge.graph.tensor_desc import TensorDesc

if TYPE_CHECKING:
    from ge.graph.graph import Graph

__all__ = ["Node"]

_EMPTY: Mapping[Any, Any] = MappingProxyType({})
_NO_NODES: dict[Node, None] = {}  # shared, and so never written
_NO_FORMAT = (None, ND)


class Node(Uncopyable):
    """One use of an operator in a graph.

    Nodes come from `ge.es`, a parser, a file or `Graph.add_node`; calling the class raises
    `RuntimeError`. So does a method that is given a port which the node lacks, and any edit of a
    node that was removed. An argument of the wrong type raises `TypeError`.
    """

    __slots__ = (
        "_attrs",
        "_control_inputs",
        "_control_outputs",
        "_graph",
        "_input_ports",
        "_inputs",
        "_name",
        "_omitted",
        "_outputs",
        "_removed",
        "_subgraphs",
        "_type",
        "requirements",
        "sources",
    )

    sources: tuple[str, ...]
    """The names of the source model's nodes that this one stands for, if not just its own."""
    requirements: tuple[Requirement, ...]
    """What inference left for each run to check."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a Node cannot be constructed; build one with ge.es")

    def _setup(
        self,
        graph: Graph,
        type: str,
        name: str,
        inputs: Sequence[Value | None],
        outputs: int,
        attrs: Mapping[str, Any],
    ) -> None:
        self._graph, self._type, self._name = graph, type, name
        self._removed = False
        self._inputs = InputList(inputs)
        self._inputs.node = self
        self._outputs: tuple[Value, ...] = (Value(self, 0),) if outputs else ()
        if outputs > 1:
            self._outputs += tuple(map(Value, repeat(self), range(1, outputs)))
        self._subgraphs: tuple[Graph, ...] = ()
        # These two maps are replaced on each write, so the journal keeps them without copying.
        self._attrs = attrs
        self._input_ports: Mapping[int, Port] = _EMPTY
        self._control_inputs = self._control_outputs = _NO_NODES
        self.sources = self.requirements = ()
        self._omitted: tuple[int, ...] = ()
        for port, value in enumerate(inputs) if inputs else ():
            if value is None:
                self._omitted += (port,)
            else:
                value._uses[self, port] = None

    # Structure

    name: Final[str] = read_only("_name")
    """Its name, which is unique within its graph."""
    type: Final[str] = read_only("_type")
    """The operator's type, such as `"MatMul"`."""
    graph: Final[Graph] = read_only("_graph")
    """The graph that holds it."""
    is_removed: Final[bool] = read_only("_removed")
    """Whether it has been removed from its graph."""
    inputs: Final[Sequence[Value | None]] = read_only("_inputs")
    """The value on each input port; None where nothing is connected. Assigning to an item is
    `set_input`."""
    outputs: Final[Sequence[Value]] = read_only("_outputs")
    """The value on each output port."""
    attrs: Final[Mapping[str, Any]] = read_only("_attrs")
    """Its attributes by name, read-only. `set_attr` changes one."""
    subgraphs: Final[Sequence[Graph]] = read_only("_subgraphs")
    """The node's graphs, in the order of its prototype."""
    labelled_inputs: Final[Mapping[int, Port]] = read_only("_input_ports")
    """The input ports that have a format, type or attribute of their own. Most nodes have none."""

    @property
    def shape(self) -> Dims:
        """The shape of the first output."""
        return self._outputs[0].shape

    @property
    def dangling_inputs(self) -> list[int]:
        """The ports that an edit disconnected and none has fed again."""
        if None not in self._inputs:
            return []
        return [p for p, v in enumerate(self._inputs) if v is None and p not in self._omitted]

    @property
    def has_control_edges(self) -> bool:
        """Whether any control edge starts or ends here."""
        return bool(self._control_inputs or self._control_outputs)

    def predecessors(self) -> list[Node]:
        """The nodes that must run first, by data or by control."""
        return [v.node for v in self._inputs if v is not None] + [*self._control_inputs]

    def successors(self) -> list[Node]:
        """The nodes that must run after this one, by data or by control."""
        return [n for v in self._outputs for n, _ in v._uses] + list(self._control_outputs)

    def input_port(self, index: int) -> Port:
        """The labels on input `index`: its formats, stated type and attributes."""
        return self._input_ports.get(index, BARE_PORT)

    def output_port(self, index: int) -> Port:
        """The labels on output `index`: its formats and attributes."""
        return self._outputs[index]._port

    def input_format(self, index: int) -> Format:
        """The port's own format, else that of the value on it."""
        own, value = self._input_ports.get(index, BARE_PORT).format, self._inputs[index]
        return own if own is not None else ND if value is None else value.format

    def state(self) -> NodeState:
        """A snapshot of everything that an edit can change about the node."""
        ports, types = [], []
        for value in self._outputs:
            ports.append(value._port)
            types.append(value.type)
        return NodeState(
            tuple(self._inputs),
            self._attrs,
            self._input_ports,
            tuple(ports),
            tuple(types),
            tuple(self._control_inputs),
            self._subgraphs,
        )

    # Edits

    def set_input(self, index: int, value: Value | None) -> None:
        """Connect input `index` to `value`, or to nothing. The port keeps its format."""
        if value is not None and (value.node._graph is not self._graph or value.node._removed):
            raise RuntimeError(f"{value.node} is not in graph {self._graph.name!r} with {self}")
        index = range(len(self._inputs))[index]  # uses are keyed by the port's number from 0
        self._edit()
        old, port = self._inputs[index], self._input_ports.get(index, BARE_PORT)
        if old is not None:
            del old._uses[self, index]
            if port.format is None and old._port.format not in _NO_FORMAT:
                self.label_input(index, format=old.format)
        if port.type is not None:
            self.label_input(index, type=None)
        self._inputs.store(index, value)
        if value is not None:
            value._uses[self, index] = None
            self._graph._in_order = False
            if index in self._omitted:
                self._omitted = tuple(other for other in self._omitted if other != index)

    def label_input(self, index: int, **labels: Any) -> None:
        """Set fields of an input's `Port`, such as `format`."""
        self._set_input_port(index, replace(self.input_port(index), **labels))

    def label_output(self, index: int, **labels: Any) -> None:
        """Set fields of an output's `Port`, such as `format`."""
        self._edit()
        self._outputs[index]._port = replace(self.output_port(index), **labels)

    def set_attr(self, key: str, value: Any) -> None:
        """Set the attribute `key`. Raises `ValueError` if no attribute can hold `value`."""
        self._adopt_attrs({expect(key, str, "key"): detached(value)})

    # The published queries

    def has_attr(self, attr_name: str | None = None, *, key: str | None = None) -> bool:
        """Whether the node has the attribute `attr_name`, which may also be given as `key`."""
        return expect(key if attr_name is None else attr_name, str, "attr_name") in self._attrs

    def get_attr(self, key: str) -> Any:
        """A copy of the attribute `key`. Raises `RuntimeError` if there is none."""
        return read_attribute(self._attrs, key, self)

    def get_inputs_size(self) -> int:
        """The number of inputs, without optional ones that were omitted."""
        return len(self._inputs) - len(self._omitted)

    def get_outputs_size(self) -> int:
        """The number of outputs."""
        return len(self._outputs)

    def get_in_data_nodes_and_port_indexes(self, in_index: int) -> tuple[Node, int]:
        """The node that feeds input `in_index`, and its output port.

        Raises `GeError` if nothing is connected there.
        """
        value = self._connected(in_index)
        return value.node, value.index

    def get_out_data_nodes_and_port_indexes(self, out_index: int) -> list[tuple[Node, int]]:
        """Each node that reads output `out_index`, with the input port by which it does."""
        return list(self._output(out_index)._uses)

    def get_in_control_nodes(self) -> list[Node]:
        """The nodes that have a control edge to this one."""
        return list(self._control_inputs)

    def get_out_control_nodes(self) -> list[Node]:
        """The nodes to which this one has a control edge."""
        return list(self._control_outputs)

    def get_input_const_tensor(self, index: int) -> Tensor:
        """The elements of input `index`. Raises `RuntimeError` if they are not constant."""
        constant = self._connected(index).constant
        if constant is None:
            raise RuntimeError(f"input {index} of {self} is not constant")
        return Tensor.from_numpy(constant)

    def get_input_attr(self, attr_name: str, input_index: int) -> Any:
        """A copy of an attribute of an input port. Raises `RuntimeError` if there is none."""
        port = self.input_port(self._input_index(input_index))
        return read_attribute(port.attrs, attr_name, f"input {input_index} of {self}")

    def set_input_attr(self, attr_name: str, input_index: int, value: Any) -> None:
        """Set an attribute of an input port. Raises `ValueError` if none can hold `value`."""
        port = self.input_port(self._input_index(input_index))
        self.label_input(input_index, attrs=_with_attribute(port, attr_name, value))

    def get_output_attr(self, attr_name: str, output_index: int) -> Any:
        """A copy of an attribute of an output port. Raises `RuntimeError` if there is none."""
        port = self._output(output_index)._port
        return read_attribute(port.attrs, attr_name, f"output {output_index} of {self}")

    def set_output_attr(self, attr_name: str, output_index: int, value: Any) -> None:
        """Set an attribute of an output port. Raises `ValueError` if none can hold `value`."""
        port = self._output(output_index)._port
        self.label_output(output_index, attrs=_with_attribute(port, attr_name, value))

    def get_input_desc(self, index: int) -> TensorDesc:
        """The shape, format and element type of input `index`, as a copy."""
        port = self.input_port(self._input_index(index))
        value_type = port.type or self._incoming_type(index)
        return _ports.describe(value_type, self.input_format(index), port)

    def update_input_desc(self, index: int, tensor_desc: TensorDesc) -> None:
        """State the shape, format and element type of input `index`.

        The shape and type hold until the port is rewired or inferred. Raises `ValueError` for a
        shape that is not valid.
        """
        port = self.input_port(self._input_index(index))
        desc = expect(tensor_desc, TensorDesc, "tensor_desc")
        stated = _ports.type_from(desc, port.type or self._incoming_type(index))
        self._set_input_port(index, replace(_ports.labelled(port, desc), type=stated))

    def get_output_desc(self, index: int) -> TensorDesc:
        """The shape, format and element type of output `index`, as a copy."""
        value = self._output(index)
        return _ports.describe(value.type, value.format, value._port)

    def update_output_desc(self, index: int, tensor_desc: TensorDesc) -> None:
        """State the shape, format and element type of output `index`.

        A size of -1 that already had a name keeps it. Raises `ValueError` for a shape that is not
        valid.
        """
        value, desc = self._output(index), expect(tensor_desc, TensorDesc, "tensor_desc")
        stated = _ports.type_from(desc, value.type)
        self._edit()
        value.type, value._port = stated, _ports.labelled(value._port, desc)

    def __repr__(self) -> str:
        return f"node {self._name!r} ({printable(self._type)})"

    def _edit(self) -> None:
        if self._removed:
            raise RuntimeError(f"{self} was removed from its graph")
        self._graph.journal._note_edit(self)

    def _hold(self, subgraphs: Sequence[Graph]) -> None:
        self._subgraphs = tuple(subgraphs)
        for subgraph in subgraphs:
            subgraph._parent = self

    def _wait_for(self, earlier: Node) -> None:
        self._edit()
        self._control_inputs = self._control_inputs or {}
        earlier._control_outputs = earlier._control_outputs or {}
        self._control_inputs[earlier] = earlier._control_outputs[self] = None
        self._graph._in_order = False

    def _adopt_attrs(self, attrs: Mapping[str, Any]) -> None:
        self._edit()
        self._attrs = MappingProxyType({**self._attrs, **attrs})
        if self._type in CONSTANT_TYPES and "value" in attrs:
            self._describe_constant()

    def _describe_constant(self) -> None:
        if isinstance(tensor := self._attrs.get("value"), Tensor):
            self._outputs[0].type = TensorType(tensor._dtype, tensor._shape)
            if tensor._format not in _NO_FORMAT:
                self.label_output(0, format=tensor._format)

    def _set_input_port(self, index: int, port: Port) -> None:
        self._edit()
        self._input_ports = {**self._input_ports, index: port}

    def _incoming_type(self, index: int) -> ValueType:
        value = self._inputs[index]
        if value is not None:
            return value.type
        return self._outputs[0].type if self._type == "Data" else UNINFERRED

    def _input_index(self, index: int) -> int:
        if not 0 <= expect(index, int, "a port index") < len(self._inputs):
            raise RuntimeError(f"{self} has no input {index}; it has {len(self._inputs)}")
        return index

    def _connected(self, index: int) -> Value:
        value = self._inputs[self._input_index(index)]
        if value is None:
            raise GeError(f"nothing is connected to input {index} of {self}")
        return value

    def _output(self, index: int) -> Value:
        if not 0 <= expect(index, int, "a port index") < len(self._outputs):
            raise RuntimeError(f"{self} has no output {index}; it has {len(self._outputs)}")
        return self._outputs[index]


def _with_attribute(port: Port, name: str, value: Any) -> dict[str, Any]:
    return {**port.attrs, expect(name, str, "attr_name"): detached(value)}
