"""What a rule builds GE nodes with."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import torch
from torch import fx

from ge import ops
from ge.graph import Dim, Dims, DType, Format, Graph, Node, Value, dims, is_float, to_data_type
from ge_torch._sizes import shape_of
from ge_torch._tensors import DTYPES

Operand: TypeAlias = Value | Dim | float
"""A tensor or a number. A number that only the run knows, and that is no size, is a `Value`."""

_SIZE_FUNCTIONS = {"floordiv": "FloorDiv", "min": "Minimum", "max": "Maximum"}


class Unsupported(Exception):
    """This use of an operator has no lowering. The text, if any, says what is special about it."""


class Builder:
    """Adds the nodes for one ATen call, `source`, inferring each."""

    def __init__(
        self, graph: Graph, source: fx.Node, find_size: Callable[[str], tuple[Value, int]]
    ) -> None:
        self._graph, self._source, self._find_size = graph, source, find_size

    # What PyTorch says about the call

    @property
    def shape(self) -> Dims:
        """Of the (first) result."""
        return shape_of(self._result)

    @property
    def dtype(self) -> DType:
        """Of the (first) result."""
        return DTYPES[self._result.dtype]

    @property
    def promoted_dtype(self) -> DType:
        """The type in which PyTorch compares the first two arguments."""
        examples: Any = fx.map_arg(self._source.args[:2], lambda node: node.meta["val"])
        stand_ins = {torch.SymInt: 0, torch.SymFloat: 0.0, torch.SymBool: False}
        left, right = (stand_ins.get(type(example), example) for example in examples)
        return DTYPES[torch.result_type(left, right)]

    @property
    def _result(self) -> torch.Tensor:
        result = self._source.meta["val"]
        return result if isinstance(result, torch.Tensor) else result[0]

    # Nodes

    def node(
        self, type: str, *inputs: Any, outputs: int = 1, images: Sequence[int] = (), **attrs: Any
    ) -> Node:
        """`images` are the ports, besides the first output, to be labelled as channel-first."""
        name = f"{self._source.name}/{type}"
        node = ops.add_op(self._graph, type, inputs, attrs, dynamic_outputs=outputs, name=name)
        if images:
            format = Format.FORMAT_NCDHW if inputs[images[0]].rank == 5 else Format.FORMAT_NCHW
            node.label_output(0, format=format)
            for port in images:
                node.label_input(port, format=format)
        ops.infer_node(node)
        return node

    def op(self, type: str, *inputs: Any, **attrs: Any) -> Value:
        return self.node(type, *inputs, **attrs).outputs[0]

    def apply(self, type: str, dtype: npt.DTypeLike, *operands: Operand, **attrs: Any) -> Value:
        """An operator on `operands`, each converted to `dtype`."""
        return self.op(type, *(self.cast(operand, dtype) for operand in operands), **attrs)

    def cast(self, operand: Operand, dtype: npt.DTypeLike) -> Value:
        if isinstance(operand, complex):
            raise Unsupported("with a complex number")
        if isinstance(operand, dims.Expr):
            operand = self._size(dims.to_json(operand))
        if not isinstance(operand, Value):
            with np.errstate(all="ignore"):
                return self._constant(np.array(operand).astype(dtype))
        if operand.dtype == dtype:
            return operand
        return self.op("Cast", operand, dst_type=int(to_data_type(dtype)))

    def integer(self, number: Value | Dim) -> Value:
        return self.cast(number, np.int64)

    def integers(self, numbers: Sequence[Dim]) -> Value:
        if all(isinstance(number, int) for number in numbers):
            return self._constant(np.array(numbers, np.int64))
        return self.op("Pack", [*map(self.integer, numbers)], N=len(numbers))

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

    def _constant(self, array: npt.ArrayLike) -> Value:
        return self._graph.add_constant(array, f"{self._source.name}/Const")

    def _size(self, size: Any) -> Value:
        """The nodes that compute a dimension, given in its JSON form, from the inputs' shapes."""
        if isinstance(size, int):
            return self.integer(size)
        if isinstance(size, str):
            tensor, axis = self._find_size(size)
            shape = self.op("Shape", tensor, dtype=int(to_data_type(np.int64)))
            return self.op("Gather", shape, self.integer(axis))
        terms = (
            self._fold("Mul", [*map(self._factor, term[1:] if term[0] == 1 and term[1:] else term)])
            for term in size
        )
        return self._fold("Add", [*terms])

    def _factor(self, factor: Any) -> Value:
        if not isinstance(factor, list):
            return self._size(factor)
        function, *arguments = factor
        if function not in _SIZE_FUNCTIONS:
            raise Unsupported("with these symbolic sizes")
        return self._fold(_SIZE_FUNCTIONS[function], [*map(self._size, arguments)])

    def _fold(self, type: str, values: Sequence[Value]) -> Value:
        return functools.reduce(functools.partial(self.op, type), values)


def widened(dtype: DType) -> DType:
    """PyTorch takes 16-bit floats through an operator in float32, and rounds once."""
    return np.dtype(np.float32) if is_float(dtype) and dtype.itemsize < 4 else dtype


def fixed(*numbers: Any) -> list[Any]:
    """`numbers`, which are to be attributes."""
    if not all(isinstance(number, int | float) for number in numbers):
        raise Unsupported("with an argument that varies")
    return list(numbers)
