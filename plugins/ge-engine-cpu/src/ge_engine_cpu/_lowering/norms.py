"""Softmax and the norms: one pass over contiguous rows where there are such, else reductions."""

from collections.abc import Callable, Sequence
from typing import Any

from ge.graph import Value, dims
from ge.ops.families import BatchNorms, GroupNorms, InstanceNorm, LayerNorms, RmsNorm, Softmaxes
from ge_engine_cpu._codegen import math
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32, Val, intrinsic, select
from ge_engine_cpu._kernels.rows import Normalize, RowStep, Softmax
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.reductions import reduce
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import Formula, Load, apply, cast
from ge_engine_cpu._tensors.views import View


@lowers(Softmaxes)
def _softmax(lowering: Lowering, op: Softmaxes) -> View:
    x, axes, dtype = lowering.view(op.source), op.normalized_axes, op.node.outputs[0].dtype
    y = None if op.logarithmic else _by_rows(lowering, Softmax, x, axes)
    if y is not None:
        return lowering.compute(Load(y), dtype, x.shape)
    peak = reduce(lowering, "max", Load(x), x.dtype, axes)
    shifted = apply(Val.__sub__, Load(x), Load(peak.broadcast(x.shape)))

    def summed(function: Callable[[Val], Val]) -> Formula:
        return Load(reduce(lowering, "sum", apply(function, shifted), x.dtype, axes))

    finish: Callable[..., Val]
    if op.logarithmic:  # the peak's own 1 stays out of the sum, where it would drown small terms
        rest = summed(lambda s: select(s.equals(0), 0, math.exp(s)))
        peaks = summed(lambda s: s.equals(0).to(s.dtype))
        total, finish = apply(lambda a, b: math.log1p(a + (b - 1)), rest, peaks), Val.__sub__
    else:
        total, finish = summed(math.exp), lambda s, total: math.exp(s) / total
    per_row = Load(lowering.compute(total, peak.dtype, peak.shape).broadcast(x.shape))
    return lowering.compute(apply(finish, shifted, per_row), dtype, x.shape)


@lowers(LayerNorms, RmsNorm)
def _layer_norm(lowering: Lowering, op: LayerNorms | RmsNorm) -> View:
    x = lowering.view(op.x)
    y = _standardized(
        lowering, x, range(op.first_axis, x.rank), op.epsilon, isinstance(op, LayerNorms)
    )
    return _affine(lowering, op, y, op.gamma, getattr(op, "beta", None), None)


@lowers(InstanceNorm, GroupNorms)
def _group_norm(lowering: Lowering, op: InstanceNorm | GroupNorms) -> View:
    x, axis = lowering.view(op.x), op.channel_axis
    groups = op.num_groups if isinstance(op, GroupNorms) else x.shape[axis]
    split = x.split(axis, groups, 1 if groups == x.shape[axis] else x.shape[axis] // groups)
    axes = [other for other in range(1, split.rank) if other != axis]
    y = _standardized(lowering, split, axes, op.epsilon, centred=True)
    whole = lowering.reshaped(lowering.compute(y, in_registers(x.dtype), split.shape), x.shape)
    return _affine(lowering, op, Load(whole), op.gamma, op.beta, [axis])


@lowers(BatchNorms)
def _batch_norm(lowering: Lowering, op: BatchNorms) -> View:
    scale, offset, mean, variance = op.parameters
    if op.uses_batch_statistics or mean is None or variance is None:
        raise Unsupported
    shape, axes, dtype = op.x.shape, [op.channel_axis], in_registers(op.x.dtype)
    spread = cast(lowering.formula(variance, variance.shape), dtype)
    inverse = lowering.compute(_inverse_deviation(spread, op.epsilon), dtype, variance.shape)
    centre = cast(lowering.formula(mean, shape, axes), dtype)
    terms = lowering.formula(op.x, shape), centre, Load(inverse.placed(axes, shape))
    return _affine(lowering, op, apply(lambda x, m, r: (x - m) * r, *terms), scale, offset, axes)


def _by_rows(
    lowering: Lowering, step: type[RowStep], x: View, axes: Sequence[int], **fields: Any
) -> View | None:
    """Use a row kernel, if `axes` are one contiguous run of float32."""
    order = [*(a for a in x.order if a not in axes), *(a for a in x.order if a in axes)]
    kept = x.rank - len(axes)
    ordered = x.permuted(order)
    rows = ordered.reshaped((*ordered.shape[:kept], dims.product(ordered.shape[kept:])))
    if rows is None or rows.strides[-1] != 1 or in_registers(x.dtype) != F32:
        return None
    out = lowering.add(step(out=View.temporary(F32, rows.shape), x=rows, **fields))
    return View.over(out.buffer, x.shape, order)


def _standardized(
    lowering: Lowering, x: View, axes: Sequence[int], epsilon: float, centred: bool
) -> Formula:
    if (y := _by_rows(lowering, Normalize, x, axes, epsilon=epsilon, centred=centred)) is not None:
        return Load(y)
    deviation: Formula = Load(x)
    if centred:
        mean = reduce(lowering, "mean", deviation, x.dtype, axes)
        deviation = apply(Val.__sub__, deviation, Load(mean.broadcast(x.shape)))
    variance = reduce(lowering, "mean", apply(lambda d: d * d, deviation), x.dtype, axes)
    inverse = lowering.compute(
        _inverse_deviation(Load(variance), epsilon), variance.dtype, variance.shape
    )
    return apply(Val.__mul__, deviation, Load(inverse.broadcast(x.shape)))


def _inverse_deviation(variance: Formula, epsilon: float) -> Formula:
    return apply(lambda v: 1.0 / intrinsic("sqrt", v + epsilon), variance)


def _affine(
    lowering: Lowering,
    op: LayerNorms | RmsNorm | InstanceNorm | GroupNorms | BatchNorms,
    y: Formula,
    scale: Value | None,
    offset: Value | None,
    axes: list[int] | None,
) -> View:
    shape = op.x.shape
    for combine, value in ((Val.__mul__, scale), (Val.__add__, offset)):
        if value is not None:
            if axes is not None and value.rank != len(axes):
                raise Unsupported
            y = apply(
                combine, y, cast(lowering.formula(value, shape, axes), in_registers(op.x.dtype))
            )
    return lowering.compute(y, op.y.dtype, shape)
