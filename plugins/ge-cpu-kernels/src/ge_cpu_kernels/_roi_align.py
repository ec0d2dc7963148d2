"""RoI align.

A task is one row of bins of one region. The features lie channels-last, so that the arithmetic for
a sample's place serves all its channels, which go a vector at a time into a row of running totals.
"""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ge.ops import library
from ge_cpu_kernels._bilinear import Tap, corners, taps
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

_MOST_SAMPLES = 2.0**20  # along one side of a bin; only a region far beyond any image needs more


@kernel_for(library.ROIAlign)
def roi_align(op: library.ROIAlign, plan: Plan) -> Tensor:
    batch, channel, *spatial = op.data_axes
    channels_last = [batch, *spatial, channel]
    x, rois = plan.input(op.features).transposed(channels_last), plan.input(op.rois)
    images, height, width, channels = x.shape
    regions, columns = rois.shape
    owners = None if columns == 5 or op.rois_n is None else plan.input(op.rois_n)
    if not isinstance(columns, int) or (owners and owners.shape != (regions,)):
        raise NotImplementedError("its regions may not each have an image")
    result = plan.output(op.y, channels_last)
    y, real = result.transposed(channels_last), np.promote_types(x.dtype, np.float32)
    reads = y.size * 4 * max(op.sample_num, 2) ** 2
    if plan.typical(reads) > plan.typical(x.size):  # else transposing costs more than it saves
        x = plan.vectorised_along(x, -1)
    combine, nothing = (maximum, -np.inf) if op.pool_mode == "max" else (operator.add, 0.0)

    @plan.kernel(cycles=reads // 4)
    def pool_regions(k: Kernel) -> None:
        totals = k.scratch(real, [channels])
        for region, bin_row in k.parallel(regions, op.pooled_height):
            owner = owners[region] if owners else rois[region, 0]
            image = k.checked(owner, images, negative=True)
            left, top, right, bottom = (rois[region, columns - 4 + n].to(real) for n in range(4))
            down = _Side.of(k, op, top, bottom, op.pooled_height, k.size(height))
            across = _Side.of(k, op, left, right, op.pooled_width, k.size(width))
            count = down.samples * across.samples
            scale = 1.0 if op.pool_mode == "max" else 1 / count.to(real)
            for bin_column in k.range(op.pooled_width):
                for lanes in k.vectors(channels):
                    totals[lanes] = nothing
                for rows in down.taps_of(k, bin_row):
                    for sides in across.taps_of(k, bin_column):
                        for lanes in k.vectors(channels):
                            shares = corners(x, image, rows, sides, lanes)
                            totals[lanes] = combine(
                                totals[lanes], functools.reduce(combine, shares)
                            )
                for lanes in k.vectors(channels):
                    y[region, bin_row, bin_column, lanes] = select(
                        count > 0, totals[lanes] * scale, 0
                    )

    return result


@dataclass(frozen=True)
class _Side:
    """How one side of a region is cut into bins, and a bin into samples."""

    start: Val
    step: Val
    samples: Val
    pixels: Val  # of the image, along this axis

    @classmethod
    def of(
        cls, k: Kernel, op: library.ROIAlign, first: Val, last: Val, bins: int, pixels: Val
    ) -> "_Side":
        aligned = op.roi_end_mode == 2
        length = (last + int(op.roi_end_mode == 1) - first) * op.spatial_scale
        step = (length if aligned else maximum(length, 1)) / bins
        enough = select(step > 0, minimum(-floor(-step), _MOST_SAMPLES), 0).to(np.int64)
        samples = k.size(op.sample_num) if op.sample_num > 0 else enough
        start = first * op.spatial_scale - 0.5 * aligned
        return cls(start, step, select(pixels > 0, samples, 0), pixels)

    def taps_of(self, k: Kernel, bin: Val) -> Iterator[list[Tap]]:
        """Loop over a bin's samples. One within a pixel of the image takes the edge's value."""
        real = self.step.dtype
        for sample in k.range(self.samples):
            within = (sample.to(real) + 0.5) / self.samples.to(real)
            place, size = self.start + self.step * (bin.to(real) + within), self.pixels.to(real)
            near = (place >= -1) & (place <= size)
            found = taps(minimum(maximum(place, 0), size - 1), self.pixels)
            yield [replace(tap, inside=tap.inside & near) for tap in found]
