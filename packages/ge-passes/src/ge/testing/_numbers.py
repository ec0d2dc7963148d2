"""How far apart two results are."""

import math
from typing import Any, NamedTuple

import numpy as np

from ge.graph import Array, DType, dims, dtype_name, is_float, limits_of

MASK_FILLER = 1e4  # masks hold numbers of this size and more, in place of infinity


class Gap(NamedTuple):
    """The largest and the mean error, as shares of the largest expected magnitude.

    Both are infinite if types, shapes, NaNs or infinities differ.
    """

    largest: float
    mean: float


NO_GAP, TOTAL_GAP = Gap(0.0, 0.0), Gap(math.inf, math.inf)


def widest(*gaps: Gap) -> Gap:
    return Gap(*map(max, zip(NO_GAP, *gaps, strict=True)))


def gap_between(expected: Any, actual: Any, *, only_finite: bool = False) -> Gap:
    """Of tensors, sequences or optionals. `only_finite` ignores where no number is expected."""
    if expected is actual:
        return NO_GAP
    if _kind(expected) != _kind(actual):
        return TOTAL_GAP
    if isinstance(expected, list):
        pairs = zip(expected, actual, strict=True)
        return widest(*(gap_between(a, b, only_finite=only_finite) for a, b in pairs))
    if expected.dtype.kind == "O" or expected.dtype.names or not expected.size:
        return NO_GAP if np.array_equal(expected, actual) else TOTAL_GAP
    if expected.dtype.kind in "iub" and np.array_equal(expected, actual):
        return NO_GAP
    with np.errstate(all="ignore"):
        wanted, found = as_numbers(expected), as_numbers(actual)
        errors = np.abs(found - wanted)
        if not math.isfinite(largest := float(errors.max())):
            finite = np.isfinite(wanted)
            alike = np.array_equal(wanted[~finite], found[~finite], equal_nan=True)
            if not (alike or only_finite) or not np.isfinite(found[finite]).all():
                return TOTAL_GAP
            wanted, errors = wanted[finite], errors[finite]
            largest = float(errors.max(initial=0))
        if not largest:  # integers past 2**53 may differ and still round alike
            return Gap(2.0**-53, 0.0) if expected.dtype.kind in "iu" else NO_GAP
        shares = errors / _scale(wanted)
        return Gap(float(shares.max()), float(shares.mean()))


def where_defined(expected: Any, actual: Any, *, keeps_infinities: bool, negligible: float) -> Any:
    """`actual`, but equal to `expected` wherever that is not finite, or about to overflow.

    With `keeps_infinities`, an infinity is a mask's filler: it may only become another filler.
    Differences of at most `negligible` are removed too.
    """
    if _kind(expected) != _kind(actual) or expected is None:
        return actual
    if isinstance(expected, list):
        pairs = zip(expected, actual, strict=True)
        return [
            where_defined(a, b, keeps_infinities=keeps_infinities, negligible=negligible)
            for a, b in pairs
        ]
    if not is_float(expected.dtype):
        return actual
    with np.errstate(all="ignore"):
        wanted, found = as_numbers(expected), as_numbers(actual)
        largest = float(limits_of(expected.dtype).max)
        is_free = ~np.isfinite(wanted)
        if keeps_infinities:
            is_free &= np.isnan(wanted) | (found * np.sign(wanted) >= MASK_FILLER)
        is_free |= np.abs(found - wanted) <= negligible
        is_free |= np.isinf(found) & (wanted * np.sign(found) > largest * 0.98)
    return np.where(is_free, expected, actual) if is_free.any() else actual


def usual_magnitude(result: Any) -> float:
    """The largest in a floating-point tensor, but for the fillers of masks; otherwise 0."""
    if not isinstance(result, np.ndarray) or not is_float(result.dtype):
        return 0.0
    magnitudes = np.abs(as_numbers(result))
    return float(np.max(magnitudes, where=magnitudes < MASK_FILLER, initial=0))


def has_infinity(result: Any) -> bool:
    """Whether it is a tensor with an infinite element."""
    is_tensor = isinstance(result, np.ndarray | np.generic)
    return is_tensor and is_float(result.dtype) and bool(np.isinf(result).any())


def has_few_bits(result: Any) -> bool:
    """Whether each element has at most 12 significant bits, so that float32 multiplies exactly."""
    if not is_float(result.dtype):
        return True
    fractions, _ = np.frexp(as_numbers(result))
    return bool(np.all(np.rint(fractions * 2**12) == fractions * 2**12))


def describe_gap(expected: Any, actual: Any) -> str:
    """The difference in words, with the worst element."""
    if _kind(expected) != _kind(actual):
        return f"it is {_kind(actual)}, not {_kind(expected)}"
    if isinstance(expected, list):
        position = max(range(len(expected)), key=lambda i: gap_between(expected[i], actual[i]))
        return f"in item {position}, {describe_gap(expected[position], actual[position])}"
    if expected.dtype.kind == "O":
        errors = (expected != actual).astype(float)
    else:
        with np.errstate(all="ignore"):
            wanted, found = as_numbers(expected), as_numbers(actual)
            shares = np.abs(found - wanted) / _scale(np.where(np.isfinite(wanted), wanted, 0))
            alike = (expected == actual) | (np.isnan(wanted) & np.isnan(found))
            errors = np.where(alike, -1, np.nan_to_num(shares, nan=np.inf))
    place = tuple(map(int, np.unravel_index(np.argmax(errors), expected.shape)))
    element = f"element {list(place)} is {_show(actual[place])}, not {_show(expected[place])}"
    error = gap_between(expected, actual).largest
    return (
        f"the error is {error:.3g} of its largest magnitude; {element}"
        if error < math.inf
        else element
    )


def has_numbers(result: Any) -> bool:
    """False for a tensor of nothing but NaN, which any other such tensor would equal."""
    if not isinstance(result, np.ndarray) or not result.size or not is_float(result.dtype):
        return True
    return not math.isnan(result.flat[0]) or not np.isnan(result).all()


def epsilon(dtype: DType) -> float:
    """The spacing of numbers near 1; 0 for the types that are exact."""
    inexact = is_float(dtype) or dtype.kind == "c"
    return float(limits_of(dtype).eps) if inexact else 0.0


def as_numbers(array: Array) -> Array:
    """In a type in which a difference neither wraps nor loses more than it is worth."""
    if array.dtype.kind == "c" or array.dtype in (np.float32, np.float64):
        return array
    return array.astype(np.float32 if is_float(array.dtype) else np.float64)


def _scale(expected: Array) -> Any:
    """The largest magnitude. A mask's huge filler would hide any error, so it has its own."""
    magnitudes = np.abs(expected)
    top = float(magnitudes.max())
    if top >= MASK_FILLER:
        is_filler = magnitudes >= top * 0.9
        if 0 < (rest := float(magnitudes.max(where=~is_filler, initial=0))) < top / 100:
            return np.where(is_filler, top, rest)
    return top or 1.0


def _kind(result: Any) -> str:
    if result is None:
        return "empty"
    if isinstance(result, list):
        return f"a sequence of {len(result)}"
    return dtype_name(result.dtype) + dims.show(result.shape)


def _show(element: Any) -> str:
    is_inexact = isinstance(element, np.generic) and is_float(element.dtype)
    return f"{float(element):.7g}" if is_inexact else str(element)
