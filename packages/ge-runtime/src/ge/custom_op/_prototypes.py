"""Reading a prototype from the signature of its inference function."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ge.custom_op._annotations import ATTRIBUTE_FORMS, Kind, attribute_type, is_exactly, port_kind
from ge.graph import Tensor
from ge.runtime import TensorDesc

REQUIRED: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Attribute:
    type: Any
    default: Any


@dataclass(frozen=True)
class OpProtoDescriptor:
    op_type: str
    inputs: dict[str, Kind]
    attrs: dict[str, Attribute]
    outputs: tuple[Kind, ...]
    returns_tuple: bool
    aliases: dict[int, str]  # for each output that is an input changed in place, that input
    infer: Callable[..., Any] = field(repr=False)
    expand: Callable[..., Any] | None = field(default=None, repr=False)


def read_prototype(function: Any, op_type: str, mutates_args: Any) -> OpProtoDescriptor:
    if not inspect.isfunction(function):
        raise TypeError(f"register_op decorates a plain function, not {function!r}")
    where = f"the prototype of {op_type}, {function.__name__}()"
    try:
        hints = typing.get_type_hints(function)
    except (NameError, SyntaxError, AttributeError) as error:
        raise TypeError(f"{where}: an annotation cannot be resolved: {error}") from error
    inputs, attrs = {}, {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"{where}: it cannot take {parameter}; use a List[TensorDesc]")
        if name not in hints:
            raise TypeError(f"{where}: {name!r} needs an annotation")
        if parameter.kind is parameter.KEYWORD_ONLY:
            attrs[name] = _attribute(hints[name], parameter.default, f"{where}: attribute {name!r}")
        else:
            inputs[name] = _input(hints[name], parameter.default, f"{where}: input {name!r}")
    returned = hints.get("return")
    outputs = _outputs(returned, where)
    aliases = _aliases(mutates_args, inputs, len(outputs), f"{where}: mutates_args")
    returns_tuple = typing.get_origin(returned) is tuple
    return OpProtoDescriptor(op_type, inputs, attrs, outputs, returns_tuple, aliases, function)


def _input(annotation: Any, default: object, what: str) -> Kind:
    if (kind := port_kind(annotation, TensorDesc)) is None:
        raise TypeError(
            f"{what} must be ge.runtime.TensorDesc, or an Optional or a List of that, not "
            f"{annotation}. Attributes come after a `*`"
        )
    if default is not REQUIRED:
        raise TypeError(f"{what} cannot have a default; Optional[TensorDesc] makes it optional")
    return kind


def _attribute(annotation: Any, default: object, what: str) -> Attribute:
    if (wanted := attribute_type(annotation)) is None:
        raise TypeError(f"{what} must be {ATTRIBUTE_FORMS}, not {annotation}")
    if default is not REQUIRED and (wanted is Tensor or not is_exactly(default, wanted)):
        raise TypeError(f"{what} is {annotation}, and cannot have the default {default!r}")
    return Attribute(wanted, default)


def _outputs(annotation: Any, where: str) -> tuple[Kind, ...]:
    if annotation is type(None):
        return ()
    items = typing.get_args(annotation) if typing.get_origin(annotation) is tuple else [annotation]
    kinds = [kind for item in items if (kind := port_kind(item, TensorDesc))]
    if not items or len(kinds) < len(items) or "optional" in kinds:
        raise TypeError(
            f"{where}: annotate what it returns as None, TensorDesc, List[TensorDesc], or a Tuple "
            "of the last two"
        )
    return tuple(kinds)


def _aliases(entries: Any, inputs: dict[str, Kind], outputs: int, what: str) -> dict[int, str]:
    if isinstance(entries, list | tuple) and all(isinstance(entry, str) for entry in entries):
        entries = [(name, index) for index, name in enumerate(entries)]
    if not isinstance(entries, list | tuple) or not all(map(_is_pair, entries)):
        raise TypeError(f"{what} takes a list of names, or one of (name, output_index) pairs")
    aliases: dict[int, str] = {}
    for name, index in entries:
        if name not in inputs:
            raise ValueError(f"{what} names {name!r}, which is none of the inputs {list(inputs)}")
        if not 0 <= index < outputs:
            raise ValueError(f"{what} makes {name!r} output {index}, but there are {outputs}")
        if index in aliases or name in aliases.values():
            raise ValueError(f"{what} has {name!r} or output {index} twice")
        aliases[index] = name
    return aliases


def _is_pair(entry: object) -> bool:
    return isinstance(entry, list | tuple) and [*map(type, entry)] == [str, int]
