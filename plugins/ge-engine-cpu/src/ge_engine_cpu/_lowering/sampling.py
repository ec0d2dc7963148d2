"""Reading an image at the points of a grid."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from ge.graph import dims
from ge_engine_cpu._codegen.values import F32, I64, Val, intrinsic, maximum, minimum, select
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._lowering.windows import channels_last, image
from ge_engine_cpu._tensors.formulas import Formula, Load, Lookup, Number, Size, apply, cast
from ge_engine_cpu._tensors.views import View


@lowers("GridSampler2D")
def _grid_sample(lowering: Lowering, op: Any) -> View:
    """The result lies channels-last, so that a point's arithmetic serves whole vectors."""
    if op.interpolation_mode == "bicubic" or op.padding_mode == "reflection":
        raise Unsupported("its kernel has no bicubic mode and no reflection padding")
    if (op.x.dtype, op.grid.dtype) != (F32, F32):
        raise Unsupported("its kernel is for float32")
    axes = op.data_axes
    x, grid = image(lowering, lowering.view(op.x), axes), lowering.view(op.grid)
    if not all(dims.is_at_most(1, size) for size in x.shape[1:3]):
        # Where it may have no pixels, a border of zeros gives the reads somewhere to go.
        source = lowering.padded(x, [(0, 0), (0, 1), (0, 1), (0, 0)], Number(0, F32), range(4))
    else:
        source = x
    shape = (*grid.shape[:3], x.shape[3])
    corner = source.permuted([0, 3]).resized((shape[0], shape[3])).placed([0, 3], shape)
    rows, columns = (
        [*_taps(op, Load(grid.sliced(3, 2 - axis, 1).broadcast(shape)), Size(x.shape[axis]))]
        for axis in (1, 2)  # a grid has the width first
    )
    terms = []
    for (row, row_weight, has_row), (column, weight, has_column) in itertools.product(
        rows, columns
    ):
        steps = map(Size, source.strides[1:3])
        pixel = Lookup(
            corner, apply(lambda y, x, down, across: y * down + x * across, row, column, *steps)
        )
        terms.append(apply(_share, pixel, row_weight, weight, has_row, has_column))
    total = apply(lambda *terms: functools.reduce(Val.__add__, terms), *terms)
    y = lowering.write(View.temporary(F32, shape), total)
    return y.unpermuted(channels_last(axes))


def _taps(op: Any, coordinate: Formula, size: Formula) -> Iterator[tuple[Formula, ...]]:
    """Along one axis: each neighbour's safe index, its weight, and whether it is in the image."""

    def place_of(coordinate: Val, size: Val) -> Val:
        n = size.to(F32)
        place = (
            (coordinate + 1) / 2 * (n - 1) if op.align_corners else ((coordinate + 1) * n - 1) / 2
        )
        if op.padding_mode == "border":
            place = minimum(maximum(place, 0), n - 1)
        return select(place > -2, minimum(place, n + 1), -2)  # NaN is outside too

    def neighbour(offset: int, place: Val) -> Val:
        return intrinsic("rint", place) if nearest else intrinsic("floor", place) + offset

    place, nearest = apply(place_of, coordinate, size), op.interpolation_mode == "nearest"
    for offset in range(1 if nearest else 2):
        tap = apply(functools.partial(neighbour, offset), place)
        index = cast(tap, I64)
        yield (
            apply(lambda index, size: maximum(minimum(index, size - 1), 0), index, size),
            apply(lambda tap, place: 1 - abs(tap - place) * (not nearest), tap, place),
            apply(lambda index, size: (index >= 0) & (index < size), index, size),
        )


def _share(pixel: Val, row_weight: Val, weight: Val, has_row: Val, has_column: Val) -> Val:
    return select(has_row & has_column, pixel, 0) * (row_weight * weight)
