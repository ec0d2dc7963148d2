"""Operators that write into a tensor at given indices. Of equal indices the last wins."""

from typing import Any

import numpy as np

from ge.graph import Array, Dims, Value
from ge.ops import (
    BOOLS,
    INTEGERS,
    NUMBERS,
    Attr,
    DynamicInput,
    Input,
    Operator,
    OptionalInput,
    Output,
    axis_of,
    operator,
)
from ge.ops._library._composing import along
from ge.ops._library._indices import advanced_index, checked, coordinates, element_index
from ge.ops._library._numerics import integers

_REDUCTIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def _scattered(x: Array, index: tuple[Any, ...], updates: Array, reduction: str = "none") -> Array:
    y = x.copy()
    if reduction == "none":
        y[index] = updates
    else:
        _REDUCTIONS[reduction].at(y, index, updates)
    return y


def checked_slices(op: Operator, shape: Dims, indices: Value, updates: Value) -> Dims:
    """Require that `updates` has a slice of `shape` for each coordinate, and give `shape`."""
    if isinstance(depth := indices.shape[-1], int):
        op.at_most(depth, len(shape), "a coordinate is longer than the rank")
        wanted = (*indices.shape[:-1], *shape[depth:])
        op.same_shape(updates.shape, wanted, "the updates do not fit the indices")
    return shape


@operator
class ScatterElements(Operator):
    """`data`, with each of `updates` put at its own place, but at its index along `axis`."""

    widens = symbolic = True

    data = Input()
    indices = Input(INTEGERS)
    updates = Input(like=data)
    axis = Attr(int, default=0)
    reduction = Attr(str, default="none", choices=("none", *_REDUCTIONS))
    y = Output(like=data)

    def infer(self) -> Dims:
        rank = self.data.rank
        axis_of(self.axis, rank)
        shapes = (self.shape_at_rank(value, rank) for value in (self.indices, self.updates))
        for wanted, given in zip(*shapes, strict=True):
            self.at_most(wanted, given, "there are more indices than updates")
        return self.data.shape

    def reference(self, data: Array, indices: Array, updates: Array) -> Array:
        updates = updates[tuple(map(slice, indices.shape))]
        return _scattered(
            data, element_index(indices, data.shape, self.axis), updates, self.reduction
        )


@operator
class Scatter(Operator):
    """Writes entry i of `updates` into entry i of `var`, from `indices[i]` along `axis`."""

    var = Input()
    indices = Input(INTEGERS)
    updates = Input(like=var)
    reduce = Attr(str, choices=("update", "none", *_REDUCTIONS))
    axis = Attr(int, default=0)
    updated = Output(updates=var)

    def reference(self, var: Array, indices: Array, updates: Array) -> Array:
        reduction, axis = self.reduce.replace("update", "none"), axis_of(self.axis, var.ndim)
        if indices.shape == updates.shape:  # an index for each element, as in `ScatterElements`
            return _scattered(var, element_index(indices, var.shape, axis), updates, reduction)
        if axis == 0 or indices.shape not in ((len(updates),), (len(updates), 2)):
            raise ValueError("it needs an axis after the first, and an index for each entry")
        index: list[Array] = list(np.indices(updates.shape, sparse=True))
        if indices.ndim == 2:  # pairs of an entry and a start
            index[0], indices = checked(along(indices[:, 0], 0, var.ndim), len(var)), indices[:, 1]
        index[axis] = checked(index[axis] + along(indices, 0, var.ndim), var.shape[axis])
        return _scattered(var, tuple(index), updates, reduction)


@operator
class ScatterNd(Operator):
    """Zeros of `shape`, with the slices `x` added at the coordinates `indices`."""

    widens = True

    indices = Input(INTEGERS)
    x = Input(NUMBERS | BOOLS)
    shape = Input(INTEGERS)
    y = Output(like=x)

    def infer(self) -> Dims:
        shape = self.non_negative(self.sizes_or_fresh("shape"))
        return (
            shape
            if self.shape.content is None
            else checked_slices(self, shape, self.indices, self.x)
        )

    def reference(self, indices: Array, x: Array, shape: Array) -> Array:
        zeros = np.zeros(integers(shape), x.dtype)
        return _scattered(zeros, coordinates(indices, zeros.shape), x, "add")


@operator
class TensorScatterUpdate(Operator):
    """`x`, with the slices at the coordinates `indices` replaced by `updates`."""

    symbolic = True

    x = Input()
    indices = Input(INTEGERS)
    updates = Input(like=x)
    y = Output(like=x)

    def infer(self) -> Dims:
        return checked_slices(self, self.x.shape, self.indices, self.updates)

    def reference(self, x: Array, indices: Array, updates: Array) -> Array:
        return _scattered(x, coordinates(indices, x.shape), updates)


@operator
class ScatterNdUpdate(Operator):
    """`TensorScatterUpdate`, in place."""

    var = Input()
    indices = Input(INTEGERS)
    updates = Input(like=var)
    use_locking = Attr(bool, default=False)
    updated = Output(updates=var)

    def infer(self) -> Dims:
        return checked_slices(self, self.var.shape, self.indices, self.updates)

    def reference(self, var: Array, indices: Array, updates: Array) -> Array:
        return _scattered(var, coordinates(indices, var.shape), updates)


@operator
class InplaceIndexAdd(Operator):
    """Adds `alpha * updates` to the slices of `var` at `indices` along `axis`."""

    widens = True

    var = Input(NUMBERS)
    indices = Input(INTEGERS)
    updates = Input(like=var)
    alpha = OptionalInput(like=var)
    axis = Attr(int)
    updated = Output(updates=var)

    def reference(self, var: Array, indices: Array, updates: Array, alpha: Array | None) -> Array:
        axis = axis_of(self.axis, var.ndim)
        index = (*[slice(None)] * axis, checked(indices.ravel(), var.shape[axis]))
        return _scattered(
            var, index, updates if alpha is None else updates * alpha.reshape(()), "add"
        )


@operator
class IndexPutV2(Operator):
    """`x[indices] = value`, or `+=`. `indexed_sizes` has a 1 for each axis that takes an index."""

    widens = True

    x = Input()
    value = Input(like=x)
    indexed_sizes = Input(INTEGERS)
    indexed_strides = Input(INTEGERS)
    indices = DynamicInput(INTEGERS | BOOLS, mixed=True)
    accumulate = Attr(bool, default=False)
    updated = Output(updates=x)

    def reference(
        self, x: Array, value: Array, indexed_sizes: Array, indices: list[Array]
    ) -> Array:
        index = advanced_index(indices, integers(indexed_sizes))
        return _scattered(x, index, value, "add" if self.accumulate else "none")
