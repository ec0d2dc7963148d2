"""Roots, exponentials, and trigonometric and special functions."""

import math
import statistics

import numpy as np

from ge.graph import Array, Dims
from ge.ops import FLOATS, Attr, Builder, Elementwise, Input, Output, Term, operator
from ge.ops._library._elementwise import Binary, FloatUnary
from ge.ops._library._numerics import mapped


@operator
class Sin(FloatUnary):
    """The sine."""

    def reference(self, x: Array) -> Array:
        return np.sin(x)


@operator
class Cos(FloatUnary):
    """The cosine."""

    def reference(self, x: Array) -> Array:
        return np.cos(x)


@operator
class Tan(FloatUnary):
    """The tangent."""

    def reference(self, x: Array) -> Array:
        return np.tan(x)


@operator
class Asin(FloatUnary):
    """The inverse sine."""

    def reference(self, x: Array) -> Array:
        return np.arcsin(x)


@operator
class Acos(FloatUnary):
    """The inverse cosine."""

    def reference(self, x: Array) -> Array:
        return np.arccos(x)


@operator
class Atan(FloatUnary):
    """The inverse tangent."""

    def reference(self, x: Array) -> Array:
        return np.arctan(x)


@operator
class Sinh(FloatUnary):
    """The hyperbolic sine."""

    def reference(self, x: Array) -> Array:
        return np.sinh(x)


@operator
class Cosh(FloatUnary):
    """The hyperbolic cosine."""

    def reference(self, x: Array) -> Array:
        return np.cosh(x)


@operator
class Tanh(FloatUnary):
    """The hyperbolic tangent."""

    def reference(self, x: Array) -> Array:
        return np.tanh(x)


@operator
class Asinh(FloatUnary):
    """The inverse hyperbolic sine."""

    def reference(self, x: Array) -> Array:
        return np.arcsinh(x)


@operator
class Acosh(FloatUnary):
    """The inverse hyperbolic cosine."""

    def reference(self, x: Array) -> Array:
        return np.arccosh(x)


@operator
class Atanh(FloatUnary):
    """The inverse hyperbolic tangent."""

    def reference(self, x: Array) -> Array:
        return np.arctanh(x)


@operator
class Sqrt(FloatUnary):
    """The square root."""

    def reference(self, x: Array) -> Array:
        return np.sqrt(x)


@operator
class Expm1(FloatUnary):
    """`exp(x) - 1`, accurate near 0."""

    def reference(self, x: Array) -> Array:
        return np.expm1(x)


@operator
class Log1p(FloatUnary):
    """`log(1 + x)`, accurate near 0."""

    def reference(self, x: Array) -> Array:
        return np.log1p(x)


@operator
class Rsqrt(FloatUnary):
    """`1 / sqrt(x)`."""

    def reference(self, x: Array) -> Array:
        return 1 / np.sqrt(x)


@operator
class Atan2(Binary):
    """The angle of the point (`x2`, `x1`)."""

    def reference(self, x1: Array, x2: Array) -> Array:
        return np.arctan2(x1, x2)


class _Exponential(FloatUnary):
    base = Attr(float, default=-1.0)
    scale = Attr(float, default=1.0)
    shift = Attr(float, default=0.0)

    def argument(self, x: Array) -> Array:
        return x if (self.scale, self.shift) == (1, 0) else self.shift + self.scale * x

    @property
    def log_of_base(self) -> float:
        return 1.0 if self.base == -1 else math.log(self.base)

    def infer(self) -> Dims:
        if self.base != -1 and self.base <= 0:
            raise ValueError(f"base must be positive, or -1 for e, not {self.base}")
        return self.x.shape


@operator
class Exp(_Exponential):
    """`base ** (shift + scale * x)`; a base of -1 means e."""

    def reference(self, x: Array) -> Array:
        return np.exp(self.argument(x) * self.log_of_base)


@operator
class Log(_Exponential):
    """The logarithm of `shift + scale * x`; a base of -1 means e."""

    def reference(self, x: Array) -> Array:
        return np.log(self.argument(x)) / self.log_of_base


@operator
class Erf(FloatUnary):
    """The error function."""

    def reference(self, x: Array) -> Array:
        return mapped(math.erf, x)


@operator
class Erfinv(Elementwise):
    """The inverse of the error function."""

    input_x = Input(FLOATS)
    output_y = Output(like=input_x)

    def reference(self, input_x: Array) -> Array:
        return mapped(_erfinv, input_x)

    def expand(self, op: Builder, input_x: Term) -> Term:
        """Winitzki's approximation, and then Newton's method in float64."""
        x = input_x.astype(np.float64)
        logarithm = op.Log1p(-op.Square(x))
        middle = 2 / (math.pi * 0.147) + logarithm / 2
        y = op.Sign(x) * op.Sqrt(op.Relu(op.Sqrt(op.Square(middle) - logarithm / 0.147) - middle))
        for _ in range(4):
            y = y - (op.Erf(y) - x) * (math.sqrt(math.pi) / 2) * op.Exp(op.Square(y))
        return op.SelectV2(abs(x) == 1, x * math.inf, y)


def _erfinv(x: float) -> float:
    if not abs(x) < 1:
        return x * math.inf if abs(x) == 1 else math.nan
    y = math.copysign(statistics.NormalDist().inv_cdf((1 - abs(x)) / 2) / math.sqrt(2), x)
    if abs(x) < 0.5:  # 1 - x lost the digits of a small x; a Newton step restores them
        y -= (math.erf(y) - x) * math.sqrt(math.pi) / 2 * math.exp(y * y)
    return y
