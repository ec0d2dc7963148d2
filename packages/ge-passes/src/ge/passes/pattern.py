"""Patterns: small graphs whose inputs stand for any tensor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self, TypeAlias, TypeVar, overload

import numpy as np

from ge.es import GraphBuilder, TensorHolder
from ge.graph import Graph, Node, Value, expect
from ge.ops import TypeSet
from ge.passes._conditions import Attribute, Condition
from ge.passes._language import ONE_OF, PatternBuilder, pattern_builder, shape_pattern

__all__ = ["NodeIo", "Pattern", "PatternInputs", "PatternOrGraph", "create_pattern", "pattern"]

Method = TypeVar("Method", bound=Callable[..., Any])
PATTERN_MARK = "__ge_pattern__"


@dataclass(frozen=True)
class NodeIo:
    """Output `index` of `node`."""

    node: Node
    index: int = 0


class Pattern:
    """A graph to look for, with the tensors that a match is to give access to."""

    def __init__(self, graph: Graph) -> None:
        self._graph: Graph | None = expect(graph, Graph, "graph")
        self._captures: list[NodeIo] = []
        self.conditions: list[Condition] = []
        """What it asks of its tensors. Our addition, as are `attributes` and `variant`."""
        self.attributes: dict[tuple[Node, str], Attribute] = {}
        """The attributes that it leaves free, by node and name."""

    @property
    def graph(self) -> Graph:
        """The graph to look for. Raises `RuntimeError` after `release`."""
        if self._graph is None:
            raise RuntimeError("this Pattern was released")
        return self._graph

    def capture_tensor(self, source: Any, index: int | None = None) -> Self:
        """Make a tensor available to `MatchResult.get_captured_tensor`, and return the pattern.

        `source` is a holder, a `Node` with its output `index`, or a `NodeIo`; anything else raises
        `TypeError`. Raises `ValueError` if the pattern has no such tensor.
        """
        graph = self.graph
        node = source if isinstance(source, Node) else getattr(source, "node", None)
        if not isinstance(node, Node):
            raise TypeError(f"cannot capture a {type(source).__name__}: give a holder or a Node")
        port = expect(getattr(source, "index", 0) if index is None else index, int, "index")
        if node.graph is not graph:
            raise ValueError(f"{node} is not in pattern {graph.name!r}")
        if not 0 <= port < len(node.outputs):
            raise ValueError(f"{node} has no output {port}")
        self._captures.append(NodeIo(node, port))
        return self

    def get_captured_tensors(self) -> list[NodeIo]:
        """The captures, in the order of their numbers. Raises `RuntimeError` after `release`."""
        if not self.is_valid():
            raise RuntimeError("this Pattern was released")
        return list(self._captures)

    def variant(self, choose: Callable[[int], int]) -> Pattern:
        """This pattern with every `one_of` and `optional` decided, and without its captures.

        `choose(count)` gives the index of the alternative to keep. It is asked once for each
        choice that the result depends on. Placeholders that it no longer uses stay, unconnected.
        """
        source, graph = self.graph, Graph(self.graph.name)
        kept: dict[Node, Sequence[Value | None]] = {v.node: v.node.inputs for v in source.inputs}
        pending = [value.node for value in source.outputs]
        while pending:
            if (node := pending.pop()) not in kept:
                operands = node.inputs
                kept[node] = [operands[choose(len(operands))]] if node.type == ONE_OF else operands
                pending += (value.node for value in kept[node] if value)
        copies: dict[Any, Any] = {None: None}
        for node in filter(kept.__contains__, source.nodes):
            operands = [copies[value] for value in kept[node]]
            if node.type != ONE_OF:
                copies[node] = graph.add_copy(node, operands)
                operands = copies[node].outputs
            copies.update(zip(node.outputs, operands, strict=True))
        graph.set_outputs([copies[value] for value in source.outputs])
        plain = Pattern(graph)
        plain.conditions = [
            replace(each, value=copies[each.value])
            for each in self.conditions
            if each.value in copies
        ]
        plain.attributes = {
            (copies[node], key): free
            for (node, key), free in self.attributes.items()
            if node in copies
        }
        return plain

    def is_valid(self) -> bool:
        """Whether the pattern still has its graph, which it does until `release`."""
        return self._graph is not None

    def release(self) -> int:
        """Give up the graph, for good. Passes have no need to call this."""
        handle, self._graph = id(self.graph), None
        return handle


PatternOrGraph: TypeAlias = Pattern | Graph
"""An item of `patterns()`. A plain `Graph` is a pattern without captures."""


def create_pattern(graph: Graph) -> Pattern:
    """A `Pattern` of `graph`, with no captures yet. Raises `TypeError` if it is no `Graph`."""
    return Pattern(graph)


def pattern(method: Method) -> Method:
    """Mark a method `(self, inputs)` of a `PatternFusionPass` whose result is a pattern."""
    if not callable(method):
        raise TypeError(f"@pattern marks a method, not a {type(method).__name__}")
    setattr(method, PATTERN_MARK, True)
    return method


class PatternInputs:
    """The placeholders of a pattern or a replacement, made as they are asked for.

    In a replacement, each has the type of the tensor that it stands for.
    """

    def __init__(self, builder: GraphBuilder, ready: Sequence[Value] | None = None) -> None:
        self._builder, self._is_open = builder, ready is None
        self._holders = [] if ready is None else list(map(builder.wrap, ready))

    @overload
    def __getitem__(self, index: int) -> TensorHolder: ...
    @overload
    def __getitem__(self, index: slice) -> list[TensorHolder]: ...
    def __getitem__(self, index: int | slice) -> TensorHolder | list[TensorHolder]:
        if not isinstance(index, slice):
            self._provide(expect(index, int, "an index of inputs") + 1 if index >= 0 else None)
        elif (index.start or 0) < 0 or (index.step or 1) < 0:
            self._provide(None)
        else:
            self._provide(index.stop)
        return self._holders[index]

    def constant(
        self,
        name: str | None = None,
        *,
        shape: Iterable[Any] | None = None,
        dtype: TypeSet | None = None,
        between: tuple[float, float] | None = None,
        test: Callable[[Any], object] | None = None,
    ) -> TensorHolder:
        """A constant of a pattern, whose array `match[name]` gives and `test` takes. Our addition.

        `shape` and `dtype` are as for `require`, and `between` bounds the elements.
        """
        sizes = shape_pattern(shape)
        example = np.ones([1] * len(sizes or ()), np.float32)
        return pattern_builder(self._builder, "inputs.constant").add_constant(
            example, name=name, shape=sizes, dtype=dtype, constant=True, between=between, test=test
        )

    def number(
        self,
        name: str | None = None,
        *,
        between: tuple[float, float] | None = None,
        test: Callable[[Any], object] | None = None,
    ) -> TensorHolder:
        """As `constant`, for one element that adds no axes; `match[name]` is a Python number."""
        return pattern_builder(self._builder, "inputs.number").add_constant(
            1.0, name=name, constant=True, number=True, between=between, test=test
        )

    def __iter__(self) -> NoReturn:
        raise TypeError("the number of inputs is open, so say it: `a, b = inputs[:2]`")

    def _provide(self, count: int | None) -> None:
        if count is None or count < 0:
            raise TypeError("the number of inputs is open: count from 0, and give a slice its end")
        if count > len(self._holders):
            if not self._is_open:
                raise IndexError(
                    f"there is no input {count - 1}; the pattern has {len(self._holders)}"
                )
            self._holders += self._builder.create_inputs(
                count - len(self._holders), len(self._holders)
            )


def holders_of(result: object, what: str) -> list[TensorHolder]:
    if isinstance(result, TensorHolder):
        return [result]
    if isinstance(result, list | tuple) and {type(item) for item in result} == {TensorHolder}:
        return list(result)
    raise TypeError(f"{what} must return a TensorHolder or a list of them, not {result!r:.60}")


def trace_pattern(method: Callable[[PatternInputs], object], name: str) -> Pattern:
    """Run a `@pattern` method. It captures the inputs that it used, then its outputs."""
    builder = PatternBuilder(name)
    graph = builder.build_and_reset(holders_of(method(PatternInputs(builder)), "a @pattern method"))
    traced = Pattern(graph)
    traced.conditions, traced.attributes = builder.conditions, builder.attributes
    for value in [*(value for value in graph.inputs if value.uses), *graph.outputs]:
        traced.capture_tensor(value)
    return traced
