"""ONNX's sequences and optionals, which GE has no operators for.

A size in the type of a sequence's elements is an integer if all share it, else a symbol that says
nothing: each element that is taken out gets sizes of its own.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ge.graph import (
    Array,
    OptionalType,
    SequenceType,
    TensorType,
    Value,
    ValueType,
    dims,
    dtype_named,
)
from ge.ops import (
    INTEGERS,
    Attr,
    DynamicInput,
    Input,
    Operator,
    OptionalInput,
    Output,
    axis_of,
    operator,
)
from ge.ops._library._growing import GrowingSequence


def _common(types: Iterable[TensorType]) -> TensorType:
    """The type of any one of `types`."""
    dtypes, shapes = zip(*((found.dtype, found.shape) for found in types), strict=True)
    if len(set(dtypes)) > 1:
        raise ValueError("the elements of a sequence must be of one type")
    if None in shapes or len(set(map(len, shapes))) > 1:
        return TensorType(dtypes[0], None)
    shared = (
        sizes[0] if isinstance(sizes[0], int) and len(set(sizes)) == 1 else dims.fresh()
        for sizes in zip(*shapes, strict=True)
    )
    return TensorType(dtypes[0], tuple(shared))


def _tensor(value: Value) -> TensorType:
    if not isinstance(value.type, TensorType):
        raise ValueError(f"{value} is no tensor")
    return value.type


def _place(position: Array | None, default: int, length: int, end: int) -> int:
    """`position`, counted from the start. It lies below `end`."""
    given = default if position is None else int(position.item())
    if not -length <= given < end:
        raise IndexError(f"a sequence of {length} has no position {given}")
    return given + length if given < 0 else given


@operator
class OnnxSequenceEmpty(Operator):
    """No tensors. `element_shape`, with -1 for any size, tells of those that will be inserted."""

    why_not_native = "A sequence is a list that the host keeps."

    dtype = Attr(str)
    element_shape = Attr(list[int], default=None)
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        sizes = self.element_shape
        shape = None if sizes is None else tuple(dims.fresh() if n < 0 else n for n in sizes)
        return [SequenceType(TensorType(dtype_named(self.dtype), shape))]

    def reference(self) -> list[Array]:
        return []


@operator
class OnnxSequenceConstruct(Operator):
    """The sequence of the tensors `x`."""

    why_not_native = "A sequence is a list that the host keeps."

    x = DynamicInput()
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        return [SequenceType(_common(map(_tensor, self.x)))]

    def reference(self, x: list[Array]) -> list[Array]:
        return x


@operator
class OnnxSplitToSequence(Operator):
    """`x` in parts along `axis`: of the lengths `split`, of its one length, or of length 1."""

    why_not_native = "A sequence is a list that the host keeps."

    x = Input()
    split = OptionalInput(INTEGERS)
    axis = Attr(int, default=0)
    keepdims = Attr(bool, default=True)
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        shape = _tensor(self.x).shape
        if shape is not None:
            axis = axis_of(self.axis, len(shape))
            part = (dims.fresh(),) if self.split else (1,) * self.keepdims
            shape = (*shape[:axis], *part, *shape[axis + 1 :])
        return [SequenceType(_common([TensorType(self.x.dtype, shape)]))]

    def reference(self, x: Array, split: Array | None) -> list[Array]:
        axis = axis_of(self.axis, x.ndim)
        length = x.shape[axis]
        if split is None or split.ndim == 0:
            step = 1 if split is None else int(split)
            if step < 1:
                raise ValueError(f"it cannot make parts of length {step}")
            split, dropped = np.diff([*range(0, length, step), length]), split is None
        else:
            dropped = False
        if split.sum() != length or (split < 0).any():
            raise ValueError(f"parts of {split.tolist()} do not make up {length}")
        parts = np.split(x, np.cumsum(split), axis)[:-1]
        return [part.squeeze(axis) for part in parts] if dropped and not self.keepdims else parts


class SequenceReaders(Operator):
    why_not_native = "A sequence is a list that the host keeps."

    sequence = Input()

    @property
    def element(self) -> TensorType:
        found = self.sequence.type
        inner = found.element if isinstance(found, OptionalType) else found
        if not isinstance(inner, SequenceType):
            raise ValueError(f"{self.sequence} is no sequence")
        return inner.element


@operator
class OnnxSequenceInsert(SequenceReaders):
    """`sequence` with `tensor` at `position`, by default at the end."""

    tensor = Input()
    position = OptionalInput(INTEGERS)
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        was_empty = self.sequence.node.type == OnnxSequenceEmpty.__name__
        earlier = [] if was_empty and self.element.dtype == self.tensor.dtype else [self.element]
        return [SequenceType(_common([*earlier, _tensor(self.tensor)]))]

    def reference(
        self, sequence: Sequence[Array], tensor: Array, position: Array | None
    ) -> Sequence[Array]:
        place = _place(position, len(sequence), len(sequence), len(sequence) + 1)
        if not isinstance(sequence, GrowingSequence):
            return [*sequence[:place], tensor, *sequence[place:]]
        if place == len(sequence):
            return sequence.appended(tensor)
        return GrowingSequence([*sequence[:place], tensor, *sequence[place:]])


@operator
class OnnxSequenceErase(SequenceReaders):
    """`sequence` without the tensor at `position`, by default the last."""

    position = OptionalInput(INTEGERS)
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        return [SequenceType(self.element)]

    def reference(self, sequence: Sequence[Array], position: Array | None) -> Sequence[Array]:
        items = list(sequence)
        del items[_place(position, -1, len(items), len(items))]
        return GrowingSequence(items) if isinstance(sequence, GrowingSequence) else items


@operator
class OnnxSequenceAt(SequenceReaders):
    """The tensor at `position`."""

    position = Input(INTEGERS)
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        return [_common([self.element])]

    def reference(self, sequence: list[Array], position: Array) -> Array:
        return sequence[_place(position, 0, len(sequence), len(sequence))]


@operator
class OnnxSequenceLength(SequenceReaders):
    """The number of tensors."""

    y = Output(dtype=np.int64)

    def infer(self) -> tuple[()]:
        return ()

    def reference(self, sequence: list[Array]) -> int:
        return len(sequence)


@operator
class OnnxConcatFromSequence(SequenceReaders):
    """The tensors joined along `axis`, or with `new_axis` stacked along it."""

    axis = Attr(int)
    new_axis = Attr(bool, default=False)
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        shape = _common([self.element]).shape
        if shape is not None:
            axis = axis_of(self.axis, len(shape) + self.new_axis)
            shape = (*shape[:axis], dims.fresh(), *shape[axis + (not self.new_axis) :])
        return [TensorType(self.element.dtype, shape)]

    def reference(self, sequence: list[Array]) -> Array:
        if sequence:
            return (np.stack if self.new_axis else np.concatenate)(list(sequence), self.axis)
        shape = _tensor(self.y).shape or (0,)
        return np.empty([size if isinstance(size, int) else 0 for size in shape], self.y.dtype)


@operator
class OnnxOptional(Operator):
    """An optional that holds `x`, or an empty one for a tensor or `sequence` of `dtype`."""

    why_not_native = "The host keeps track of whether an optional is empty."

    x = OptionalInput()
    dtype = Attr(str, default="float32")
    sequence = Attr(bool, default=False)
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        if self.x is None:
            tensor = TensorType(dtype_named(self.dtype), None)
            return [OptionalType(SequenceType(tensor) if self.sequence else tensor)]
        held = self.x.type
        return [held if isinstance(held, OptionalType) else OptionalType(held)]

    def reference(self, x: Any) -> Any:
        return x


@operator
class OnnxOptionalHasElement(Operator):
    """Whether the optional `x` holds anything."""

    why_not_native = "The host keeps track of whether an optional is empty."

    x = Input()
    y = Output(dtype=np.bool_)

    def infer(self) -> tuple[()]:
        return ()

    def reference(self, x: Any) -> bool:
        return x is not None


@operator
class OnnxOptionalGetElement(Operator):
    """What the optional `x` holds."""

    why_not_native = "The host keeps track of whether an optional is empty."

    x = Input()
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        held = self.x.type.element if isinstance(self.x.type, OptionalType) else self.x.type
        return [_common([held]) if isinstance(held, TensorType) else held]

    def reference(self, x: Any) -> Any:
        if x is None:
            raise ValueError("the optional is empty")
        return x
