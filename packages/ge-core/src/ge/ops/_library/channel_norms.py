"""Normalisation by channel: batch, group, instance and local response norms."""

import math
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Dims, Value, dims
from ge.ops import (
    FLOATS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    keeps_meaning,
    operator,
)
from ge.ops._library import _composing
from ge.ops._library._composing import T, affine, along
from ge.ops._library._layouts import image_axes, placed, restored
from ge.ops._library._numerics import standardized


class _ByChannel(Operator):
    widens = keeps_format = True

    x = Input(FLOATS)
    y = Output(like=x)

    @property
    def channel_axis(self) -> int:
        """The axis of `x` that holds the channels."""
        return image_axes(self, self.x.rank)[1]

    def _per_channel(self, *values: Value | None) -> Dim:
        """Require that each of `values` has an element for each channel, and give their number."""
        channels = self.x.shape[self.channel_axis]
        for value in values:
            if value is not None:
                what = f"{value} must have one element for each channel (axis {self.channel_axis})"
                channels = self.same(dims.product(value.shape), channels, what)
        return channels

    def _aligned(self, x: T, *vectors: T | None) -> list[Any]:
        axis, rank = image_axes(self, len(x.shape))[1], len(x.shape)
        return [None if vector is None else along(vector, axis, rank) for vector in vectors]

    def _normalized(
        self, x: Array, scale: Any, offset: Any, mean: Array, variance: Array, epsilon: float
    ) -> Array:
        scale, offset, mean, variance = self._aligned(x, scale, offset, mean, variance)
        return affine((x - mean) / np.sqrt(variance + epsilon), scale, offset)

    def _batch_statistics(self, x: Array) -> tuple[Array, Array, Array]:
        """Each channel's mean, variance and unbiased variance."""
        batch, _, *space = image_axes(self, x.ndim)
        count = math.prod(x.shape[axis] for axis in (batch, *space))
        _, mean, variance = standardized(x, (batch, *space), 0)
        return mean.ravel(), variance.ravel(), variance.ravel() * (count / max(count - 1, 1))


class BatchNorms(_ByChannel):
    """The family `scale * (x - mean) / sqrt(variance + epsilon) + offset`, by channel."""

    epsilon: Attr[float]

    @property
    def uses_batch_statistics(self) -> bool:
        """Whether it normalises by the batch's own mean and variance, as in training."""
        return bool(getattr(self, "is_training", False))

    @property
    def parameters(self) -> tuple[Value | None, ...]:
        """Scale, offset, mean and variance. Only with batch statistics may the last two be None."""
        return (*self.node.inputs[1:], None, None)[:4]

    def infer(self) -> list[Dims]:
        if None in self.parameters and not self.uses_batch_statistics:
            raise ValueError("it needs mean and variance unless is_training is set")
        channels = self._per_channel(*self.parameters)
        return [self.x.shape, *[(channels,)] * (len(self.node.outputs) - 1)]


@operator
class BatchNorm(BatchNorms):
    """Batch normalisation: by the batch's own statistics if `is_training`, which is the default."""

    scale = Input(FLOATS)
    offset = Input(FLOATS)
    mean = OptionalInput(FLOATS)
    variance = OptionalInput(FLOATS)
    epsilon = Attr(float, default=1e-4)
    data_format = Attr(str, default="NHWC")
    is_training = Attr(bool, default=True)
    exponential_avg_factor = Attr(float, default=1.0)
    batch_mean = Output(like=scale)
    batch_variance = Output(like=scale)
    reserve_space_1 = Output(like=scale)
    reserve_space_2 = Output(like=scale)
    reserve_space_3 = Output(like=scale)

    @keeps_meaning
    def reference(
        self, x: Array, scale: Array, offset: Array, mean: Any, variance: Any
    ) -> tuple[Array, ...]:
        if self.is_training:
            old, factor = (mean, variance), self.exponential_avg_factor
            mean, variance, unbiased = self._batch_statistics(x)
            running = [_moved(*pair, factor) for pair in zip(old, (mean, unbiased), strict=True)]
        else:
            running = mean, variance = [mean.ravel(), variance.ravel()]
        y = self._normalized(x, scale, offset, mean, variance, self.epsilon)
        return y, *running, mean, variance, np.zeros_like(mean)


def _moved(old: Array | None, new: Array, factor: float) -> Array:
    """A running average after one more batch."""
    return new if old is None or factor == 1 else (1 - factor) * old.ravel() + factor * new


@operator
class BatchNormV3(BatchNorms):
    """PyTorch's batch normalisation, which moves the running statistics if `is_training`."""

    weight = Input(FLOATS)
    bias = Input(FLOATS)
    running_mean = Input(FLOATS)
    running_var = Input(FLOATS)
    epsilon = Attr(float, default=1e-5)
    momentum = Attr(float, default=0.1)
    is_training = Attr(bool, default=True)
    new_mean = Output(updates=running_mean)
    new_var = Output(updates=running_var)
    save_mean = Output(like=running_mean)
    save_rstd = Output(like=running_var)

    @keeps_meaning
    def reference(
        self, x: Array, weight: Array, bias: Array, running_mean: Array, running_var: Array
    ) -> tuple[Array, ...]:
        running = mean, variance = running_mean.ravel(), running_var.ravel()
        if self.is_training:
            mean, variance, unbiased = self._batch_statistics(x)
            running = (
                _moved(running_mean, mean, self.momentum),
                _moved(running_var, unbiased, self.momentum),
            )
        y = self._normalized(x, weight, bias, mean, variance, self.epsilon)
        return y, *running, mean, 1 / np.sqrt(variance + self.epsilon)


