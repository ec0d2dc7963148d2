"""The builder, which owns a graph while it is written."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from ge import ops
from ge.es._scopes import apply_scopes, attr_scope, control_dependency_scope
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Operand, convert_to_tensor_holder
from ge.graph import (
    Array,
    DataType,
    DType,
    Format,
    Graph,
    Node,
    Shape,
    TensorDesc,
    Uncopyable,
    Value,
    expect,
    type_from,
)

__all__ = ["GraphBuilder", "InputType", "TensorHolder", "attr_scope", "control_dependency_scope"]


class InputType(Enum):
    """The node type of a graph input."""

    DATA = "Data"
    REF_DATA = "RefData"
    AIPP_DATA = "AippData"
    ANY_DATA = "AnyData"


_DATA, _FLOAT, _ND = InputType.DATA, DataType.DT_FLOAT, Format.FORMAT_ND


class GraphBuilder(Uncopyable):
    """Makes inputs and constants, to which operator functions add nodes.

    Shapes and element types are not checked here, but when the graph is inferred.
    """

    def __init__(self, name: str | None = None) -> None:
        self._begin(Graph(name), "")

    @classmethod
    def extending(cls, graph: Graph, prefix: str = "") -> Self:
        """A builder that adds to an existing graph, with `prefix` before each automatic name."""
        builder = cls.__new__(cls)
        builder._begin(expect(graph, Graph, "graph"), prefix)
        return builder

    def _begin(self, graph: Graph, prefix: str) -> None:
        self._graph, self._prefix = graph, prefix
        self._nodes: list[Node] = []
        self._outputs: dict[int, Value] = {}
        self._input_indexes: set[int] = set()
        self._given_names: set[str] = set()
        self._count = 0
        self._finished = False

    @property
    def name(self) -> str:
        """The graph's name."""
        return self._graph.name

    @property
    def graph(self) -> Graph:
        """The graph as far as it is written."""
        return self._graph

    @property
    def nodes(self) -> Sequence[Node]:
        """The nodes that this builder has made, in order."""
        return self._nodes

    def wrap(self, value: Value) -> TensorHolder:
        """A holder for a value of this builder's graph."""
        if not isinstance(value, Value) or value.node.graph is not self._graph:
            expect(value, Value, "value")
            raise ValueError(f"{value.node} is not in graph {self.name!r}")
        return TensorHolder._of(self, value.node, value.index)

    # Inputs and variables

    def create_input(
        self,
        index: int,
        *,
        name: str | None = None,
        type_str: InputType = InputType.DATA,
        data_type: DataType = DataType.DT_FLOAT,
        format: Format = Format.FORMAT_ND,
        shape: list[int] | None = None,
    ) -> TensorHolder:
        """Graph input number `index`. In `shape`, -1 is a size that each run chooses."""
        self._require_open()
        _position(index, "index")
        if shape is None and type_str is _DATA and data_type is _FLOAT and format is _ND:
            like = _placeholder(index)
        else:
            like = _input(index, type_str, TensorDesc(shape, format, data_type))
        return self._add_input(
            index, like, like.name if name is None else expect(name, str, "name")
        )

    def create_inputs(self, num: int, start_index: int = 0) -> list[TensorHolder]:
        """`num` undescribed inputs, numbered from `start_index`. Raises `ValueError` for none."""
        if expect(num, int, "num") <= 0:
            raise ValueError(f"num must be positive, not {num}")
        indexes = range(_position(start_index, "start_index"), start_index + num)
        self._require_open()
        return [self._add_input(i, like := _placeholder(i), like.name) for i in indexes]

    def create_variable(self, index: int, name: str) -> TensorHolder:
        """State that lasts from run to run. Describe it with `set_shape` and `set_data_type`."""
        self._require_open()
        attrs = {"index": _position(index, "index")}
        self._claim(expect(name, str, "name"))
        return self._made(ops.add_op(self._graph, "Variable", (), attrs, name=name))

    # Constants

    def create_const(self, array: npt.ArrayLike) -> TensorHolder:
        """A constant of any element type, which shares the memory of `array`."""
        self._require_open()
        return self._made(
            self._graph.add_constant(np.asarray(array), self._next_name("Const")).node
        )

    def create_const_int64(
        self, value: int | list[int], shape: list[int] | None = None
    ) -> TensorHolder:
        """An int64 constant of a number or a flat list. Raises `ValueError` if they do not fit."""
        return self.create_const(_elements(value, np.int64, shape))

    def create_const_int32(
        self, value: int | list[int], shape: list[int] | None = None
    ) -> TensorHolder:
        """An int32 constant of a number or a flat list. Raises `ValueError` if they do not fit."""
        return self.create_const(_elements(value, np.int32, shape))

    def create_const_uint64(
        self, value: int | list[int], shape: list[int] | None = None
    ) -> TensorHolder:
        """A uint64 constant of a number or a flat list. Raises `ValueError` if they do not fit."""
        return self.create_const(_elements(value, np.uint64, shape))

    def create_const_uint32(
        self, value: int | list[int], shape: list[int] | None = None
    ) -> TensorHolder:
        """A uint32 constant of a number or a flat list. Raises `ValueError` if they do not fit."""
        return self.create_const(_elements(value, np.uint32, shape))

    def create_const_float(
        self, value: float | Sequence[float], shape: list[int] | None = None
    ) -> TensorHolder:
        """A float32 constant of a number or a flat list. Raises `ValueError` if they do not fit."""
        return self.create_const(_elements(value, np.float32, shape))

    def create_vector_int64(self, value: list[int]) -> TensorHolder:
        """An int64 constant of rank 1."""
        return self.create_const_int64(expect(value, list, "value"))

    def create_scalar_int64(self, value: int) -> TensorHolder:
        """An int64 constant of rank 0."""
        return self.create_const_int64([value], [])

    def create_scalar_int32(self, value: int) -> TensorHolder:
        """An int32 constant of rank 0."""
        return self.create_const_int32([value], [])

    def create_scalar_uint64(self, value: int) -> TensorHolder:
        """A uint64 constant of rank 0."""
        return self.create_const_uint64([value], [])

    def create_scalar_uint32(self, value: int) -> TensorHolder:
        """A uint32 constant of rank 0."""
        return self.create_const_uint32([value], [])

    def create_scalar_float(self, value: float) -> TensorHolder:
        """A float32 constant of rank 0."""
        return self.create_const_float([value], [])

    # Attributes and control edges

    def set_graph_attr_int64(self, attr_name: str, value: int) -> None:
        """Set an integer attribute of the graph."""
        self._set_graph_attr(attr_name, expect(value, int, "value"))

    def set_graph_attr_string(self, attr_name: str, value: str) -> None:
        """Set a string attribute of the graph."""
        self._set_graph_attr(attr_name, expect(value, str, "value"))

    def set_graph_attr_bool(self, attr_name: str, value: bool) -> None:
        """Set a boolean attribute of the graph."""
        self._set_graph_attr(attr_name, expect(value, bool, "value"))

    def set_node_attr_int64(self, tensor: TensorHolder, attr_name: str, value: int) -> None:
        """Set an integer attribute of the node that produces `tensor`."""
        self._own(tensor).node.set_attr(attr_name, expect(value, int, "value"))

    def set_node_attr_string(self, tensor: TensorHolder, attr_name: str, value: str) -> None:
        """Set a string attribute of the node that produces `tensor`."""
        self._own(tensor).node.set_attr(attr_name, expect(value, str, "value"))

    def set_node_attr_bool(self, tensor: TensorHolder, attr_name: str, value: bool) -> None:
        """Set a boolean attribute of the node that produces `tensor`."""
        self._own(tensor).node.set_attr(attr_name, expect(value, bool, "value"))

    def set_tensor_attr_int64(self, tensor: TensorHolder, attr_name: str, value: int) -> None:
        """Set an integer attribute of the output port that `tensor` is."""
        self._set_tensor_attr(tensor, attr_name, expect(value, int, "value"))

    def set_tensor_attr_string(self, tensor: TensorHolder, attr_name: str, value: str) -> None:
        """Set a string attribute of the output port that `tensor` is."""
        self._set_tensor_attr(tensor, attr_name, expect(value, str, "value"))

    def set_tensor_attr_bool(self, tensor: TensorHolder, attr_name: str, value: bool) -> None:
        """Set a boolean attribute of the output port that `tensor` is."""
        self._set_tensor_attr(tensor, attr_name, expect(value, bool, "value"))

    def add_control_dependency(
        self, dst_tensor: TensorHolder, src_tensors: list[TensorHolder]
    ) -> None:
        """Make the producer of `dst_tensor` wait for those of `src_tensors`."""
        target = self._own(dst_tensor).node
        for source in [self._own(tensor) for tensor in expect(src_tensors, list, "src_tensors")]:
            self._graph.add_control_edge(source.node, target)

    # Finishing

    def set_graph_output(self, tensor: TensorHolder, output_index: int) -> None:
        """Make `tensor` the graph's output number `output_index`."""
        self._outputs[_position(output_index, "output_index")] = self._own(tensor).value

    set_output = set_graph_output
    """Another name for `set_graph_output`."""

    def build_and_reset(self, outputs: list[TensorHolder] | None = None) -> Graph:
        """Finish the graph, and with it this builder. Holders still name their node and port."""
        self._require_open()
        self._require_numbered("input", [v.node.attrs["index"] for v in self._graph.inputs])
        if outputs is None:
            self._require_numbered("output", self._outputs)
            values = [self._outputs[index] for index in sorted(self._outputs)]
        else:
            values = [self._own(tensor).value for tensor in expect(outputs, list, "outputs")]
        if values:
            self._graph.set_outputs(values)
        self._finished = True
        return self._graph

    def __repr__(self) -> str:
        return f"<GraphBuilder {self.name!r}>"

    def _add_op(
        self,
        type: str,
        operands: Sequence[Any],
        attrs: Mapping[str, Any] | None = None,
        dynamic_outputs: Sequence[int] = (),
        subgraphs: Sequence[Graph] = (),
        name: str | None = None,
    ) -> TensorHolder:
        """Add an operator, and give its first output."""
        self._require_open()
        node = _NodeBuilder(self, name or "").node(
            type, operands, attrs, main=bool(name), outputs=dynamic_outputs, subgraphs=subgraphs
        )
        return self._made(node)

    def _add_input(self, index: int, like: Node, name: str) -> TensorHolder:
        if index in self._input_indexes:
            raise ValueError(f"graph {self.name!r} already has input {index}")
        self._claim(name)
        self._input_indexes.add(index)
        return self._made(self._graph.add_copy(like, (None,), name))

    def _binary(self, type: str, left: Operand, right: Operand) -> TensorHolder:
        return self._add_op(type, [convert_to_tensor_holder(side, self) for side in (left, right)])

    def _add_literal(self, like: Node) -> TensorHolder:
        self._require_open()
        return self._made(self._graph.add_copy(like, (), self._next_name("Const")))

    def _made(self, node: Node) -> TensorHolder:
        apply_scopes(node)
        self._nodes.append(node)
        return TensorHolder._of(self, node)

    def _next_name(self, type: str) -> str:
        self._count += 1
        return f"{self._prefix}{type}_{self._count - 1}"

    def _claim(self, name: str) -> None:
        """Runs find inputs and variables by name, so theirs must not get a suffix unnoticed."""
        if name in self._given_names:
            raise ValueError(f"graph {self.name!r} already has an input or variable {name!r}")
        self._given_names.add(name)

    def _set_graph_attr(self, name: str, value: object) -> None:
        self._require_open()
        self._graph.set_attr(name, value)

    def _set_tensor_attr(self, tensor: TensorHolder, name: str, value: object) -> None:
        self._own(tensor).node.set_output_attr(name, tensor.index, value)

    def _own(self, tensor: TensorHolder) -> TensorHolder:
        """`tensor`, if it can be used here and now."""
        self._require_open()
        if expect(tensor, TensorHolder, "tensor")._builder._graph is not self._graph:
            raise ValueError(
                f"{tensor.name!r} belongs to another builder ({tensor._builder.name!r}) than "
                f"{self.name!r}; a graph sees outer values only through its inputs"
            )
        return tensor

    def _require_numbered(self, what: str, indexes: Collection[int]) -> None:
        if sorted(indexes) != [*range(len(indexes))]:
            raise RuntimeError(
                f"the {what}s of graph {self.name!r} are numbered {sorted(indexes)}; "
                f"they must be 0 to {len(indexes) - 1}"
            )

    def _require_open(self) -> None:
        if self._finished:
            raise RuntimeError(f"graph {self.name!r} is already built; make a new GraphBuilder")


