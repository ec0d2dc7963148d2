"""Inputs, outputs, constants, and operators that only pass a value on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.files import user_path
from ge.graph import Array, DataType, Dims, Tensor, ValueType
from ge.ops import (
    Attr,
    Builder,
    DynamicInput,
    DynamicOutput,
    Input,
    Operator,
    Output,
    Term,
    operator,
)


@operator
class Data(Operator):
    """Graph input number `index`. Its port `x` stays unconnected."""

    x = Input()
    index = Attr(int, default=0)
    y = Output(like=x)


@operator
class RefData(Data):
    """A graph input that operators may update in place. The caller's array never changes."""


class Constants(Operator):
    value = Attr(Tensor, default=None)
    y = Output()

    def reference(self) -> Array:
        return self.value.numpy()


@operator
class Const(Constants):
    """The tensor in `value`."""


@operator
class Constant(Constants):
    """The tensor in `value`."""


@operator
class FileConstant(Operator):
    """A constant whose raw bytes are in a file. The compiler embeds them in the model."""

    extra_attrs = ("location", "offset", "length")

    file_path = Attr(str, default="")
    file_id = Attr(str, default="")
    shape = Attr(list[int])
    dtype = Attr(DataType)
    y = Output(dtype=dtype)

    def infer(self) -> Dims:
        return self.non_negative(self.shape)

    def reference(self) -> Array:
        path = self.node.attrs.get("location") or self.file_path
        if not path:
            raise ValueError(f"it names no file for {self.file_id!r}; set file_path")
        count, offset = math.prod(self.shape), self.node.attrs.get("offset", 0)
        try:
            elements = np.fromfile(user_path(path), self.y.dtype, count, offset=offset)
        except OSError as error:
            raise ValueError(f"{path!r} cannot be read: {error.strerror}") from error
        if elements.size < count:
            raise ValueError(f"{path!r} holds {elements.size} elements, not {count}")
        return elements.reshape(self.shape)


@operator
class NoOp(Operator):
    """Does nothing; it only joins control edges."""

    def reference(self) -> tuple[()]:
        return ()


@operator
class NetOutput(Operator):
    """Its inputs, in order, are the graph's outputs."""

    input = DynamicInput(mixed=True)


class Identities(Operator):
    """The family that gives its input back."""

    moves_values = symbolic = keeps_format = True

    x = Input()
    y = Output(like=x)

    def infer_types(self) -> Sequence[ValueType]:
        return [self.x.type]

    def reference(self, x: Any) -> Any:
        return x


@operator
class Identity(Identities):
    """`x` itself."""


@operator
class TensorMove(Identities):
    """A copy of `x`."""


@operator
class StopGradient(Identities):
    """`x` itself."""


@operator
class IdentityN(Operator):
    """Each of `x` itself."""

    moves_values = symbolic = True

    x = DynamicInput(mixed=True)
    y = DynamicOutput()

    def infer_types(self) -> Sequence[ValueType]:
        return [value.type for value in self.x]

    def reference(self, x: list[Any]) -> tuple[Any, ...]:
        return tuple(x)

    def expand(self, op: Builder, x: list[Term]) -> list[Term]:
        return x
