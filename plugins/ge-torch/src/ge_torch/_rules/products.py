"""Matrix products and attention."""

import math

from ge.graph import Dim, Value
from ge_torch._builder import AtenBuilder, Operand, Unsupported, widened
from ge_torch._rules.movement import diagonals
from ge_torch._rules.table import lowers


@lowers("mm")
def _product(b: AtenBuilder, x: Value, y: Value) -> Value:
    return b.op("MatMul", x, y)


@lowers("bmm")
def _batched_product(b: AtenBuilder, x: Value, y: Value) -> Value:
    return b.op("BatchMatMul", x, y)


@lowers("addmm")
def _add_product(
    b: AtenBuilder, addend: Value, x: Value, y: Value, beta: Operand, alpha: Operand
) -> Value:
    if (alpha, beta) == (1, 1) and addend.shape == b.result_shape[1:]:
        return b.op("MatMulV2", x, y, addend)
    product = b.op("MatMulV2", x, y)
    if alpha != 1:
        product = b.apply("Mul", b.result_dtype, product, alpha)
    if beta == 0:  # not even a NaN gets through
        return product
    return b.op(
        "Add", product, addend if beta == 1 else b.apply("Mul", b.result_dtype, addend, beta)
    )


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def _attention(
    b: AtenBuilder,
    query: Value,
    key: Value,
    value: Value,
    dropout: float,
    is_causal: bool,
    attn_mask: Value | None,
    scale: float | None,
) -> Value:
    if dropout:
        raise Unsupported("with dropout")
    dtype, (_, heads, length, depth) = widened(b.result_dtype), query.shape
    key, value = (_with_heads(b, x, heads) for x in (key, value))
    scores = b.apply("BatchMatMul", dtype, query, key, adj_x2=True)
    if scale is None:
        factor = depth**-0.5 if isinstance(depth, int) else b.apply("Rsqrt", dtype, depth)
    else:
        factor = scale
    if factor != 1:
        scores = b.apply("Mul", dtype, scores, factor)
    mask = attn_mask
    if mask is not None and mask.dtype == bool:
        mask = b.select(mask, 0, -math.inf, dtype)
    if mask is not None:
        scores = b.apply("Add", dtype, scores, mask)
    if is_causal:  # adding -inf would not hide a score that is NaN or infinite
        is_past = b.op("LessEqual", diagonals(b, length, key.shape[2]), b.integer(0))
        scores = b.select(is_past, scores, -math.inf, dtype)
        mask = None if mask is None else b.select(is_past, mask, -math.inf, dtype)
    result = b.apply("BatchMatMul", dtype, b.op("SoftmaxV2", scores, axes=[-1]), value)
    # Mending the result, not the weights, leaves the usual pattern whole for passes and engines.
    return result if mask is None else _zero_where_masked(b, result, mask, -1)


def _with_heads(b: AtenBuilder, x: Value, heads: Dim) -> Value:
    """In grouped-query attention, one head of keys and values serves several of queries."""
    batch, own, *rest = x.shape
    if own in (heads, 1):
        return x
    repeated = b.broadcast(b.op("Unsqueeze", x, axes=[2]), (batch, own, heads // own, *rest))
    return b.reshape(repeated, (batch, heads, *rest))


@lowers("_safe_softmax")
def _safe_softmax(b: AtenBuilder, x: Value, axis: int, dtype: object) -> Value:
    x = b.cast(x, b.result_dtype)
    return _zero_where_masked(b, b.op("SoftmaxV2", x, axes=[axis]), x, axis)


def _zero_where_masked(b: AtenBuilder, result: Value, mask: Value, axis: int) -> Value:
    """A query that may see no key gives 0 in PyTorch, where a plain softmax gives NaN."""
    peak = b.op("ReduceMax", mask, b.integers([axis]), keep_dims=True)
    return b.select(b.apply("Equal", peak.dtype, peak, -math.inf), 0, result, result.dtype)
