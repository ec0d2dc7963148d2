"""Operators that read a tensor at given indices."""

from typing import Any

import numpy as np

from ge.graph import Array, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import INTEGERS, Attr, Input, Operator, Output, axis_of, operator
from ge.ops._library._indices import checked, coordinates, element_index


class Gathers(Operator):
    """The family that replaces one axis of `x` by the axes of `indices`.

    The first `batch_axes` axes of the two go together. An index out of range is an error.
    """

    moves_values = symbolic = True
    extra_attrs = ("negative_index_support",)

    x = Input()
    indices = Input(INTEGERS)
    y = Output(like=x)

    @property
    def gathered_axis(self) -> int:
        """The axis of `x` that the indices address, counted from the front."""
        return (
            axis_of(self.integer("axis"), self.x.rank) if hasattr(self, "axis") else self.batch_axes
        )

    @property
    def batch_axes(self) -> int:
        """The number of leading axes that `x` and `indices` share."""
        count: int = getattr(self, "batch_dims", 0)
        return count if count >= 0 else count + self.indices.rank

    @property
    def allows_negative(self) -> bool:
        """Whether a negative index counts from the end. Otherwise it is an error."""
        return bool(self.node.attrs.get("negative_index_support"))

    def infer(self) -> Dims:
        shape, indices, batch = self.x.shape, self.indices.shape, self.batch_axes
        try:
            axis = self.gathered_axis
        except Unknown:
            return tuple(dims.fresh() for _ in range(len(shape) + len(indices) - batch - 1))
        if not 0 <= batch <= axis < len(shape):
            raise ValueError(f"axis {axis} must exist, and follow the {batch} batch axes")
        shared = self.same_shape(shape[:batch], indices[:batch], "the batch axes must agree")
        return (*shared, *shape[batch:axis], *indices[batch:], *shape[axis + 1 :])

    def reference(self, x: Array, indices: Array, axis: Any) -> Array:
        batch = self.batch_axes
        axis = axis_of(batch if axis is None else axis, x.ndim)
        indices = checked(indices, x.shape[axis], self.allows_negative)
        if not batch:
            return x.take(indices, axis)
        y = np.empty((*x.shape[:axis], *indices.shape[batch:], *x.shape[axis + 1 :]), x.dtype)
        for place in np.ndindex(x.shape[:batch]):
            y[place] = x[place].take(indices[place], axis - batch)
        return y


@operator
class Gather(Gathers):
    """The slices of `x` at `indices`, along the first axis after `batch_dims`."""

    validate_indices = Attr(bool, default=True)
    batch_dims = Attr(int, default=0)
    is_preprocessed = Attr(bool, default=False)
    negative_index_support = Attr(bool, default=False)


@operator
class GatherV2(Gathers):
    """The slices of `x` at `indices`, along `axis`."""

    axis = Input(INTEGERS)
    batch_dims = Attr(int, default=0)
    is_preprocessed = Attr(bool, default=False)
    negative_index_support = Attr(bool, default=False)


@operator
class GatherV2D(Gathers):
    """`GatherV2`, with `axis` as an attribute."""

    axis = Attr(int)


@operator
class GatherElements(Operator):
    """For each place of `index`, the element of `x` there, but at that index along `dim`."""

    moves_values = symbolic = True

    x = Input()
    index = Input(INTEGERS)
    dim = Attr(int, default=0)
    y = Output(like=x)

    def infer(self) -> Dims:
        if self.x.rank != self.index.rank:
            raise ValueError("x and index must have one rank")
        for axis, (size, limit) in enumerate(zip(self.index.shape, self.x.shape, strict=True)):
            if axis != axis_of(self.dim, self.x.rank):
                self.at_most(size, limit, f"index is longer than x along axis {axis}")
        return self.index.shape

    def reference(self, x: Array, index: Array) -> Array:
        return x[element_index(index, x.shape, self.dim)]


@operator
class GatherNd(Operator):
    """The slices of `x` at the coordinates that the last axis of `indices` holds."""

    moves_values = symbolic = True

    x = Input()
    indices = Input(INTEGERS)
    negative_index_support = Attr(bool, default=False)
    y = Output(like=x)

    def infer(self) -> Dims:
        depth = self.indices.shape[-1]
        if not isinstance(depth, int):
            raise Unknown("the length of a coordinate")
        self.at_most(depth, self.x.rank, "a coordinate is longer than the rank of x")
        return (*self.indices.shape[:-1], *self.x.shape[depth:])

    def reference(self, x: Array, indices: Array) -> Array:
        index: Any = coordinates(indices, x.shape, self.negative_index_support)
        return np.broadcast_to(x[*index, ...], (*indices.shape[:-1], *x.shape[indices.shape[-1] :]))
