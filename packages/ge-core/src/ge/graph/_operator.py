"""The operator that a parser plugin's callbacks fill in and read."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ge.graph._attributes import detached, read_attribute
from ge.graph._checks import Uncopyable, expect
from ge.graph._enums import Format
from ge.graph._ports import BARE_PORT, describe
from ge.graph._value_types import ValueType
from ge.graph.tensor import Tensor
from ge.graph.tensor_desc import TensorDesc

_MOST_PORTS = 2**32 - 1


@dataclass
class OperatorDraft:
    """The data behind an `Operator`. `inputs` and `outputs` count the ports under each name."""

    name: str
    type: str
    attrs: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, int] = field(default_factory=dict)
    outputs: dict[str, int] = field(default_factory=dict)
    input_types: Sequence[ValueType | None] = ()

    @contextlib.contextmanager
    def lent(self, *, writable: bool) -> Iterator[Operator]:
        """Give an `Operator` over this draft that works until the `with` block ends."""
        operator = Operator.__new__(Operator)
        operator._lent, operator._writable = self, writable
        try:
            yield operator
        finally:
            operator._lent = None


class Operator(Uncopyable):
    """An operator that is not yet a node, as the callbacks of a parser plugin get it.

    Using it after the callback has returned raises `RuntimeError`, and so does changing one that
    stands for the source node. A name that is not a non-empty `str` raises `TypeError`.
    """

    _lent: OperatorDraft | None
    _writable: bool

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("an Operator cannot be constructed; a parser plugin is given one")

    @property
    def name(self) -> str:
        """The name of the node that it stands for."""
        return self._draft().name

    @property
    def type(self) -> str:
        """The operator's type."""
        return self._draft().type

    def get_attr(self, name: str) -> Any:
        """A copy of the attribute `name`. Raises `RuntimeError` if there is none."""
        draft = self._draft()
        return read_attribute(draft.attrs, _checked(name), f"operator {draft.name!r}")

    def get_input_desc(self, index: int) -> TensorDesc | None:
        """What the source node has at that input; None if it has nothing. Sizes may be -1."""
        types = self._draft().input_types
        found = types[index] if 0 <= expect(index, int, "index") < len(types) else None
        return None if found is None else describe(found, Format.FORMAT_ND, BARE_PORT)

    def set_attr(self, name: str, value: Any) -> None:
        """Set an attribute to a number, bool, str, `DataType` or `Tensor`.

        A non-empty list of one of the first four will do too. Anything else raises `ValueError`.
        """
        draft = self._draft(to_change=True)
        _checked(name)
        items = value if isinstance(value, list) else [value]
        kinds = (int, float, str) if items is value else (int, float, str, Tensor)
        kept = detached(value)
        if not items or not all(isinstance(item, kinds) for item in detached(items)):
            raise ValueError(
                f"attribute {name!r} takes a number, bool, str, DataType or Tensor, or a non-empty "
                f"list of one of the first four; not {value!r:.60}"
            )
        draft.attrs[name] = kept

    def register_input(self, name: str) -> None:
        """Declare the next input port. A name that is declared already is left as it is."""
        self._draft(to_change=True).inputs.setdefault(_checked(name), 1)

    def register_optional_input(self, name: str) -> None:
        """Declare the next input port, which the source node may leave out."""
        self.register_input(name)

    def register_output(self, name: str) -> None:
        """Declare the next output port. A name that is declared already is left as it is."""
        self._draft(to_change=True).outputs.setdefault(_checked(name), 1)

    def register_dynamic_input(self, name: str, count: int) -> None:
        """Declare `count` input ports under one name. Raises `ValueError` for a bad count."""
        _register(self._draft(to_change=True).inputs, name, count)

    def register_dynamic_output(self, name: str, count: int) -> None:
        """Declare `count` output ports under one name. Raises `ValueError` for a bad count."""
        _register(self._draft(to_change=True).outputs, name, count)

    def __repr__(self) -> str:
        return f"<Operator {self.name!r} ({self.type})>" if self._lent else "<expired Operator>"

    def _draft(self, to_change: bool = False) -> OperatorDraft:
        if self._lent is None:
            raise RuntimeError("an Operator cannot be used after its callback has returned")
        if to_change and not self._writable:
            raise RuntimeError(f"the source operator {self._lent.name!r} is read-only")
        return self._lent


def _checked(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"name must be a non-empty str, not {name!r}")
    return name


def _register(ports: dict[str, int], name: str, count: int) -> None:
    _checked(name)
    if not 0 <= expect(count, int, "count") <= _MOST_PORTS:
        raise ValueError(f"count must be from 0 to {_MOST_PORTS}, not {count}")
    ports[name] = ports.get(name) or count
