"""Normalisation over trailing or chosen axes, and softmax."""

import numpy as np

from ge.graph import Array, Dims, DType
from ge.ops import (
    FLOATS,
    INTEGERS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axes_of,
    axis_of,
    keeps_meaning,
    operator,
)
from ge.ops._library import _composing
from ge.ops._library._composing import affine
from ge.ops._library._numerics import softmax, standardized


def _kept(shape: Dims, first_axis: int) -> Dims:
    """The shape of a statistic over the axes from `first_axis` on."""
    return (*shape[:first_axis], *[1] * (len(shape) - first_axis))


class LayerNorms(Operator):
    """The family that standardises `x` over its trailing axes, then scales and shifts it."""

    widens = keeps_format = True

    x = Input(FLOATS)
    gamma: Input | OptionalInput
    beta: Input | OptionalInput
    epsilon: Attr[float]
    y = Output(like=x)
    mean = Output(like=x)

    @property
    def first_axis(self) -> int:
        """The first of the normalised axes."""
        if hasattr(self, "normalized_shape"):
            return axis_of(-len(self.sizes_or_fresh("normalized_shape")), self.x.rank)
        return axis_of(self.integer("begin_norm_axis"), self.x.rank)

    def infer(self) -> list[Dims]:
        shape = self.x.shape
        for name, value in (("gamma", self.gamma), ("beta", self.beta)):
            if value is not None:
                self.stretches(value.shape, shape, f"{name} does not fit x")
        return [shape, *[_kept(shape, self.first_axis)] * 2]

    def reference(
        self, x: Array, gamma: Array | None, beta: Array | None, normalized_shape: Array | None
    ) -> tuple[Array, ...]:
        first = (
            self.integer("begin_norm_axis") if normalized_shape is None else -normalized_shape.size
        )
        y, mean, variance = standardized(x, tuple(range(x.ndim)[first:]), self.epsilon)
        spread = variance if hasattr(self, "variance") else 1 / np.sqrt(variance + self.epsilon)
        return affine(y, gamma, beta), mean, spread

    def expand(
        self, op: Builder, x: Term, gamma: Term | None, beta: Term | None
    ) -> tuple[Term, ...]:
        """For the statistics, which engines' kernels leave out."""
        y, mean, variance = _composing.standardized(
            op, x, range(self.first_axis, x.rank), self.epsilon
        )
        spread = variance if hasattr(self, "variance") else op.Rsqrt(variance + self.epsilon)
        return affine(y, gamma, beta), mean, spread


class _FromAnAxis(LayerNorms):
    gamma = Input(FLOATS)
    beta = Input(FLOATS)
    begin_norm_axis = Attr(int, default=0)
    begin_params_axis = Attr(int, default=0)


@operator
class LayerNorm(_FromAnAxis):
    """Normalises the axes from `begin_norm_axis` on. Also gives their mean and variance."""

    epsilon = Attr(float, default=1e-7)
    variance = Output(like=LayerNorms.x)


@operator
class LayerNormV3(_FromAnAxis):
    """`LayerNorm`, giving `1 / sqrt(variance + epsilon)` in place of the variance."""

    epsilon = Attr(float, default=1e-5)
    rstd = Output(like=LayerNorms.x)


@operator
class LayerNormV4(LayerNorms):
    """`LayerNormV3` over the trailing axes whose sizes are `normalized_shape`."""

    normalized_shape = Input(INTEGERS)
    gamma = OptionalInput(FLOATS)
    beta = OptionalInput(FLOATS)
    epsilon = Attr(float, default=1e-5)
    rstd = Output(like=LayerNorms.x)

    def infer(self) -> list[Dims]:
        if self.normalized_shape.content is not None:
            sizes, what = tuple(self.sizes("normalized_shape")), "x must end in normalized_shape"
            self.same_shape(self.x.shape[self.first_axis :], sizes, what)
        return super().infer()


