"""Formulas that several expansions share. Those over `T` serve NumPy references too."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ge.graph import Array, Dim, is_float
from ge.ops import Builder, Term

T = TypeVar("T", Term, Array)


def positions(op: Builder, count: Dim) -> Term:
    """0, 1, ..., `count` - 1, as int64."""
    return op.op("Range", 0, count, 1)


def along(vector: T, axis: int, rank: int) -> T:
    """`vector`, shaped to broadcast along one axis."""
    return vector.reshape(vector.size, *[1] * (rank - axis - 1))


def affine(x: T, scale: T | None, offset: T | None) -> T:
    """`x * scale + offset` in the type of `x`, without the parts that are None."""
    x = x if scale is None else x * scale.astype(x.dtype)
    return x if offset is None else x + offset.astype(x.dtype)


def as_floats(x: Term) -> Term:
    """`x`, or if it holds integers, `x` as float64, which is how NumPy mixes them with floats."""
    return x if is_float(x.dtype) or x.dtype.kind == "c" else x.astype(np.float64)


def standardized(
    op: Builder, x: Term, axes: Sequence[int], epsilon: float
) -> tuple[Term, Term, Term]:
    """`x` with mean 0 and variance 1 over `axes`; and the mean and variance that it had."""
    mean = x.mean(axes, keepdims=True)
    variance = op.Square(x - mean).mean(axes, keepdims=True)
    return (x - mean) * op.Rsqrt(variance + epsilon), mean, variance
