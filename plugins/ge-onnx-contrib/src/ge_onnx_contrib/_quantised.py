"""What ONNX Runtime's quantisers write, as float operators between dequantising and quantising.

That is the QDQ form, whose products the cpu engine computes in integers.
"""

import functools
import operator
from collections.abc import Callable

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import both_or_neither, float32, plus

_ONE = np.float32(1)


def _binary(
    combine: Callable[[TensorHolder, TensorHolder], TensorHolder],
    a: TensorHolder,
    a_scale: TensorHolder,
    a_zero: TensorHolder | None,
    b: TensorHolder,
    b_scale: TensorHolder,
    b_zero: TensorHolder | None,
    scale: TensorHolder,
    zero: TensorHolder | None,
) -> TensorHolder:
    return _quantised(combine(_real(a, a_scale, a_zero), _real(b, b_scale, b_zero)), scale, zero, a)


decomposes("QLinearAdd")(functools.partial(_binary, operator.add))
decomposes("QLinearMul")(functools.partial(_binary, operator.mul))


@decomposes("QLinearWhere")
def where(
    condition: TensorHolder,
    a: TensorHolder,
    a_scale: TensorHolder,
    a_zero: TensorHolder,
    b: TensorHolder,
    b_scale: TensorHolder,
    b_zero: TensorHolder,
    scale: TensorHolder,
    zero: TensorHolder,
) -> TensorHolder:
    y = op.SelectV2(condition, _real(a, a_scale, a_zero), _real(b, b_scale, b_zero))
    return _quantised(y, scale, zero, a)


@decomposes("QLinearSigmoid")
def sigmoid(
    x: TensorHolder,
    x_scale: TensorHolder,
    x_zero: TensorHolder | None,
    scale: TensorHolder,
    zero: TensorHolder | None,
) -> TensorHolder:
    return _quantised(op.Sigmoid(_real(x, x_scale, x_zero)), scale, zero, x)


@decomposes("QLinearLeakyRelu")
def leaky_relu(
    x: TensorHolder,
    x_scale: TensorHolder,
    x_zero: TensorHolder | None,
    scale: TensorHolder,
    zero: TensorHolder | None,
    *,
    alpha: float = 0.01,
) -> TensorHolder:
    return _quantised(op.LeakyRelu(_real(x, x_scale, x_zero), alpha), scale, zero, x)


@decomposes("QLinearSoftmax")
def softmax(
    x: TensorHolder,
    x_scale: TensorHolder,
    x_zero: TensorHolder | None,
    scale: TensorHolder,
    zero: TensorHolder,
    *,
    opset: int,
    axis: int = -1,
) -> TensorHolder:
    """Before opset 13, ONNX's Softmax is over `axis` and all later axes together."""
    rank = len(x.shape)
    if not -rank <= axis < rank:
        raise ValueError(f"axis is {axis}, and the input has {rank} axes")
    axes = [axis] if opset >= 13 else [*range(axis % rank, rank)]
    return _quantised(op.SoftmaxV2(_real(x, x_scale, x_zero), axes=axes), scale, zero, x)


@decomposes("QLinearGlobalAveragePool")
def global_average_pool(
    x: TensorHolder,
    x_scale: TensorHolder,
    x_zero: TensorHolder,
    scale: TensorHolder,
    zero: TensorHolder,
    *,
    channels_last: int = 0,
) -> TensorHolder:
    rank = len(x.shape)
    axes = [*range(1, rank - 1)] if channels_last else [*range(2, rank)]
    return _quantised(
        op.ReduceMean(_real(x, x_scale, x_zero), axes, keep_dims=True), scale, zero, x
    )


