"""Folding a formula over inner axes: reductions, pooling and depthwise convolution."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ge.graph import Dim, Dims, DType, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.values import (
    Index,
    Val,
    across_lanes,
    maximum,
    minimum,
    multiply_add,
    select,
)
from ge_engine_cpu._kernels.kernel import Indexes, Kernel, Loops
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step, block_of
from ge_engine_cpu._tensors.formulas import NO_BUFFER, Formula
from ge_engine_cpu._tensors.views import View, fullest, merge_axes

_COMBINE: dict[str, Callable[[Val, Val], Val]] = {
    "sum": Val.__add__,
    "prod": Val.__mul__,
    "max": maximum,
    "min": minimum,
    "all": Val.__and__,
    "any": operator.or_,
}
_SUMMED_AT_ONCE = 256  # terms for each lane; longer sums go by parts, to keep their rounding small
_CHAINS = 4
_MOST_NEIGHBOURS = 8  # accumulators that hide the latency of a multiply-add, and fit 16 registers
_UNROLLED_TAPS = 9
_LANE_BLOCK = -2  # a second key like BLOCK


def identity(kind: str, dtype: DType) -> Any:
    """The value that a fold of this kind starts from."""
    if kind not in ("max", "min"):
        return int(kind in ("prod", "all"))
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if kind == "max" else np.iinfo(dtype).max
    return kind == "min" if dtype.kind == "b" else -math.inf if kind == "max" else math.inf


@dataclass(eq=False, kw_only=True)
class Fold(Step):
    """Combines `term` over the `inner` axes, for each element of `out`.

    The views of `term` and `weight` have the shape `out.shape + inner`. Loops follow the input's
    layout, with the inner axes innermost, in one of two forms:

    Across lanes, if the input is contiguous along an axis of `out`, as channels are for pools and
    depthwise convolutions. Each lane is one output, and a task keeps up to eight neighbouring
    vectors in registers, which share their loads.

    Along lanes, otherwise. A task is one output: vectors run along the last inner axis, into four
    accumulators whose lanes are combined at the end.
    """

    kind: str
    dtype: DType
    inner: Dims
    term: Formula
    weight: Formula | None = None  # a sum adds `term * weight`

    @property
    def sources(self) -> list[View]:
        return self.term.views + (self.weight.views if self.weight else [])

    @property
    def lane_axis(self) -> int | None:
        """An output axis along which the input is contiguous; else lanes share one fold."""
        main = self._main
        axes = range(self.out.rank)
        return next((a for a in axes if main.strides[a] == 1 and main.shape[a] != 1), None)

    @property
    def flops(self) -> Dim:
        return self._main.size * (2 if self.weight else 1)

    def with_loads(self, view: View, change: Callable[[Formula], Formula | None]) -> Step | None:
        term = change(self.term) if view in self.term.views else None
        return None if term is None else replace(self, term=term)

    def emit(self, k: Kernel) -> None:
        rank = self.out.rank
        order = self._main.order
        inner = merge_axes([axis for axis in order if axis >= rank], [self._main, *self.sources])
        views = [self.out, *self.epilogue.views, *self.sources]
        outer = [axis for axis in order if axis < rank and axis != self.lane_axis]
        with k.flushing_denormals() if self.weight else contextlib.nullcontext():
            if self.lane_axis is None:
                self._emit_along_lanes(k, merge_axes(outer, views), inner)
            else:
                self._emit_across_lanes(k, merge_axes([*outer, self.lane_axis], views), inner)

    @property
    def _main(self) -> View:
        return fullest(self.term.views) or View.over(NO_BUFFER, self.out.shape + self.inner)

    @property
    def cycles(self) -> Dim:
        return (self._main.size + self.out.size * 2) // 12

    def _emit_along_lanes(self, k: Kernel, outer: Loops, inner: Loops) -> None:
        """Each output is one fold, whose lanes are combined at the end."""
        for task in k.tasks(outer):
            if not inner:
                nothing = k.constant(identity(self.kind, self.dtype), self.dtype)
                self.finish(Site(k, task), self._folded(Site(k, task), nothing))
                continue
            totals = self._accumulators(k, _CHAINS)
            axis, length = inner[-1]
            for indexes in k.nest(inner[:-1]):
                for first, count, parts in self._parts(k, length, k.lanes, totals):
                    for chain, start, mask in k.chains(count, k.lanes, _CHAINS):
                        site = Site(k, {**task, **indexes, axis: first + start}, axis, mask)
                        part = parts[chain]
                        more = self._folded(site, part.value)
                        part.value = more if mask is None else select(mask, more, part.value)
            total = functools.reduce(_COMBINE[self.kind], (total.value for total in totals))
            self.finish(Site(k, task), across_lanes(_COMBINE[self.kind], total))

    def _emit_across_lanes(self, k: Kernel, outer: list[tuple[int, Dim]], inner: Loops) -> None:
        """Each lane is an output. Neighbours along the next axis go together and share loads."""
        axis, length = outer.pop()
        next_axis, width = outer.pop() if outer else (None, 1)
        together = _neighbours(width, _MOST_NEIGHBOURS)
        run = 32 * k.lanes
        blocks = [
            (BLOCK, dims.ceil_div(width, together)),
            (_LANE_BLOCK, dims.ceil_div(length, run)),
        ]
        for task in k.tasks([*outer, *blocks]):
            column, columns = block_of(k, task.pop(BLOCK), width, together)
            first, count = block_of(k, task.pop(_LANE_BLOCK), length, run)
            for whole in k.branches(columns >= together):
                for base in [0] if whole else k.range(0, columns):
                    places = [
                        task if next_axis is None else {**task, next_axis: column + base + offset}
                        for offset in range(together if whole else 1)
                    ]
                    for start, mask in k.vectors(count, k.lanes, length % k.lanes == 0):
                        lanes = [{**place, axis: first + start} for place in places]
                        self._fold_together(k, lanes, axis, mask, inner)

    def _fold_together(
        self, k: Kernel, places: Sequence[Indexes], axis: int, mask: Val | None, inner: Loops
    ) -> None:
        """Fold one vector at each of `places`, and finish them."""
        totals = self._accumulators(k, len(places))

        def take(taps: Sequence[Indexes], accumulators: Sequence[Variable]) -> None:
            for place, total in zip(places, accumulators, strict=True):
                for tap in taps:
                    total.value = self._folded(Site(k, {**place, **tap}, axis, mask), total.value)

        last, length = inner[-1] if inner else (axis, 0)
        if not inner:
            take([{}], totals)
        elif isinstance(length, int) and 0 < length <= _UNROLLED_TAPS:
            # A row of taps slides along the outputs, so only that many inputs are live at once.
            for indexes in k.nest(inner[:-1], unroll=_UNROLLED_TAPS // length):
                take([{**indexes, last: tap} for tap in range(length)], totals)
        elif isinstance(length, int) and length <= _SUMMED_AT_ONCE:
            for indexes in k.nest(inner):
                take([indexes], totals)
        else:
            for indexes in k.nest(inner[:-1]):
                for first, count, parts in self._parts(k, length, 1, totals):
                    for step in k.range(0, count):
                        take([{**indexes, last: first + step}], parts)
        sites = [Site(k, place, axis, mask) for place in places]
        self.finish_together(sites, [total.value for total in totals])

    def _parts(
        self, k: Kernel, length: Dim, lanes: int, totals: Sequence[Variable]
    ) -> Iterator[tuple[Index, Index, Sequence[Variable]]]:
        """Stretches of 0..length, each with accumulators that then go into `totals`."""
        size = _SUMMED_AT_ONCE * lanes
        for number in k.range(0, k.size(dims.ceil_div(length, size))):
            parts = self._accumulators(k, len(totals))
            yield *block_of(k, number, length, size), parts
            for total, part in zip(totals, parts, strict=True):
                total.value = _COMBINE[self.kind](total.value, part.value)

    def _accumulators(self, k: Kernel, count: int) -> list[Variable]:
        start = k.constant(identity(self.kind, self.dtype), self.dtype, k.lanes)
        return [Variable(start) for _ in range(count)]

    def _folded(self, site: Site, total: Val) -> Val:
        term = site.evaluate(self.term)
        if self.weight:
            return multiply_add(term, site.evaluate(self.weight), total)
        return _COMBINE[self.kind](total, term)


def _neighbours(width: Dim, most: int) -> int:
    """How many outputs to fold at once: a number that divides `width`, if a good one does."""
    if not isinstance(width, int):
        return most // 2
    dividing = (count for count in range(most, most // 2 - 1, -1) if width % count == 0)
    return next(dividing, max(min(width, most // 2), 1))
