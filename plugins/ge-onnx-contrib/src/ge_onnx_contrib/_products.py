"""Matrix products and convolutions with something fused in."""

from collections.abc import Sequence

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge.graph import Format
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import (
    float32,
    int64,
    places,
    plus,
    sliced,
)

# What each of MatMulBnb4's 16 codes stands for, by `quant_type`: FP4, and QLoRA's NF4.
_FP4 = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
_NF4 = [-1, -0.69619280, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0]
_NF4 += [0.07958030, 0.16093020, 0.24611230, 0.33791524, 0.44070983, 0.56261700, 0.72295684, 1]
_CODE_BOOKS = {0: np.array([*_FP4, *-_FP4], np.float32), 1: np.array(_NF4, np.float32)}


@decomposes("FusedMatMul")
@decomposes("TransposeMatMul")
def fused_matmul(
    a: TensorHolder,
    b: TensorHolder,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> TensorHolder:
    def batch_first(x: TensorHolder) -> TensorHolder:
        return op.Transpose(x, [*range(1, len(x.shape) - 1), 0, len(x.shape) - 1])

    flip_a, flip_b = (bool(flag) and len(x.shape) > 1 for flag, x in ((transA, a), (transB, b)))
    a, b = batch_first(a) if transBatchA else a, batch_first(b) if transBatchB else b
    return _times(op.BatchMatMulV2(a, b, adj_x1=flip_a, adj_x2=flip_b), alpha)


@decomposes("FusedGemm")
def fused_gemm(
    a: TensorHolder,
    b: TensorHolder,
    c: TensorHolder | None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
) -> TensorHolder:
    y = _times(op.MatMulV2(a, b, transpose_x1=bool(transA), transpose_x2=bool(transB)), alpha)
    given = (activation_alpha, activation_beta, activation_gamma)
    parameters = [value for value in given if value is not None]
    return _activated(y + _times(c, beta) if c and beta else y, activation, parameters)


@decomposes("FusedConv")
def fused_conv(
    x: TensorHolder,
    weight: TensorHolder,
    bias: TensorHolder | None,
    residual: TensorHolder | None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),  # the weight says the same
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> TensorHolder:
    axes = len(weight.shape) - 2
    if axes == 1:  # GE has no 1-D convolution
        x, weight = op.Unsqueeze(x, axes=[2]), op.Unsqueeze(weight, axes=[2])
    conv, layout, width = (op.Conv3D, "NCDHW", 5) if axes == 3 else (op.Conv2D, "NCHW", 4)
    pairs = [pad for pair in zip(pads[:axes], pads[axes:], strict=True) for pad in pair]
    y = conv(
        x,
        weight,
        bias,
        strides=[1] * (width - len(strides)) + list(strides),
        dilations=[1] * (width - len(dilations)) + list(dilations),
        pads=[0] * (2 * width - 4 - len(pairs)) + pairs,
        groups=group,
        data_format=layout,
    )
    for port in (0, 1):
        y.node.label_input(port, format=Format[f"FORMAT_{layout}"])
    if auto_pad != "NOTSET":
        y.node.set_attr("auto_pad", auto_pad)
    y = op.Squeeze(y, axis=[2]) if axes == 1 else y
    return _activated(plus(y, residual), activation, activation_params)


@decomposes("MatMulNBits", weight_prepacked=0)
def matmul_n_bits(
    x: TensorHolder,
    packed: TensorHolder,
    scales: TensorHolder,
    zero_points: TensorHolder | None,
    blocks_of_rows: TensorHolder | None,
    bias: TensorHolder | None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> TensorHolder:
    operands = x, packed, scales, zero_points, blocks_of_rows, bias
    return op.OnnxMatMulNBits(
        *operands, K=K, N=N, block_size=block_size, bits=bits, accuracy_level=accuracy_level
    )


@decomposes("MatMulBnb4", training_mode=0)
def matmul_bnb4(
    x: TensorHolder,
    packed: TensorHolder,
    peaks: TensorHolder,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    transB: int = 1,
) -> TensorHolder:
    """Blocks run through the flattened [N, K] matrix. A byte's high bits come first."""
    if quant_type not in _CODE_BOOKS:
        raise ValueError(f"quant_type is {quant_type}, not 0 (FP4) or 1 (NF4)")
    fields = op.RightShift(op.Reshape(packed, [-1, 1]), np.array([4, 0], np.uint8))
    codes = sliced(op.Reshape(op.BitwiseAnd(fields, 15), [-1]), 0, [0], [N * K])
    entries = op.GatherV2(_CODE_BOOKS[quant_type], int64(codes), 0)
    scales = op.GatherV2(float32(peaks), op.FloorDiv(places(codes, 0), block_size), 0)
    matrix = op.CastLike(op.Reshape(entries * scales, [N, K]), x)
    return op.BatchMatMulV2(x, matrix, adj_x2=bool(transB))


def _times(x: TensorHolder, factor: float) -> TensorHolder:
    return x if factor == 1 else x * factor


def _activated(x: TensorHolder, name: str, parameters: Sequence[float]) -> TensorHolder:
    """`name` is an ONNX operator, and `parameters` are its attributes in order."""
    match name, parameters:
        case "", _:
            return x
        case "Relu" | "Tanh" | "Sigmoid" | "Softplus" | "Softsign" | "HardSwish", _:
            return getattr(op, name)(x)
        case "LeakyRelu" | "Elu" | "ThresholdedRelu", [alpha]:
            return getattr(op, name)(x, alpha)
        case "HardSigmoid", [alpha, beta]:
            return op.HardSigmoid(x, alpha=alpha, beta=beta)
        case "Selu", [alpha, gamma]:
            return op.Elu(x, alpha) * gamma
        case "ScaledTanh", [alpha, beta]:
            return op.Tanh(x * beta) * alpha
        case "ParametricSoftplus", [alpha, beta]:
            return op.Softplus(x * beta) * alpha
        case "Clip", [low, high]:
            return op.ClipByValue(x, low, high)
    raise NotImplementedError(f"the activation {name} with {list(parameters)} is not supported")
