"""A case: a pattern with something chosen for each of its inputs, constants and attributes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ge import ops
from ge.graph import (
    CONSTANT_TYPES,
    Array,
    Dims,
    DType,
    Format,
    Graph,
    Node,
    TensorType,
    Value,
    dims,
    dtype_name,
    is_float,
    topological_order,
)

Shape = tuple[int, ...]
FLOAT = np.dtype(np.float32)


@dataclass(frozen=True, eq=False)
class Operand:
    """What stands for a placeholder or a constant of the pattern."""

    shape: Shape
    dtype: DType
    elements: Array | None = None  # None for an input of the graph

    @classmethod
    def holding(cls, elements: Any) -> Operand:
        array = np.asarray(elements)
        return cls(array.shape, array.dtype, array)

    def resized(self, shape: Shape) -> Operand:
        if self.elements is None:
            return Operand(shape, self.dtype)
        return Operand.holding(np.resize(self.elements, shape))

    def cast(self, dtype: DType) -> Operand:
        if self.elements is None:
            return Operand(self.shape, dtype)
        return Operand.holding(self.elements.astype(dtype))

    def add_to(self, graph: Graph, source: Value, batch: int | None = None) -> Value:
        if self.elements is not None:
            value = graph.add_constant(self.elements, source.node.name)
        else:
            varies = len(self.shape) > 1 and self.shape[0] == batch
            shape: Dims = (dims.symbol("batch"), *self.shape[1:]) if varies else self.shape
            value = graph.add_input(TensorType(self.dtype, shape), source.node.name)
        if source.format is not Format.FORMAT_ND:
            value.node.label_output(0, format=source.format)
        return value


@dataclass(frozen=True, eq=False)
class Case:
    template: Graph
    operands: Mapping[Value, Operand]
    attrs: Mapping[tuple[Node, str], Any] = field(default_factory=dict)
    """Those that are not the template's."""
    shared: tuple[Value, ...] = ()
    """The values that get a further consumer."""
    batch: int | None = None
    """A leading size that is left to vary."""

    def build(self) -> Graph:
        """An inferred graph; `GeError` if the choices do not fit each other."""
        graph = Graph(self.template.name)
        copies = {v: operand.add_to(graph, v, self.batch) for v, operand in self.operands.items()}
        for node in operators_of(self.template):
            add_copy(graph, node, copies, self.attrs)
        results = [copies[value] for value in self.template.outputs]
        for value in self.shared:
            # With a new input beside it, even a constant's further consumer is not folded away.
            other = graph.add_input(TensorType(np.dtype(bool), ()), "condition")
            operands = [other, copies[value], copies[value]]
            results += ops.add_op(graph, "SelectV2", operands, name="other_consumer").outputs
        graph.set_outputs(results)
        ops.infer_graph(graph)
        return graph

    def peculiarities(self) -> frozenset[str]:
        """What sets it apart from a plain instance. Failures that agree in this count as one."""
        found = {name for _, name in self.attrs}
        found |= {"shared"} if self.shared else set()
        found |= {"batch"} if self.batch else set()
        return frozenset(found | {str(o.dtype) for o in self.operands.values() if _is_exotic(o)})

    def describe(self) -> Iterator[str]:
        for value, operand in self.operands.items():
            kind = dtype_name(operand.dtype) + dims.show(operand.shape)
            if operand.elements is None:
                yield f"{value.node.name}: {kind}"
            else:
                numbers = np.array2string(operand.elements.ravel(), separator=", ", threshold=8)
                yield f"{value.node.name}: constant {kind} {numbers}"
        for (node, name), setting in self.attrs.items():
            yield f"{node.name}: {name} = {setting!r}"
        for node in self.build().ops:
            shapes = [
                value.type.shape
                for value in node.inputs
                if value and isinstance(value.type, TensorType)
            ]
            if isinstance(ops.bind(node), ops.Elementwise) and len(set(shapes)) > 1:
                yield f"{node.name}: broadcasts {' with '.join(map(dims.show, shapes))}"
        for value in self.shared:
            yield f"{value.node.name}: has a further consumer"
        if self.batch:
            yield f"the leading size {self.batch} of the inputs varies"

    def simpler(self) -> Iterator[Case]:
        """Each differs in one step, and no chain of steps is endless."""
        for value in self.shared:
            yield replace(self, shared=tuple(v for v in self.shared if v is not value))
        if self.batch:
            yield replace(self, batch=None)
        for key in self.attrs:
            yield replace(self, attrs={k: v for k, v in self.attrs.items() if k != key})
        operands = self.operands
        for dtype in dict.fromkeys(o.dtype for o in operands.values() if _is_exotic(o)):
            yield self._with({v: o.cast(FLOAT) for v, o in operands.items() if o.dtype == dtype})
        rank = max(len(operand.shape) for operand in operands.values())
        widest = {v: o for v, o in operands.items() if len(o.shape) == rank > 0}
        if widest:
            yield self._with({v: o.resized(o.shape[1:]) for v, o in widest.items()})
        for size in sorted({size for o in operands.values() for size in o.shape}, reverse=True):
            for less in range(1, min(size, 4)):
                yield self._with(
                    {
                        v: o.resized(tuple(less if n == size else n for n in o.shape))
                        for v, o in operands.items()
                    }
                )
        for value, operand in operands.items():
            yield from (self._with({value: each}) for each in _simpler(value, operand))

    def _with(self, operands: Mapping[Value, Operand]) -> Case:
        return replace(self, operands={**self.operands, **operands})


def operators_of(template: Graph) -> list[Node]:
    behind = topological_order(value.node for value in template.outputs)
    return [node for node in behind if node.type not in CONSTANT_TYPES | {"Data"}]


def add_copy(
    graph: Graph, node: Node, copies: dict[Value, Value], attrs: Mapping[tuple[Node, str], Any]
) -> Node:
    own = {name: setting for (owner, name), setting in attrs.items() if owner is node}
    copy = graph.add_node(
        node.type,
        [value and copies[value] for value in node.inputs],
        {**node.attrs, **own},
        outputs=len(node.outputs),
        name=node.name,
        subgraphs=[subgraph.clone() for subgraph in node.subgraphs],
    )
    for index in range(len(node.inputs)):
        if (format := node.input_port(index).format) is not None:
            copy.label_input(index, format=format)
    copies.update(zip(node.outputs, copy.outputs, strict=True))
    return copy


def _is_exotic(operand: Operand) -> bool:
    return operand.dtype not in (FLOAT, np.int64, bool)


def _simpler(value: Value, operand: Operand) -> Iterator[Operand]:
    shape, original = operand.shape, value.constant
    if operand.elements is not None and original is None and is_float(operand.dtype):
        yield Operand(shape, operand.dtype)
    if operand.elements is not None and original is not None:
        plain = Operand.holding(original).cast(operand.dtype).resized(shape)
        if plain.elements is not None and plain.elements.tobytes() != operand.elements.tobytes():
            yield plain
    if shape:
        yield operand.resized(shape[1:])
    for axis, size in enumerate(shape):
        if size > 1:
            yield operand.resized((*shape[:axis], 1, *shape[axis + 1 :]))
