"""Checks and guards shared by the published classes."""

import operator
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


def expect(value: object, kind: type[T], what: str) -> T:
    """Return `value` if it is a `kind`, or raise a `TypeError` that calls it `what`.

    A bool does not count as an int.
    """
    if isinstance(value, kind) and (kind is not int or value.__class__ is not bool):
        return value
    raise TypeError(f"{what} must be {kind.__name__}, not {type(value).__name__}")


def read_only(slot: str) -> Any:
    """A property that gives `slot`. Python calls it faster than one that is written out."""
    return property(operator.attrgetter(slot))


class Uncopyable:
    """A base class whose `copy.copy` and `copy.deepcopy` raise `RuntimeError`, as GE's do."""

    __slots__ = ()

    def __copy__(self) -> NoReturn:
        raise RuntimeError(f"a {type(self).__name__} cannot be copied")

    def __deepcopy__(self, memo: dict[int, Any]) -> NoReturn:
        self.__copy__()
