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

import numpy as np
import numpy.typing as npt

from ge import ops
from ge.graph import DataType, DType, Format, Graph, Node, TensorType, Value, is_float, to_data_type

if TYPE_CHECKING:
    import onnx

    from ge.onnx_plugin._parser.scope import Scope

__all__ = ["NEWEST_OPSET", "Builder", "Conversion", "Converter", "Results", "converter"]

NEWEST_OPSET = 29
"""The newest version of the default domain whose meanings the built-in converters follow."""

T = TypeVar("T")
Results: TypeAlias = Value | Sequence[Value | None]


class Builder:
    """Adds inferred nodes to `graph`, on behalf of the ONNX node called `name`.

    An operand is a value, None, an array, or Python numbers, which take their partner's type.
    """

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name
        self.added: list[Node] = []

    def main(self, type: str, /, *operands: Any, **attrs: Any) -> Value:
        """Add the node that stands for the ONNX node and bears its name; give its first output."""
        return self.node(type, operands, attrs, main=True).outputs[0]

    def op(self, type: str, /, *operands: Any, **attrs: Any) -> Value:
        """Add a helper; give its first output."""
        return self.node(type, operands, attrs).outputs[0]

    def node(
        self,
        type: str,
        operands: Sequence[Any],
        attrs: Mapping[str, Any] | None = None,
        *,
        main: bool = False,
        outputs: int | Sequence[int] = 1,
        subgraphs: Sequence[Graph] = (),
        formats: Mapping[int, Format] | None = None,
    ) -> Node:
        """As `main` and `op`, with a count of dynamic outputs, subgraphs, and formats by port."""
        node = ops.add_op(
            self.graph,
            type,
            self._values(ops.lookup(type).prototype, operands),
            attrs,
            dynamic_outputs=outputs,
            subgraphs=subgraphs,
            name=self.name if main else f"{self.name}/{type}",
        )
        for port, format in (formats or {}).items():
            node.label_input(port, format=format)
        self.adopt(node)
        return node

    def adopt(self, node: Node) -> None:
        """Infer a node that was added by other means, and note where it comes from."""
        self.added.append(node)
        if node.name != self.name:
            node.sources = (self.name,)
        ops.infer_node(node)

    def constant(self, elements: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Value:
        value = self.graph.add_constant(np.asarray(elements, dtype), f"{self.name}/Const")
        self.adopt(value.node)
        return value

    def cast(self, x: Value, dtype: npt.DTypeLike) -> Value:
        """`x` as `dtype`, which it may be already."""
        if x.dtype == dtype:
            return x
        if to_data_type(dtype) is DataType.DT_UNDEFINED:
            return self.op("OnnxCast", x, to=np.dtype(dtype).name, saturate=False)
        return self.op("Cast", x, dst_type=to_data_type(dtype))

    def widened(self, x: Value) -> Value:
        """A narrow float as float32, so that a formula of several steps rounds only once."""
        return self.cast(x, np.float32) if is_float(x.dtype) and x.dtype.itemsize < 4 else x

    def shape(self, x: Value, start: int = 0, end: int | None = None) -> Value:
        """`x.shape[start:end]`, as an int64 vector that is right whatever the sizes are."""
        shape = self.op("Shape", x, dtype=DataType.DT_INT64)
        if (start, end) == (0, None):
            return shape
        return self.op("StridedSliceV2", shape, [start], [2**31 - 1 if end is None else end])

    def size(self, x: Value, axis: int) -> Value:
        """`x.shape[axis]`, likewise, as a scalar."""
        return self.op("GatherV2", self.shape(x), axis, 0, negative_index_support=True)

    def concat(self, parts: Sequence[Any], axis: int = 0) -> Value:
        return self.op("ConcatD", parts, concat_dim=axis, N=len(parts))

    @staticmethod
    def has_rank(x: Value) -> bool:
        return isinstance(x.type, TensorType) and x.type.shape is not None

    @staticmethod
    def is_static(x: Value) -> bool:
        return isinstance(x.type, TensorType) and x.type.is_static

    def _values(self, prototype: ops.Prototype, operands: Sequence[Any]) -> list[Any]:
        fields = list(zip(prototype.inputs, operands, strict=False))
        shared = {
            field.leader: item.dtype
            for field, operand in fields
            for item in (operand if field.kind == "dynamic" else [operand])
            if isinstance(item, Value)
        }
        return [
            [self._value(item, shared.get(field.leader)) for item in operand]
            if field.kind == "dynamic"
            else self._value(operand, shared.get(field.leader))
            for field, operand in fields
        ] + list(operands[len(fields) :])

    def _value(self, operand: Any, partner: DType | None) -> Value | None:
        if operand is None or isinstance(operand, Value):
            return operand
        array = np.asarray(operand)
        if isinstance(operand, np.ndarray | np.generic):
            return self.constant(array)
        if partner is None:
            fractional = array.dtype.kind == "f" and array.size
            partner = np.dtype(np.float32 if fractional else np.int64)
        with np.errstate(over="ignore"):
            return self.constant(array.astype(partner))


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
        if (value := self.optional(index)) is None:
            raise ValueError(f"its input {index} is missing")
        return value

    def optional(self, index: int) -> Value | None:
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
    ) -> list[Value]:
        """Convert a graph attribute, here or `into` a subgraph in which `captures` stand in."""
        return self._scope.inline(body, arguments, into or self.graph, captures or {})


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
        return f"{self.domain}::{self.opsets.start}..{self.opsets.stop - 1}::{self.type}"


def converter(
    type: str, *, since: int = 1, until: int = NEWEST_OPSET, domain: str = "ai.onnx"
) -> Callable[[Callable[[Conversion], Results]], Converter]:
    """Make the decorated function a `Converter` for opsets `since` to `until`, both included."""
    return lambda convert: Converter(domain, type, range(since, until + 1), convert)
