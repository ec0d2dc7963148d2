"""What ONNX Runtime's quantiser writes between `QLinearConv`s, in its QOperator format."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge.graph import DataType
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import plus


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
    whole = DataType.DT_INT32
    b_zero = op.Reshape(b_zero, [-1, 1] if transB else [1, -1])
    sums = op.MatMulV2(
        _centred(a, a_zero, whole),
        _centred(b, b_zero, whole),
        transpose_x1=bool(transA),
        transpose_x2=bool(transB),
    )
    y = op.Cast(plus(sums, c), dst_type=DataType.DT_FLOAT) * (a_scale * b_scale * alpha)
    if zero is None:  # the zero point gives the result its type, so without one it stays a float
        return y if scale is None else y / scale
    return _quantised(y, scale or op.OnesLike(a_scale), zero, zero)


def _centred(x: TensorHolder, zero: TensorHolder | None, wide: DataType) -> TensorHolder:
    steps = op.Cast(x, dst_type=wide)
    return steps if zero is None else steps - op.Cast(zero, dst_type=wide)


def _real(x: TensorHolder, scale: TensorHolder, zero: TensorHolder | None) -> TensorHolder:
    return _centred(x, zero, DataType.DT_FLOAT) * scale


def _quantised(
    y: TensorHolder, scale: TensorHolder, zero: TensorHolder | None, like: TensorHolder
) -> TensorHolder:
    steps = plus(op.Rint(y / scale), zero and op.Cast(zero, dst_type=DataType.DT_FLOAT))
    limits = np.iinfo(like.dtype)
    return op.CastLike(op.ClipByValue(steps, limits.min, limits.max), like)
