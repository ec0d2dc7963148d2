"""Mixtures of experts.

The tokens are sorted by expert, so each expert is an ordinary pair of products over its own rows.
One that no token chose has no rows, and its weights are not read.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import float32, int64, joined, places, plus, size, unpacked_bits

_Layer: TypeAlias = Callable[[TensorHolder, int], TensorHolder]
"""The product of some rows with the weights of the expert of this number."""


@decomposes("MoE", use_sparse_mixer=0, swiglu_limit_after_activation=0)
def mixture(
    x: TensorHolder,
    logits: TensorHolder,
    up: TensorHolder,
    up_bias: TensorHolder | None,
    down: TensorHolder,
    down_bias: TensorHolder | None,
    *,
    k: int = 1,
    normalize_routing_weights: int = 0,
    activation_type: str = "relu",
    activation_alpha: float = 1.0,
    activation_beta: float = 0.0,
    swiglu_fusion: int = 0,
    swiglu_limit: float = np.inf,
) -> TensorHolder:
    def layer(weights: TensorHolder, bias: TensorHolder | None) -> _Layer:
        return lambda rows, n: plus(
            op.MatMulV2(rows, _of(weights, n), transpose_x2=True), bias and _of(bias, n)
        )

    shares, chosen = op.TopKV2(op.SoftmaxV2(float32(logits)), k)
    shares = _normalised(shares) if normalize_routing_weights else shares
    activate = _activation(
        activation_type, swiglu_fusion, activation_alpha, activation_beta, swiglu_limit
    )
    layers = layer(up, up_bias), layer(down, down_bias)
    return _mixed(x, chosen, shares, _sizes(up)[0], activate, *layers)


@decomposes("QMoE", use_sparse_mixer=0, swiglu_limit_after_activation=0, quant_type="int")
def quantised_mixture(
    x: TensorHolder,
    logits: TensorHolder,
    up: TensorHolder,
    up_scales: TensorHolder,
    up_bias: TensorHolder | None,
    down: TensorHolder,
    down_scales: TensorHolder,
    down_bias: TensorHolder | None,
    third: TensorHolder | None,
    third_scales: TensorHolder | None,
    third_bias: TensorHolder | None,
    up_zeros: TensorHolder | None,
    down_zeros: TensorHolder | None,
    *,
    k: int = 1,
    normalize_routing_weights: int = 0,  # ONNX Runtime's CPU always normalises them
    activation_type: str = "relu",
    activation_alpha: float = 1.0,
    activation_beta: float = 0.0,
    swiglu_fusion: int = 0,
    swiglu_limit: float = np.inf,
    expert_weight_bits: int = 4,
    block_size: int = 0,  # the scales say the same
    accuracy_level: int = 0,
    weights_prepacked: int = -1,
) -> TensorHolder:
    if third or third_scales or third_bias:
        raise NotImplementedError("QMoE with fc3_experts_weights is not supported")
    if weights_prepacked == 1:
        raise NotImplementedError("QMoE with weights_prepacked=1 is for a GPU")
    best, chosen = op.TopKV2(float32(logits), k)
    activate = _activation(
        activation_type, swiglu_fusion, activation_alpha, activation_beta, swiglu_limit
    )
    layer = functools.partial(_quantised_layer, expert_weight_bits, accuracy_level)
    first = layer(up, up_scales, up_zeros, up_bias)
    second = layer(down, down_scales, down_zeros, down_bias)
    return _mixed(x, chosen, op.SoftmaxV2(best), _sizes(up)[0], activate, first, second)


def _quantised_layer(
    bits: int,
    accuracy_level: int,
    weights: TensorHolder,
    scales: TensorHolder,
    zeros: TensorHolder | None,
    bias: TensorHolder | None,
) -> _Layer:
    """Without an axis of blocks, the scales and zero points are for whole columns."""
    _, columns, length = _sizes(weights)
    depth, has_blocks = length * 8 // bits, len(scales.shape) == 3
    if zeros and not has_blocks:  # these are packed across columns; give each a byte of its own
        zeros = unpacked_bits(zeros, bits, rank=2)

    def product(rows: TensorHolder, n: int) -> TensorHolder:
        return op.OnnxMatMulNBits(
            rows,
            _of(weights, n),
            op.CastLike(_of(scales, n), rows),
            zeros and _of(zeros, n),
            None,
            bias and _of(bias, n),
            K=depth,
            N=columns,
            bits=bits,
            block_size=depth // _sizes(scales)[2] if has_blocks else depth,
            accuracy_level=accuracy_level if has_blocks else 0,
        )

    return product


def _mixed(
    x: TensorHolder,
    chosen: TensorHolder,
    shares: TensorHolder,
    experts: int,
    activate: Callable[[TensorHolder], TensorHolder],
    up: _Layer,
    down: _Layer,
) -> TensorHolder:
    """`chosen` and `shares` are [tokens, k]: each token's experts, and how much each counts."""
    tokens = op.Reshape(x, joined([[-1], size(x, -1)]))
    wishes = op.Reshape(int64(chosen), [-1])
    order = int64(op.Sort(wishes, stable=True)[1])
    counts = op.ReduceSum(int64(op.Equal(op.Unsqueeze(wishes, axes=[1]), np.arange(experts))), [0])
    rows = op.GatherV2(tokens, op.FloorDiv(order, size(chosen, 1)), 0)
    groups = op.SplitV(rows, counts, 0, experts, num_split=experts)
    answers = joined([down(activate(up(group, n)), n) for n, group in enumerate(groups)])
    origins = op.ScatterElements(order, order, places(order, 0))
    by_token = op.GatherV2(answers, op.Reshape(origins, op.Shape(chosen)), 0)
    y = op.ReduceSum(float32(by_token) * op.Unsqueeze(shares, axes=[2]), [1])
    return op.Reshape(op.CastLike(y, x), op.Shape(x))


def _activation(
    name: str, fusion: int, alpha: float, beta: float, limit: float
) -> Callable[[TensorHolder], TensorHolder]:
    def swiglu(x: TensorHolder) -> TensorHolder:
        gate, linear = (op.StridedSliceV2(x, [start], size(x, 1), [1], [2]) for start in (0, 1))
        if np.isfinite(limit):
            gate, linear = op.Minimum(gate, limit), op.ClipByValue(linear, -limit, limit)
        return op.Swish(gate, scale=alpha) * (linear + beta)

    activations: dict[str, Callable[[TensorHolder], TensorHolder]] = {
        "identity": op.Identity,
        "relu": op.Relu,
        "silu": op.Swish,
        "gelu": functools.partial(op.GeluV2, approximate="tanh"),
        "swiglu": swiglu,
    }
    if name not in activations or (name == "swiglu" and fusion != 1):
        raise NotImplementedError(f"{name} with swiglu_fusion={fusion} is not supported")
    return activations[name]


def _normalised(shares: TensorHolder) -> TensorHolder:
    return shares / op.ReduceSum(shares, [1], keep_dims=True)


def _of(stacked: TensorHolder, expert: int) -> TensorHolder:
    return op.GatherV2(stacked, expert, 0)


def _sizes(weights: TensorHolder) -> list[int]:
    sizes = [n for n in weights.shape if isinstance(n, int) and n > 0]
    if not len(sizes) == len(weights.shape) == 3:
        raise NotImplementedError("the experts' weights must have three axes of fixed sizes")
    return sizes