@operator
class BNInfer(BatchNorms):
    """Batch normalisation by given statistics."""

    scale = Input(FLOATS)
    offset = Input(FLOATS)
    mean = Input(FLOATS)
    variance = Input(FLOATS)
    epsilon = Attr(float)

    @keeps_meaning
    def reference(
        self, x: Array, scale: Array, offset: Array, mean: Array, variance: Array
    ) -> Array:
        return self._normalized(x, scale, offset, mean, variance, self.epsilon)


@operator
class BNInference(_ByChannel):
    """Caffe's batch normalisation: the statistics are first divided by `momentum`."""

    mean = Input(FLOATS)
    variance = Input(FLOATS)
    momentum = Input(FLOATS)
    scale = OptionalInput(FLOATS)
    offset = OptionalInput(FLOATS)
    epsilon = Attr(float, default=1e-5)
    use_global_stats = Attr(bool, default=True)
    mode = Attr(int, default=1)

    def infer(self) -> Dims:
        self.scalar(self.momentum)
        self._per_channel(self.mean, self.variance, self.scale, self.offset)
        return self.x.shape

    def expand(
        self,
        op: Builder,
        x: Term,
        mean: Term,
        variance: Term,
        momentum: Term,
        scale: Term | None,
        offset: Term | None,
    ) -> Term:
        if self.use_global_stats:
            count = momentum.reshape().astype(x.dtype)
            factor = op.SelectV2(count == 0, 0, 1 / count)
            mean, variance = (v.astype(x.dtype) * factor for v in self._aligned(x, mean, variance))
            y = (x - mean) * op.Rsqrt(variance + self.epsilon)
        else:
            axes = [axis for axis in range(x.rank) if axis != self.channel_axis]
            y = _composing.standardized(op, x, axes, self.epsilon)[0]
        return affine(y, *self._aligned(x, scale, offset))


@operator
class BNInferenceD(_ByChannel):
    """`BNInference` after folding: `(x + mean) * variance * scale + b`, by channel."""

    mean = Input(FLOATS)
    variance = Input(FLOATS)
    scale = OptionalInput(FLOATS)
    b = OptionalInput(FLOATS)
    momentum = Attr(float, default=0.9)
    epsilon = Attr(float, default=1e-5)
    use_global_stats = Attr(bool, default=True)
    mode = Attr(int, default=1)

    def infer(self) -> Dims:
        self._per_channel(self.mean, self.variance, self.scale, self.b)
        return self.x.shape

    def expand(
        self, op: Builder, x: Term, mean: Term, variance: Term, scale: Term | None, b: Term | None
    ) -> Term:
        mean, variance, scale, b = self._aligned(x, mean, variance, scale, b)
        shifted = affine(x, None, mean)
        return affine(affine(shifted, variance, None), scale, b)


class GroupNorms(_ByChannel):
    """The family that standardises groups of channels, then scales and shifts each channel."""

    gamma = Input(FLOATS)
    beta = Input(FLOATS)
    num_groups = Attr(int)
    data_format = Attr(str, default="NHWC")
    epsilon = Attr(float, default=1e-4, name="eps")
    is_training = Attr(bool, default=True)
    mean = Output(like=_ByChannel.x)

    def infer(self) -> list[Dims]:
        channels, groups = self._per_channel(self.gamma, self.beta), self.num_groups
        self.at_most(1, groups, "num_groups must be positive")
        self.same(channels % groups, 0, "num_groups must divide the channels")
        return [self.x.shape, *[(self.x.shape[0], groups)] * 2]

    def reference(self, x: Array, gamma: Array, beta: Array) -> tuple[Array, ...]:
        axes, groups = image_axes(self, x.ndim), self.num_groups
        first = x.transpose(axes)
        grouped = first.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
        y, mean, variance = standardized(grouped, (2,), self.epsilon)
        y, mean, variance = restored(y.reshape(first.shape), axes), mean[..., 0], variance[..., 0]
        spread = variance if hasattr(self, "variance") else 1 / np.sqrt(variance + self.epsilon)
        return affine(y, *self._aligned(x, gamma, beta)), mean, spread

    def expand(self, op: Builder, x: Term, gamma: Term, beta: Term) -> tuple[Term, ...]:
        """For the statistics, which engines' kernels leave out."""
        axes = image_axes(self, x.rank)
        first = x.transpose(*axes)
        grouped = first.reshape(
            x.shape[0], self.num_groups, dims.product(x.shape[1:]) // self.num_groups
        )
        y, mean, variance = _composing.standardized(op, grouped, [2], self.epsilon)
        y = y.reshape(*first.shape).transpose(*placed(range(x.rank), axes))
        spread = variance if hasattr(self, "variance") else op.Rsqrt(variance + self.epsilon)
        return affine(y, *self._aligned(x, gamma, beta)), mean[..., 0], spread[..., 0]


