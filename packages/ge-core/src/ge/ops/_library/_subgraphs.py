"""Inferring and calling the subgraphs of a node."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ge.error import GeError
from ge.graph import (
    Array,
    Dim,
    Graph,
    OptionalType,
    SequenceType,
    TensorType,
    Value,
    ValueType,
    dims,
)
from ge.ops import DynamicInput, Evaluator, Operator, infer_graph
from ge.ops._inference import is_small


class Calls(Operator):
    """The family of operators that run subgraphs on their dynamic input, the `arguments`."""

    why_not_native = "The host takes each branch or turn; the nodes inside are native."

    arguments: DynamicInput

    def parameter_index(self, parameter: Value) -> int:
        """Which of the values that a subgraph is called with one of its `Data` nodes receives."""
        attrs = parameter.node.attrs
        if "_parent_node_index" in attrs:
            return attrs["_parent_node_index"] - self.ports(type(self).arguments.name).start
        return attrs.get("index", 0)

    def argument_for(self, parameter: Value) -> Value | None:
        index = self.parameter_index(parameter)
        return self.arguments[index] if 0 <= index < len(self.arguments) else None

    def infer_subgraph(
        self, graph: Graph, types: Sequence[ValueType], sources: Sequence[Value | None] = ()
    ) -> list[ValueType]:
        """The types of its outputs. Each of `sources` lends a parameter its known elements."""
        for parameter in graph.inputs:
            index = self.parameter_index(parameter)
            if not 0 <= index < len(types):
                raise ValueError(f"nothing feeds {parameter.node} of its subgraph {graph.name!r}")
            source = sources[index] if sources else None
            parameter.type = types[index]
            parameter.content = source.content if source and is_small(source) else None
        try:
            infer_graph(graph)
        except GeError as error:
            where = f"in subgraph {graph.name!r} of {self.node}"
            raise GeError(f"{where}: {error}", code=error.code) from error
        return [value.type for value in graph.outputs]

    def function(self, graph: Graph) -> Callable[[Sequence[Any]], list[Any]]:
        """A subgraph as a function of all the values that it is called with. Made only once."""
        if graph not in self._functions:
            run = self.built_subgraphs.get(graph) or Evaluator.of(graph, self.variables)
            indexes = [self.parameter_index(parameter) for parameter in graph.inputs]
            self._functions[graph] = lambda values: run([values[index] for index in indexes])
        return self._functions[graph]

    @functools.cached_property
    def _functions(self) -> dict[Graph, Callable[[Sequence[Any]], list[Any]]]:
        return {}

    def outer_symbols(self) -> set[str]:
        """The sizes that mean the same inside the subgraphs and outside."""
        names: set[str] = set()
        for value in self.arguments:
            if isinstance(value.type, TensorType):
                names |= dims.symbols(value.type.shape or ())
            if value.content is not None and value.constant is None:
                names |= dims.symbols(value.content.flat)
        return names


def joined(a: ValueType, b: ValueType, size: Callable[[Dim, Dim], Dim]) -> Any:
    """A type that covers both; `size` covers two sizes."""
    if isinstance(a, OptionalType) or isinstance(b, OptionalType):
        a, b = (side.element if isinstance(side, OptionalType) else side for side in (a, b))
        return OptionalType(joined(a, b, size))
    if isinstance(a, SequenceType) and isinstance(b, SequenceType):
        # A symbol in an element's shape claims nothing: what takes one out gives it new sizes.
        return SequenceType(joined(a.element, b.element, size))
    if isinstance(a, SequenceType) or isinstance(b, SequenceType) or a.dtype != b.dtype:
        raise ValueError(f"one value cannot be both {a} and {b}")
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return erased(a)
    return TensorType(a.dtype, tuple(map(size, a.shape, b.shape)))


def erased(value_type: Any) -> Any:
    """The same type with nothing known of its shape."""
    if isinstance(value_type, TensorType):
        return TensorType(value_type.dtype, None)
    return type(value_type)(erased(value_type.element))


def is_true(condition: Array) -> bool:
    """A scalar is true when it is not zero, and any other tensor when it is not empty."""
    return bool(condition.size if condition.ndim else condition.item())
