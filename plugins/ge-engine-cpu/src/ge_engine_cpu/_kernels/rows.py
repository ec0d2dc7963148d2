"""Steps that normalise each row of float32: softmax, layer norm and RMS norm.

A task is one contiguous row, which stays in the cache from one pass to the next. Softmax finds the
peak, writes the powers to scratch memory while it sums them, and scales those. A norm sums the
elements if it needs the mean, then the squared deviations, and scales the row. The last pass
applies the epilogue, which holds a norm's gain and bias.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.math import exp_of_nonpositive
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import F32, Index, Val, across_lanes, intrinsic, select
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.views import View, merge_axes


@dataclass(eq=False, kw_only=True)
class RowStep(Step):
    """A row is the last axis of `x`, which is contiguous and has `out`'s shape."""

    x: View

    @property
    def sources(self) -> list[View]:
        return [self.x]

    @property
    def lane_axis(self) -> int:
        return self.out.rank - 1

    @property
    def flops(self) -> Dim:
        return self.out.size * 5

    @property
    def cycles(self) -> Dim:
        return self.out.size // 2

    def _rows(self, k: Kernel) -> Iterator[tuple[Indexes, Pointer, Index]]:
        views = [self.out, self.x, *self.epilogue.views]
        for task in k.tasks(merge_axes(range(self.lane_axis), views)):
            yield task, k.element(self.x, task), k.size(self.x.shape[-1])

    def _finish_row(
        self, k: Kernel, task: Indexes, row: Pointer, change: Callable[[Val], Val]
    ) -> None:
        for start, mask in k.vectors(k.size(self.x.shape[-1]), k.lanes):
            site = Site(k, {**task, self.lane_axis: start}, self.lane_axis, mask)
            self.finish(site, change(_load(k, row, start, mask)))


class Softmax(RowStep):
    """exp(x - max(x)) over its sum, in three passes."""

    def emit(self, k: Kernel) -> None:
        powers = k.scratch(F32, dims.ceil_div(self.x.shape[-1], k.lanes) * k.lanes)
        with k.flushing_denormals():  # masked scores underflow
            for task, row, length in self._rows(k):
                _, total = exponentiate(k, functools.partial(_load, k, row), powers, length)
                self._finish_row(k, task, powers, (1.0 / total).__mul__)


@dataclass(eq=False, kw_only=True)
class Normalize(RowStep):
    """To a mean square of 1; if `centred`, to a mean of 0 first."""

    centred: bool
    epsilon: float

    def emit(self, k: Kernel) -> None:
        for task, row, length in self._rows(k):
            self._normalize(k, task, row, length)

    def _normalize(self, k: Kernel, task: Indexes, row: Pointer, length: Index) -> None:
        count = k.index(length).to(F32)
        mean = _sum(k, row, length, lambda x: x) / count if self.centred else 0.0
        variance = _sum(k, row, length, lambda x: (x - mean) * (x - mean)) / count
        scale = 1.0 / intrinsic("sqrt", variance + self.epsilon)
        self._finish_row(k, task, row, lambda x: (x - mean) * scale)


def exponentiate(
    k: Kernel, read: Callable[[Index, Val | None], Val], powers: Pointer, length: Index
) -> tuple[Val, Val]:
    """Write exp(row - peak) to `powers`, in whole vectors, and give the peak and their sum.

    The peak is the row's highest, but finite, so that a row of -inf has powers of 0.
    """
    peaks = Variable(k.constant(np.finfo(F32).min, F32, k.lanes))
    for start, mask in k.vectors(length, k.lanes):
        x = read(start, mask).splat(k.lanes)
        x = x if mask is None else select(mask, x, -math.inf)
        (powers + start).store(x)
        peaks.value = _higher(x, peaks.value)
    peak = across_lanes(_higher, peaks.value)
    sums = Variable(k.constant(0, F32, k.lanes))
    for start in k.range(0, length, k.lanes):
        power = exp_of_nonpositive((powers + start).load(k.lanes) - peak)
        (powers + start).store(power)
        sums.value += power
    return peak, across_lanes(Val.__add__, sums.value)


def _load(k: Kernel, row: Pointer, start: Index, mask: Val | None) -> Val:
    return (row + start).load(k.lanes, mask)


def _higher(a: Val, b: Val) -> Val:
    """A NaN in `a` is passed over here, and spoils the sum later."""
    return select(a > b, a, b)


def _sum(k: Kernel, row: Pointer, length: Index, term: Callable[[Val], Val]) -> Val:
    chains = [Variable(k.constant(0, F32, k.lanes)) for _ in range(4)]
    for chain, start, mask in k.chains(length, k.lanes, len(chains)):
        more = term(_load(k, row, start, mask))
        chains[chain].value += more if mask is None else select(mask, more, 0.0)
    a, b, c, d = (chain.value for chain in chains)
    return across_lanes(Val.__add__, (a + b) + (c + d))
