"""Activation functions."""

from typing import Any

import numpy as np

from ge.graph import Array, Dims, dims
from ge.ops import (
    FLOATS,
    REALS,
    Attr,
    Builder,
    Elementwise,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)
from ge.ops._library._composing import as_floats
from ge.ops._library._elementwise import FloatUnary, RealUnary
from ge.ops._library._layouts import image_axes
from ge.ops._library._numerics import gelu, sigmoid, softplus


@operator
class Relu(RealUnary):
    """`max(x, 0)`. NaN stays NaN."""

    def reference(self, x: Array) -> Array:
        return np.maximum(x, 0)


@operator
class Relu6(RealUnary):
    """`x` clipped to 0..6."""

    def reference(self, x: Array) -> Array:
        return np.clip(x, 0, 6)


@operator
class LeakyRelu(FloatUnary):
    """`x`, times `negative_slope` where it is negative."""

    negative_slope = Attr(float, default=0.0)

    def reference(self, x: Array) -> Array:
        return np.where(x < 0, x * self.negative_slope, x)


@operator
class PRelu(Operator):
    """`x`, times `weight` where it is negative. A vector of weights has one for each channel."""

    widens = keeps_format = True

    x = Input(REALS)
    weight = Input(like=x)
    y = Output(like=x)

    def _aligned(self, weight: Dims, rank: int) -> tuple[Any, ...]:
        """The shape in which the weight broadcasts against `x`."""
        if dims.product(weight) == 1:
            return ()
        if len(weight) != 1 or rank < 2:
            return weight
        return (*weight, *[1] * (rank - image_axes(self, rank)[1] - 1))

    @property
    def aligned_weight_shape(self) -> Dims:
        return self._aligned(self.weight.shape, self.x.rank)

    def infer(self) -> Dims:
        what = "weight must have one value for each channel"
        return self.stretches(self.aligned_weight_shape, self.x.shape, what)

    def reference(self, x: Array, weight: Array) -> Array:
        return np.where(x < 0, x * weight.reshape(self._aligned(weight.shape, x.ndim)), x)


@operator
class Elu(FloatUnary):
    """`scale * x` if positive, otherwise `scale * alpha * (exp(input_scale * x) - 1)`."""

    alpha = Attr(float, default=1.0)
    scale = Attr(float, default=1.0)
    input_scale = Attr(float, default=1.0)

    def reference(self, x: Array) -> Array:
        return self.scale * np.where(x > 0, x, self.alpha * np.expm1(x * self.input_scale))


@operator
class Selu(FloatUnary):
    """`Elu` with the self-normalising constants."""

    def expand(self, op: Builder, x: Term) -> Term:
        return op.Elu(x, alpha=1.6732632423543772, scale=1.0507009873554805)


@operator
class Celu(FloatUnary):
    """`alpha3 * x` if positive, otherwise `alpha1 * (exp(x / alpha2) - 1)`."""

    alpha1 = Attr(float, default=1.0)
    alpha2 = Attr(float, default=1.0)
    alpha3 = Attr(float, default=1.0)

    def expand(self, op: Builder, x: Term) -> Term:
        return op.SelectV2(x > 0, self.alpha3 * x, self.alpha1 * op.Expm1(x / self.alpha2))


@operator
class CeluV2(FloatUnary):
    """`x` if positive, otherwise `alpha * (exp(x / alpha) - 1)`."""

    alpha = Attr(float, default=1.0)

    def expand(self, op: Builder, x: Term) -> Term:
        return op.SelectV2(x > 0, x, self.alpha * op.Expm1(x / self.alpha))


@operator
class Gelu(FloatUnary):
    """The tanh approximation of GELU. `GeluV2` has the exact form."""

    def reference(self, x: Array) -> Array:
        return gelu(x, approximate=True)


@operator
class GeluV2(FloatUnary):
    """GELU: exact, or its tanh approximation."""

    approximate = Attr(str, default="none", choices=("none", "tanh"))

    def reference(self, x: Array) -> Array:
        return gelu(x, self.approximate == "tanh")


@operator
class FastGelu(FloatUnary):
    """`x * sigmoid(1.702 * x)`."""

    def expand(self, op: Builder, x: Term) -> Term:
        return op.Swish(x, scale=1.702)


@operator
class Sigmoid(FloatUnary):
    """`1 / (1 + exp(-x))`."""

    def reference(self, x: Array) -> Array:
        return sigmoid(x)


@operator
class LogSigmoid(FloatUnary):
    """`log(sigmoid(x))`."""

    def expand(self, op: Builder, x: Term) -> Term:
        return -op.Softplus(-x)


