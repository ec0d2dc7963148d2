"""Converting the nodes of one graph or function body, whose tensors have names."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import onnx

from ge.error import GeError
from ge.graph import Graph, TensorType, Value
from ge.graph.dims import Unknown
from ge.onnx_plugin._parser import carrying, functions
from ge.onnx_plugin._parser.routes import Opsets, Routes, imported_opsets, origin_of
from ge.onnx_plugin._parser.schemas import DEFAULT_DOMAIN, OriginType, attribute_value, signature_of
from ge.onnx_plugin._parser.structure import free_names, in_order
from ge.onnx_plugin._parser.tensors import TensorReader
from ge.onnx_plugin.conversion import Conversion


class NodeError(GeError):
    """A failure whose message already names the ONNX node."""


@dataclass
class Scope:
    graph: Graph
    opsets: Opsets
    routes: Routes
    tensors: TensorReader
    model_name: str
    outer: Scope | None = None
    prefix: str = ""  # of names, within a function's body
    numbers: Iterator[int] = field(default_factory=itertools.count)  # for nameless nodes
    values: dict[str, Value] = field(default_factory=dict)
    initializers: dict[str, Any] = field(default_factory=dict)

    def convert_graph(
        self, proto: onnx.GraphProto, nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]
    ) -> list[Value]:
        """Convert `nodes` of a graph whose inputs are in `values`, and give `outputs`."""
        self.initializers = {tensor.name: tensor for tensor in proto.initializer}
        self.initializers.update((s.values.name, s) for s in proto.sparse_initializer)
        self._convert_nodes(nodes)
        return [self.value(name) for name in outputs]

    def value(self, name: str) -> Value:
        if name not in self.values:
            self.values[name] = self._first_use(name)
        return self.values[name]

    def captures(self, bodies: Iterable[onnx.GraphProto]) -> dict[str, Value]:
        read = {name: self.value(name) for body in bodies for name in free_names(body)}
        return {name: value for name, value in read.items() if not value.is_constant}

    def inline(
        self,
        body: onnx.GraphProto,
        arguments: Sequence[Value],
        graph: Graph,
        captures: Mapping[str, Value],
        opset: int | None,
    ) -> list[Value]:
        constants = {tensor.name for tensor in body.initializer}
        names = [entry.name for entry in body.input]
        if len(names) < len(arguments) or not constants.issuperset(names[len(arguments) :]):
            raise ValueError(f"{body.name!r} has {len(names)} inputs, not {len(arguments)}")
        values = {**captures, **dict(zip(names, arguments, strict=False))}
        outputs = [output.name for output in body.output]
        opsets = {**self.opsets, DEFAULT_DOMAIN: opset} if opset else self.opsets
        inner = self._inner(graph=graph, values=values, opsets=opsets)
        return inner.convert_graph(body, body.node, outputs)

    def call(
        self, function: onnx.FunctionProto, c: Conversion, standard: bool = False
    ) -> list[Value | None]:
        """Inline a function. The nodes of a `standard` one all stand for the calling node."""
        if len(c.inputs) > len(function.input) or len(c.proto.output) > len(function.output):
            raise ValueError(f"it has more inputs or outputs than the function {function.name!r}")
        inner = self._inner(
            opsets={**self.opsets, **imported_opsets(function.opset_import)},
            prefix=f"{c.name}/",
            values={n: v for n, v in zip(function.input, c.inputs, strict=False) if v is not None},
        )
        for conversion in inner._convert_nodes(functions.bound_nodes(function, c.proto)):
            c.added += conversion.added
        if standard:
            for node in c.added:
                node.sources = (c.name,)
                for value in node.outputs:
                    value.name = None
        return [inner.value(n) if c.wants(i) else None for i, n in enumerate(function.output)]

    def _inner(self, **changes: Any) -> Scope:
        return replace(self, outer=self, initializers={}, **changes)

    def _first_use(self, name: str) -> Value:
        if name in self.initializers:
            value = self.graph.add_constant(self.tensors.read(self.initializers[name]), name)
        elif self.outer is not None:
            value = self.outer.value(name)
            if value.node.graph is self.graph:
                return value
            # A subgraph sees nothing outside it, so it gets a constant of its own.
            value = self.graph.add_constant(value.node.attrs["value"], value.node.name)
        else:
            raise GeError(f"nothing produces the tensor {name!r}", code="E16001")
        value.name = name
        return value

    def _convert_nodes(self, nodes: Sequence[onnx.NodeProto]) -> list[Conversion]:
        conversions = []
        for node in in_order(nodes):
            name = self.prefix + (node.name or f"{node.op_type}_{next(self.numbers)}")
            origin = origin_of(node, self.opsets)
            try:
                conversions.append(self._convert(node, name, origin))
            except NodeError:
                raise
            except (GeError, ValueError, IndexError, TypeError, ArithmeticError) as error:
                raise NodeError(
                    f"cannot import node {name!r} ({origin}) of {self.model_name}: {error}",
                    code=getattr(error, "code", None) or "E14001",
                ) from error
        return conversions

    def _convert(self, node: onnx.NodeProto, name: str, origin: OriginType) -> Conversion:
        c = Conversion(self, node, name, origin.opset, self._attributes(node, origin))
        reasons, needs_shapes = [], not all(map(_is_ranked, filter(None, c.inputs)))
        for route in self.routes.of(origin, node):
            try:
                results = route(self, c)
            except (NotImplementedError, Unknown) as reason:
                reasons.append(f"it needs {reason}" if isinstance(reason, Unknown) else str(reason))
                needs_shapes |= isinstance(reason, Unknown)
                for added in reversed(c.added):  # but not the constants that they read
                    self.graph.remove_node(added)
                c.added.clear()
                continue
            self._name_results(c, [results] if isinstance(results, Value) else results)
            return c
        if needs_shapes and self.routes.is_standard(origin, node) and signature_of(origin):
            try:  # to be converted when it runs, and its shapes are known
                self._name_results(c, carrying.carry(c, origin, self.opsets))
            except NotImplementedError as reason:
                reasons.append(str(reason))
            else:
                return c
        raise GeError(f"this form is not supported: {'; '.join(reasons)}", code="E16002")

    def _attributes(self, node: onnx.NodeProto, origin: OriginType) -> dict[str, Any]:
        attributes = list(node.attribute)
        if self.routes.is_standard(origin, node) and (signature := signature_of(origin)):
            signature.check(node)
            attributes = signature.defaults + attributes
        return {found.name: attribute_value(found, self.tensors.read) for found in attributes}

    def _name_results(self, c: Conversion, results: Sequence[Value | None]) -> None:
        added = set(c.added)
        for index, name in enumerate(c.proto.output):
            if not name:
                continue
            if index >= len(results) or (value := results[index]) is None:
                raise ValueError(f"it cannot give its output {index}, {name!r}, in this form")
            self.values[name] = value
            if value.name is None or value.node in added:
                value.name = self.prefix + name
            if value.node in added and (value.index != index or self.prefix):
                value.node.set_output_attr("_source_index", value.index, index)


def _is_ranked(value: Value) -> bool:
    return not isinstance(value.type, TensorType) or value.type.shape is not None
