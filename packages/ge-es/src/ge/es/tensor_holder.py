"""A holder: one output of one node, as an expression sees it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from ge.graph import (
    DataType,
    Dims,
    DType,
    Format,
    Node,
    Tensor,
    TensorDesc,
    Value,
    expect,
    to_dtype,
    type_from,
)

if TYPE_CHECKING:
    from ge.es.graph_builder import GraphBuilder
    from ge.es.tensor_like import Operand

__all__ = ["TensorHolder"]


class TensorHolder:
    """Output `index` of `node`. Holders come from a `GraphBuilder` and from operator functions."""

    __slots__ = ("__weakref__", "_builder", "_index", "_node")
    __array_ufunc__ = None  # so that `array + holder` comes to `__radd__`

    _builder: GraphBuilder
    _node: Node
    _index: int

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a TensorHolder cannot be constructed; get one from a GraphBuilder")

    @classmethod
    def _of(cls, builder: GraphBuilder, node: Node, index: int = 0) -> Self:
        holder = cls.__new__(cls)
        holder._builder, holder._node, holder._index = builder, node, index
        return holder

    @property
    def name(self) -> str:
        """The name of the producing node."""
        return self._node.name

    @property
    def node(self) -> Node:
        """The node that produces it."""
        return self._node

    @property
    def index(self) -> int:
        """The number of that node's output."""
        return self._index

    @property
    def value(self) -> Value:
        """The IR's value. `GraphBuilder.wrap` goes the other way."""
        try:
            return self._node.outputs[self._index]
        except IndexError:
            raise ValueError(f"{self._node} has no output, only control edges") from None

    @property
    def shape(self) -> Dims:
        """Known for inputs and constants; an operator's output has none before inference."""
        return self.value.shape

    @property
    def dtype(self) -> DType:
        """The NumPy element type. As `shape`, it is known for inputs and constants."""
        return self.value.dtype

    def get_owner_builder(self) -> GraphBuilder:
        """The builder that made it."""
        return self._builder

    def set_data_type(self, data_type: DataType) -> Self:
        """Describe the port. The elements of a constant are converted."""
        return self._describe(self._desc().set_data_type(data_type))

    def set_shape(self, shape: list[int]) -> Self:
        """Describe the port. The elements of a constant are reshaped."""
        return self._describe(self._desc().set_shape(shape))

    def set_format(self, format: Format) -> Self:
        """Set the format of the port, and give this holder."""
        self._builder._require_open()
        self._node.label_output(self._index, format=expect(format, Format, "format"))
        return self

    def add(self, other: Operand) -> TensorHolder:
        """Add an `Add` node, as `+` does, and give its output."""
        return self._builder._binary("Add", self, other)

    def sub(self, other: Operand) -> TensorHolder:
        """Add a `Sub` node, as `-` does, and give its output."""
        return self._builder._binary("Sub", self, other)

    def mul(self, other: Operand) -> TensorHolder:
        """Add a `Mul` node, as `*` does, and give its output."""
        return self._builder._binary("Mul", self, other)

    def div(self, other: Operand) -> TensorHolder:
        """Add a `Div` node, as `/` does, and give its output."""
        return self._builder._binary("Div", self, other)

    __add__, __sub__, __mul__, __truediv__ = add, sub, mul, div

    def __radd__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("Add", other, self)

    def __rsub__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("Sub", other, self)

    def __rmul__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("Mul", other, self)

    def __rtruediv__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("Div", other, self)

    # Our additions

    def __neg__(self) -> TensorHolder:
        return self._builder._add_op("Neg", [self])

    def __pow__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("Pow", self, other)

    def __rpow__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("Pow", other, self)

    def __matmul__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("BatchMatMulV2", self, other)

    def __rmatmul__(self, other: Operand) -> TensorHolder:
        return self._builder._binary("BatchMatMulV2", other, self)

    def __repr__(self) -> str:
        return f"<TensorHolder {self.name}:{self._index} ({self._node.type})>"

    def _desc(self) -> TensorDesc:
        self._builder._require_open()
        return self._node.get_output_desc(self._index)

    def _describe(self, desc: TensorDesc) -> Self:
        value = self.value
        if value.is_constant and (elements := value.constant) is not None:
            # Inference trusts a constant's tensor, so the two must not disagree.
            elements = elements.astype(to_dtype(desc.data_type), copy=False).reshape(desc.shape)
            self._node.set_attr("value", Tensor.from_numpy(elements))
        else:
            value.type = type_from(desc, value.type)
        return self
