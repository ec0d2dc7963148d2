"""Finding the elements that are not zero, and the maxima of regions."""

import numpy as np

from ge.ops import library
from ge_engine_cpu.language import (
    Kernel,
    Plan,
    Tensor,
    Val,
    floor,
    kernel_for,
    maximum,
    minimum,
    select,
)


@kernel_for(library.NonZero)
def non_zero(op: library.NonZero, plan: Plan) -> Tensor:
    x, rank = plan.input(op.x), op.x.rank
    if rank == 0 or op.x.constant is not None:
        raise NotImplementedError("its input is a scalar or a constant")
    rows, total = plan.empty(op.y.dtype, [x.size, rank]), plan.empty(np.int64, [])

    @plan.kernel(cycles=x.size * 2, read_once=[x])
    def list_coordinates(k: Kernel) -> None:
        count = k.variable(0)

        def visit(*place: Val) -> None:
            if len(place) < rank:
                for index in k.range(x.shape[len(place)]):
                    visit(*place, index)
                return
            for axis, index in enumerate(place):  # a zero's row is overwritten by the next
                rows[count.value, axis] = index
            count.value += x[place].differs(0).to(np.int64)

        visit()
        total[()] = count.value

    return rows.truncated(0, total) if op.transpose else rows.transposed([1, 0]).truncated(1, total)


@kernel_for(library.OnnxMaxRoiPool)
def max_roi_pool(op: library.OnnxMaxRoiPool, plan: Plan) -> Tensor:
    x, rois = plan.vectorised_along(plan.input(op.x), 1), plan.input(op.rois)
    y = plan.output(op.y, [0, 2, 3, 1])
    if x.dtype == np.float64:
        raise NotImplementedError("it has no code for float64")

    @plan.kernel(cycles=y.size * 4)
    def pool_regions(k: Kernel) -> None:
        def corner(number: Val) -> Val:
            scaled = number * op.spatial_scale
            return select(scaled < 0, -floor(0.5 - scaled), floor(scaled + 0.5))

        def bounds(region: Val, axis: int, cell: Val) -> list[Val]:
            first, last = (corner(rois[region, column - axis]) for column in (4, 6))
            width = maximum(last - first + 1, 1) / op.pooled_shape[axis - 2]
            edges = floor(cell.to(np.float32) * width), -floor(-(cell + 1).to(np.float32) * width)
            size = k.size(x.shape[axis])
            return [minimum(maximum((edge + first).to(np.int64), 0), size) for edge in edges]

        for region, row, column in k.parallel(y.shape[0], *y.shape[2:]):
            image = k.checked(rois[region, 0], x.shape[0], negative=True)
            (top, bottom), (left, right) = bounds(region, 2, row), bounds(region, 3, column)
            for channels in k.vectors(x.shape[1]):
                best = k.variable(-np.inf, vector=True)
                for down in k.range(bottom, start=top):
                    for across in k.range(right, start=left):
                        best.value = maximum(best.value, x[image, channels, down, across])
                is_empty = (bottom <= top) | (right <= left)
                y[region, channels, row, column] = select(is_empty, 0, best.value)

    return y
