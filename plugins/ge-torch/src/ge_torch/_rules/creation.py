"""Tensors made from numbers, copies and casts."""

from typing import Any

import numpy as np
import torch

from ge.graph import Value, is_float
from ge_torch._builder import AtenBuilder, Operand
from ge_torch._rules.table import lowers


@lowers("lift_fresh_copy")
def _literal(b: AtenBuilder, constant: Value) -> Value:
    return constant


@lowers("alias clone detach")
def _identity(b: AtenBuilder, x: Value) -> Value:
    return b.op("Identity", x)


@lowers("_to_copy")
@lowers("convert_element_type", torch.ops.prims)
def _convert(b: AtenBuilder, x: Value, *how: Any) -> Value:
    return _identity(b, x) if x.dtype == b.result_dtype else b.cast(x, b.result_dtype)


@lowers("copy")
def _copy(b: AtenBuilder, target: Value, source: Operand, non_blocking: bool) -> Value:
    value = b.cast(source, b.result_dtype)
    return b.broadcast(
        b.reshape(value, value.shape[max(value.rank - target.rank, 0) :]), b.result_shape
    )


@lowers("full full_like fill.Scalar fill.Tensor")
def _full(b: AtenBuilder, like: Any, value: Operand) -> Value:
    return b.fill(b.result_shape, value, b.result_dtype)


@lowers("scalar_tensor")
def _scalar(b: AtenBuilder, value: Operand) -> Value:
    return b.cast(value, b.result_dtype)


@lowers("zeros zeros_like new_zeros empty.memory_format empty_like empty_permuted new_empty")
def _zeros(b: AtenBuilder, *sizes: Any) -> Value:
    return b.fill(b.result_shape, 0, b.result_dtype)


@lowers("ones ones_like new_ones")
def _ones(b: AtenBuilder, *sizes: Any) -> Value:
    return b.fill(b.result_shape, 1, b.result_dtype)


@lowers("arange")
def _count(b: AtenBuilder, end: Operand) -> Value:
    return b.positions(b.result_shape[0])


@lowers("arange.start arange.start_step")
def _range(b: AtenBuilder, start: Operand, end: Operand, step: Operand = 1) -> Value:
    """PyTorch has the length already, and computes floats in double precision."""
    dtype = np.float64 if is_float(b.result_dtype) else np.int64
    values = b.positions(b.result_shape[0])
    if step != 1:
        values = b.apply("Mul", dtype, values, step)
    return values if start == 0 else b.apply("Add", dtype, values, start)
