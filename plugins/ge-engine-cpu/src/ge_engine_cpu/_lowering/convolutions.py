"""Convolutions, whose results lie channels-last."""

import itertools
from dataclasses import replace
from typing import Any

from ge.graph import Dim, DType, dims
from ge.ops.families import Convolutions, TransposedConvolutions, Window
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._kernels.fold import Fold
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.operands import Traits, operands, with_bias
from ge_engine_cpu._lowering.products import centred, product
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._lowering.windows import channels_last, image, windows
from ge_engine_cpu._lowering.winograd import convolve_by_winograd, suits_winograd, winograd_tile
from ge_engine_cpu._tensors.formulas import Formula, Load, cast
from ge_engine_cpu._tensors.views import View


@lowers(Convolutions)
def _convolution(lowering: Lowering, op: Convolutions) -> View:
    """By Winograd's algorithm where that pays, else as a product over a view of windows."""
    depth_axes = tuple(range(1, op.filter.rank))
    traits = Traits(
        depthwise=op.filter.shape[op.filter_axes[1]] == 1 and op.groups != 1,
        # An image's three channels make no whole group of narrow elements, but a row of taps can.
        extensible=op.groups == 1 and op.window.dilations[-1] == 1,
        winograd=suits_winograd(op.window),
    )
    given = operands(
        lowering, op.x, op.filter, lambda w: w.permuted(op.filter_axes), depth_axes, traits
    )
    filter, y = given.weights, _result(op, given.sum_type)  # [out, in / groups, *kernel]
    x, window = image(lowering, given.left, op.data_axes, given.dtype), op.window
    if given.is_extended:
        x, window = _with_dense_rows(lowering, x), replace(window, kernel=filter.shape[2:])
    if tile := winograd_tile(lowering, window, given, op.groups, y):
        convolve_by_winograd(lowering, x, filter, op.groups, window, y, tile)
    else:
        taps = windows(lowering, x, window, y.shape[1:-1], given.padding)
        split = 0, op.groups, filter.shape[0] // op.groups
        zero = given.weight_zero and given.weight_zero.split(*split)
        _convolve(lowering, taps, filter.split(*split), y, zero)
    return _output(lowering, op, given.result(y, [y.rank - 1], _bias(lowering, op, y)), y)


def _with_dense_rows(lowering: Lowering, x: View) -> View:
    """The image, such that a row of taps has no gaps: in each channel's plane, or across all."""
    width = x.rank - 2
    return x if x.strides[width] == 1 and x.order[-1] == width else lowering.copy(x)


@lowers(TransposedConvolutions)
def _transposed_convolution(lowering: Lowering, op: TransposedConvolutions) -> View:
    """Outputs a stride apart use the same taps, so each such phase is a plain convolution."""
    window, y = op.window, _result(op, in_registers(op.x.dtype))
    filter = lowering.view(op.filter).permuted(op.filter_axes)  # [in, out / groups, *kernel]
    filter = filter.split(0, op.groups, filter.shape[0] // op.groups)
    filter = filter.permuted([0, 2, 1, *range(3, filter.rank)])
    befores: Any = [before for before, _ in window.pads]
    if set(window.dilations) != {1} or dims.symbols([*window.kernel, *befores]) or min(befores) < 0:
        raise Unsupported
    x = image(lowering, lowering.view(op.x), op.data_axes, y.dtype)
    # One padded image serves every phase: position q of it sees inputs q, q - 1, ...
    depths: Any = tuple(map(dims.ceil_div, window.kernel, window.strides))
    reach = tuple(
        map(dims.ceil_div, map(sum, zip(y.shape[1:-1], befores, strict=True)), window.strides)
    )
    ones = (1,) * len(depths)
    every = windows(
        lowering, x, Window(depths, ones, ones, tuple((d - 1, 0) for d in depths)), reach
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
    return _output(lowering, op, with_bias(Load(y), _bias(lowering, op, y)), y)


def _convolve(
    lowering: Lowering, taps: View, filter: View, y: View, zero: View | None = None
) -> None:
    """[batch, *places, *kernel, in] by [group, out, in, *kernel] into [batch, *places, out].

    `zero` [group, out] is subtracted from the filter.
    """
    groups, outputs, inputs, *kernel = filter.shape
    taps, y = taps.split(taps.rank - 1, groups, inputs), y.split(y.rank - 1, groups, outputs)
    places, kernel_axes = y.rank - 2, range(3, filter.rank)
    if inputs == 1 and groups != 1:  # depthwise: lanes go across the channels
        shape: tuple[Dim, ...] = (*y.shape, *kernel)
        inner = range(y.rank, len(shape))
        term = taps.permuted(range(taps.rank - 1)).placed([*range(places), *inner, places], shape)
        stored = filter.dtype if filter.dtype.itemsize == 1 else y.dtype
        weights = lowering.copy(
            filter.permuted([0, 1, *kernel_axes]), [*range(2, 2 + len(kernel)), 1, 0], stored
        )
        weights = weights.placed([places, places + 1, *inner], shape)
        lowering.add(
            Fold(
                out=y,
                kind="sum",
                dtype=y.dtype,
                inner=tuple(kernel),
                term=cast(Load(term), y.dtype),
                weight=centred(weights, zero and zero.placed([places, places + 1], shape), y.dtype),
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
        zero,
    )


def _result(op: Convolutions | TransposedConvolutions, dtype: DType) -> View:
    if op.x.dtype != op.node.outputs[0].dtype:
        raise Unsupported
    shape = [op.node.shape[axis] for axis in channels_last(op.data_axes)]
    return View.temporary(dtype, shape)


def _bias(lowering: Lowering, op: Convolutions | TransposedConvolutions, y: View) -> Formula | None:
    return cast(lowering.formula(op.bias, y.shape), in_registers(op.x.dtype)) if op.bias else None


def _output(
    lowering: Lowering, op: Convolutions | TransposedConvolutions, total: Formula, y: View
) -> View:
    return lowering.compute(total, op.x.dtype, y.shape).unpermuted(channels_last(op.data_axes))