@operator
class HardSigmoid(Elementwise):
    """`alpha * x + beta`, clipped to 0..1."""

    input_x = Input(FLOATS)
    alpha = Attr(float, default=0.16666666)
    beta = Attr(float, default=0.5)
    output_y = Output(like=input_x)

    def reference(self, input_x: Array) -> Array:
        return np.clip(self.alpha * input_x + self.beta, 0, 1)


@operator
class HardSwish(FloatUnary):
    """`x * relu6(x + 3) / 6`."""

    def reference(self, x: Array) -> Array:
        return x * np.clip(x / 6 + 0.5, 0, 1)


@operator
class Swish(FloatUnary):
    """`x * sigmoid(scale * x)`, also known as SiLU."""

    scale = Attr(float, default=1.0)

    def reference(self, x: Array) -> Array:
        return x * sigmoid(self.scale * x)


@operator
class Mish(FloatUnary):
    """`x * tanh(softplus(x))`."""

    def expand(self, op: Builder, x: Term) -> Term:
        return x * op.Tanh(op.Softplus(x))


@operator
class Softplus(FloatUnary):
    """`log(1 + exp(x))`."""

    def reference(self, x: Array) -> Array:
        return softplus(x)


@operator
class SoftplusV2(FloatUnary):
    """`softplus(beta * x) / beta`, or `x` where `beta * x` exceeds `threshold`."""

    beta = Attr(float, default=1.0)
    threshold = Attr(float, default=20.0)

    def expand(self, op: Builder, x: Term) -> Term:
        scaled = self.beta * x
        return op.SelectV2(scaled > self.threshold, x, op.Softplus(scaled) / self.beta)


@operator
class Softsign(FloatUnary):
    """`x / (1 + abs(x))`."""

    def expand(self, op: Builder, x: Term) -> Term:
        return x / (1 + abs(x))


@operator
class Threshold(RealUnary):
    """1 where `x` exceeds `threshold`, otherwise 0. NaN gives 0."""

    threshold = Attr(float, default=0.0)

    def expand(self, op: Builder, x: Term) -> Term:
        return as_floats(x) > self.threshold


@operator
class ThresholdV2(Elementwise):
    """`x` where it exceeds `threshold`, otherwise `value` or 0."""

    x = Input(REALS)
    threshold = Input(like=x)
    value = OptionalInput(like=x)
    y = Output(like=x)

    def expand(self, op: Builder, x: Term, threshold: Term, value: Term | None) -> Term:
        return op.SelectV2(x > threshold, x, 0 if value is None else value)


@operator
class ThresholdedRelu(FloatUnary):
    """`x` where it exceeds `alpha`, otherwise 0."""

    alpha = Attr(float, default=1.0)

    def expand(self, op: Builder, x: Term) -> Term:
        return op.SelectV2(x > self.alpha, x, 0)


@operator
class Shrink(Elementwise):
    """0 within `lambd` of zero; elsewhere `x`, moved toward zero by `bias`."""

    input_x = Input(REALS)
    lambd = Attr(float, default=0.5)
    bias = Attr(float, default=0.0)
    output_y = Output(like=input_x)

    def expand(self, op: Builder, input_x: Term) -> Term:
        x = as_floats(input_x)
        above = op.SelectV2(x > self.lambd, x - self.bias, 0)
        return op.SelectV2(x < -self.lambd, x + self.bias, above)


class _Gates(Operator):
    """One half of `x` along `dim` gates the other."""

    widens = True

    x = Input(FLOATS)
    dim = Attr(int, default=-1)
    y = Output(like=x)


@operator
class GLU(_Gates):
    """`first * sigmoid(second)`, of the halves of `x` along `dim`."""

    def expand(self, op: Builder, x: Term) -> Term:
        first, second = x.split(2, self.dim)
        return first * op.Sigmoid(second)


@operator
class SwiGlu(_Gates):
    """`silu(first) * second`, of the halves of `x` along `dim`."""

    def expand(self, op: Builder, x: Term) -> Term:
        first, second = x.split(2, self.dim)
        return op.Swish(first) * second


@operator
class GeGluV2(_Gates):
    """`first * gelu(second)`, or the reverse with `activate_left`; and the GELU itself."""

    approximate = Attr(int, default=1, choices=(0, 1))
    activate_left = Attr(bool, default=False)
    activated = Output(like=_Gates.x, name="gelu")

    def expand(self, op: Builder, x: Term) -> tuple[Term, ...]:
        plain, gate = x.split(2, self.dim)[:: -1 if self.activate_left else 1]
        gate = op.GeluV2(gate, approximate="tanh" if self.approximate else "none")
        return plain * gate, gate
