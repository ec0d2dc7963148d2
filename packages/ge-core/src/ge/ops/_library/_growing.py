"""The form that a sequence has inside a loop, where each turn may append to it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ge.graph import Array


class GrowingSequence(Sequence[Array]):
    """An immutable sequence that appends in constant time, by sharing a list with its successors.

    It is the first `length` items of the list, which is only ever added to.
    """

    __slots__ = ("_items", "_length")

    def __init__(self, items: list[Array]) -> None:
        self._items, self._length = items, len(items)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Array]:
        return itertools.islice(self._items, self._length)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        return self._items[range(self._length)[index]]

    def appended(self, item: Array) -> "GrowingSequence":
        """A sequence of these items and `item`. It copies only if this one was extended before."""
        items = self._items if len(self._items) == self._length else list(self)
        items.append(item)
        return GrowingSequence(items)
