"""One call of a kernel: the memory that it is lent, and the outputs that it makes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import numpy as np

from ge import graph, ops
from ge.graph import Array, DType, Format, TensorType, dims, dtype_name
from ge.runtime import Tensor
from ge.runtime._inputs import bind_sizes
from ge.runtime._kernel_tensor import Loan
from ge.runtime._streams import streams


class Loans:
    """A block at whose end all that was lent in it expires."""

    def __init__(self) -> None:
        self._loans: list[Loan] = []
        self.has_ended = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.has_ended = True
        for loan in self._loans:
            loan.has_ended = True
        if addressed := [loan.array for loan in self._loans if loan.was_addressed]:
            for stream in list(streams.values()):  # the kernel may have left copies in a queue
                stream.keep_alive(addressed)

    def lend(self, array: Array, format: Format = Format.FORMAT_ND) -> Loan:
        self._loans.append(Loan(array, format))
        return self._loans[-1]

    def attributes(self, op: ops.Operator) -> dict[str, Any]:
        """By name and in order, as the types that the prototype declares."""
        values = {}
        for attr in op.prototype.attrs:
            value = attr.convert(getattr(op, attr.python_name))
            if isinstance(value, graph.Tensor):
                value = self.lend(_read_only(value.numpy()), value.format).tensor()
            values[attr.name] = value
        return values


class Call(Loans):
    def __init__(
        self,
        op: ops.Operator,
        arrays: Sequence[Array | None],
        mutated_ports: Collection[int],
        expected: Sequence[TensorType],
    ) -> None:
        """`expected` is what inference says of the outputs, for the shapes of these arrays."""
        super().__init__()
        self.op, self._expected = op, expected
        self.inputs: list[Loan | None] = []
        for port, array in enumerate(arrays):
            prepare: Callable[[Array], Array] = _copy if port in mutated_ports else _read_only
            format = op.node.input_format(port)
            self.inputs.append(None if array is None else self.lend(prepare(array), format))
        self.outputs: list[Loan | None] = [None] * len(expected)
        self.attrs = self.attributes(op)

    def input_tensors(self) -> list[Tensor | None]:
        """One for each port."""
        return [None if loan is None else loan.tensor() for loan in self.inputs]

    def allocate(self, index: int, shape: Sequence[int], format: Format, dtype: DType) -> Tensor:
        self._check_output_index(index)
        self.outputs[index] = loan = self.lend(np.zeros(shape, dtype), format)
        return loan.tensor()

    def alias(self, output_index: int, input_index: int) -> Tensor:
        self._check_output_index(output_index)
        connected = [loan for loan in self.inputs if loan is not None]
        loan = connected[checked_index(input_index, len(connected), "input")]
        if not loan.array.flags.writeable and not loan.was_addressed:
            loan.array = _copy(loan.array)  # others may read the input after we have written it
        self.outputs[output_index] = loan
        return loan.tensor()

    def output(self, index: int) -> Tensor:
        """One that the kernel has not made yet is made now, as it was inferred."""
        if (loan := self.outputs[self._check_output_index(index)]) is not None:
            return loan.tensor()
        wanted = self._expected[index]
        if not wanted.is_static:
            raise RuntimeError(f"output {index} is {wanted}; make it with malloc_output_tensor")
        shape = graph.public_shape(wanted)
        return self.allocate(index, shape, self.op.node.outputs[index].format, wanted.dtype)

    def results(self) -> tuple[Array, ...]:
        """The outputs, checked: the native code that reads them counts on their inferred types."""
        node, results = self.op.node, []
        sizes: dict[str, int] = {}
        for value, fed in zip(node.inputs, self.inputs, strict=True):
            if value and fed and isinstance(value.type, TensorType):
                bind_sizes(value.type, fed.array, sizes)
        for index, (value, loan) in enumerate(zip(node.outputs, self.outputs, strict=True)):
            if loan is None:
                raise ValueError(f"its kernel made no output {index}; see malloc_output_tensor")
            wanted, array = value.type, loan.array
            assert isinstance(wanted, TensorType)
            if array.dtype != wanted.dtype or not bind_sizes(wanted, array, sizes):
                made = dtype_name(array.dtype) + dims.show(array.shape)
                raise ValueError(
                    f"its kernel made output {index} {made}, but inference said {wanted}"
                )
            results.append(array)
        return tuple(results)

    def _check_output_index(self, index: int) -> int:
        return checked_index(index, len(self.outputs), "output")


def checked_index(index: int, count: int, what: str) -> int:
    if not 0 <= graph.expect(index, int, "an index") < count:
        raise RuntimeError(f"there is no {what} {index}: the count is {count}")
    return index


def _copy(array: Array) -> Array:
    return np.array(array, order="C")


def _read_only(array: Array) -> Array:
    view = np.require(array, requirements=["C", "A", "E"]).view()
    view.flags.writeable = False
    return view