@decomposes("QGemm")
def gemm(
    a: TensorHolder,
    a_scale: TensorHolder,
    a_zero: TensorHolder,
    b: TensorHolder,
    b_scale: TensorHolder,
    b_zero: TensorHolder,
    c: TensorHolder | None,
    scale: TensorHolder | None,
    zero: TensorHolder | None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> TensorHolder:
    sums = op.MatMulV2(
        _centred(a, a_zero),
        _centred(b, b_zero, axis=0 if transB else 1),
        transpose_x1=bool(transA),
        transpose_x2=bool(transB),
    )
    y = plus(sums, c and float32(c)) * (a_scale * b_scale * alpha)
    if zero is None:  # the zero point gives the result its type, so without one it stays a float
        return y if scale is None else y / scale
    return _quantised(y, scale or op.OnesLike(a_scale), zero, zero)


@decomposes("MatMulIntegerToFloat")
def matmul_to_float(
    a: TensorHolder,
    b: TensorHolder,
    a_scale: TensorHolder,
    b_scale: TensorHolder,
    a_zero: TensorHolder | None,
    b_zero: TensorHolder | None,
    bias: TensorHolder | None,
) -> TensorHolder:
    sums = op.BatchMatMulV2(_centred(a, a_zero, axis=-2), _centred(b, b_zero, axis=-1))
    y = sums * (float32(a_scale) * float32(b_scale))
    return op.CastLike(plus(y, bias and float32(bias)), b_scale)


@decomposes("DynamicQuantizeMatMul")
def dynamic_matmul(
    a: TensorHolder,
    b: TensorHolder,
    b_scale: TensorHolder,
    b_zero: TensorHolder | None,
    bias: TensorHolder | None,
) -> TensorHolder:
    """`a` is first quantised as by ONNX's DynamicQuantizeLinear."""
    axes = [*range(len(a.shape))]
    low, high = op.Minimum(op.ReduceMin(a, axes), 0), op.Maximum(op.ReduceMax(a, axes), 0)
    scale = op.SelectV2(op.Equal(low, high), _ONE, (high - low) / 255)
    zero = op.OnnxQuantizeLinear(op.Neg(low), scale, to="uint8")
    steps = op.OnnxQuantizeLinear(a, scale, zero, to="uint8")
    sums = op.BatchMatMulV2(_real(steps, scale, zero), _centred(b, b_zero, axis=-1))
    return plus(sums * b_scale, bias)


@decomposes("QAttention", past_present_share_buffer=0, do_rotary=0)
def attention(
    x: TensorHolder,
    weights: TensorHolder,
    bias: TensorHolder,
    x_scale: TensorHolder,
    weight_scale: TensorHolder,
    mask: TensorHolder | None,
    x_zero: TensorHolder | None,
    weight_zero: TensorHolder | None,
    past: TensorHolder | None,
    *,
    num_heads: int,
    unidirectional: int = 0,
    scale: float = 0.0,
    mask_filter_value: float = -10000.0,
) -> list[TensorHolder]:
    projected = matmul_to_float(x, weights, x_scale, weight_scale, x_zero, weight_zero, bias)
    parts = op.SplitD(projected, 3, split_dim=-1, num_split=3)
    pasts = [op.GatherV2(past, half, 0) for half in (0, 1)] if past else []
    y, k, v = op.OrtMultiHeadAttention(
        *(*parts, None, mask, None, *pasts),
        num_heads=num_heads,
        unidirectional=bool(unidirectional),
        scale=scale,
        mask_filter_value=mask_filter_value,
    )
    return [y, op.Pack([k, v], N=2)]


@decomposes("QEmbedLayerNormalization")
def embed(
    tokens: TensorHolder,
    segments: TensorHolder | None,
    token_table: TensorHolder,
    position_table: TensorHolder,
    segment_table: TensorHolder | None,
    gamma: TensorHolder,
    beta: TensorHolder,
    mask: TensorHolder | None,
    token_scale: TensorHolder,
    position_scale: TensorHolder,
    segment_scale: TensorHolder | None,
    gamma_scale: TensorHolder,
    beta_scale: TensorHolder,
    token_zero: TensorHolder,
    position_zero: TensorHolder,
    segment_zero: TensorHolder | None,
    gamma_zero: TensorHolder,
    beta_zero: TensorHolder,
    *,
    epsilon: float = 1e-12,
) -> list[TensorHolder]:
    both_or_neither(segment_embedding=segment_table, segment_embedding_scale=segment_scale)
    y, lengths, _ = op.OrtEmbedLayerNormalization(
        tokens,
        segments,
        _real(token_table, token_scale, token_zero),
        _real(position_table, position_scale, position_zero),
        segment_table and segment_scale and _real(segment_table, segment_scale, segment_zero),
        _real(gamma, gamma_scale, gamma_zero),
        _real(beta, beta_scale, beta_zero),
        mask,
        epsilon=epsilon,
    )
    return [y, lengths]


def _centred(x: TensorHolder, zero: TensorHolder | None, axis: int = 0) -> TensorHolder:
    """`x - zero` in float32. A vector of zero points lies along `axis`; others broadcast."""
    if zero and len(zero.shape) > 1:
        return float32(x) - float32(zero)
    return op.OnnxDequantizeLinear(x, _ONE, zero, to="float32", axis=axis)


def _real(x: TensorHolder, scale: TensorHolder, zero: TensorHolder | None) -> TensorHolder:
    return op.OnnxDequantizeLinear(x, scale, zero, to="float32")


def _quantised(
    y: TensorHolder, scale: TensorHolder, zero: TensorHolder | None, like: TensorHolder
) -> TensorHolder:
    return op.OnnxQuantizeLinear(y, scale, zero, to=like.dtype.name)
