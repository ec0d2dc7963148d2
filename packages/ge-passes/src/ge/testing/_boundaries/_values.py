"""Elements at which a rewrite may go wrong: its constants, large magnitudes, zeros and NaN."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.graph import Array, DType, Graph, Node, Value, is_float, is_integer, limits_of
from ge.testing._boundaries._constants import new_types
from ge.testing._numbers import MASK_FILLER, epsilon, has_few_bits
from ge.testing._seeding import Trial, seeded

MOST_CONSTANTS = 12
_EXP_OVERFLOWS = {"float16": 12.0, "float64": 800.0}  # for the other types, at 100
_SQUARE_OVERFLOWS_FLOAT16, _SUM_OVERFLOWS_FLOAT16, _PAST_FLOAT16 = 300.0, 3000.0, 1e5
_INTEGER_ENDS = (2**7, 2**8, 2**11, 2**15, 2**16, 2**24, 2**31)  # where a narrower type gives out
_SELECTS = re.compile("Select|MaskedFill")
_FINITENESS_TESTS = re.compile("IsNan|IsInf|IsFinite|IsPosInf|IsNegInf|NanToNum")

_Filling = Callable[[Array, int], Array | None]
"""Takes an input and a seed. Gives new elements, or None to leave the input as it is."""


def constant_trials(
    constants: Sequence[float], arrays: Sequence[Any], free: Sequence[bool]
) -> Iterator[Trial]:
    """Each constant, and the numbers on either side of it.

    Each gets a trial of its own, since beside a large value the error at a small one would vanish.
    """
    # With such numbers no operator rounds, so the two sides must agree even at a tie.
    exact = [c * n for c in constants for n in (1, -1, 3, 5) if has_few_bits(np.float32(c * n))]
    exact = [number for number in exact if abs(number) < 2**12]

    def tying(array: Array, seed: int) -> Array | None:
        return _drawn_from(exact, array, seed) if is_float(array.dtype) else None

    yield from _trial("values that tie with constants", tying, arrays, free, has_ties=True)
    # An epsilon is mostly added to squares, so it shows at its root.
    roots = [constant**0.5 for constant in constants if 0 < constant < 1e-3]
    for constant in [*roots[:2], *constants[:MOST_CONSTANTS]]:

        def near(array: Array, seed: int, c: float = constant) -> Array | None:
            if is_integer(array.dtype):
                return _drawn_from([int(c) + step for step in (0, -1, 1)] + [-int(c)], array, seed)
            step = 4 * epsilon(array.dtype)
            factors = (1, 1 + step, 1 - step, 1.03, 0.97, 2, 0.5, -1, -1.03)
            around = [c * factor for factor in factors] if c else [0, 1e-3, -1e-3]
            return _drawn_from(around, array, seed) if step else None

        yield from _trial(f"values at and around {constant:.7g}", near, arrays, free, has_ties=True)
        if any(is_free and x.size < 32 for x, is_free in zip(arrays, free, strict=True)):
            for factor in (1, 1.03, 0.97):  # too few elements to hold them all at once

                def only(array: Array, seed: int, c: float = constant * factor) -> Array | None:
                    return _drawn_from([c], array, seed) if is_float(array.dtype) else None

                label = f"the value {constant * factor:.7g}"
                yield from _trial(label, only, arrays, free, has_ties=True)


def magnitude_trials(
    before: Graph, after: Graph, arrays: Sequence[Any], free: Sequence[bool]
) -> Iterator[Trial]:
    """Values at which `exp`, float16 and narrow integers overflow."""
    values = (v for graph in (before, after) for node in graph.nodes for v in node.outputs)
    names = {value.dtype.name for value in values}
    given = {x.dtype.name for x, is_free in zip(arrays, free, strict=True) if is_free}
    magnitudes = [_EXP_OVERFLOWS.get(name, 100.0) for name in sorted(given) if "float" in name]
    if "float16" not in names:
        magnitudes += [1e3, 1e6]  # for an exp, or a bound, of values that are scaled down
    else:
        magnitudes += [_SQUARE_OVERFLOWS_FLOAT16, _SUM_OVERFLOWS_FLOAT16]
        magnitudes += [_PAST_FLOAT16] * ("float16" not in given)
    added = sorted(new_types(before, after), key=str)
    magnitudes += [
        2 * _largest(dtype) for dtype in added if is_integer(dtype) and dtype.itemsize < 8
    ]
    top = 2**53 + 1 if np.dtype(np.float64) in added else _INTEGER_ENDS[-1] + 1

    def extreme(array: Array, seed: int) -> Array | None:
        return _extreme_integers(array, seed, top)

    yield from _trial("integers at the ends of their types", extreme, arrays, free)
    for sign, words in (0, "of both signs"), (1, "above 0"), (-1, "below 0"):
        for magnitude in dict.fromkeys(magnitudes):

            def large(array: Array, seed: int, m: float = magnitude, s: int = sign) -> Array | None:
                def shaping(x: Array) -> Array:
                    return np.asarray(np.copysign(0.95 + np.abs(x) / 8, s or x) * m)

                if not is_float(array.dtype) or 2 * m > _largest(array.dtype):
                    return None
                return seeded(array.shape, array.dtype, seed, shaping)

            yield from _trial(f"values of magnitude {magnitude:g} {words}", large, arrays, free)


def special_trials(
    before: Graph, after: Graph, arrays: Sequence[Any], free: Sequence[bool]
) -> Iterator[Trial]:
    """Rows of zeros, nearly constant rows, and NaN and infinities where a side deals with them."""

    def zero_rows(array: Array, seed: int) -> Array:
        result = seeded(array.shape, array.dtype, seed).copy()
        if result.size:
            result.reshape(-1, array.shape[-1] if array.ndim else 1)[::2] = 0
        return result

    def nearly_constant(array: Array, seed: int) -> Array | None:
        """A variance that is computed as a difference of squares comes out negative on these."""
        is_single = array.dtype == np.float32
        return (
            seeded(array.shape, array.dtype, seed, lambda x: 1000 + x / 100) if is_single else None
        )

    def non_finite(array: Array, seed: int) -> Array | None:
        numbers = [np.nan, np.inf, -np.inf, 1.0]
        return np.resize(numbers, array.shape).astype(array.dtype) if epsilon(array.dtype) else None

    yield from _trial("rows of zeros", zero_rows, arrays, free, has_ties=True)
    guarded = [
        is_free and (_is_guarded(old) or _is_guarded(new))
        for is_free, old, new in zip(free, before.inputs, after.inputs, strict=True)
    ]
    yield from _trial("NaN and infinities", non_finite, arrays, guarded)
    yield from _trial("zeros", lambda x, _: np.zeros_like(x), arrays, free, has_ties=True)
    yield from _trial("nearly constant values", nearly_constant, arrays, free)


def _is_guarded(value: Value) -> bool:
    """Whether a node may drop its NaNs: a test for them, or a select by another input."""
    reached, uses = {value}, list(value.uses)
    for user, _ in uses:  # it grows on the way
        if _FINITENESS_TESTS.search(user.type):
            return True
        if "Equal" in user.type and len(set(user.inputs)) == 1:  # only NaN differs from itself
            return True
        if isinstance(ops.bind(user), ops.Elementwise) and user.outputs[0] not in reached:
            reached.add(user.outputs[0])
            uses += user.outputs[0].uses
    return any(_selects_by_other(user, reached) for user, _ in uses)


def _selects_by_other(node: Node, reached: set[Value]) -> bool:
    """Masking attention scores does not count: a sum with the mask is an accepted way to do it."""
    if not _SELECTS.search(node.type):
        return False
    operands = [value for value in node.inputs if value is not None]
    constants = (v.constant for v in operands if v.constant is not None and is_float(v.dtype))
    is_masking = any((array <= -MASK_FILLER).any() for array in constants)
    return not is_masking and not any(
        value.dtype == bool for value in reached.intersection(operands)
    )


def _trial(
    label: str,
    filling: _Filling,
    arrays: Sequence[Any],
    free: Sequence[bool],
    has_ties: bool = False,
) -> Iterator[Trial]:
    """One trial, or none if `filling` suits no input."""
    filled = [filling(x, n + 1) if free[n] else None for n, x in enumerate(arrays)]
    if any(array is not None for array in filled):
        inputs = [old if new is None else new for old, new in zip(arrays, filled, strict=True)]
        yield Trial(label, inputs, is_real=False, has_ties=has_ties, is_boundary=True)


def _extreme_integers(array: Array, seed: int, top: int) -> Array | None:
    if array.dtype.kind not in "iu":
        return None
    top = min(int(np.iinfo(array.dtype).max), top)
    ends = [sign * (end + step) for end in _INTEGER_ENDS for step in (1, -1) for sign in (1, -1)]
    return _drawn_from([top, top - 1, -top, top // 2 + 1, 3, *ends], array, seed)


def _drawn_from(numbers: Sequence[float], like: Array, seed: int) -> Array | None:
    """An array like `like`, of those `numbers` that its type holds. It starts with each in turn."""
    top = _largest(like.dtype)
    low = 0 if "uint" in like.dtype.name else -top
    if not (fitting := [number for number in numbers if low <= number <= top]):
        return None
    picks = np.random.default_rng(seed).integers(0, len(fitting), min(like.size, 4099))
    in_turn = np.roll(np.arange(len(fitting)), 2 - 2 * seed)  # or small inputs would all be equal
    picks[: len(fitting)] = in_turn[: picks.size]
    return np.resize(np.array(fitting).astype(like.dtype)[picks], like.shape)


def _largest(dtype: DType) -> float:
    return float(limits_of(dtype).max)
