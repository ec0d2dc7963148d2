"""Softmax and the norms. The statistics that PyTorch keeps for gradients are not computed."""

from collections.abc import Sequence

from ge.graph import Dim, Value
from ge_torch._builder import Builder, fixed
from ge_torch._rules.table import lowers


@lowers("_softmax")
def _softmax(b: Builder, x: Value, axis: int, half_to_float: bool) -> Value:
    return b.apply("SoftmaxV2", b.dtype, x, axes=[axis])


@lowers("_log_softmax")
def _log_softmax(b: Builder, x: Value, axis: int, half_to_float: bool) -> Value:
    return b.apply("LogSoftmaxV2", b.dtype, x, axes=[axis])


@lowers("native_layer_norm")
def _layer_norm(
    b: Builder,
    x: Value,
    sizes: Sequence[Dim],
    scale: Value | None,
    offset: Value | None,
    epsilon: float,
) -> Value:
    return b.op("LayerNormV4", x, b.integers(sizes), scale, offset, epsilon=epsilon)


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm(
    b: Builder,
    x: Value,
    scale: Value | None,
    offset: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: float,
) -> Value:
    affine = _affine(b, x, scale, offset)
    images = [0] if x.rank in (4, 5) else []
    return b.op("BNInfer", x, *affine, mean, variance, epsilon=epsilon, images=images)


@lowers("native_group_norm")
def _group_norm(
    b: Builder,
    x: Value,
    scale: Value | None,
    offset: Value | None,
    batch: Dim,
    channels: Dim,
    places: Dim,
    groups: int,
    epsilon: float,
) -> Value:
    (count,) = fixed(groups)
    affine = _affine(b, x, scale, offset)
    return b.op("GroupNormV2", x, *affine, num_groups=count, eps=epsilon, data_format="NCHW")


def _affine(b: Builder, x: Value, scale: Value | None, offset: Value | None) -> list[Value]:
    pairs = (scale, 1), (offset, 0)
    return [given or b.fill(x.shape[1:2], neutral, x.dtype) for given, neutral in pairs]
