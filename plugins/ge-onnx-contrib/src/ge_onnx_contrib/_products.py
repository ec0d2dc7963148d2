"""Matrix products and convolutions with something fused in."""

from collections.abc import Sequence

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge.graph import Format
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import float32, places, plus


@decomposes("FusedMatMul")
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
    attrs = {"K": K, "N": N, "block_size": block_size, "bits": bits}
    operands = x, packed, scales, zero_points, blocks_of_rows, bias
    return op.OnnxMatMulNBits(*operands, **attrs, accuracy_level=accuracy_level)


@decomposes("GatherBlockQuantized")
def gather_block_quantized(
    table: TensorHolder,
    indices: TensorHolder,
    scales: TensorHolder,
    zero_points: TensorHolder | None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> TensorHolder:
    """The entries are gathered as they are stored, and only those are dequantised."""
    rank, is_packed = len(table.shape), table.dtype == np.uint8
    gather_axis, quantize_axis = gather_axis % rank, quantize_axis % rank
    if table.dtype.name not in ("uint8", "int4", "uint4") or gather_axis == quantize_axis:
        raise NotImplementedError("the table must be of integers, in blocks along another axis")
    if is_packed and (bits not in (2, 4, 8) or quantize_axis != rank - 1):
        raise NotImplementedError("a uint8 table must have 2, 4 or 8 bits along its last axis")
    axis = quantize_axis + (len(indices.shape) - 1) * (quantize_axis > gather_axis)

    def gathered(data: TensorHolder) -> TensorHolder:
        return op.GatherV2(data, indices, gather_axis, negative_index_support=True)

    def steps(data: TensorHolder) -> TensorHolder:
        if not is_packed:
            return float32(gathered(data))
        shifts = np.arange(0, 8, bits, dtype=np.uint8)
        fields = op.RightShift(op.Unsqueeze(gathered(data), axes=[-1]), shifts)
        length = data.shape[-1] * len(shifts)
        return op.Reshape(float32(op.BitwiseAnd(fields, 2**bits - 1)), [0] * axis + [length])

    entries = steps(table)
    blocks = op.FloorDiv(places(entries, axis), block_size)
    middle = 2 ** (bits - 1) if is_packed else 0
    zeros = middle if zero_points is None else op.GatherV2(steps(zero_points), blocks, axis)
    y = (entries - zeros) * op.GatherV2(float32(gathered(scales)), blocks, axis)
    return op.CastLike(y, scales)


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
