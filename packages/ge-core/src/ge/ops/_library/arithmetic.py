"""Element-wise arithmetic."""

import functools
from typing import Any

import numpy as np

from ge.graph import Array, Dim, dims, is_integer
from ge.ops import (
    FLOATS,
    NUMBERS,
    REALS,
    Attr,
    Builder,
    DynamicInput,
    Elementwise,
    Input,
    Output,
    Term,
    operator,
)
from ge.ops._library._composing import as_floats
from ge.ops._library._elementwise import Binary, RealUnary, Unary
from ge.ops._library._numerics import over_sizes, truncated_quotient


@operator
class Add(Binary):
    """`x1 + x2`."""

    commutative = symbolic = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 + x2


@operator
class AddV2(Add):
    """`x1 + x2`."""


@operator
class AddN(Elementwise):
    """The sum of all inputs."""

    x = DynamicInput(NUMBERS)
    N = Attr(int)
    y = Output(like=x)

    def expand(self, op: Builder, x: list[Term]) -> Term:
        return functools.reduce(op.Add, x)


@operator
class Adds(Unary):
    """`x + value`."""

    value = Attr(float)

    def expand(self, op: Builder, x: Term) -> Term:
        return op.Add(*_beside(x, self.value))


@operator
class Sub(Binary):
    """`x1 - x2`."""

    symbolic = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 - x2


@operator
class Mul(Binary):
    """`x1 * x2`."""

    commutative = symbolic = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 * x2


@operator
class Muls(Unary):
    """`x * value`."""

    value = Attr(float)

    def expand(self, op: Builder, x: Term) -> Term:
        return op.Mul(*_beside(x, self.value))


def _beside(x: Term, number: float) -> tuple[Term, Any]:
    """Operands of one type. A whole number keeps integer arithmetic exact."""
    whole = is_integer(x.dtype) and float(number).is_integer()
    return (x, int(number)) if whole else (as_floats(x), number)


class _OnSizes(Binary):
    """A function that has its own form for symbolic sizes."""

    @staticmethod
    def of_sizes(a: Dim, b: Dim) -> Dim:
        raise NotImplementedError

    def infer_content(self) -> Array:
        return over_sizes(self.of_sizes, self.known(self.x1), self.known(self.x2))


def _truncated(a: Dim, b: Dim) -> Dim:
    return (a if a >= 0 else -a) // (b if b >= 0 else -b) * (1 if (a >= 0) == (b >= 0) else -1)


@operator
class Div(_OnSizes):
    """`x1 / x2`. Integers round toward zero, and give 0 for a zero divisor."""

    of_sizes = staticmethod(_truncated)

    def reference(self, x1: Array, x2: Array) -> Array:
        return truncated_quotient(x1, x2) if is_integer(x1.dtype) else x1 / x2


@operator
class RealDiv(Div):
    """`x1 / x2`. Integers round toward zero, and give 0 for a zero divisor."""


@operator
class TruncateDiv(Div):
    """`x1 / x2`, rounded toward zero. Integers give 0 for a zero divisor."""

    def reference(self, x1: Array, x2: Array) -> Array:
        return truncated_quotient(x1, x2) if is_integer(x1.dtype) else np.trunc(x1 / x2)


@operator
class FloorDiv(_OnSizes):
    """`x1 / x2`, rounded down. Integers give 0 for a zero divisor."""

    @staticmethod
    def of_sizes(a: Dim, b: Dim) -> Dim:
        return a // b

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 // x2 if is_integer(x1.dtype) else np.floor(x1 / x2)


@operator
class Mod(_OnSizes):
    """The remainder with the sign of `x1`. Integers give 0 for a zero divisor."""

    @staticmethod
    def of_sizes(a: Dim, b: Dim) -> Dim:
        return (a - _truncated(a, b) * b) * _is_nonzero(b)

    def reference(self, x1: Array, x2: Array) -> Array:
        return np.fmod(x1, x2)


@operator
class FloorMod(_OnSizes):
    """The remainder with the sign of `x2`. Integers give 0 for a zero divisor."""

    @staticmethod
    def of_sizes(a: Dim, b: Dim) -> Dim:
        return a % b * _is_nonzero(b)

    def reference(self, x1: Array, x2: Array) -> Array:
        return np.mod(x1, x2)