@operator
class GroupNorm(GroupNorms):
    """Normalises each of `num_groups` groups of channels. Also gives their mean and variance."""

    variance = Output(like=_ByChannel.x)


@operator
class GroupNormV2(GroupNorms):
    """`GroupNorm`, giving `1 / sqrt(variance + eps)` in place of the variance."""

    rstd = Output(like=_ByChannel.x)


@operator
class GroupNormSilu(_ByChannel):
    """`GroupNormV2`, and then SiLU if `activate_silu`."""

    gamma = OptionalInput(FLOATS)
    beta = OptionalInput(FLOATS)
    num_groups = Attr(int)
    eps = Attr(float, default=1e-5)
    activate_silu = Attr(bool, default=True)
    mean = Output(like=_ByChannel.x)
    rstd = Output(like=_ByChannel.x)

    def expand(
        self, op: Builder, x: Term, gamma: Term | None, beta: Term | None
    ) -> tuple[Term, ...]:
        channels = x.shape[self.channel_axis]
        gamma, beta = (
            op.term(neutral, x.dtype).broadcast_to(channels)
            if given is None
            else given.reshape(channels)
            for given, neutral in ((gamma, 1), (beta, 0))
        )
        layout = "NCHW" if self.channel_axis == 1 else "NHWC"
        y, mean, rstd = op.GroupNormV2(
            x, gamma, beta, num_groups=self.num_groups, eps=self.eps, data_format=layout
        )
        return op.Swish(y) if self.activate_silu else y, mean, rstd


@operator
class InstanceNorm(_ByChannel):
    """Normalises each channel of each image. Also gives their mean and variance."""

    gamma = Input(FLOATS)
    beta = Input(FLOATS)
    data_format = Attr(str, default="NDHWC")
    epsilon = Attr(float, default=1e-6)
    mean = Output(like=_ByChannel.x)
    variance = Output(like=_ByChannel.x)

    def infer(self) -> list[Dims]:
        self._per_channel(self.gamma, self.beta)
        shape, kept = self.x.shape, (0, self.channel_axis)
        return [shape, *[tuple(n if axis in kept else 1 for axis, n in enumerate(shape))] * 2]

    def reference(self, x: Array, gamma: Array, beta: Array) -> tuple[Array, ...]:
        y, mean, variance = standardized(x, image_axes(self, x.ndim)[2:], self.epsilon)
        return affine(y, *self._aligned(x, gamma, beta)), mean, variance


@operator
class LRN(_ByChannel):
    """`x / (bias + alpha * sum(x * x)) ** beta`, over the neighbours within `depth_radius`."""

    depth_radius = Attr(int, default=5)
    bias = Attr(float, default=1.0)
    alpha = Attr(float, default=1.0)
    beta = Attr(float, default=0.5)
    norm_region = Attr(
        str, default="ACROSS_CHANNELS", choices=("ACROSS_CHANNELS", "WITHIN_CHANNEL")
    )

    def expand(self, op: Builder, x: Term) -> Term:
        axes, squares = image_axes(self, x.rank), op.Square(x)
        for axis in axes[1:2] if self.norm_region == "ACROSS_CHANNELS" else axes[2:]:
            size = x.shape[axis]
            radius = max(
                min(self.depth_radius, size) if isinstance(size, int) else self.depth_radius, 0
            )
            paddings = [[radius * (other == axis)] * 2 for other in range(x.rank)]
            padded, before = op.PadD(squares, paddings=paddings), (slice(None),) * axis
            neighbours = [padded[*before, n : n + size] for n in range(2 * radius + 1)]
            squares = op.AddN(neighbours, N=len(neighbours))
        return x * op.Exp(-self.beta * op.Log(self.bias + self.alpha * squares))


@operator
class Scale(Operator):
    """`x * scale + bias`, where the axes of both line up with those of `x` from `axis` on."""

    widens = keeps_format = True

    x = Input(FLOATS)
    scale = Input(like=x)
    bias = OptionalInput(like=x)
    axis = Attr(int, default=1)
    num_axes = Attr(int, default=1)
    scale_from_blob = Attr(bool, default=True)
    y = Output(like=x)

    def _aligned(self, shape: Dims, rank: int) -> tuple[Any, ...]:
        return shape and (*shape, *[1] * (rank - axis_of(self.axis, rank) - len(shape)))

    def infer(self) -> Dims:
        for value in (self.scale, self.bias):
            if value is not None:
                aligned = self._aligned(value.shape, self.x.rank)
                self.stretches(aligned, self.x.shape, f"{value} does not fit x")
        return self.x.shape

    def expand(self, op: Builder, x: Term, scale: Term, bias: Term | None) -> Term:
        y = x * scale.reshape(*self._aligned(scale.shape, x.rank))
        return y if bias is None else y + bias.reshape(*self._aligned(bias.shape, x.rank))
