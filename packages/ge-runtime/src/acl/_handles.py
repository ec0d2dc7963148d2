"""The integers that stand for objects."""

import itertools
from typing import Generic, TypeVar

from acl._status import AclError, Code

T = TypeVar("T")

# One count for all kinds, never reused: a stale handle, or one of another kind, is simply unknown.
_numbers = itertools.count(0x1000)


class Handles(Generic[T]):
    """Takes no lock, since a `__del__` may call in from anywhere; each step is one dict call."""

    def __init__(
        self, kind: str, code: Code = Code.BAD_ARGUMENT, objects: dict[int, T] | None = None
    ) -> None:
        self._kind, self._code = kind, code
        self.objects = {} if objects is None else objects

    def add(self, item: T) -> int:
        handle = next(_numbers)
        self.objects[handle] = item
        return handle

    def __getitem__(self, handle: int) -> T:
        return self._found(self.objects.get(handle), handle)

    def remove(self, handle: int) -> T:
        return self._found(self.objects.pop(handle, None), handle)

    def _found(self, item: T | None, handle: int) -> T:
        if item is None:
            raise AclError(self._code, f"{handle!r} is no {self._kind}, or was released already")
        return item
