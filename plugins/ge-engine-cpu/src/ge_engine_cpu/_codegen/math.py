"""Transcendental functions on vectors, within a few units in the last place of float32.

Each is a polynomial fitted to the function itself. float64 goes to the C library.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.values import (
    F32,
    F64,
    I32,
    I64,
    U16,
    Val,
    across_lanes,
    intrinsic,
    joined,
    maximum,
    minimum,
    multiply_add,
    select,
    shuffle,
    split,
)

_LN2_HIGH = 0.693359375  # few enough bits that its multiples are exact
_PI_HIGH = round(math.pi * 2**30) / 2**30  # likewise
_PI_LOW = math.pi - _PI_HIGH + math.sin(math.pi)  # the sine is what float64 lacks of pi
_FAR = 6.0  # standard deviations, beyond which float32 sees no tail
_ROUNDER = 1.5 * 2**23  # adding it leaves a float32 no bits for a fraction
_BIAS = _ROUNDER + 127  # adding it also leaves a float32's exponent in the low bits


def exp(x: Val) -> Val:
    """As 2**n * exp(r), where n is the nearest integer to x / log(2)."""
    if x.dtype != F32:
        return intrinsic("exp", x)
    x = minimum(maximum(x, -104.0), 89.0)  # past these the result is 0 or infinite
    n = multiply_add(x, 1 / math.log(2), _ROUNDER) - _ROUNDER
    return _times_power_of_two(_exp_less_doublings(x, n), n)


def _one_plus_exp(x: Val) -> Val:
    """Quicker than by `exp`, as the 1 hides denormals. It is infinite from 88.4, not from 88.7."""
    if x.dtype != F32:
        return 1.0 + exp(x)
    x = minimum(maximum(x, -87.0), 89.0)
    n, power = _rounded_power(multiply_add(x, 1 / math.log(2), _BIAS))
    return multiply_add(_exp_less_doublings(x, n), power, 1.0)


def _exp_less_doublings(x: Val, n: Val) -> Val:
    """exp(x) / 2**n, where n is the nearest integer to x / log(2)."""
    r = multiply_add(n, _LN2_HIGH - math.log(2), multiply_add(n, -_LN2_HIGH, x))
    return _polynomial(r, [1.0, 1.0, *_fit(_exp_rest, -0.35, 0.35, 4)])


def exp_of_nonpositive(x: Val) -> Val:
    """For a softmax: quicker, off by about `abs(x)` units in the last place, never denormal."""
    return _exp2(maximum(x * (1 / math.log(2)), -127.0))


def expm1(x: Val) -> Val:
    if x.dtype != F32:
        return library("expm1", x)
    near = multiply_add(x * x, _polynomial(x, _fit(_exp_rest, -0.35, 0.35, 4)), x)
    return select(abs(x) < 0.35, near, exp(x) - 1.0)


def log(x: Val) -> Val:
    """As power * log(2) + log(mantissa), with the mantissa near 1."""
    if x.dtype != F32:
        return intrinsic("log", x)
    tiny = x < 2.0**-126
    bits = select(tiny, x * 2.0**23, x).bits_as(I32)
    power = (bits - 0x3F3504F3) >> 23  # leaves a mantissa between sqrt(1/2) and sqrt(2)
    m = (bits - (power << 23)).bits_as(F32) - 1.0
    near = multiply_add(m * m, _polynomial(m, _fit(_log_rest, -0.293, 0.415, 8)), m)
    y = multiply_add(select(tiny, power - 23, power).to(F32), math.log(2), near)
    return select(
        x > 0.0, select(x < math.inf, y, x), select(x.equals(0.0), -math.inf, y * math.nan)
    )


def log1p(x: Val) -> Val:
    if x.dtype != F32:
        return library("log1p", x)
    whole = x + 1.0
    lost = (x - (whole - 1.0)) / whole  # the first-order effect of what that addition rounded off
    return log(whole) + select(abs(x) < 1.0, lost, 0.0)


def sigmoid(x: Val) -> Val:
    return 1.0 / _one_plus_exp(-x)


def tanh(x: Val) -> Val:
    if x.dtype != F32:
        return library("tanh", x)
    far = intrinsic("copysign", 1.0 - 2.0 / _one_plus_exp(abs(x) * 2.0), x)
    return select(abs(x) < 0.6, x * _polynomial(x * x, _fit(_tanh_over_x, 0, 0.36, 5)), far)


def erf(x: Val) -> Val:
    if x.dtype != F32:
        return library("erf", x)
    far = intrinsic("copysign", 1.0 - 2.0 * _tail(minimum(abs(x) * math.sqrt(2), _FAR)), x)
    return select(abs(x) < 0.8, x * _polynomial(x * x, _fit(_erf_over_x, 0, 0.64, 5)), far)


def gelu(x: Val) -> Val:
    if x.dtype != F32:
        return 0.5 * x * (1.0 + erf(x * math.sqrt(0.5)))
    a = minimum(abs(x), _FAR)
    return multiply_add(-a, _tail(a), multiply_add(x, 0.5, abs(x) * 0.5))  # relu(x) - a * tail(a)


def gelu_by_tanh(x: Val) -> Val:
    """0.5 * (1 + tanh(u)) is sigmoid(2 * u)."""
    scale = 2 * math.sqrt(2 / math.pi)
    return x / _one_plus_exp(x * multiply_add(x * x, -0.044715 * scale, -scale))


def sin(x: Val) -> Val:
    return _wave("sin", x, phase=0.0)


def cos(x: Val) -> Val:
    return _wave("cos", x, phase=0.5)


def library(name: str, *operands: Val) -> Val:
    """A function of the C library, lane by lane."""
    lanes = max(operand.lanes for operand in operands)
    result, symbol = operands[0].splat(lanes), name + "f" * (operands[0].dtype == F32)
    f, dtype = result.f, result.dtype
    if lanes == 1:
        return f.call(symbol, list(operands), dtype)
    for lane in range(lanes):
        item = f.call(
            symbol, [x if x.lanes == 1 else shuffle(x, x, [lane]) for x in operands], dtype
        )
        result = f.value(f"insertelement {result}, {item}, i64 {lane}", dtype, lanes)
    return result


def _wave(name: str, x: Val, phase: float) -> Val:
    """sin(x + phase * pi), from the distance to its nearest zero, which takes float64."""
    if x.dtype != F32:
        return library(name, x)
    wide, rounder = x.to(F64), 1.5 * 2**52
    shifted = wide * (1 / math.pi) + phase + rounder  # its lowest bit tells odd half-turns
    turns = shifted - rounder - phase
    r = (wide - turns * _PI_HIGH - turns * _PI_LOW).to(F32)
    y = multiply_add(r, r * r * _polynomial(r * r, _fit(_sin_rest, 0, 2.47, 4)), r)
    sign = shifted.bits_as(I64).to(I32) << 31
    y = (y.bits_as(I32) ^ sign).bits_as(F32)
    result = Variable(y if phase else select(x.equals(0.0), x, y))  # the sine of -0 is -0
    with x.f.when(across_lanes(operator.or_, abs(x) > 2.0**20)):
        result.value = select(abs(x) > 2.0**20, library(name, x), result.value)
    return result.value


def _tail(x: Val) -> Val:
    """The share of a normal distribution that lies above x, for x in 0.._FAR."""
    return _exp2(_polynomial(x, _fit(_log2_of_tail, 0, _FAR, 7, _tail_weight)))


def _exp2(x: Val) -> Val:
    """For x in -127..127. Below -126.5 it gives 0."""
    n, power = _rounded_power(x + _BIAS)
    return _polynomial(x - n, [1.0, *_fit(_exp2_rest, -0.5, 0.5, 4)]) * power


def _rounded_power(biased: Val) -> tuple[Val, Val]:
    """From `x + _BIAS`, the nearest integer n to x, and 2**n."""
    return biased - _BIAS, (biased.bits_as(I32) << 23).bits_as(F32)


def _times_power_of_two(x: Val, n: Val) -> Val:
    """x * 2**n for a whole n, with overflow and gradual underflow."""
    f = x.f
    if x.lanes % 16 == 0 and f.target.has("avx512f"):
        name = "llvm.x86.avx512.mask.scalef.ps.512"
        options = [f.constant(-1, U16), f.constant(4, I32)]  # every lane; the current rounding
        registers = zip(split(x, 16), split(n, 16), strict=True)
        return joined([f.call(name, [a, b, a, *options], F32, 16) for a, b in registers])
    whole = n.to(I32)
    for part in (whole >> 1, whole - (whole >> 1)):  # in two, as 2**n may be out of range
        x = x * ((part + 127) << 23).bits_as(F32)
    return x


def _polynomial(x: Val, coefficients: Sequence[float]) -> Val:
    """A long one goes by its even and odd terms: two short chains of instructions, side by side."""
    if len(coefficients) <= 6:
        return _horner(x, coefficients)
    even, odd = (_horner(x * x, coefficients[first::2]) for first in range(2))
    return multiply_add(odd, x, even)


def _horner(x: Val, coefficients: Sequence[float]) -> Val:
    total = x.f.constant(coefficients[-1], x.dtype)
    for coefficient in coefficients[-2::-1]:
        total = multiply_add(total, x, coefficient)
    return total


@functools.cache
def _fit(
    function: Callable[[float], float],
    low: float,
    high: float,
    degree: int,
    weight: Callable[[float], float] = lambda x: 1.0,
) -> list[float]:
    """Least squares at Chebyshev's points, which is close to the best uniform fit."""
    points = (np.polynomial.chebyshev.chebpts1(200) + 1) * (high - low) / 2 + low
    values, weights = [*map(function, points)], [*map(weight, points)]
    return np.polynomial.polynomial.polyfit(points, values, degree, w=weights).tolist()


def _exp_rest(r: float) -> float:
    return (math.expm1(r) - r) / (r * r)


def _log_rest(m: float) -> float:
    return (math.log1p(m) - m) / (m * m)


def _sin_rest(square: float) -> float:
    return sum((-square) ** n / -math.factorial(2 * n + 3) for n in range(12))


def _tanh_over_x(square: float) -> float:
    return math.tanh(square**0.5) / square**0.5


def _erf_over_x(square: float) -> float:
    return math.erf(square**0.5) / square**0.5


def _exp2_rest(r: float) -> float:
    return math.expm1(r * math.log(2)) / r


def _log2_of_tail(x: float) -> float:
    return math.log2(math.erfc(x / math.sqrt(2)) / 2)


def _tail_weight(x: float) -> float:
    return math.erfc(x / math.sqrt(2)) + 1e-5
