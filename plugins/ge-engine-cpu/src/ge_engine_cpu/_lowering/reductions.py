"""Reductions and pools: both fold over axes of a view."""

from collections.abc import Sequence
from typing import Any

from ge.graph import Dims, DType, dims, is_float
from ge.ops import axis_of, library
from ge.ops.families import AveragePools, MaxPools, Reductions, Window
from ge_engine_cpu._codegen.narrow_floats import between_operators, in_registers
from ge_engine_cpu._codegen.values import F32, I64, Val, maximum, minimum, select
from ge_engine_cpu._kernels.fold import Fold, identity
from ge_engine_cpu._kernels.sequences import RunningSum
from ge_engine_cpu._lowering.context import Lowering, Unsupported, elements, is_fixed
from ge_engine_cpu._lowering.quantized import Quantized, quantized
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._lowering.windows import channels_last, image, windows
from ge_engine_cpu._tensors.formulas import RESULT, Formula, Load, Number, Size, apply, position
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View, fullest

_SMALL_WINDOW = 49  # taps; these are worth having as a plain number where the image varies


def reduce(lowering: Lowering, kind: str, term: Formula, dtype: DType, axes: Sequence[int]) -> View:
    """`term` folded over `axes`, which stay at length 1. `kind` may also be "mean"."""
    model = fullest(term.views)
    assert model is not None
    shape, kept = model.shape, [axis for axis in range(model.rank) if axis not in axes]
    kept_shape = [1 if axis in axes else size for axis, size in enumerate(shape)]
    out = View.temporary(in_registers(dtype), kept_shape, model.order)
    inner = tuple(shape[axis] for axis in axes)
    lowering.add(
        Fold(
            out=out.permuted(kept),
            kind="sum" if kind == "mean" else kind,
            dtype=out.dtype,
            inner=inner,
            term=term.with_views(lambda view: view.permuted([*kept, *axes])),
            epilogue=_divided(RESULT, Size(dims.product(inner))) if kind == "mean" else RESULT,
        )
    )
    return out


def _divided(total: Formula, count: Formula) -> Formula:
    return apply(lambda total, count: total / count.to(total.dtype), total, count)


@lowers(Reductions)
def _reduction(lowering: Lowering, op: Reductions) -> View:
    dtype, kind = op.y.dtype, op.kind
    logical = kind in ("all", "any")
    if dtype != op.x.dtype or (kind == "mean" and not is_float(dtype)):
        raise Unsupported
    if kind not in ("max", "min") and logical != (dtype.kind == "b"):
        raise Unsupported
    y = reduce(lowering, kind, Load(lowering.view(op.x)), dtype, op.reduced_axes)
    return lowering.reshaped(lowering.compute(Load(y), dtype, y.shape), op.y.shape)


@lowers(library.ArgMaxV2, library.ArgMaxD, library.ArgMin)
def _search(lowering: Lowering, op: library.ArgMaxV2 | library.ArgMaxD | library.ArgMin) -> View:
    """The extreme first, and then the first place that holds it."""
    x, axis = lowering.view(op.x), axis_of(op.integer("dimension"), op.x.rank)
    best = reduce(lowering, op.kind, Load(x), x.dtype, [axis])

    def candidate(x: Val, best: Val, place: Val) -> Val:
        return select(x.equals(best) | x.differs(x), place, dims.MAX_SIZE)

    places = apply(candidate, Load(x), Load(best.broadcast(x.shape)), position(x.shape, axis))
    first = reduce(lowering, "min", places, I64, [axis]).with_axes(axis)
    return lowering.compute(Load(first), op.y.dtype, first.shape)


@lowers(library.Cumsum, library.OnnxCumProd)
def _running_sum(lowering: Lowering, op: library.Cumsum | library.OnnxCumProd) -> View:
    x, axis = lowering.view(op.x), axis_of(op.integer("axis"), op.x.rank)
    y = View.temporary(between_operators(x.dtype), x.shape, x.order)
    size, last = x.shape[axis], [*(other for other in range(x.rank) if other != axis), axis]
    source, out = (
        (view.sliced(axis, size - 1, size, -1) if op.reverse else view).permuted(last)
        for view in (x, y)
    )
    multiplies = isinstance(op, library.OnnxCumProd)
    lowering.add(RunningSum(out=out, x=source, exclusive=op.exclusive, multiplies=multiplies))
    return y


@lowers(MaxPools, library.MaxPoolWithArgmaxV1)
def _max_pool(lowering: Lowering, op: MaxPools) -> View:
    y = _pool(lowering, op, "max")
    return lowering.compute(Load(y), op.y.dtype, y.shape).unpermuted(channels_last(op.data_axes))


