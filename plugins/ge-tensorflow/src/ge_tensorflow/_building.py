"""A builder that may use the values of the graphs around its own, as a closure does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ge import ops
from ge.graph import Dim, DType, Graph, Node, TensorType, Value, dims, limits


class Region:
    """A graph while it is built. A GE subgraph sees nothing outside it, so captures are inputs."""

    def __init__(self, name: str, outer: Region | None = None) -> None:
        self.graph, self.outer = Graph(name), outer
        self.depth: int = outer.depth + 1 if outer else 0
        limits.check_count(self.depth, limits.MAX_NESTING, "the model", "levels of subgraphs")
        self.captures: dict[Value, Value] = {}  # a value of the outer graph, and its input here
        self._constants: dict[Value, Value] = {}
        self._places: dict[Dim, tuple[Value, int]] = {}

    def local(self, value: Value) -> Value:
        """`value` as this graph sees it."""
        if value.node.graph is self.graph or self.outer is None:
            return value
        if value.constant is not None:  # a copy, so that it stays known
            if value not in self._constants:
                self._constants[value] = self.graph.add_constant(value.constant, value.node.name)
            return self._constants[value]
        value = self.outer.local(value)
        if value not in self.captures:
            self.captures[value] = self.graph.add_input(value.type, value.node.name)
            self.captures[value].content = value.content
        return self.captures[value]

    def note_sizes(self, value: Value) -> None:
        """Remember the symbolic sizes that `value` shows, for nodes that need one as a number."""
        if isinstance(value.type, TensorType):
            for axis, size in enumerate(value.type.shape or ()):
                if isinstance(size, dims.Expr):
                    self._places.setdefault(size, (value, axis))

    def find_size(self, size: Dim) -> tuple[Value, int] | None:
        """A value, here or outside, that has an axis of this size, and that axis."""
        return self._places.get(size) or (self.outer.find_size(size) if self.outer else None)


def shared_captures(regions: Sequence[Region]) -> list[Value]:
    """Give the subgraphs of one node the same captures, after their other inputs, and list them."""
    captures = list({value: None for region in regions for value in region.captures})
    for region in regions:
        first = len(region.graph.inputs) - len(region.captures)
        inputs = [region.local(value) for value in captures]
        for index, value in enumerate(inputs, first):
            value.node.set_attr("index", index)
    return captures


class Builder(ops.Builder):
    """Adds nodes to a region."""

    checks_attributes = False  # a converter may put attributes of its own on a node

    def __init__(self, region: Region, name: str) -> None:
        super().__init__(region.graph, name)
        self.region = region

    def adopt(self, node: Node) -> None:
        super().adopt(node)
        for value in node.outputs:
            self.region.note_sizes(value)

    def value_of(self, operand: Any, partner: DType | None = None) -> Value:
        return self.region.local(super().value_of(operand, partner))

    def find_size(self, size: Dim) -> tuple[Value, int] | None:
        return self.region.find_size(size)

    def can_compute(self, size: Dim | None) -> bool:
        """Whether `size` can be an operand here."""
        if size is None:
            return False
        symbols = map(dims.symbol, dims.symbols([size]))
        return bool(self.find_size(size)) or all(map(self.find_size, symbols))

    def inner(self, role: str) -> Builder:
        """The builder of a new subgraph."""
        name = f"{self.name}/{role}"
        return Builder(Region(name, self.region), name)