class _NodeBuilder(ops.ValueBuilder):
    """The core builder under the published rules: holders, untyped literals, and no inference."""

    def __init__(self, owner: GraphBuilder, name: str) -> None:
        super().__init__(owner._graph, name)
        self._owner = owner

    def adopt(self, node: Node) -> None:
        pass

    def name_for(self, type: str) -> str:
        return self._owner._next_name(type)

    def _partner_types(self, prototype: ops.Prototype, operands: Sequence[Any]) -> dict[Any, DType]:
        return {}

    def value_of(self, operand: Any, partner: DType | None = None) -> Value:
        if isinstance(operand, TensorHolder) and operand._builder is self._owner:
            return operand.value
        return convert_to_tensor_holder(operand, self._owner).value


def _input(index: int, kind: InputType, desc: TensorDesc) -> Node:
    """An input in a graph of its own, to be copied."""
    type = expect(kind, InputType, "type_str").value
    node = Graph().add_node(type, [None], {"index": index}, name=f"input_{index}")
    node.outputs[0].type = type_from(desc)
    if desc.format is not _ND:
        node.label_output(0, format=desc.format)
    return node


@functools.lru_cache(maxsize=256)
def _placeholder(index: int) -> Node:
    """A pass makes the same few undescribed inputs for each of its rewrites."""
    return _input(index, _DATA, TensorDesc())


def _position(index: int, what: str) -> int:
    if (index if type(index) is int else expect(index, int, what)) < 0:
        raise ValueError(f"{what} must not be negative; got {index}")
    return index


def _elements(value: Any, dtype: type[np.generic], shape: list[int] | None) -> Array:
    """A number or a flat list as an array, with nothing truncated or wrapped."""
    items, name = value if isinstance(value, list) else [value], np.dtype(dtype).name
    kind = numbers.Real if dtype is np.float32 else numbers.Integral
    for item in items:
        if not isinstance(item, kind) or isinstance(item, bool):
            raise TypeError(f"a constant of type {name} cannot hold {item!r:.60}")
    sizes = Shape(shape) if shape is not None else [len(items)] if items is value else []
    if math.prod(sizes) != len(items) or min(sizes, default=0) < 0:
        raise ValueError(f"{len(items)} values do not fill the shape {sizes}")
    try:
        return np.array(items if kind is numbers.Real else [*map(int, items)], dtype).reshape(sizes)
    except OverflowError as error:
        raise ValueError(f"a constant does not fit {name}: {error}") from None
