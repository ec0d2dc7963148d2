"""TensorArray and TensorList while a graph is converted. Neither becomes an operator of its own.

A list that is made from a tensor stays that tensor, so reading it is a native gather. One that is
written item by item becomes a sequence, so that a write copies no other item.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ge.graph import Dim, DType, SequenceType, TensorType, Value
from ge.graph.dims import Unknown
from ge.ops import Term
from ge_tensorflow._building import Builder

ItemShape: TypeAlias = tuple[Dim | None, ...] | None
"""None for a size, or for the rank, that the items are not known to share."""


@dataclass(frozen=True)
class TensorList:
    """An immutable list of tensors. An item that was never written is zeros."""

    dtype: DType
    item_shape: ItemShape
    length: Value | None
    """None if only `items` can tell."""
    items: Value | None = None
    """The items stacked, or as a sequence, or None while nothing is written."""
    grows: bool = False
    """A write past the end lengthens it."""

    @classmethod
    def of(cls, b: Builder, stacked: Term) -> TensorList:
        """The list of the slices of a tensor."""
        length = b.cast(b.size(stacked, 0), np.int32)
        return cls(stacked.dtype, stacked.shape[1:], length.value, stacked.value)

    @property
    def is_sequence(self) -> bool:
        return self.items is not None and isinstance(self.items.type, SequenceType)

    def size(self, b: Builder) -> Term:
        return b.cast(self.length or b.OnnxSequenceLength(self.items), np.int32)

    def expecting(self, shape: ItemShape) -> TensorList:
        """If nothing is written yet, the list whose items will have this shape."""
        return self if self.items or shape is None else replace(self, item_shape=shape)

    def stacked(self, b: Builder) -> Term:
        if self.items is None:
            sizes = [size if b.can_compute(size) else 0 for size in self.item_shape or ()]
            return b.Fill([self.size(b), *sizes], np.zeros((), self.dtype))
        if not self.is_sequence:
            return b.term(self.items)
        stacked = b.OnnxConcatFromSequence(self.items, axis=0, new_axis=True)
        return self._with_known_sizes(b, stacked, [self.size(b)])

    def as_sequence(self, b: Builder) -> TensorList:
        if self.is_sequence:
            return self
        return replace(self, items=b.OnnxSplitToSequence(self.stacked(b), keepdims=False).value)

    def item(self, b: Builder, index: Term) -> Term:
        if self.is_sequence:
            return self._with_known_sizes(b, b.OnnxSequenceAt(self.items, index), [])
        is_known = self.item_shape is not None and all(map(b.can_compute, self.item_shape))
        if self.items is None and not is_known:
            raise Unknown("the shape of an item that was never written")
        return b.GatherV2(self.stacked(b), index, 0)

    def with_item(self, b: Builder, index: Term, item: Term) -> TensorList:
        old = self.expecting(shape_of(item)).as_sequence(b)
        items = b.term(old.items)
        if self.grows:
            items = _lengthened(b, items, index + 1, b.ZerosLike(item))
        items = b.OnnxSequenceInsert(b.OnnxSequenceErase(items, index), item, index)
        shape = common_shape(old.item_shape, shape_of(item))
        length = None if self.grows else self.length
        return replace(self, item_shape=shape, length=length, items=items.value)

    def appended(self, b: Builder, item: Term) -> TensorList:
        old = self.expecting(shape_of(item)).as_sequence(b)
        shape = common_shape(old.item_shape, shape_of(item))
        items = b.OnnxSequenceInsert(old.items, item)
        return replace(self, item_shape=shape, length=None, items=items.value)

    def _with_known_sizes(self, b: Builder, x: Term, leading: list[Any]) -> Term:
        """A sequence's type has no symbolic sizes. Say again what this list knows of them."""
        if self.item_shape is None or not b.has_rank(x):
            return x
        sizes = enumerate(self.item_shape, len(leading))
        known = [size if b.can_compute(size) else b.size(x, axis) for axis, size in sizes]
        return b.Reshape(x, [*leading, *known], allowzero=1)


def shape_of(x: Term) -> ItemShape:
    return x.type.shape if isinstance(x.type, TensorType) else None


def common_shape(a: ItemShape, b: ItemShape) -> ItemShape:
    """What is true of items of both shapes."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def outside(b: Builder, shape: ItemShape) -> ItemShape:
    """A shape from within a subgraph, less the sizes that mean nothing in `b`'s graph."""
    return shape and tuple(size if b.can_compute(size) else None for size in shape)


def _lengthened(b: Builder, items: Term, length: Term, filler: Term) -> Term:
    def is_short(op: Any, items: Term, length: Term, filler: Term) -> Term:
        return op.cast(op.OnnxSequenceLength(items), length.dtype) < length

    def append(op: Any, items: Term, length: Term, filler: Term) -> list[Term]:
        return [op.OnnxSequenceInsert(items, filler), length, filler]

    values = [items, length, filler]
    graphs = [b.subgraph(is_short, values), b.subgraph(append, values)]
    return b.While(values, outputs=len(values), subgraphs=graphs)[0]
