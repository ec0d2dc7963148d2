"""Inputs, outputs, constants, and operators that only pass a value on."""

from collections.abc import Sequence
from typing import Any

from ge.graph import Array, Tensor, ValueType
from ge.ops import Attr, DynamicInput, Input, Operator, Output, operator


@operator
class Data(Operator):
    """Graph input number `index`. Its port `x` stays unconnected."""

    x = Input()
    index = Attr(int, default=0)
    y = Output(like=x)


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
class NetOutput(Operator):
    """Its inputs, in order, are the graph's outputs."""

    input = DynamicInput(mixed=True)


class Identities(Operator):
    """The family that gives its input back."""

    symbolic = keeps_format = True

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
