"""What an annotation says that a port or an attribute is."""

import types
import typing
from typing import Any, Literal

from ge import graph, runtime

Kind = Literal["required", "optional", "dynamic"]

_SCALARS = (int, float, bool, str, graph.DataType)
ATTRIBUTE_FORMS = (
    "int, float, bool, str, DataType, a List of one of those, List[List[int]] or Tensor"
)


def port_kind(annotation: Any, element: type) -> Kind | None:
    """Whether it is `element`, an `Optional` of it or a `List` of it; None if it is none."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is element:
        return "required"
    if origin in (typing.Union, types.UnionType) and set(arguments) == {element, type(None)}:
        return "optional"
    return "dynamic" if origin is list and arguments == (element,) else None


def attribute_type(annotation: Any) -> Any:
    """As `ge.ops.Attr` takes it; None if no attribute can have that type."""
    if annotation in (runtime.Tensor, graph.Tensor):
        return graph.Tensor
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is list and len(arguments) == 1:
        item = attribute_type(arguments[0])
        return types.GenericAlias(list, item) if item in (*_SCALARS, list[int]) else None
    return annotation if annotation in _SCALARS else None


def is_exactly(value: object, wanted: Any) -> bool:
    """An int is no float here, and a bool no int."""
    if arguments := typing.get_args(wanted):
        return type(value) is list and all(is_exactly(item, arguments[0]) for item in value)
    return type(value) is wanted
