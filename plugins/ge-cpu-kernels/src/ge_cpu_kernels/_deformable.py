"""Deformable convolution: one kernel samples each window's moved taps, and a product follows.

Image and samples lie channels-last, so that the arithmetic for a tap's place serves all the
channels of its group, a vector at a time.
"""

import functools
import math
import operator

import numpy as np

from ge.ops import library
from ge.ops.families import Window
from ge_cpu_kernels._bilinear import corners, taps
from ge_engine_cpu.language import Kernel, Plan, Tensor, Val, kernel_for


@kernel_for(library.DeformableConv2D)
def deformable_convolution(op: library.DeformableConv2D, plan: Plan) -> Tensor:
    batch, channel, *spatial = op.data_axes
    channels_last = [batch, *spatial, channel]
    x, offsets = (plan.input(value).transposed(channels_last) for value in (op.x, op.offsets))
    filter = plan.input(op.filter).transposed(op.filter_axes)  # [out, in / groups, *kernel]
    fixed_sizes = [size for size in filter.shape if isinstance(size, int)]
    if len(fixed_sizes) < 4 or x.dtype == np.float64:
        raise NotImplementedError("its filter varies in size, or is in float64")
    outputs, inputs, kernel_height, kernel_width = fixed_sizes
    (images, height, width, _), (_, out_height, out_width, _) = x.shape, offsets.shape
    groups, movers, window = op.groups, op.deformable_groups, kernel_height * kernel_width
    geometry = op.window_over((height, width), (kernel_height, kernel_width))
    x = plan.vectorised_along(x, -1)
    samples = plan.empty(np.float32, [groups, images, out_height, out_width, window, inputs])
    # The channels of one run share a group of the convolution and a group of offsets.
    runs = math.lcm(groups, movers)
    run_length = inputs * groups // runs

    @plan.kernel(cycles=samples.size + offsets.size * 10, read_once=[offsets])
    def sample_windows(k: Kernel) -> None:
        sizes = k.size(height), k.size(width)
        for image, *place in k.parallel(images, out_height, out_width):
            for run in k.range(runs):
                group, mover = run * groups // runs, run * movers // runs
                for tap in k.range(window):
                    across, down, *mask = (
                        offsets[image, *place, (mover + part * movers) * window + tap]
                        for part in range(2 + op.modulated)
                    )
                    within = tap // kernel_width, tap % kernel_width
                    rows, columns = (
                        taps(_unmoved(k, geometry, n, place[n], within[n]) + move, sizes[n])
                        for n, move in enumerate([down, across])
                    )
                    first = run * run_length
                    has_pixels = (sizes[0] > 0) & (sizes[1] > 0)
                    for lanes in k.vectors(run_length):
                        sample = k.variable(0.0, vector=True)
                        with k.when(has_pixels):
                            shares = corners(x, image, rows, columns, lanes + first)
                            sample.value = functools.reduce(operator.add, shares)
                        samples[group, image, *place, tap, lanes + (first - group * inputs)] = (
                            sample.value * mask[0] if mask else sample.value
                        )

    pixels, depth = images * out_height * out_width, window * inputs
    weights = filter.reshaped([groups, outputs // groups, inputs, window]).transposed([0, 3, 2, 1])
    y = plan.matmul(
        samples.reshaped([groups, pixels, depth]),
        weights.reshaped([groups, depth, outputs // groups]),
    )
    y = y.transposed([1, 0, 2]).reshaped([images, out_height, out_width, outputs])
    if op.bias is not None:
        y = plan.map(lambda y, bias: y + bias.to(y.dtype), y, plan.input(op.bias))
    return y.transposed(np.argsort(channels_last).tolist())


def _unmoved(k: Kernel, window: Window, axis: int, place: Val, tap: Val) -> Val:
    """Where a tap of an ordinary convolution would lie along one axis."""
    index = place * window.strides[axis] + tap * window.dilations[axis]
    return (index - k.size(window.pads[axis][0])).to(np.float32)
