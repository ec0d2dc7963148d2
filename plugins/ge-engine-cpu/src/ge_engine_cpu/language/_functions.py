"""Functions of scalars and vectors, beyond Python's operators."""

from collections.abc import Callable

from ge_engine_cpu._codegen import math
from ge_engine_cpu._codegen.values import BOOL, Val, across_lanes, intrinsic


def floor(x: Val) -> Val:
    """The largest whole number that is at most the float `x`, as a float."""
    return intrinsic("floor", _float(x))


def sqrt(x: Val) -> Val:
    """The square root of the float `x`."""
    return intrinsic("sqrt", _float(x))


def exp(x: Val) -> Val:
    """e to the power of the float `x`, within a few units in the last place."""
    return math.exp(_float(x))


def reduce_lanes(combine: Callable[[Val, Val], Val], vector: Val) -> Val:
    """The lanes of `vector` as one scalar, by an associative function such as `operator.add`."""
    return across_lanes(combine, vector)


def any_lane(condition: Val) -> Val:
    """Whether any lane of `condition` is true."""
    if condition.lanes == 1:
        return condition
    f, bits = condition.f, f"i{condition.lanes}"
    packed = f.pure(f"bitcast {condition.to(BOOL)} to {bits}", BOOL).text
    return f.pure(f"icmp ne {bits} {packed}, 0", BOOL)


def _float(x: Val) -> Val:
    if x.dtype.kind != "f":
        raise TypeError(f"this takes a float, not {x.dtype}; convert it with .to(np.float32)")
    return x
