"""Operators that turn indices into values, or values into indices."""

import itertools

import numpy as np

from ge.graph import Array, DataType, Dims, Value, dims
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    FLOATS,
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
from ge.ops._library._indices import advanced_index, checked
from ge.ops._library._numerics import (
    integers,
)


@operator
class IndexByTensor(Operator):
    """NumPy's `x[...]`. `indices_mask` has a 1 for each of `indices` and a 0 for each `:`."""

    x = Input()
    indices = DynamicInput(INTEGERS | BOOLS, mixed=True)
    indices_mask = Attr(list[int], default=[])
    y = Output(like=x)

    def infer(self) -> Dims:
        shape, items = self.x.shape, advanced_index(self.indices, self.indices_mask)
        taken: list[int] = []
        axis = 0
        for item in items:
            width = item.rank if not isinstance(item, slice) and item.dtype == bool else 1
            taken += [] if isinstance(item, slice) else range(axis, axis + width)
            axis += width
        self.at_most(axis, len(shape), "there are more indices than axes")
        if any(value.dtype == bool for value in self.indices):
            rank = max(1 if value.dtype == bool else value.rank for value in self.indices)
            found: Dims = tuple(dims.fresh() for _ in range(rank))
        else:
            found = self.broadcast(value.shape for value in self.indices)
        rest = [size for axis, size in enumerate(shape) if axis not in taken]
        place = taken[0] if taken and taken[-1] - taken[0] < len(taken) else 0
        return (*rest[:place], *found, *rest[place:])

    def reference(self, x: Array, indices: list[Array]) -> Array:
        return x[advanced_index(indices, self.indices_mask)]


@operator
class OneHot(Operator):
    """A new axis of length `depth`: `on_value` at the index `x`, and `off_value` elsewhere."""

    x = Input(INTEGERS)
    depth = Input(INTEGERS)
    on_value = Input()
    off_value = Input(like=on_value)
    axis = Attr(int, default=-1)
    y = Output(like=on_value)

    def infer(self) -> Dims:
        self.scalar(self.depth, self.on_value, self.off_value)
        shape, axis = self.x.shape, axis_of(self.axis, self.x.rank + 1)
        return (*shape[:axis], *self.non_negative(self.sizes_or_fresh("depth")), *shape[axis:])

    def reference(self, x: Array, depth: Array, on_value: Array, off_value: Array) -> Array:
        hot = np.moveaxis(x[..., None] == np.arange(depth.item()), -1, self.axis)
        return np.where(hot, on_value.reshape(()), off_value.reshape(()))


@operator
class NonZero(Operator):
    """The coordinates of the non-zero elements: [rank, count], or [count, rank] if `transpose`."""

    widens = True

    x = Input()
    transpose = Attr(bool, default=False)
    dtype = Attr(DataType, default=DataType.DT_INT64)
    y = Output(dtype=dtype)

    def infer(self) -> Dims:
        return _coordinates_shape(self.x)[:: 1 if self.transpose else -1]

    def reference(self, x: Array) -> Array:
        return np.argwhere(x) if self.transpose else np.argwhere(x).T


@operator
class Where(Operator):
    """The coordinates of the non-zero elements, as [count, rank]. `SelectV2` is the select."""

    widens = True

    x = Input()
    y = Output(dtype=np.int64)

    def infer(self) -> Dims:
        return _coordinates_shape(self.x)

    def reference(self, x: Array) -> Array:
        return np.argwhere(x)


def _coordinates_shape(x: Value) -> Dims:
    try:
        return dims.fresh() if x.constant is None else int(np.count_nonzero(x.constant)), x.rank
    except Unknown:
        return dims.fresh(), dims.fresh()


@operator
class EmbeddingBag(Operator):
    """The sum, mean or maximum of the rows of `weight` in each bag of `indices`."""

    widens = True

    weight = Input(FLOATS)
    indices = Input(INTEGERS)
    offsets = OptionalInput(INTEGERS)
    per_sample_weights = OptionalInput(like=weight)
    mode = Attr(str, default="mean", choices=("sum", "mean", "max"))
    scale_grad_by_freq = Attr(bool, default=False)
    sparse = Attr(bool, default=False)
    include_last_offset = Attr(bool, default=False)
    padding_idx = Attr(int, default=-1)
    y = Output(like=weight)
    offset2bag = Output(like=indices)
    bag_size = Output(like=indices)
    max_indices = Output(like=indices)

    def infer(self) -> list[Dims]:
        if self.offsets is None:
            bags = self.shape_at_rank(self.indices, 2)[0]
        else:
            bags = dims.product(self.offsets.shape) - self.include_last_offset
        shape = self.non_negative([bags, self.shape_at_rank(self.weight, 2)[1]])
        return [shape, (dims.product(self.indices.shape),), (bags,), shape]

    def reference(
        self, weight: Array, indices: Array, offsets: Array | None, per_sample_weights: Array | None
    ) -> tuple[Array, ...]:
        if offsets is None:
            bounds = [bag * indices.shape[1] for bag in range(len(indices) + 1)]
        else:
            bounds = integers(offsets) + [indices.size] * (not self.include_last_offset)
        indices = checked(indices.ravel(), len(weight))
        rows = weight[indices]
        if per_sample_weights is not None:
            rows = rows * per_sample_weights.reshape(-1, 1)
        y = np.zeros((len(bounds) - 1, weight.shape[1]), weight.dtype)
        owners, sizes, winners = (np.zeros(shape, int) for shape in (indices.size, len(y), y.shape))
        for bag, (start, stop) in enumerate(itertools.pairwise(bounds)):
            members = start + np.flatnonzero(indices[start:stop] != self.padding_idx)
            owners[start:stop], sizes[bag] = bag, len(members)
            if len(members):
                y[bag] = getattr(rows[members], self.mode)(0)
                winners[bag] = indices[members[rows[members].argmax(0)]] * (self.mode == "max")
        return y, owners, sizes, winners
