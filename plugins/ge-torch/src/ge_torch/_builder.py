"""What a rule builds GE nodes with."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import torch
from torch import fx

from ge.graph import Dim, Dims, DType, Format, Graph, Node, Value, dims, is_float
from ge.ops import Term, ValueBuilder
from ge_torch._sizes import shape_of
from ge_torch._tensors import DTYPES

Operand: TypeAlias = Value | Dim | float
"""A tensor or a number. A number that only the run knows, and that is no size, is a `Value`."""


class Unsupported(Exception):
    """This use of an operator has no lowering. The text, if any, says what is special about it."""


class AtenBuilder(ValueBuilder):
    """GE's builder, together with what PyTorch knows about one ATen call, `source`."""

    def __init__(
        self, graph: Graph, source: fx.Node, find_symbol: Callable[[str], tuple[Value, int]]
    ) -> None:
        super().__init__(graph, source.name)
        self._source, self._find_symbol = source, find_symbol

    # What PyTorch says about the call

    @property
    def result_shape(self) -> Dims:
        """Of the (first) result."""
        return shape_of(self._example)

    @property
    def result_dtype(self) -> DType:
        """Of the (first) result."""
        return DTYPES[self._example.dtype]

    @property
    def promoted_dtype(self) -> DType:
        """The type in which PyTorch compares the first two arguments."""
        examples: Any = fx.map_arg(self._source.args[:2], lambda node: node.meta["val"])
        stand_ins = {torch.SymInt: 0, torch.SymFloat: 0.0, torch.SymBool: False}
        left, right = (stand_ins.get(type(example), example) for example in examples)
        return DTYPES[torch.result_type(left, right)]

    @property
    def _example(self) -> torch.Tensor:
        result = self._source.meta["val"]
        return result if isinstance(result, torch.Tensor) else result[0]

    # Shorthands

    def image_node(
        self, type: str, *inputs: Any, images: Sequence[int] = (0,), **attrs: Any
    ) -> Node:
        """`images` are the ports, besides the first output, to be labelled as channel-first."""
        format = Format.FORMAT_NCDHW if inputs[images[0]].rank == 5 else Format.FORMAT_NCHW
        node = self.node(type, inputs, attrs, formats=dict.fromkeys(images, format))
        node.label_output(0, format=format)
        return node

    def image_op(
        self, type: str, *inputs: Any, images: Sequence[int] = (0,), **attrs: Any
    ) -> Value:
        return self.image_node(type, *inputs, images=images, **attrs).outputs[0]

    def apply(self, type: str, dtype: npt.DTypeLike, *operands: Operand, **attrs: Any) -> Value:
        """An operator on `operands`, each converted to `dtype`."""
        return self.op(type, *(self.cast(operand, dtype) for operand in operands), **attrs)

    def integer(self, number: Value | Dim) -> Value:
        return self.cast(number, np.int64)

    def integers(self, numbers: Sequence[Dim]) -> Value:
        return self.cast(list(numbers), np.int64)

    def reshape(self, x: Value, shape: Sequence[Dim]) -> Value:
        if x.shape == tuple(shape):
            return x
        literal_zeros = {"allowzero": 1} if 0 in shape else {}
        return self.op("Reshape", x, self.integers(shape), **literal_zeros)

    def broadcast(self, x: Value, shape: Sequence[Dim]) -> Value:
        return x if x.shape == tuple(shape) else self.op("BroadcastTo", x, self.integers(shape))

    def fill(self, shape: Sequence[Dim], number: Operand, dtype: npt.DTypeLike) -> Value:
        value = self.cast(number, dtype)
        return self.op("Fill", self.integers(shape), value) if shape else value

    def select(self, condition: Value, then: Operand, otherwise: Operand, dtype: DType) -> Value:
        return self.op("SelectV2", condition, self.cast(then, dtype), self.cast(otherwise, dtype))

    def positions(self, count: Dim) -> Value:
        return self.op("Range", *map(self.integer, (0, count, 1)))

    # Where PyTorch differs from other sources

    def value_of(self, operand: Any, partner: DType | None = None) -> Value:
        if isinstance(operand, complex):
            raise Unsupported("with a complex number")
        return super().value_of(operand, partner)

    def find_size(self, size: Dim) -> tuple[Value, int] | None:
        """Only inputs are asked, so that a size never keeps an unused result alive."""
        symbol = dims.symbol_name(size)
        return self._find_symbol(symbol) if symbol else None

    def size(self, x: Value | Term, axis: int) -> Value:
        """With `Gather`, which is what a pass written for TorchAir's graphs looks for."""
        return self.op("Gather", self.shape(x), self.integer(axis))


def widened(dtype: DType) -> DType:
    """PyTorch takes 16-bit floats through an operator in float32, and rounds once."""
    return np.dtype(np.float32) if is_float(dtype) and dtype.itemsize < 4 else dtype


def fixed(*numbers: Any) -> list[Any]:
    """`numbers`, which are to be attributes."""
    if not all(isinstance(number, int | float) for number in numbers):
        raise Unsupported("with an argument that varies")
    return list(numbers)
