"""Converters: functions that turn one ONNX node into GE nodes, knowing its inputs' types.

    @converter("Softsign", since=1)
    def softsign(c: Conversion) -> Value:
        return c.main("RealDiv", c.x, c.op("Add", c.op("Abs", c.x), 1.0))

A distribution offers its converters in the hook `ge_register_onnx_converters`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ge import ops
from ge.graph import Graph, Value

if TYPE_CHECKING:
    import onnx

    from ge.onnx_plugin._parser.scope import Scope

__all__ = ["NEWEST_OPSET", "Builder", "Conversion", "Converter", "Results", "converter"]

NEWEST_OPSET = 29
"""The newest version of the default domain whose meanings the built-in converters follow."""

T = TypeVar("T")
Results: TypeAlias = Value | Sequence[Value | None]
"""What a converter returns: one value, or one for each output, with None for any that is absent."""


class Builder(ops.ValueBuilder):
    """Adds inferred nodes to `graph`, on behalf of the ONNX node called `name`.

    See `ge.ops.BaseBuilder` for its methods.
    """


class Conversion(Builder):
    """One ONNX node while it is converted."""

    inputs: list[Value | None]
    """None for one that is left out."""
    attrs: dict[str, Any]
    """With the schema's defaults. Tensors are arrays, and graphs are `onnx.GraphProto`."""
    opset: int
    """The version of the node's domain."""

    def __init__(
        self, scope: Scope, proto: onnx.NodeProto, name: str, opset: int, attrs: dict[str, Any]
    ) -> None:
        super().__init__(scope.graph, name)
        self._scope = scope
        self.proto, self.opset, self.attrs = proto, opset, attrs
        self.inputs = [scope.value(tensor) if tensor else None for tensor in proto.input]

    @property
    def x(self) -> Value:
        """The first input."""
        return self.input(0)

    def input(self, index: int) -> Value:
        """The input at `index`. Raises `ValueError` if the node leaves it out."""
        if (value := self.optional(index)) is None:
            raise ValueError(f"its input {index} is missing")
        return value

    def optional(self, index: int) -> Value | None:
        """The input at `index`, or None if the node leaves it out."""
        return self.inputs[index] if index < len(self.inputs) else None

    def choice(self, name: str, choices: Collection[T]) -> T:
        """The attribute `name`, which must be one of `choices`."""
        if self.attrs[name] not in choices:
            raise ValueError(f"{name} is {self.attrs[name]!r}, not one of {list(choices)}")
        return self.attrs[name]

    def wants(self, index: int) -> bool:
        """Whether the node names its output `index`."""
        return index < len(self.proto.output) and bool(self.proto.output[index])

    def captures(self, *bodies: onnx.GraphProto) -> dict[str, Value]:
        """The outer values that `bodies` read, by name, but for constants."""
        return self._scope.captures(bodies)

    def inline(
        self,
        body: onnx.GraphProto,
        arguments: Sequence[Value],
        into: Graph | None = None,
        captures: Mapping[str, Value] | None = None,
        opset: int | None = None,
    ) -> list[Value]:
        """Convert the ONNX graph `body` with `arguments` as its inputs, and return its outputs.

        The nodes are added here, or `into` a subgraph, where `captures` stand for the outer values
        that `body` reads. `opset` is the version of the default domain in which `body` is written,
        if that is not the model's. Raises `ValueError` for the wrong number of arguments.
        """
        return self._scope.inline(body, arguments, into or self.graph, captures or {}, opset)


@dataclass(frozen=True)
class Converter:
    """Converts an operator in the given versions of its domain.

    `convert` gives a value for each output that the node wants. It raises `ValueError` if the
    node is wrong, and `NotImplementedError` (or `dims.Unknown`) to leave this form to others.
    Of several that cover an opset, the one that starts latest is used; in a tie, a built-in one
    comes last, and two others are an error.
    """

    domain: str
    type: str
    opsets: range
    convert: Callable[[Conversion], Results]

    @property
    def name(self) -> str:
        """As `ge plugins` shows it: `domain::first..last::type`."""
        return f"{self.domain}::{self.opsets.start}..{self.opsets.stop - 1}::{self.type}"


def converter(
    type: str, *, since: int = 1, until: int = NEWEST_OPSET, domain: str = "ai.onnx"
) -> Callable[[Callable[[Conversion], Results]], Converter]:
    """Make the decorated function a `Converter` for opsets `since` to `until`, both included."""
    return lambda convert: Converter(domain, type, range(since, until + 1), convert)
