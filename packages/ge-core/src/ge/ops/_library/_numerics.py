"""Functions that NumPy lacks, or has in a form that does not suit."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ge.graph import Array, Dim, DType, dims, is_float


def mapped(function: Callable[[float], float], x: Array) -> Array:
    """A function of the standard library, applied to each element."""
    return np.fromiter(map(function, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


def sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def softplus(x: Array) -> Array:
    return np.logaddexp(x, 0)


def gelu(x: Array, approximate: bool = False) -> Array:
    if approximate:
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * mapped(math.erfc, np.asarray(x * -math.sqrt(0.5)))


def softmax(x: Array, axes: tuple[int, ...], logarithmic: bool = False) -> Array:
    shifted = x - x.max(axes, keepdims=True, initial=-np.inf)
    powers = np.exp(shifted)
    if not logarithmic:
        return powers / summed(powers, axes)
    # The maximum's own 1 is left out of the sum, as it would drown the small terms.
    return shifted - np.log1p(summed(powers - (shifted == 0), axes) + _ties(shifted, axes))


def _ties(shifted: Array, axes: tuple[int, ...]) -> Array:
    return summed((shifted == 0).astype(shifted.dtype), axes) - 1


def summed(x: Array, axes: tuple[int, ...]) -> Array:
    """The sum with its axes kept. NumPy adds naively across rows, so floats add as float64."""
    wide = np.float64 if is_float(x.dtype) else x.dtype
    return np.asarray(x.sum(axes, wide, keepdims=True)).astype(x.dtype)


def mean(x: Array, axes: tuple[int, ...]) -> Array:
    """The mean with its axes kept: NaN over nothing, and rounded toward zero for integers."""
    count = math.prod(x.shape[axis] for axis in axes)
    if x.dtype.kind in "iu":
        total = x.sum(axes, keepdims=True)
        return truncated_quotient(total, np.asarray(count, total.dtype))
    return summed(x, axes) / count


def truncated_quotient(a: Array, b: Array) -> Array:
    """Integer division toward zero. Dividing by zero gives 0."""
    quotient = a // b
    return quotient + ((quotient * b != a) & ((a < 0) != (b < 0)) & (b != 0))


def extremes(dtype: DType) -> tuple[Any, Any]:
    """The lowest and the highest value of a type."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


def over_sizes(function: Callable[[Dim, Dim], Any], a: Array, b: Array) -> Array:
    """`function` of each pair of possibly symbolic sizes."""
    if any(is_float(side.dtype) for side in (a, b)):
        raise dims.Unknown("floats are no sizes")
    return np.asarray(np.frompyfunc(function, 2, 1)(a, b), object)


def integers(operand: Any) -> list[int]:
    """An input or attribute of a running operator as a flat list; [] if it is left out."""
    return [] if operand is None else [int(item) for item in np.ravel(operand)]


def standardized(x: Array, axes: tuple[int, ...], epsilon: float) -> tuple[Array, Array, Array]:
    """`x` with mean 0 and variance 1 over `axes`; and the mean and variance that it had."""
    center = mean(x, axes)
    deviations = x - center
    variance = mean(deviations * deviations, axes)
    return deviations / np.sqrt(variance + epsilon), center, variance
