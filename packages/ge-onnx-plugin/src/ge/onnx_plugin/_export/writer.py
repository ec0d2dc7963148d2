"""Writing the nodes of a graph as ONNX nodes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper

from ge import ops
from ge.graph import (
    STRUCTURAL_TYPES,
    Array,
    Dim,
    Dims,
    DType,
    Graph,
    Node,
    TensorType,
    Value,
    ValueType,
    dims,
    topological_order,
)
from ge.graph.dims import Unknown
from ge.onnx_plugin._export import older_opsets, schemas
from ge.onnx_plugin._export.document import Document
from ge.onnx_plugin._export.rules import Written
from ge.onnx_plugin._export.schemas import Call, NeedsOpset
from ge.onnx_plugin._parser.structure import needed_for
from ge.onnx_plugin._types import element_number, to_proto

Operand: TypeAlias = str | Value | Array | np.generic | Sequence[int] | float | None

_DEEPEST = 32  # expansions within expansions


class Writer:
    """Writes the nodes of one ONNX graph. `w.Relu(x)` adds one and gives the name of its output.

    An operand is such a name, a value of the GE graph, None, an array, a list of integers, or a
    Python number, which takes the type of the first input of the GE node that is being written.
    Attributes that are None are left out.

    Write each operator as the newest opset spells it. The writer adapts it to the target opset, and
    raises `NotImplementedError` where it cannot, so that the rule declines.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._nodes: list[onnx.NodeProto] = []
        self._current: Node | None = None
        self._depth = 0  # of expansions

    @property
    def opset(self) -> int:
        """The target's version of the default domain."""
        return self._document.opset

    @property
    def domains(self) -> tuple[str, ...]:
        """The other domains that the user allows."""
        return self._document.domains

    # Nodes

    def __getattr__(self, type: str) -> Callable[..., str]:
        if not type[0].isupper():
            raise AttributeError(type)
        return lambda *operands, **attrs: self.node(type, operands, **attrs)[0]

    def node(
        self, type: str, operands: Sequence[Operand], outputs: int = 1, /, **attrs: Any
    ) -> list[str]:
        """Add an operator of the default domain, and give the names of its outputs."""
        call = self._call(type, operands, outputs, attrs)
        if (results := older_opsets.respell(self, call)) is not None:
            return [results] if isinstance(results, str) else list(results)
        call.inputs = _without_trailing_gaps(call.inputs)
        types = [self._document.types.get(name) for name in call.inputs]
        schemas.conform(call, types, self.opset)
        results = self._add(call, "")
        for name, found in zip(results, schemas.output_types(call, types, self.opset), strict=True):
            if found is not None:
                self._document.types[name] = found
        return results

    def custom(
        self,
        domain: str,
        type: str,
        operands: Sequence[Operand],
        outputs: int = 1,
        /,
        *,
        version: int = 1,
        **attrs: Any,
    ) -> list[str]:
        """Add an operator of this `version` of another domain, unchecked; give its outputs."""
        if domain:
            versions = self._document.versions
            versions[domain] = max(versions.get(domain, 0), version)
        return self._add(self._call(type, operands, outputs, attrs), domain)

    def rewritten(self, build: Callable[..., Any], *operands: Value | None) -> list[str]:
        """Write the GE operators that `build(builder, *terms)` adds, each by its own rules.

        `build` is like an operator's `expand`, with a term for each of `operands`. Gives the names
        of its results.
        """
        builder = ops.Builder(graph := Graph(self._prefix), self._prefix)
        fed = [value for value in operands if value and not value.is_constant]
        stand_ins: dict[Value, Any] = {v: v.constant for v in operands if v and v.is_constant}
        inputs = [graph.add_input(value.type) for value in fed]
        stand_ins.update(zip(fed, inputs, strict=True))
        results = build(builder, *(v and builder.term(stand_ins[v]) for v in operands))
        graph.set_outputs(
            [term.value for term in (results if type(results) is tuple else [results])]
        )
        return self._inline_part(graph, fed)

    # Operands

    def tensor(self, operand: Operand) -> str:
        """The name of an operand; empty for None."""
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, Value):
            if not operand.is_constant:
                return self._document.tensors[operand]
            name = operand.name or operand.node.name
            return self._document.constant(np.asarray(operand.constant), name)
        if isinstance(operand, list | tuple):
            operand = np.array(operand, np.int64)
        elif not isinstance(operand, np.ndarray | np.generic):
            assert self._current is not None and self._current.inputs[0] is not None
            operand = np.array(operand).astype(self._current.inputs[0].dtype)
        return self._document.constant(np.asarray(operand), f"{self._prefix}/Const")

    def constant_of(self, operand: Operand) -> Array | None:
        """An operand's elements, if it is a constant."""
        return self._document.initializers.get(self.tensor(operand))

    def dtype_of(self, operand: Operand) -> DType | None:
        """An operand's element type, if it is known."""
        found = self._document.types.get(self.tensor(operand))
        return None if found is None else found.dtype

    def shape_of(self, operand: Operand) -> Dims | None:
        """An operand's shape, if it is known. It is for values of the GE graph, and constants."""
        found = self._document.types.get(self.tensor(operand))
        return found.shape if isinstance(found, TensorType) else None

    def cast(self, operand: Operand, dtype: npt.DTypeLike) -> str:
        """An operand as `dtype`, which it may be already."""
        if (own := self.dtype_of(operand)) is not None and own == dtype:
            return self.tensor(operand)
        if (elements := self.constant_of(operand)) is not None:
            return self.tensor(elements.astype(dtype))
        return self.Cast(operand, to=element_number(np.dtype(dtype)))

    def shaped(
        self, operand: Operand, shape: Sequence[int], dtype: npt.DTypeLike | None = None
    ) -> str:
        """An input or an attribute, reshaped and cast. None stays absent."""
        if operand is None:
            return ""
        elements = self.constant_of(operand) if isinstance(operand, str | Value) else operand
        if elements is not None:
            return self.tensor(np.asarray(elements, dtype).reshape(shape))
        tensor = self.tensor(operand) if dtype is None else self.cast(operand, dtype)
        known = self.shape_of(operand)
        fits = known is not None and len(known) == len(shape) and list(shape) in ([], [-1])
        return tensor if fits else self.Reshape(tensor, shape)

    def vector(self, operand: Operand) -> str:
        """Axes, sizes or bounds, as ONNX takes them: an int64 tensor of rank 1."""
        return self.shaped(operand, [-1], np.int64)

    def transposed(self, operand: Operand, order: Sequence[int]) -> str:
        """An operand with its axes in this order, which may be the one that it has."""
        if list(order) == sorted(order):
            return self.tensor(operand)
        y = self.Transpose(operand, perm=[int(axis) for axis in order])
        shape = self.shape_of(operand)
        return self.with_shape(y, shape and tuple(shape[axis] for axis in order))

    def with_shape(self, tensor: str, shape: Dims | None) -> str:
        """Note the shape of a tensor, whose rank old opsets may need, and give the tensor."""
        if (dtype := self.dtype_of(tensor)) is not None:
            self._document.types[tensor] = TensorType(dtype, shape)
        return tensor

    def recomputed(self, value: Value, tensor: str) -> None:
        """Have later nodes read `tensor` for `value`, which a fused node has computed again.

        The node that wrote `value` is dropped, unless an earlier one reads it. Call this last,
        when the rule can no longer decline.
        """
        self._document.tensors[value] = tensor
        self._document.types[tensor] = value.type

    # Graphs

    def inline(self, graph: Graph, inputs: Sequence[str]) -> list[str]:
        """Write the nodes of `graph`, whose inputs are these tensors, and give its outputs."""
        caller = self._current
        for value, tensor in zip(graph.inputs, inputs, strict=True):
            self._document.tensors[value] = tensor
            self._document.types.setdefault(tensor, value.type)
        try:
            for node in topological_order(graph.nodes):
                if node.type not in STRUCTURAL_TYPES and node.outputs:
                    self._write(node)
        finally:
            self._current = caller
        return [self.tensor(value) for value in graph.outputs]

    def subgraph(
        self,
        inputs: Sequence[ValueType],
        outputs: Sequence[ValueType],
        write: Callable[[Writer, list[str]], Sequence[str]],
    ) -> onnx.GraphProto:
        """A graph attribute that sees this graph's tensors. `write` gets its writer and inputs."""
        inner, unique = Writer(self._document), self._document.names.unique
        inner._current, inner._depth = self._current, self._depth
        names = [unique(f"{self._prefix}/input") for _ in inputs]
        self._document.types.update(zip(names, inputs, strict=True))
        results = list(write(inner, names))
        own = {name for node in inner._nodes for name in node.output}
        for place, result in enumerate(results):  # each must come from a node of this graph
            results[place] = result if result in own else inner.Identity(result)
            own.discard(result)
        described = functools.partial(map, lambda n, t: value_info(n, t, lambda dim: None))
        return helper.make_graph(
            needed_for(inner._nodes, results),
            unique(f"{self._prefix}/graph"),
            [*described(names, inputs)],
            [*described(results, outputs)],
        )

    @property
    def _prefix(self) -> str:
        return self._current.name if self._current else "graph"

    def _call(
        self, type: str, operands: Sequence[Operand], outputs: int, attrs: dict[str, Any]
    ) -> Call:
        inputs = _without_trailing_gaps([self.tensor(operand) for operand in operands])
        return Call(type, inputs, outputs, {k: v for k, v in attrs.items() if v is not None})

    def _add(self, call: Call, domain: str) -> list[str]:
        unique = self._document.names.unique
        results = [unique(f"{self._prefix}/{call.type}") for _ in range(call.outputs)]
        proto = helper.make_node(call.type, call.inputs, results, results[0], domain=domain or None)
        for name, value in call.attrs.items():
            if not isinstance(value, onnx.AttributeProto):
                kind = onnx.AttributeProto.INTS if value in ([], ()) else None
                value = helper.make_attribute(name, value, attr_type=kind)
            proto.attribute.append(value)
        self._nodes.append(proto)
        return results

    def _write(self, node: Node) -> None:
        """By the first way that works. If none does, note why, and go on to the other nodes."""
        first, failures = len(self._nodes), list[Exception]()
        for write in self._ways(node):
            self._current = node
            try:
                written = write()
                self._bind(node, [written] if isinstance(written, str) else written, first)
                return
            except (NotImplementedError, Unknown, ValueError) as error:
                del self._nodes[first:]
                failures.append(error)
        failure = _most_helpful(node, failures)
        if self._depth:  # it is the user's node that cannot be written
            raise failure
        self._document.refused[node.type, str(failure)].append(node)
        if isinstance(failure, NeedsOpset):
            self._document.needed_opset = max(self._document.needed_opset, failure.opset)
        for value in node.outputs:
            self._document.tensors[value] = name = self._document.names.unique(f"{node.name}/lost")
            self._document.types[name] = value.type

    def _ways(self, node: Node) -> Iterator[Callable[[], Written]]:
        if (op := ops.bind(node)).refusal() is not None and hasattr(op, "reference"):
            return
        for rule in self._document.rules.candidates(op):
            yield functools.partial(rule.apply, self, op)
        if body := ops.expansion(node):
            yield functools.partial(self._inline_part, body, [*filter(None, node.inputs)], node)

    def _inline_part(
        self, graph: Graph, operands: Sequence[Value], node: Node | None = None
    ) -> list[str]:
        """Write a graph that stands for one node, but for the outputs that `node` leaves unused."""
        if self._depth == _DEEPEST:
            raise NotImplementedError("its expansion never ends")
        used = [value.index for value in node.outputs if value.uses] if node else None
        if used is not None:
            graph.set_outputs([graph.outputs[index] for index in used])
            graph.remove_unused(graph.nodes)
        self._depth += 1
        try:
            pairs = zip(operands, graph.inputs, strict=True)
            inputs = [self.cast(v, p.dtype) if v.is_constant else self.tensor(v) for v, p in pairs]
            results = self.inline(graph, inputs)
        finally:
            self._depth -= 1
        if node is None or used is None:
            return results
        by_index = dict(zip(used, results, strict=True))
        return [by_index.get(value.index, "") for value in node.outputs]

    def _bind(self, node: Node, results: Sequence[str | None], first: int) -> None:
        """Give the node's values their tensors, and those that are new the user's names."""
        document = self._document
        written = {v: tensor for v, tensor in zip(node.outputs, results, strict=False) if tensor}
        if missing := [value for value in node.outputs if value.uses and value not in written]:
            raise NotImplementedError(f"ONNX has nothing for its output {missing[0].index}")
        producers = {name: proto for proto in self._nodes[first:] for name in proto.output}
        for value, tensor in written.items():
            document.tensors[value] = tensor
            if tensor not in producers:
                continue
            document.types[tensor] = value.type
            if value.name and value.name not in document.names:
                document.better_names[tensor] = document.names.unique(value.name)
            if value.index == 0:
                producers[tensor].name = node.name