@lowers(AveragePools)
def _average_pool(lowering: Lowering, op: AveragePools) -> View:
    if not is_float(op.y.dtype):
        raise Unsupported
    y, window = _pool(lowering, op, "sum"), op.window
    count: Formula = Size(op.divisor or 1)
    for axis in range(0 if op.divisor else len(window.kernel)):
        size = op.x.shape[op.data_axes[2 + axis]]
        count = apply(
            Val.__mul__, count, _counted_taps(window, axis, size, y.shape, op.counts_padding)
        )
    mean = lowering.compute(_divided(Load(y), count), op.y.dtype, y.shape)
    return mean.unpermuted(channels_last(op.data_axes))


@lowers(library.AdaptiveAvgPool2d)
def _adaptive_pool(lowering: Lowering, op: library.AdaptiveAvgPool2d) -> View:
    """Where the cells are all of one size."""
    x, y, axes = lowering.view(op.x), op.y, list[int]()
    for axis in range(x.rank):
        if op.x.shape[axis] != y.shape[axis]:
            if y.shape[axis] == 0 or op.x.shape[axis] % y.shape[axis] != 0:
                raise Unsupported
            x = x.split(axis + len(axes), y.shape[axis], op.x.shape[axis] // y.shape[axis])
            axes.append(axis + len(axes) + 1)
    means = reduce(lowering, "mean", Load(x), x.dtype, axes)
    means = means.permuted(axis for axis in range(x.rank) if axis not in axes)
    return lowering.compute(Load(means), y.dtype, y.shape)


def _pool(lowering: Lowering, op: MaxPools | AveragePools, kind: str) -> View:
    """The sum or maximum of each window, as [batch, *places, channel]."""
    narrow = _pooled_steps(lowering, op, kind)
    x = image(lowering, narrow.steps if narrow else lowering.view(op.x), op.data_axes)
    counts = tuple(op.y.shape[axis] for axis in op.data_axes[2:])
    window = op.window
    if typical(dims.product(window.kernel)) > _SMALL_WINDOW:
        window = window.within(x.shape[1:-1])  # with `ceil_mode`, a huge one means a global pool
    fill = narrow.zero_point if narrow and kind == "sum" else None
    taps = windows(lowering, x, window, counts, fill or Number(identity(kind, x.dtype), x.dtype))
    kernel_axes = range(len(counts) + 1, taps.rank - 1)
    if narrow and kind == "sum":
        y = reduce(lowering, kind, narrow.with_steps(taps).real(), F32, kernel_axes)
    else:
        y = reduce(lowering, kind, Load(taps), x.dtype, kernel_axes)
        y = lowering.compute(narrow.with_steps(y).real(), F32, y.shape) if narrow else y
    return y.permuted([*range(len(counts) + 1), -1])


def _pooled_steps(lowering: Lowering, op: MaxPools | AveragePools, kind: str) -> Quantized | None:
    """The 8-bit integers that the input is dequantised from, if the pool can read those instead."""
    found = quantized(lowering, op.x) if is_float(op.x.dtype) else None
    if found is None or not found.is_per_tensor:
        return None
    if kind == "sum":
        return found
    # The largest step must be the largest value, and no window may hold only padding.
    scale, window = found.scale and found.scale.permuted([]), op.window
    rising = scale is None or (is_fixed(scale) and elements(scale) > 0)
    pads = zip(window.pads, window.kernel, strict=True)
    covered = all(dims.is_at_most(pad + 1, size) for pair, size in pads for pad in pair)
    return found if rising and covered and set(window.dilations) == {1} else None


def _counted_taps(window: Window, axis: int, size: Any, shape: Dims, with_padding: bool) -> Formula:
    """How many of each window's taps along one axis lie on the image, or on it and its padding."""
    (before, after), stride, step = window.pads[axis], window.strides[axis], window.dilations[axis]
    low, high = (0, before + size + after) if with_padding else (before, before + size)
    reach = (shape[1 + axis] - 1) * stride + window.extents[axis]
    if low == 0 and dims.is_at_most(reach, high):
        return Size(window.kernel[axis])

    def count(place: Val, taps: Val, *limits: Val) -> Val:
        first, end = (maximum(limit - place * stride + (step - 1), 0) // step for limit in limits)
        return maximum(minimum(end, taps) - first, 0)

    return apply(count, position(shape, 1 + axis), *map(Size, (window.kernel[axis], low, high)))
