"""Reductions of the rows that share a segment number."""

import re
from typing import Any

import numpy as np

from ge.ops import Term
from ge_tensorflow._converters._common import extremes
from ge_tensorflow.conversion import Conversion, converter

_REDUCTIONS = {"Sum": "add", "Prod": "mul", "Max": "max", "Min": "min"}


def _reduced(c: Conversion, kind: str, x: Term, segments: Term, count: Any) -> Term:
    """A segment without rows keeps the reduction's identity. Negative numbers are left out."""
    lowest, highest = extremes(x.dtype)
    identity = np.array({"Sum": 0, "Prod": 1, "Max": lowest, "Min": highest}[kind], x.dtype)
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


@converter("Bincount")
def bincount(c: Conversion) -> Term:
    """Without weights, each number counts once."""
    numbers, count, weights = c.inputs
    numbers = numbers.reshape(numbers.size)
    ones = c.OnesLike(numbers).astype(weights.dtype)
    weights = c.concat([weights.reshape(weights.size), ones])[: numbers.size]
    return _reduced(c, "Sum", weights, c.SelectV2(numbers < count, numbers, -1), count)