def _most_helpful(node: Node, failures: Sequence[Exception]) -> NotImplementedError:
    """Why a node cannot be written. A later opset is the easiest way out, if there is one."""
    if needs := [failure for failure in failures if isinstance(failure, NeedsOpset)]:
        return min(needs, key=lambda need: need.opset)
    if failures:
        prefix = "it needs to know " if isinstance(failures[-1], Unknown) else ""
        return NotImplementedError(f"{prefix}{failures[-1]}")
    op = ops.bind(node)
    if op.is_composite and op.refusal() is None:
        return NotImplementedError("its expansion needs a rank or an operand that is not known")
    return NotImplementedError(op.refusal() or "it has neither an export rule nor an expansion")


def _without_trailing_gaps(inputs: list[str]) -> list[str]:
    while inputs and not inputs[-1]:
        inputs.pop()
    return inputs


def value_info(
    name: str, value_type: ValueType, size: Callable[[Dim], int | str | None]
) -> onnx.ValueInfoProto:
    return helper.make_value_info(name, to_proto(value_type, size))


def fixed(sizes: Sequence[Dim]) -> list[int]:
    """Sizes that ONNX takes as an attribute."""
    if names := dims.symbols(sizes):
        raise Unknown(f"the size {min(names)}")
    return [size for size in sizes if isinstance(size, int)]
