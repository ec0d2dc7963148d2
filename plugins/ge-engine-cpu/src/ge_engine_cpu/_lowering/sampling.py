"""Reading an image at the points of a grid."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from ge.graph import dims
from ge.ops import library
from ge_engine_cpu._codegen.values import F32, I64, Val, intrinsic, maximum, minimum, select
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._lowering.windows import channels_last, image
from ge_engine_cpu._tensors.formulas import Formula, Load, Lookup, Number, Size, apply, cast
from ge_engine_cpu._tensors.views import View

_GridSampler: TypeAlias = library.GridSampler2D | library.GridSampler3D


@lowers(library.GridSampler2D, library.GridSampler3D)
def _grid_sample(lowering: Lowering, op: _GridSampler) -> View:
    """The result lies channels-last, so that a point's arithmetic serves whole vectors."""
    if op.interpolation_mode == "bicubic" or op.padding_mode == "reflection":
        raise Unsupported("its kernel has no bicubic mode and no reflection padding")
    if (op.x.dtype, op.grid.dtype) != (F32, F32):
        raise Unsupported("its kernel is for float32")
    axes = op.data_axes
    x, grid = image(lowering, lowering.view(op.x), axes), lowering.view(op.grid)
    source, last = x, x.rank - 1
    if not all(dims.is_at_most(1, size) for size in x.shape[1:last]):
        # Where it may have no pixels, a border of zeros gives the reads somewhere to go.
        borders = [(0, 0), *[(0, 1)] * (last - 1), (0, 0)]
        source = lowering.padded(x, borders, Number(0, F32), range(x.rank))
    shape = (*grid.shape[:last], x.shape[last])
    origin = source.permuted([0, last]).resized((shape[0], shape[last])).placed([0, last], shape)
    coordinates = (grid.sliced(last, last - 1 - axis, 1) for axis in range(1, last))  # width first
    taps = (
        [*_taps(op, Load(coordinate.broadcast(shape)), Size(size))]
        for coordinate, size in zip(coordinates, x.shape[1:last], strict=True)
    )
    terms = []
    for corner in itertools.product(*taps):
        indexes, weights, insides = zip(*corner, strict=True)
        steps = zip(indexes, map(Size, source.strides[1:last]), strict=True)
        pixel = Lookup(origin, _folded(Val.__add__, (apply(Val.__mul__, *pair) for pair in steps)))
        inside, weight = _folded(Val.__and__, insides), _folded(Val.__mul__, weights)
        terms.append(apply(_share, pixel, inside, weight))
    y = lowering.write(View.temporary(F32, shape), _folded(Val.__add__, terms))
    return y.unpermuted(channels_last(axes))


def _folded(combine: Callable[[Val, Val], Val], terms: Iterable[Formula]) -> Formula:
    return apply(lambda *values: functools.reduce(combine, values), *terms)


def _taps(op: _GridSampler, coordinate: Formula, size: Formula) -> Iterator[tuple[Formula, ...]]:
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


def _share(pixel: Val, inside: Val, weight: Val) -> Val:
    return select(inside, pixel, 0) * weight
