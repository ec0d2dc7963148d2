"""Softmax and the norms. The statistics that PyTorch keeps for gradients are not computed."""

from collections.abc import Sequence

from ge.graph import Dim, Value
from ge_torch._builder import AtenBuilder, fixed
from ge_torch._rules.table import lowers


@lowers("_softmax")
def _softmax(b: AtenBuilder, x: Value, axis: int, half_to_float: bool) -> Value:
    return b.apply("SoftmaxV2", b.result_dtype, x, axes=[axis])


@lowers("_log_softmax")
def _log_softmax(b: AtenBuilder, x: Value, axis: int, half_to_float: bool) -> Value:
    return b.apply("LogSoftmaxV2", b.result_dtype, x, axes=[axis])


@lowers("native_layer_norm")
def _layer_norm(
    b: AtenBuilder,
    x: Value,
    sizes: Sequence[Dim],
    scale: Value | None,
    offset: Value | None,
    epsilon: float,
) -> Value:
    return b.op("LayerNormV4", x, b.integers(sizes), scale, offset, epsilon=epsilon)


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm(
    b: AtenBuilder,
    x: Value,
    scale: Value | None,
    offset: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: float,
) -> Value:
    affine = _affine(b, x, scale, offset)
    add = b.image_op if x.rank in (4, 5) else b.op
    return add("BNInfer", x, *affine, mean, variance, epsilon=epsilon)


@lowers("native_group_norm")
def _group_norm(
    b: AtenBuilder,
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


def _affine(b: AtenBuilder, x: Value, scale: Value | None, offset: Value | None) -> list[Value]:
    pairs = (scale, 1), (offset, 0)
    return [given or b.fill(x.shape[1:2], neutral, x.dtype) for given, neutral in pairs]
