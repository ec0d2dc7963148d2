"""Operators that turn indices into values, or values into indices."""

import numpy as np

from ge.graph import Array, DataType, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    FLOATS,
    INTEGERS,
    Attr,
    Builder,
    DynamicInput,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    operator,
)
from ge.ops._library._composing import positions
from ge.ops._library._indices import advanced_index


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

    def expand(self, op: Builder, x: Term, on_value: Term, off_value: Term) -> Term:
        (depth,) = self.sizes("depth")
        hot = (x.astype(np.int64)[..., None] == positions(op, depth)).moveaxis(-1, self.axis)
        return op.SelectV2(hot, on_value.reshape(), off_value.reshape())


@operator
class NonZero(Operator):
    """The coordinates of the non-zero elements: [rank, count], or [count, rank] if `transpose`."""

    widens = True

    x = Input()
    transpose = Attr(bool, default=False)
    dtype = Attr(DataType, default=DataType.DT_INT64)
    y = Output(dtype=dtype)

    def infer(self) -> Dims:
        elements = self.x.constant
        count = dims.fresh() if elements is None else int(np.count_nonzero(elements))
        try:
            shape: Dims = count, self.x.rank
        except Unknown:
            shape = count, dims.fresh()
        return shape[:: 1 if self.transpose else -1]

    def reference(self, x: Array) -> Array:
        return np.argwhere(x) if self.transpose else np.argwhere(x).T


@operator
class Where(Operator):
    """The coordinates of the non-zero elements, as [count, rank]. `SelectV2` is the select."""

    widens = True

    x = Input()
    y = Output(dtype=np.int64)

    def expand(self, op: Builder, x: Term) -> Term:
        return op.NonZero(x, transpose=True)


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

    def expand(
        self,
        op: Builder,
        weight: Term,
        indices: Term,
        offsets: Term | None,
        per_sample_weights: Term | None,
    ) -> tuple[Term, ...]:
        (bags, width), count = self.y.shape, indices.size
        places, flat = positions(op, count), indices.reshape(count).astype(np.int64)
        if offsets is None:
            owners = places // indices.shape[1]
        else:
            starts = op.Minimum(offsets.reshape(offsets.size).astype(np.int64), count)
            zeros = op.term(0).broadcast_to(count + 1)
            begun = op.ScatterElements(zeros, starts, op.OnesLike(starts), reduction="add")
            owners = op.Cumsum(begun, 0)[:count] - 1
        rows = op.GatherV2(weight, flat, 0, negative_index_support=True)
        flat = op.SelectV2(flat < 0, flat + weight.shape[0], flat)
        if per_sample_weights is not None:
            rows = rows * per_sample_weights.reshape(count, 1)
        has_bag = (owners >= 0) & (owners < bags)
        homes = op.SelectV2(has_bag & (flat != self.padding_idx), owners, bags)[:, None]

        def by_bag(items: Term, reduction: str, first: float) -> Term:
            """What belongs to no bag goes to a spare one."""
            blank = op.term(first, items.dtype).broadcast_to(bags + 1, items.shape[1])
            return op.ScatterElements(
                blank, homes.broadcast_to(*items.shape), items, reduction=reduction
            )

        sizes = by_bag(op.OnesLike(homes), "add", 0)[:bags]
        winners = op.term(0).broadcast_to(bags, width)
        if self.mode == "max":
            y = by_bag(rows, "max", -np.inf)
            wins = (rows == op.GatherV2(y, homes[:, 0], 0)) | op.IsNan(rows)
            first = by_bag(op.SelectV2(wins, places[:, None], count), "min", dims.MAX_SIZE)[:bags]
            winners = op.GatherV2(op.concat([flat, [0]]), op.Minimum(first, count), 0)
            y = op.SelectV2(sizes == 0, 0, y[:bags])
        else:
            y = by_bag(rows, "add", 0)[:bags]
            y = y / op.Maximum(sizes, 1).astype(y.dtype) if self.mode == "mean" else y
        return y, op.SelectV2(has_bag, owners, 0), sizes[:, 0], winners
