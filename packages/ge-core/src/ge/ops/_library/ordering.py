"""Operators that search, sort or accumulate along one axis."""

from typing import Any, ClassVar

import numpy as np

from ge.graph import Array, DataType, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    INTEGERS,
    NUMBERS,
    REALS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    operator,
)


def _without_axis(op: Operator, shape: Dims, keeps: bool) -> Dims:
    """`shape` after a search along the operand `dimension`."""
    try:
        axis = axis_of(op.integer("dimension"), len(shape))
    except Unknown:
        return tuple(dims.fresh() for _ in shape[1:])
    op.at_most(1, shape[axis], "an empty axis cannot be searched")
    return (*shape[:axis], *[1] * keeps, *shape[axis + 1 :])


class _Searches(Operator):
    """The first of equal elements wins, and NaN wins over all."""

    widens = True
    kind: ClassVar[str] = "max"
    """Which extreme it looks for: "max" or "min"."""

    x = Input(REALS | BOOLS)

    def infer(self) -> Dims:
        return _without_axis(self, self.x.shape, getattr(self, "keep_dims", False))

    def reference(self, x: Array, dimension: Any) -> Any:
        return (np.argmax if self.kind == "max" else np.argmin)(x, axis_of(dimension, x.ndim))


@operator
class ArgMaxV2(_Searches):
    """The index of the first maximum along `dimension`, which is dropped."""

    dimension = Input(INTEGERS)
    dtype = Attr(DataType, default=DataType.DT_INT64)
    y = Output(dtype=dtype)


@operator
class ArgMaxD(_Searches):
    """`ArgMaxV2`, with `dimension` as an attribute."""

    dimension = Attr(int)
    dtype = Attr(DataType, default=DataType.DT_INT64)
    y = Output(dtype=dtype)


@operator
class ArgMin(ArgMaxV2):
    """The index of the first minimum along `dimension`, which is dropped."""

    kind = "min"


@operator
class ArgMaxWithValue(_Searches):
    """The index of the first maximum along `dimension`, and that maximum."""

    dimension = Attr(int)
    keep_dims = Attr(bool, default=False)
    indice = Output(dtype=np.int32)
    values = Output(like=_Searches.x)

    def expand(self, op: Builder, x: Term) -> tuple[Term, ...]:
        index = op.op("ArgMaxV2" if self.kind == "max" else "ArgMin", x, self.dimension)
        value = (x.max if self.kind == "max" else x.min)(self.dimension, self.keep_dims)
        return index.reshape(*value.shape), value


@operator
class ArgMinWithValue(ArgMaxWithValue):
    """The index of the first minimum along `dimension`, and that minimum."""

    kind = "min"


@operator
class Cumsum(Operator):
    """The running sum along `axis`: from its end if `reverse`, and one behind if `exclusive`."""

    widens = symbolic = True

    x = Input(NUMBERS)
    axis = Input(INTEGERS)
    exclusive = Attr(bool, default=False)
    reverse = Attr(bool, default=False)
    y = Output(like=x)

    def reference(self, x: Array, axis: Array) -> Array:
        position, step = axis_of(axis, x.ndim), -1 if self.reverse else 1
        sums = np.cumsum(np.moveaxis(x, position, 0)[::step], 0)
        if self.exclusive:
            sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
        return np.moveaxis(sums[::step], 0, position)


def _order(x: Array, axis: int, descending: bool) -> Array:
    """The indices that sort `x`. Equal elements keep their order, and NaN is the largest."""
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


class _Selections(Operator):
    widens = True

    x = Input(REALS)
    k = Input(INTEGERS)
    sorted = Attr(bool, default=True)
    dim: Attr[int]
    largest: Attr[bool]
    values = Output(like=x)

    def infer(self) -> Dims:
        shape, axis = self.x.shape, axis_of(self.dim, self.x.rank)
        self.scalar(self.k)
        (count,) = self.non_negative(self.sizes_or_fresh("k"))
        if self.k.content is not None:
            self.at_most(count, shape[axis], "k is larger than the axis")
        return (*shape[:axis], count, *shape[axis + 1 :])

    def reference(self, x: Array, k: Array) -> tuple[Array, Array]:
        if not 0 <= k.item() <= x.shape[self.dim]:
            raise ValueError(f"k is {k.item()}, but the axis has {x.shape[self.dim]} elements")
        indices = _order(x, self.dim, self.largest).take(np.arange(k.item()), self.dim)
        return np.take_along_axis(x, indices, self.dim), indices


@operator
class TopK(_Selections):
    """The `k` largest or smallest elements along `dim`, in order, and their indices."""

    largest = Attr(bool, default=True)
    dim = Attr(int, default=-1)
    indices = Output(dtype=np.int32)


@operator
class TopKV2(_Selections):
    """`TopK`, with a choice of type for the indices."""

    dim = Attr(int, default=-1)
    largest = Attr(bool, default=True)
    indices_dtype = Attr(int, default=3)
    indices = Output(dtype=indices_dtype)


@operator
class Sort(Operator):
    """`x` sorted along `axis`, and the indices that sort it. It is always stable."""

    widens = True

    x = Input(REALS)
    axis = Attr(int, default=-1)
    descending = Attr(bool, default=False)
    stable = Attr(bool, default=False)
    y1 = Output(like=x)
    y2 = Output(dtype=np.int32)

    def infer(self) -> Dims:
        axis_of(self.axis, self.x.rank)
        return self.x.shape

    def reference(self, x: Array) -> tuple[Array, Array]:
        indices = _order(x, self.axis, self.descending)
        return np.take_along_axis(x, indices, self.axis), indices


@operator
class SearchSorted(Operator):
    """Where each of `values` belongs in the last axis of `sorted_sequence`."""

    widens = True

    sorted_sequence = Input(REALS)
    values = Input(like=sorted_sequence)
    sorter = OptionalInput(INTEGERS)
    dtype = Attr(DataType, default=DataType.DT_INT64)
    right = Attr(bool, default=False)
    out = Output(dtype=dtype)

    def infer(self) -> Dims:
        if rows := self.sorted_sequence.shape[:-1]:
            self.same_shape(rows, self.values.shape[:-1], "the leading axes must agree")
        return self.values.shape

    def reference(self, sorted_sequence: Array, values: Array, sorter: Array | None) -> Array:
        if sorter is not None:
            sorted_sequence = np.take_along_axis(sorted_sequence, sorter, -1)
        found = np.empty(values.shape, np.int64)
        for row in np.ndindex(sorted_sequence.shape[:-1]):
            found[row] = sorted_sequence[row].searchsorted(
                values[row], "right" if self.right else "left"
            )
        return found
