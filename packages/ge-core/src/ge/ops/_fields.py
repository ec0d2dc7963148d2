"""The fields that declare an operator: its ports, attributes and subgraphs.

On the class a field is its declaration. On an operator bound to a node it gives that node's value.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, TypeVar, get_args, overload

import numpy as np
import numpy.typing as npt

from ge.graph import DataType, DType, Graph, Value, is_float, is_integer, to_dtype

if TYPE_CHECKING:
    from ge.ops._operator import Operator

T = TypeVar("T")
_REQUIRED: Any = object()


@dataclass(frozen=True)
class TypeSet:
    """The element types that an input takes: those for which `holds` is true. `|` joins two."""

    name: str
    holds: Callable[[DType], bool]

    def __or__(self, other: TypeSet) -> TypeSet:
        return TypeSet(f"{self.name} or {other.name}", lambda t: self.holds(t) or other.holds(t))


ANY = TypeSet("any type", lambda dtype: True)
"""Every element type."""
FLOATS = TypeSet("floats", is_float)
"""Floating-point types of every width."""
INTEGERS = TypeSet("integers", is_integer)
"""Signed and unsigned integers of every width."""
BOOLS = TypeSet("bools", lambda dtype: dtype.kind == "b")
"""The boolean type."""
COMPLEX = TypeSet("complex numbers", lambda dtype: dtype.kind == "c")
"""complex64 and complex128."""
REALS = FLOATS | INTEGERS
"""Floats and integers."""
NUMBERS = REALS | COMPLEX
"""Floats, integers and complex numbers."""


class Field(Generic[T]):
    """`name` is the published name, where that cannot be the Python one (`else`)."""

    kind: ClassVar[Literal["required", "optional", "dynamic"]] = "required"

    def __init__(self, *, name: str = "") -> None:
        self.name = name

    def __set_name__(self, owner: type, python_name: str) -> None:
        self.python_name = python_name
        self.name = self.name or python_name

    @overload
    def __get__(self, op: None, owner: type) -> Self: ...
    @overload
    def __get__(self, op: Operator, owner: type) -> T: ...
    def __get__(self, op: Operator | None, owner: type) -> Self | T:
        return self if op is None else self._read(op)

    def _read(self, op: Operator) -> T:
        raise NotImplementedError


class InputField(Field[T]):
    """The base of input fields. `types` says which element types the input takes.

    Inputs tied by `like` must have one element type, to which constants among them are converted.
    `name` is the port's name, where that is no valid Python name.
    """

    def __init__(
        self, types: TypeSet = ANY, *, like: InputField[Any] | None = None, name: str = ""
    ) -> None:
        if not isinstance(types, TypeSet):
            raise TypeError(
                f"an input takes a TypeSet such as FLOATS, or like=another input; not {types!r:.60}"
            )
        super().__init__(name=name)
        self.types: TypeSet = types if like is None else like.types
        self.leader: InputField[Any] = self if like is None else like.leader

    def select(self, op: Operator, items: Any) -> Any:
        """This field's share of `items`, which has an entry for each port of the node."""
        ports = op.ports(self.name)
        if self.kind == "dynamic":
            return [items[port] for port in ports]
        return items[ports.start] if ports else None

    def _read(self, op: Operator) -> T:
        return self.select(op, op.node.inputs)


class Input(InputField[Value]):
    """A required input, such as `Input(FLOATS)` or `Input(like=x)`. It reads as a `Value`."""


class OpenInput(InputField[None]):
    """A port that the published prototype has, and that stays unconnected."""


class OptionalInput(InputField[Value | None]):
    """An input that may be left out, and then reads as None."""

    kind = "optional"


class DynamicInput(InputField[list[Value]]):
    """Any number of values: of one element type, unless `mixed`."""

    kind = "dynamic"

    def __init__(
        self,
        types: TypeSet = ANY,
        *,
        like: InputField[Any] | None = None,
        mixed: bool = False,
        name: str = "",
    ) -> None:
        super().__init__(types, like=like, name=name)
        self.mixed = mixed


class Attr(Field[T]):
    """An attribute, such as `Attr(list[int], default=[1, 1])`. With no default it is required.

    `type` is `int`, `float`, `bool`, `str`, `DataType`, `Tensor`, or a list of one of them.
    `choices` limits its values.
    """

    def __init__(
        self,
        type: type[T],
        *,
        default: T | None = _REQUIRED,
        choices: tuple[T, ...] = (),
        name: str = "",
    ) -> None:
        if not callable(type):
            raise TypeError(f"Attr takes a type first, as in Attr(float, default={type!r:.60})")
        super().__init__(name=name)
        self.type, self.choices = type, choices
        self.required = default is _REQUIRED
        self.default = None if self.required else default

    def convert(self, value: object) -> T:
        """`value` as this attribute's type; `TypeError` if it is of another."""
        try:
            return _convert(value, self.type)
        except TypeError:
            wanted = self.type if get_args(self.type) else self.type.__name__
            raise TypeError(f"attribute {self.name!r} takes {wanted}, not {value!r:.60}") from None

    def _read(self, op: Operator) -> T:
        return op.node.attrs.get(self.name, self.default)


class Output(Field[Value]):
    """An output. Its element type is that of the input `like`, or `dtype`, which may be an `Attr`.

    An output that `updates` an input has that input's name and type. If the input is a variable,
    the result is written to it.
    """

    def __init__(
        self,
        *,
        like: InputField[Any] | None = None,
        dtype: npt.DTypeLike | Attr[Any] | None = None,
        updates: Input | None = None,
        name: str = "",
    ) -> None:
        super().__init__(name=name)
        self.like, self.dtype, self.updates = like or updates, dtype, updates

    def __set_name__(self, owner: type, python_name: str) -> None:
        super().__set_name__(owner, python_name)
        if self.updates is not None:
            self.name = self.updates.name

    def element_type(self, op: Operator) -> DType:
        """The declared element type, for the node that `op` is bound to."""
        if isinstance(self.dtype, Attr):
            return to_dtype(self.dtype._read(op))
        if self.dtype is not None:
            return np.dtype(self.dtype)
        if self.like is None:
            raise NotImplementedError(f"{op.node.type} must give {self.name} a like= or a dtype=")
        return op.element_type(self.like.name)

    def _read(self, op: Operator) -> Value:
        return op.node.outputs[op.prototype.outputs.index(self)]


class DynamicOutput(Output):
    """As many outputs as the node was given; see `node.outputs`."""

    kind = "dynamic"


class Subgraph(Field[Graph]):
    """A graph that the node holds, such as a branch or a loop's body."""

    def _read(self, op: Operator) -> Graph:
        return op.node.subgraphs[op.prototype.subgraphs.index(self)]


class DynamicSubgraph(Field[list[Graph]]):
    """Any number of subgraphs. It must come after the others."""

    kind = "dynamic"

    def _read(self, op: Operator) -> list[Graph]:
        return list(op.node.subgraphs[op.prototype.subgraphs.index(self) :])


def _convert(value: Any, wanted: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if item_type := get_args(wanted):
        if not isinstance(value, list | tuple):
            raise TypeError
        return [_convert(item, item_type[0]) for item in value]
    if wanted in (int, float, DataType):
        family = numbers.Real if wanted is float else numbers.Integral
        if isinstance(value, bool) or not isinstance(value, family):
            raise TypeError
        return wanted(value)
    if not isinstance(value, wanted):
        raise TypeError
    return value