@operator
class AddLayerNorm(Operator):
    """Normalises `x = x1 + x2 + bias` over the trailing axes that `gamma` covers."""

    widens = True

    x1 = Input(FLOATS)
    x2 = Input(like=x1)
    gamma = Input(FLOATS)
    beta = Input(FLOATS)
    bias = OptionalInput(FLOATS)
    epsilon = Attr(float, default=1e-5)
    additional_output = Attr(bool, default=False)
    y = Output(like=x1)
    mean = Output(dtype=np.float32)
    rstd = Output(dtype=np.float32)
    x = Output(like=x1)

    def infer(self) -> list[Dims]:
        shape = self.broadcast([self.x1.shape, self.x2.shape])
        for value in (self.gamma, self.beta, self.bias):
            if value is not None:
                self.stretches(value.shape, shape, f"{value} does not fit x1 + x2")
        return [shape, *[_kept(shape, len(shape) - self.gamma.rank)] * 2, shape]

    def expand(
        self, op: Builder, x1: Term, x2: Term, gamma: Term, beta: Term, bias: Term | None
    ) -> tuple[Term, ...]:
        x = affine(x1 + x2, None, bias)
        first_axis = x.rank - gamma.rank
        return *op.LayerNormV3(x, gamma, beta, begin_norm_axis=first_axis, epsilon=self.epsilon), x


@operator
class RmsNorm(Operator):
    """`gamma * x / sqrt(mean(x * x) + epsilon)`, over the trailing axes that `gamma` covers."""

    widens = keeps_format = True

    x = Input(FLOATS)
    gamma = Input(FLOATS)
    epsilon = Attr(float, default=1e-6)
    y = Output(like=x)
    rstd = Output(dtype=np.float32)

    @property
    def first_axis(self) -> int:
        """The first of the normalised axes."""
        return self.x.rank - self.gamma.rank

    def infer(self) -> list[Dims]:
        shape = self.stretches(self.gamma.shape, self.x.shape, "gamma does not fit x")
        return [shape, _kept(shape, self.first_axis)]

    def expand(self, op: Builder, x: Term, gamma: Term) -> tuple[Term, ...]:
        rstd = op.Rsqrt(
            op.Square(x).mean(range(self.first_axis, x.rank), keepdims=True) + self.epsilon
        )
        return affine(x * rstd, gamma, None), rstd

    @keeps_meaning
    def reference(self, x: Array, gamma: Array) -> tuple[Array, ...]:
        """The expansion's result, under the parameter names that were released."""
        return self._reference_by_expansion(x, gamma)


@operator
class AddRmsNorm(Operator):
    """`RmsNorm` of `x = x1 + x2`."""

    widens = True

    x1 = Input(FLOATS)
    x2 = Input(like=x1)
    gamma = Input(FLOATS)
    epsilon = Attr(float, default=1e-6)
    y = Output(like=x1)
    rstd = Output(dtype=np.float32)
    x = Output(like=x1)

    def expand(self, op: Builder, x1: Term, x2: Term, gamma: Term) -> tuple[Term, ...]:
        x = x1 + x2
        return *op.RmsNorm(x, gamma, epsilon=self.epsilon), x


@operator
class L2Normalize(Operator):
    """`x / sqrt(max(sum(x * x), eps))` over `axis`, or over all axes."""

    widens = keeps_format = True

    x = Input(FLOATS)
    axis = Attr(list[int], default=[])
    eps = Attr(float, default=1e-4)
    y = Output(like=x)

    def expand(self, op: Builder, x: Term) -> Term:
        squares = op.Square(x).sum(self.axis or None, keepdims=True)
        return x / op.Sqrt(op.Maximum(squares, self.eps))


class Softmaxes(Operator):
    """The family `exp(x) / sum(exp(x))`, and its logarithm. A row of only -inf gives NaN."""

    widens = keeps_format = True
    logarithmic = False

    source: Input
    axes = Attr(list[int], default=[-1])

    @property
    def normalized_axes(self) -> tuple[int, ...]:
        """In rising order."""
        return tuple(sorted(axes_of(self.axes, self.source.rank)))

    def infer(self) -> Dims:
        axes_of(self.axes, self.source.rank)
        return self.source.shape

    def reference(self, source: Array) -> Array:
        return softmax(source, tuple(self.axes), self.logarithmic)


@operator
class SoftmaxV2(Softmaxes):
    """The softmax over all of `axes` together."""

    source = Input(FLOATS, name="x")
    half_to_float = Attr(bool, default=False)
    y = Output(like=source)

    def infer_dtypes(self) -> list[DType]:
        widened = self.half_to_float and self.source.dtype.itemsize < 4
        return [np.dtype(np.float32) if widened else self.source.dtype]


@operator
class LogSoftmaxV2(Softmaxes):
    """The logarithm of the softmax over all of `axes` together."""

    logarithmic = True

    source = Input(FLOATS, name="logits")
    logsoftmax = Output(like=source)
