"""Reductions of the rows that share a segment number."""

import re
from typing import Any

import numpy as np

from ge.ops import Term
from ge_tensorflow._converters._common import extremes, positions, reshaped
from ge_tensorflow.conversion import Conversion, converter

_REDUCTIONS = {"Sum": "add", "Prod": "mul", "Max": "max", "Min": "min"}


def _reduced(c: Conversion, kind: str, x: Term, segments: Term, count: Any) -> Term:
    """A segment without rows keeps the reduction's identity. Negative numbers are left out."""
    is_extreme = kind in ("Max", "Min")
    identity = np.array(extremes(x.dtype)[kind == "Min"] if is_extreme else kind == "Prod", x.dtype)
    row, count = x.shape[segments.rank :], c.term(count, np.int64).reshape()
    numbers = segments.astype(np.int64).reshape(segments.size, 1)
    # Row 0 collects what is left out, so that a number past the end is still an error.
    start = c.Fill([count + 1, *row], identity)
    places, rows = c.Maximum(numbers + 1, 0), x.reshape(segments.size, *row)
    totals = c.OnnxScatterND(start, places, rows, reduction=_REDUCTIONS[kind])
    return c.Slice(totals, [1, *[0] * len(row)], [count, *row])


def _of_sorted(c: Conversion, kind: str, x: Term, segments: Term, count: Term | None) -> Term:
    """A segment without rows is 0, or 1 in a product."""
    count = c.Maximum(segments.max(), -1) + 1 if count is None else count
    if kind in ("Sum", "Prod"):
        return _reduced(c, kind, x, segments, count)
    sizes = _reduced(c, "Sum", c.OnesLike(segments), segments, count)[:, *[None] * (x.rank - 1)]
    if kind in ("Max", "Min"):
        return c.SelectV2(sizes > 0, _reduced(c, kind, x, segments, count), 0)
    divisors = c.Maximum(sizes, 1).astype(x.dtype)
    return _reduced(c, "Sum", x, segments, count) / (
        divisors if kind == "Mean" else c.Sqrt(divisors)
    )


@converter(*(f"UnsortedSegment{kind}" for kind in _REDUCTIONS))
def unsorted_segments(c: Conversion) -> Term:
    x, segments, count = c.inputs
    return _reduced(c, c.type.removeprefix("UnsortedSegment"), x, segments, count)


@converter(*(f"Segment{kind}" for kind in (*_REDUCTIONS, "Mean")))
def sorted_segments(c: Conversion) -> Term:
    return _of_sorted(c, c.type.removeprefix("Segment"), c.x, c.input(1), None)


@converter(
    *(f"SparseSegment{k}{n}" for k in ("Sum", "Mean", "SqrtN") for n in ("", "WithNumSegments"))
)
def gathered_segments(c: Conversion) -> Term:
    x, indices, segments, *count = c.inputs
    kind = re.sub("SparseSegment|WithNumSegments", "", c.type)
    return _of_sorted(c, kind, c.GatherV2(x, indices, 0), segments, count[0] if count else None)


@converter("Bincount", "DenseBincount")
def bincount(c: Conversion) -> Term:
    """Without weights, each number counts once. `DenseBincount` counts each row of a matrix."""
    numbers, count, weights = c.inputs
    rows = numbers.shape[:1] if c.type == "DenseBincount" and numbers.rank == 2 else ()
    numbers, count = numbers.astype(np.int64), count.astype(np.int64).reshape()
    bins = numbers + positions(c, rows[0])[:, None] * count if rows else numbers
    bins = c.SelectV2((numbers >= 0) & (numbers < count), bins, -1).reshape(numbers.size)
    ones = c.OnesLike(bins).astype(weights.dtype)
    weights = c.concat([weights.reshape(weights.size), ones])[: numbers.size]
    totals = _reduced(c, "Sum", weights, bins, count * rows[0] if rows else count)
    if c.attrs.get("binary_output", False):
        totals = (totals != 0).astype(totals.dtype)
    return reshaped(c, totals, [*rows, count])


@converter("HistogramFixedWidth")
def histogram(c: Conversion) -> Term:
    """What lies outside the range counts in the bin at that end."""
    x, ends, count = (operand.astype(np.float64) for operand in c.inputs)
    places = (x - ends[0]) / ((ends[1] - ends[0]) / count)
    bins = c.Minimum(c.Maximum(places, 0), count - 1).astype(np.int64)
    ones = c.OnesLike(bins).astype(c.attrs.get("dtype", np.int32))
    return _reduced(c, "Sum", ones, bins, c.input(2))
