"""A value: one output of a node, which knows its type and its users."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from ge.graph._dtypes import Array, DType
from ge.graph._enums import ND, Format
from ge.graph._ports import BARE_PORT
from ge.graph._value_types import UNINFERRED, Dims, TensorType, ValueType
from ge.graph.dims import Unknown

if TYPE_CHECKING:
    from ge.graph.node import Node

CONSTANT_TYPES = frozenset({"Const", "Constant"})
"""The operator types of constants."""


class Value:
    """Output `index` of `node`: a tensor, sequence or optional that other nodes read.

    `name` is the tensor's name in the source model, or None. `type` and `content` are what
    inference found out. They describe the graph and are no part of its meaning, so the journal does
    not record setting them.
    """

    __slots__ = ("_content", "_port", "_uses", "index", "name", "node", "type")

    def __init__(self, node: Node, index: int) -> None:
        self.node = node
        self.index = index
        self.type: ValueType = UNINFERRED
        self.name: str | None = None
        self._content: Array | None = None
        self._port = BARE_PORT
        self._uses: dict[tuple[Node, int], None] = {}

    @property
    def uses(self) -> Collection[tuple[Node, int]]:
        """Each consumer with its input port. A live view: copy it before rewiring."""
        return self._uses.keys()

    @property
    def dtype(self) -> DType:
        """The element type."""
        return self.type.dtype

    @property
    def shape(self) -> Dims:
        """The sizes. Raises `dims.Unknown` if the rank is not known, or if this is no tensor."""
        if not isinstance(self.type, TensorType) or self.type.shape is None:
            raise Unknown(f"the rank of {self}")
        return self.type.shape

    @property
    def rank(self) -> int:
        """The number of axes. Raises `dims.Unknown` where `shape` does."""
        return len(self.shape)

    @property
    def format(self) -> Format:
        """What the axes mean; `FORMAT_ND` if nothing says."""
        return ND if self._port.format is None else self._port.format

    @property
    def is_constant(self) -> bool:
        """Whether a `Const` node produces it."""
        return self.node._type in CONSTANT_TYPES

    @property
    def content(self) -> Array | None:
        """The elements if known, else None. A small integer tensor may hold `Dim`s, as objects."""
        node = self.node
        if node._type in CONSTANT_TYPES and "value" in node._attrs:
            return node._attrs["value"].numpy()
        return self._content

    @content.setter
    def content(self, content: Array | None) -> None:
        self._content = content

    @property
    def constant(self) -> Array | None:
        """The elements if they are the same in every run, else None."""
        content = self.content
        return content if content is not None and content.dtype == self.dtype else None

    def replace_uses(self, other: Value) -> None:
        """Feed every consumer from `other`, except the node that produces `other`."""
        for node, port in list(self._uses):
            if node is not other.node:
                node.set_input(port, other)

    def __repr__(self) -> str:
        return self.name or f"{self.node.name}:{self.index}"
