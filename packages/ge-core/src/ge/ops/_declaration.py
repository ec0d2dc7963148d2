"""Checking a plugin's operator class when it is declared."""

import inspect
import warnings
from typing import Any

from ge.error import GeWarning
from ge.ops._fields import Attr, Field
from ge.ops._operator import Operator

# What the engine calls on every operator, and what it sets on an instance.
_CALLED = {"call", "element_type", "infer", "partners", "ports", "prototype", "refusal"}
_SET = {"node", "requirements", "variables"}


def check_declaration(cls: Any) -> None:
    """Raise `TypeError` for a class that could not work, or would silently lose an operand."""
    if not (isinstance(cls, type) and issubclass(cls, Operator)):
        raise TypeError(f"@operator takes a subclass of ge.ops.Operator, not {cls!r}")
    fields = [name for name in dir(cls) if isinstance(getattr(cls, name, None), Field)]
    for name, member in vars(cls).items():
        where = f"{cls.__name__}.{name}"
        if isinstance(member, type) and issubclass(member, Field):
            raise TypeError(f"{where} is the class {member.__name__}; write {member.__name__}(...)")
        if isinstance(member, Field if name in _CALLED else Attr) and name in _CALLED | _SET:
            raise TypeError(
                f"{where} hides Operator.{name}; call it {name}_, and give it name={name!r}"
            )
    if "expand" in vars(cls):
        parameters = _parameters(cls.expand)
        if not parameters or parameters[0].name in fields:
            raise TypeError(f"{cls.__name__}.expand takes the builder first: (self, op, ...)")
        if problem := _stray(cls, "expand", parameters[1:], fields):
            raise TypeError(problem)
    if "reference" in vars(cls) and (
        problem := _stray(cls, "reference", _parameters(cls.reference), fields)
    ):
        warnings.warn(f"{problem}; it gets None", GeWarning, stacklevel=3)


def _parameters(method: Any) -> list[inspect.Parameter]:
    return [*inspect.signature(method).parameters.values()][1:]


def _stray(
    cls: type, method: str, parameters: list[inspect.Parameter], fields: list[str]
) -> str | None:
    """A parameter that only subclasses have a field for says so with the default None."""
    for p in parameters:
        if p.name not in fields and p.kind is not p.VAR_POSITIONAL and p.default is not None:
            return (
                f"the parameter {p.name!r} of {cls.__name__}.{method} names no input or attribute "
                f"(the fields are {', '.join(fields)})"
            )
    return None
