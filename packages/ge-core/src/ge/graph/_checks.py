"""Argument checks shared by the published classes."""

from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


def expect(value: object, kind: type[T], what: str) -> T:
    """`value`, if it is a `kind`. A bool is not an int."""
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise TypeError(f"{what} must be {kind.__name__}, not {type(value).__name__}")
    return value


class Uncopyable:
    """Refuses `copy.copy` and `copy.deepcopy`, as the published classes do."""

    __slots__ = ()

    def __copy__(self) -> NoReturn:
        raise RuntimeError(f"a {type(self).__name__} cannot be copied")

    def __deepcopy__(self, memo: dict[int, Any]) -> NoReturn:
        self.__copy__()
