"""The scatters: a copy of the data, and then one kernel that applies the updates to it.

Updates that may meet at one element are applied in order by one thread, so the last wins, and sums
do not depend on the number of threads.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from ge.graph import Dim, dims
from ge.ops import axis_of, library
from ge_engine_cpu.language import Kernel, Plan, Tensor, Val, kernel_for, maximum, minimum

_Target: TypeAlias = Callable[[Kernel, Sequence[Val]], Sequence[Val]]
"""From an index of the updates, the index in the data. It leaves out the axes of a slice."""

_REDUCTIONS: dict[str, Callable[[Val, Val], Val]] = {
    "add": operator.add,
    "mul": operator.mul,
    "max": maximum,
    "min": minimum,
}
_ON_BOOLS = {"add": "max", "mul": "min"}
_BLOCK = 1024  # elements of a slice's last axis in one task


def _scatter(
    plan: Plan,
    y: Tensor,
    updates: Tensor,
    target: _Target,
    reduction: str = "none",
    *,
    batch_axes: int = 0,
    slice_axes: int = 0,
) -> Tensor:
    """Apply `updates` to `y` in place.

    The updates' first `batch_axes` and last `slice_axes` map one to one onto the data's, so threads
    share those, and vectors run along a slice.
    """
    shape, rank = updates.shape, len(updates.shape)
    batch, ordered = shape[:batch_axes], shape[batch_axes : rank - slice_axes]
    if y.dtype.kind == "b":
        reduction = _ON_BOOLS.get(reduction, reduction)

    def apply(to: tuple[Any, ...], source: tuple[Any, ...]) -> None:
        update = updates[source]
        y[to] = update if reduction == "none" else _REDUCTIONS[reduction](y[to], update)

    @plan.kernel(cycles=updates.size // 4 + dims.product(batch + ordered) * 4, read_once=[updates])
    def scatter(k: Kernel) -> None:
        if not slice_axes:
            for outer in k.parallel(*batch):
                for index in _nested(k, ordered, outer):
                    apply(tuple(target(k, index)), index)
            return
        *planes, width = shape[rank - slice_axes :]
        for *task, block in k.parallel(*batch, *planes, dims.ceil_div(width, _BLOCK)):
            plane, end = task[batch_axes:], minimum((block + 1) * _BLOCK, k.size(width))
            for index in _nested(k, ordered, tuple(task[:batch_axes])):
                to = target(k, index)
                for lanes in k.vectors(end, start=block * _BLOCK):
                    apply((*to, *plane, lanes), (*index, *plane, lanes))

    return y


def _nested(k: Kernel, sizes: Sequence[Dim], outer: tuple[Val, ...]) -> Iterator[tuple[Val, ...]]:
    """`outer` followed by every index below `sizes`, in row-major order."""
    if not sizes:
        yield outer
        return
    for index in k.range(sizes[0]):
        yield from _nested(k, sizes[1:], (*outer, index))


def _by_elements(
    plan: Plan, data: Tensor, indices: Tensor, updates: Tensor, axis: int, reduction: str
) -> Tensor:
    """Each update keeps its own place, but for its index along `axis`."""
    others = [other for other in range(len(data.shape)) if other != axis]
    fits = all(dims.is_at_most(indices.shape[other], data.shape[other]) for other in others)

    def target(k: Kernel, index: Sequence[Val]) -> list[Val]:
        place = [
            i if fits or n == axis else k.checked(i, data.shape[n]) for n, i in enumerate(index)
        ]
        place[axis] = k.checked(indices[tuple(index)], data.shape[axis], negative=True)
        return place

    return _scatter(plan, plan.copy(data), updates, target, reduction, batch_axes=axis)


def _by_coordinates(
    plan: Plan, y: Tensor, indices: Tensor, updates: Tensor, reduction: str
) -> Tensor:
    """The last axis of `indices` holds the coordinates of a slice."""
    depth = indices.shape[-1]
    if not isinstance(depth, int):
        raise NotImplementedError("the length of its coordinates varies")

    def target(k: Kernel, index: Sequence[Val]) -> list[Val]:
        return [k.checked(indices[*index, n], y.shape[n], negative=True) for n in range(depth)]

    return _scatter(plan, y, updates, target, reduction, slice_axes=len(y.shape) - depth)


@kernel_for(library.ScatterElements)
def scatter_elements(op: library.ScatterElements, plan: Plan) -> Tensor:
    data, indices, updates = map(plan.input, (op.data, op.indices, op.updates))
    updates = updates.leading(indices.shape)  # inference has required that there are enough
    return _by_elements(plan, data, indices, updates, axis_of(op.axis, op.data.rank), op.reduction)


@kernel_for(library.TensorScatterUpdate, library.ScatterNdUpdate, library.OnnxScatterND)
def scatter_slices(
    op: library.TensorScatterUpdate | library.ScatterNdUpdate | library.OnnxScatterND, plan: Plan
) -> Tensor:
    data, indices, updates = map(plan.input, filter(None, op.node.inputs))
    return _by_coordinates(
        plan, plan.copy(data), indices, updates, getattr(op, "reduction", "none")
    )


@kernel_for(library.ScatterNd)
def scatter_into_zeros(op: library.ScatterNd, plan: Plan) -> Tensor:
    updates = plan.input(op.x)
    if op.shape.content is None:
        raise NotImplementedError("its shape is known only at run time")
    zeros = plan.copy(plan.constant(0, updates.dtype).broadcast(op.y.shape))
    return _by_coordinates(plan, zeros, plan.input(op.indices), updates, "add")


@kernel_for(library.Scatter)
def scatter_entries(op: library.Scatter, plan: Plan) -> Tensor:
    data, indices, updates = map(plan.input, (op.var, op.indices, op.updates))
    axis, reduction = axis_of(op.axis, op.var.rank), op.reduce.replace("update", "none")
    if indices.shape == updates.shape:
        return _by_elements(plan, data, indices, updates, axis, reduction)
    entries, paired = updates.shape[0], len(indices.shape) == 2
    fits = all(data.shape[n] == size for n, size in enumerate(updates.shape) if n not in (0, axis))
    if axis == 0 or not fits or indices.shape not in ((entries,), (entries, 2)):
        raise NotImplementedError("its shapes may not fit each other")

    def target(k: Kernel, index: Sequence[Val]) -> list[Val]:
        entry, start = (
            (indices[index[0], n] for n in (0, 1)) if paired else (index[0], indices[index[0]])
        )
        place = start.to("int64") + index[axis]
        return [
            k.checked(entry, data.shape[0], negative=True),
            *index[1:axis],
            k.checked(place, data.shape[axis], negative=True),
        ]

    slice_axes = len(data.shape) - axis - 1
    return _scatter(plan, plan.copy(data), updates, target, reduction, slice_axes=slice_axes)


@kernel_for(library.InplaceIndexAdd)
def index_add(op: library.InplaceIndexAdd, plan: Plan) -> Tensor:
    data, updates, axis = plan.input(op.var), plan.input(op.updates), axis_of(op.axis, op.var.rank)
    indices = plan.input(op.indices).reshaped([dims.product(op.indices.shape)])
    if updates.shape != (*data.shape[:axis], indices.size, *data.shape[axis + 1 :]):
        raise NotImplementedError("its shapes may not fit each other")
    if op.alpha is not None:
        updates = plan.map(operator.mul, updates, plan.input(op.alpha).reshaped([]))

    def target(k: Kernel, index: Sequence[Val]) -> list[Val]:
        return [*index[:axis], k.checked(indices[index[axis]], data.shape[axis], negative=True)]

    y, slice_axes = plan.copy(data), len(data.shape) - axis - 1
    return _scatter(plan, y, updates, target, "add", batch_axes=axis, slice_axes=slice_axes)


@kernel_for(library.IndexPutV2)
def index_put(op: library.IndexPutV2, plan: Plan) -> Tensor:
    """NumPy's `x[indices] = value`, where the indexed axes are neighbours."""
    data, mask = plan.input(op.x), op.ints("indexed_sizes") or [1] * len(op.indices)
    taken = [axis for axis, flag in enumerate(mask) if flag]
    if any(value.dtype.kind == "b" for value in op.indices):
        raise NotImplementedError("an index is a mask")
    if not taken or taken != [*range(taken[0], taken[0] + len(op.indices))]:
        raise NotImplementedError("its indexed axes are not neighbours")
    first, end, places = taken[0], taken[-1] + 1, op.broadcast(v.shape for v in op.indices)
    shape = (*data.shape[:first], *places, *data.shape[end:])
    op.stretches(op.value.shape, shape, "the value does not fit what it replaces")
    if op.requirements:
        raise NotImplementedError("its shapes may not fit each other")
    indices = [plan.input(value).broadcast(places) for value in op.indices]

    def target(k: Kernel, index: Sequence[Val]) -> list[Val]:
        place, sizes = tuple(index[first:]), data.shape[first:end]
        found = (k.checked(i[place], n, negative=True) for i, n in zip(indices, sizes, strict=True))
        return [*index[:first], *found]

    y, updates = plan.copy(data), plan.input(op.value).broadcast(shape)
    reduction, slice_axes = "add" if op.accumulate else "none", len(data.shape) - end
    return _scatter(plan, y, updates, target, reduction, batch_axes=first, slice_axes=slice_axes)
