"""Layer normalisations, with the sums that come before them."""

from ge.es import TensorHolder
from ge.es import all as op
from ge.onnx_plugin.conversion import NEWEST_OPSET
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import float32, joined, plus, size, widened


# ONNX Runtime puts these two in the default domain, the first until ONNX defined it.
@decomposes("LayerNormalization", "ai.onnx", range(1, 17), stash_type=1)
def layer_norm(
    x: TensorHolder,
    gamma: TensorHolder,
    beta: TensorHolder | None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
) -> list[TensorHolder]:
    y, *statistics = op.LayerNormV3(x, gamma, beta or op.ZerosLike(gamma), axis, axis, epsilon)
    return [y, *map(float32, statistics)]


@decomposes("SimplifiedLayerNormalization", "ai.onnx", range(1, NEWEST_OPSET + 1), stash_type=1)
def simplified_layer_norm(
    x: TensorHolder, gamma: TensorHolder, *, axis: int = -1, epsilon: float = 1e-5
) -> list[TensorHolder]:
    if len(gamma.shape) != (-axis if axis < 0 else len(x.shape) - axis):
        raise NotImplementedError("the scale must have an axis for each one that is normalised")
    wide = widened(x) if x.dtype != gamma.dtype else x
    y, rstd = op.RmsNorm(wide, op.CastLike(gamma, wide), epsilon=epsilon)
    return [op.CastLike(y, gamma), float32(rstd)]


@decomposes("SkipLayerNormalization")
def skip_layer_norm(
    x: TensorHolder,
    skip: TensorHolder,
    gamma: TensorHolder,
    beta: TensorHolder | None,
    bias: TensorHolder | None,
    *,
    epsilon: float = 1e-12,
) -> list[TensorHolder]:
    total = _wide_sum(x, skip, bias)
    y, *statistics = layer_norm(total, widened(gamma), beta and widened(beta), epsilon=epsilon)
    return [op.CastLike(y, x), *statistics, op.CastLike(total, x)]


@decomposes("SkipSimplifiedLayerNormalization")
def skip_simplified_layer_norm(
    x: TensorHolder,
    skip: TensorHolder,
    gamma: TensorHolder,
    bias: TensorHolder | None,
    *,
    epsilon: float = 1e-12,
) -> list[TensorHolder]:
    total = _wide_sum(x, skip, bias)
    y, rstd = op.RmsNorm(total, widened(gamma), epsilon=epsilon)
    return [op.CastLike(y, x), op.ZerosLike(float32(rstd)), float32(rstd), op.CastLike(total, x)]


@decomposes("GatedRMSNorm")
def gated_rms_norm(
    x: TensorHolder,
    gamma: TensorHolder,
    gate: TensorHolder,
    *,
    epsilon: float = 1e-5,
    activation: str = "silu",
) -> TensorHolder:
    """The last axis may hold several heads, each as long as `gamma` and normalised by itself."""
    if activation not in ("silu", "swish", "sigmoid"):
        raise ValueError(f"activation is {activation!r}, not silu, swish or sigmoid")
    heads = op.Reshape(float32(x), joined([[-1], size(gamma, 0)]))
    y, _ = op.RmsNorm(heads, float32(gamma), epsilon=epsilon)
    opening = (op.Sigmoid if activation == "sigmoid" else op.Swish)(float32(gate))
    return op.CastLike(op.Reshape(y, op.Shape(x)) * opening, x)


def _wide_sum(x: TensorHolder, skip: TensorHolder, bias: TensorHolder | None) -> TensorHolder:
    """The sum may overflow float16 although its normalised form does not."""
    return plus(widened(x), bias and widened(bias)) + widened(skip)