def _is_nonzero(size: Dim) -> Dim:
    return dims.minimum(dims.maximum(size, -size), 1)


@operator
class Maximum(_OnSizes):
    """The larger of `x1` and `x2`; NaN if either is."""

    commutative = True

    of_sizes = staticmethod(dims.maximum)

    def reference(self, x1: Array, x2: Array) -> Array:
        return np.maximum(x1, x2)


@operator
class Minimum(_OnSizes):
    """The smaller of `x1` and `x2`; NaN if either is."""

    commutative = True

    of_sizes = staticmethod(dims.minimum)

    def reference(self, x1: Array, x2: Array) -> Array:
        return np.minimum(x1, x2)


@operator
class Pow(Binary):
    """`x1 ** x2`. A negative power of an integer rounds toward zero."""

    def reference(self, x1: Array, x2: Array) -> Array:
        if not is_integer(x1.dtype):
            return np.power(x1, x2)
        powers = np.power(x1, np.where(x2 < 0, x2 & 1, x2))
        return np.where((x2 < 0) & (np.abs(x1) != 1), 0, powers)


@operator
class Power(RealUnary):
    """`(shift + scale * x) ** power`."""

    power = Attr(float, default=1.0)
    scale = Attr(float, default=1.0)
    shift = Attr(float, default=0.0)

    def expand(self, op: Builder, x: Term) -> Term:
        return (self.shift + self.scale * as_floats(x)) ** self.power


@operator
class SquaredDifference(Binary):
    """`(x1 - x2) ** 2`."""

    commutative = True

    def expand(self, op: Builder, x1: Term, x2: Term) -> Term:
        return op.Square(x1 - x2)


@operator
class Axpy(Binary):
    """`x1 + alpha * x2`."""

    alpha = Attr(float)

    def expand(self, op: Builder, x1: Term, x2: Term) -> Term:
        scaled = op.Mul(*_beside(x2, self.alpha))
        return x1.astype(scaled.dtype) + scaled


@operator
class AxpyV2(Binary):
    """`x1 + alpha * x2`, with `alpha` as an input."""

    alpha = Input(like=Binary.x1)

    def expand(self, op: Builder, x1: Term, x2: Term, alpha: Term) -> Term:
        return x1 + alpha * x2


class _ScaledUpdates(Elementwise):
    input_data = Input(REALS)
    x1 = Input(like=input_data)
    x2 = Input(like=input_data)
    value = Input(like=input_data)
    y = Output(like=input_data)


@operator
class Addcmul(_ScaledUpdates):
    """`input_data + value * x1 * x2`."""

    def expand(self, op: Builder, input_data: Term, x1: Term, x2: Term, value: Term) -> Term:
        return input_data + value * x1 * x2


@operator
class Addcdiv(_ScaledUpdates):
    """`input_data + value * x1 / x2`."""

    def expand(self, op: Builder, input_data: Term, x1: Term, x2: Term, value: Term) -> Term:
        return input_data + value * x1 / x2


@operator
class Lerp(Elementwise):
    """`start + weight * (end - start)`."""

    start = Input(FLOATS)
    end = Input(like=start)
    weight = Input(like=start)
    y = Output(like=start)

    def expand(self, op: Builder, start: Term, end: Term, weight: Term) -> Term:
        return start + weight * (end - start)


@operator
class Abs(RealUnary):
    """The absolute value."""

    symbolic = True

    def reference(self, x: Array) -> Array:
        return np.abs(x)


@operator
class Neg(Unary):
    """`-x`."""

    symbolic = True

    def reference(self, x: Array) -> Array:
        return -x


@operator
class Sign(RealUnary):
    """-1, 0 or 1. NaN stays NaN."""

    def reference(self, x: Array) -> Array:
        return np.sign(x)


@operator
class Square(Unary):
    """`x * x`."""

    symbolic = True

    def reference(self, x: Array) -> Array:
        return x * x


@operator
class Reciprocal(Unary):
    """`1 / x`. Integers round toward zero, and 0 gives 0."""

    def reference(self, x: Array) -> Array:
        return truncated_quotient(np.ones_like(x), x) if is_integer(x.dtype) else 1 / x
