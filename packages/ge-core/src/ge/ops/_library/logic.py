"""Comparisons, logic, bit operations and selection."""

import numpy as np

from ge.graph import Array
from ge.ops import (
    BOOLS,
    INTEGERS,
    NUMBERS,
    Builder,
    Elementwise,
    Input,
    Operator,
    Output,
    Term,
    operator,
)
from ge.ops._library._composing import along
from ge.ops._library._numerics import over_sizes


class _Comparisons(Elementwise):
    x1 = Input()
    x2 = Input(like=x1)
    y = Output(dtype=bool)


@operator
class Equal(_Comparisons):
    """`x1 == x2`."""

    commutative = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 == x2

    def infer_content(self) -> Array:
        return over_sizes(lambda a, b: not a - b, self.known(self.x1), self.known(self.x2))


@operator
class NotEqual(_Comparisons):
    """`x1 != x2`."""

    commutative = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 != x2

    def infer_content(self) -> Array:
        return over_sizes(lambda a, b: bool(a - b), self.known(self.x1), self.known(self.x2))


@operator
class Less(_Comparisons):
    """`x1 < x2`."""

    symbolic = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 < x2


@operator
class LessEqual(_Comparisons):
    """`x1 <= x2`."""

    symbolic = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 <= x2


@operator
class Greater(_Comparisons):
    """`x1 > x2`."""

    symbolic = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 > x2


@operator
class GreaterEqual(_Comparisons):
    """`x1 >= x2`."""

    symbolic = True

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 >= x2


class _Connectives(Elementwise):
    commutative = True

    x1 = Input(BOOLS)
    x2 = Input(like=x1)
    y = Output(like=x1)


@operator
class LogicalAnd(_Connectives):
    """True where both are."""

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 & x2


@operator
class LogicalOr(_Connectives):
    """True where either is."""

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 | x2


@operator
class LogicalNot(Elementwise):
    """True where `x` is false."""

    x = Input(BOOLS)
    y = Output(like=x)

    def reference(self, x: Array) -> Array:
        return ~x


class _Bitwise(Elementwise):
    commutative = True

    x1 = Input(INTEGERS | BOOLS)
    x2 = Input(like=x1)
    y = Output(like=x1)


@operator
class BitwiseAnd(_Bitwise):
    """The bitwise and."""

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 & x2


@operator
class BitwiseOr(_Bitwise):
    """The bitwise or."""

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 | x2


@operator
class BitwiseXor(_Bitwise):
    """The bitwise xor."""

    def reference(self, x1: Array, x2: Array) -> Array:
        return x1 ^ x2


@operator
class Invert(Elementwise):
    """Flips every bit."""

    x = Input(INTEGERS | BOOLS)
    y = Output(like=x)

    def reference(self, x: Array) -> Array:
        return ~x


class _Shifts(Elementwise):
    x = Input(INTEGERS)
    y = Input(like=x)
    z = Output(like=x)


@operator
class LeftShift(_Shifts):
    """`x << y`. A count outside the type's width shifts every bit out."""

    def reference(self, x: Array, y: Array) -> Array:
        return x << y


@operator
class RightShift(_Shifts):
    """`x >> y`, keeping the sign. A count outside the type's width shifts every bit out."""

    def reference(self, x: Array, y: Array) -> Array:
        return x >> y


class _Predicates(Elementwise):
    x = Input(NUMBERS)
    y = Output(dtype=bool)


@operator
class IsNan(_Predicates):
    """True where `x` is NaN."""

    def reference(self, x: Array) -> Array:
        return np.isnan(x)


@operator
class IsInf(_Predicates):
    """True where `x` is infinite."""

    def reference(self, x: Array) -> Array:
        return np.isinf(x)


@operator
class IsFinite(_Predicates):
    """True where `x` is neither NaN nor infinite."""

    def reference(self, x: Array) -> Array:
        return np.isfinite(x)


@operator
class Select(Operator):
    """`x1` where `condition` holds, otherwise `x2`. A vector of conditions chooses whole rows."""

    condition = Input(BOOLS)
    x1 = Input()
    x2 = Input(like=x1)
    y = Output(like=x1)

    def expand(self, op: Builder, condition: Term, x1: Term, x2: Term) -> Term:
        rank = max(x1.rank, x2.rank)
        return op.SelectV2(along(condition, 0, rank) if condition.rank == 1 else condition, x1, x2)


@operator
class SelectV2(Elementwise):
    """`then` where `condition` holds, otherwise `else`. All three broadcast."""

    symbolic = True

    condition = Input(BOOLS)
    then = Input()
    otherwise = Input(like=then, name="else")
    result = Output(like=then)

    def reference(self, condition: Array, then: Array, otherwise: Array) -> Array:
        return np.where(condition, then, otherwise)


@operator
class MaskedFill(Elementwise):
    """`value` where `mask` holds, otherwise `x`."""

    x = Input()
    mask = Input(BOOLS)
    value = Input(like=x)
    y = Output(like=x)

    def expand(self, op: Builder, x: Term, mask: Term, value: Term) -> Term:
        return op.SelectV2(mask, value, x)
