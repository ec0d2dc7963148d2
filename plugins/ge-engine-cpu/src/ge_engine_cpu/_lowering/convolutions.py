"""Convolutions, whose results lie channels-last."""

import itertools
from typing import Any

from ge.graph import Dim, dims
from ge.ops.families import Convolutions, TransposedConvolutions, Window
from ge_engine_cpu._codegen.values import F32, Val
from ge_engine_cpu._kernels.fold import Fold
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.products import operand_type, product
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._lowering.windows import channels_last, image, windows
from ge_engine_cpu._lowering.winograd import convolve_by_winograd, suits_winograd
from ge_engine_cpu._tensors.formulas import Load, apply, cast
from ge_engine_cpu._tensors.views import View


@lowers(Convolutions)
def _convolution(lowering: Lowering, op: Convolutions) -> View:
    filter = lowering.view(op.filter).permuted(op.filter_axes)  # [out, in / groups, *kernel]
    dtype = operand_type(lowering, filter, filter.shape[1])
    x, y = image(lowering, lowering.view(op.x), op.data_axes, dtype), _result(op)
    if op.groups == 1 and dtype == F32 and suits_winograd(op.window, filter, y):
        convolve_by_winograd(lowering, x, filter, op.window, y)
    else:
        taps = windows(lowering, x, op.window, y.shape[1:-1], 0)
        by_group = filter.split(0, op.groups, filter.shape[0] // op.groups)
        _convolve(lowering, taps, by_group, y)
    return _with_bias(lowering, op, y)


@lowers(TransposedConvolutions)
def _transposed_convolution(lowering: Lowering, op: TransposedConvolutions) -> View:
    """Outputs a stride apart use the same taps, so each such phase is a plain convolution."""
    window, y = op.window, _result(op)
    filter = lowering.view(op.filter).permuted(op.filter_axes)  # [in, out / groups, *kernel]
    filter = filter.split(0, op.groups, filter.shape[0] // op.groups)
    filter = filter.permuted([0, 2, 1, *range(3, filter.rank)])
    befores: Any = [before for before, _ in window.pads]
    if set(window.dilations) != {1} or dims.symbols([*window.kernel, *befores]) or min(befores) < 0:
        raise Unsupported
    x = image(
        lowering, lowering.view(op.x), op.data_axes, operand_type(lowering, filter, filter.shape[2])
    )
    # One padded image serves every phase: position q of it sees inputs q, q - 1, ...
    depths: Any = tuple(map(dims.ceil_div, window.kernel, window.strides))
    reach = tuple(
        map(dims.ceil_div, map(sum, zip(y.shape[1:-1], befores, strict=True)), window.strides)
    )
    ones = (1,) * len(depths)
    every = windows(
        lowering, x, Window(depths, ones, ones, tuple((d - 1, 0) for d in depths)), reach, 0
    )
    for phases in itertools.product(*map(range, window.strides)):
        taps, weights, out = every, filter, y
        for axis, (phase, stride) in enumerate(zip(phases, window.strides, strict=True)):
            start = (phase - befores[axis]) % stride
            count = dims.ceil_div(y.shape[1 + axis] - start, stride)
            depth = dims.ceil_div(window.kernel[axis] - phase, stride)
            out = out.sliced(1 + axis, start, count, stride)
            taps = taps.sliced(1 + axis, (start + befores[axis]) // stride, count)
            taps = taps.sliced(1 + len(phases) + axis, depths[axis] - depth, depth)
            weights = weights.sliced(3 + axis, phase + (depth - 1) * stride, depth, -stride)
        _convolve(lowering, taps, weights, out)
    return _with_bias(lowering, op, y)


def _convolve(lowering: Lowering, taps: View, filter: View, y: View) -> None:
    """[batch, *places, *kernel, in] by [group, out, in, *kernel] into [batch, *places, out]."""
    groups, outputs, inputs, *kernel = filter.shape
    taps, y = taps.split(taps.rank - 1, groups, inputs), y.split(y.rank - 1, groups, outputs)
    places, kernel_axes = y.rank - 2, range(3, filter.rank)
    if inputs == 1 and groups != 1:  # depthwise: lanes go across the channels
        shape: tuple[Dim, ...] = (*y.shape, *kernel)
        inner = range(y.rank, len(shape))
        term = taps.permuted(range(taps.rank - 1)).placed([*range(places), *inner, places], shape)
        weights = lowering.copy(
            filter.permuted([0, 1, *kernel_axes]), [*range(2, 2 + len(kernel)), 1, 0], F32
        )
        weights = weights.placed([places, places + 1, *inner], shape)
        lowering.add(
            Fold(
                out=y,
                kind="sum",
                dtype=F32,
                inner=tuple(kernel),
                term=Load(term),
                weight=Load(weights),
            )
        )
        return
    a = taps.permuted([-2, *range(taps.rank - 2), -1])
    product(
        lowering,
        a,
        filter.permuted([0, *kernel_axes, 2, 1]),
        y.permuted([-2, *range(places), -1]),
        1,
    )


def _result(op: Convolutions | TransposedConvolutions) -> View:
    return View.temporary(F32, [op.node.shape[axis] for axis in channels_last(op.data_axes)])


def _with_bias(lowering: Lowering, op: Convolutions | TransposedConvolutions, y: View) -> View:
    y = y.unpermuted(channels_last(op.data_axes))
    total: Any = Load(y)
    if op.bias is not None:
        bias = lowering.formula(op.bias, y.shape, [op.data_axes[1]])
        total = apply(Val.__add__, total, cast(bias, F32))
    return lowering.compute(total, op.node.outputs[0].dtype, y.shape)
