"""The list behind `Node.inputs`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from ge.graph._value import Value
    from ge.graph.node import Node


class InputList(list["Value | None"]):
    """A list whose writes go through `Node.set_input`, and so reach the uses and the journal."""

    __slots__ = ("node",)

    node: Node

    store = list["Value | None"].__setitem__
    """Write with no bookkeeping: for the IR's own edits."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            ports, values = range(len(self))[index], list(value)
        else:
            ports, values = range(index, index + 1), [value]
        if len(ports) != len(values):
            self._refuse()
        for port, item in zip(ports, values, strict=True):
            self.node.set_input(port, item)

    def reverse(self) -> None:
        self[:] = self[::-1]

    def sort(self, **how: Any) -> None:
        self[:] = sorted(self, **how)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy belongs to no node

    def _refuse(self, *args: Any) -> NoReturn:
        raise TypeError(f"{self.node} has a fixed number of inputs; add a new node in its place")

    append = extend = insert = pop = remove = clear = _refuse
    __delitem__ = __iadd__ = __imul__ = _refuse
