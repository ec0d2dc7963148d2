"""Export rules that write `com.microsoft` operators, where the target opset has none as good."""

import functools
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Value
from ge.onnx_plugin.exporting import Writer, Written, export_rule
from ge.ops import Builder, Operator, Term, library
from ge_onnx_contrib import _operators

_DOMAIN = "com.microsoft"
_BLOCK_SIZES = (16, 32, 64, 128, 256)

_rule = functools.partial(export_rule, domain=_DOMAIN)


@_rule(
    _operators.OrtAttention,
    _operators.OrtEmbedLayerNormalization,
    _operators.OrtGatherBlockQuantized,
    _operators.OrtGroupQueryAttention,
    _operators.OrtRotaryEmbedding,
    _operators.OrtSparseAttention,
)
def as_imported(w: Writer, op: Operator) -> Written:
    return _as_imported(w, op, len(op.node.outputs))


@_rule(_operators.OrtMultiHeadAttention)
def multi_head_attention_as_imported(w: Writer, op: _operators.OrtMultiHeadAttention) -> Written:
    """On a CPU, ONNX Runtime has no packed form, and takes fewer masks than in `Attention`."""
    mask = op.key_padding_mask
    _require(op.value is not None)
    _require(not mask or mask.shape == op.query.shape[:1] or mask.shape[1:] not in ((), (1,)))
    has_cache = op.past_key or op.present_key.uses or op.present_value.uses
    return _as_imported(w, op, 3 if has_cache else 1)


def _as_imported(w: Writer, op: Operator, outputs: int) -> Written:
    _require(True, op.node.outputs[0])
    values = {attr: getattr(op, attr.name) for attr in op.prototype.attrs}
    attrs = {attr.name: value for attr, value in values.items() if value != attr.default}
    return w.custom(_DOMAIN, op.node.type.removeprefix("Ort"), op.node.inputs, outputs, **attrs)


@export_rule(_operators.OrtMultiHeadAttention)
def standard_attention(w: Writer, op: _operators.OrtMultiHeadAttention) -> Written:
    """Everything that hides or biases a score goes into one mask, which is added."""
    _require(w.opset >= 23)

    def build(b: Builder, *inputs: Term | None) -> tuple[Term, ...]:
        q, k, v = op.call(op.by_heads, inputs, b)
        zeros = b.constant(0, np.float32).broadcast_to(1, 1, q.shape[2], k.shape[2])
        mask = op.call(op.masked, inputs, b, zeros)
        # ONNX Runtime's Attention takes the lowest float for -inf.
        mask = None if mask is zeros else b.Maximum(mask, np.nextafter(np.finfo("f4").min, 0))
        attrs = {"scale": op.scale} if op.scale else {}
        y = b.op("OnnxAttention", *map(b.widened, (q, k, v)), mask, **attrs)
        return y.astype(q.dtype).transpose(0, 2, 1, 3).reshape(*op.y.shape), k, v

    return w.rewritten(build, *op.node.inputs)


@_rule(library.Gelu, library.GeluV2)
def gelu(w: Writer, op: library.Gelu | library.GeluV2) -> Written:
    _require(w.opset < 20, op.x)
    is_exact = isinstance(op, library.GeluV2) and op.approximate == "none"
    if op.x.node.type == "Add" and len(op.x.uses) == 1:
        x, bias = filter(None, op.x.node.inputs)
        shape = w.shape_of(x)
        if shape and bias.is_constant and (bias.dtype, bias.shape) == (x.dtype, shape[-1:]):
            return w.custom(_DOMAIN, "BiasGelu" if is_exact else "FastGelu", [x, bias])
    return w.custom(_DOMAIN, "Gelu" if is_exact else "FastGelu", [op.x])


@_rule(library.FastGelu, library.Swish)
def quick_gelu(w: Writer, op: library.FastGelu | library.Swish) -> Written:
    _require(True, op.x)
    alpha = op.scale if isinstance(op, library.Swish) else 1.702
    return w.custom(_DOMAIN, "QuickGelu", [op.x], alpha=alpha)


@_rule(library.AddLayerNorm, library.AddRmsNorm)
def skip_norm(w: Writer, op: library.AddLayerNorm | library.AddRmsNorm) -> Written:
    x1, x2, *vectors = filter(None, op.node.inputs)
    _require(x1.shape == x2.shape and x1.rank in (2, 3), x1)
    _require(all(vector.shape == x1.shape[-1:] for vector in vectors))
    statistics = [None] * (len(op.node.outputs) - 2)  # which ONNX Runtime does not compute
    kind = "Simplified" if isinstance(op, library.AddRmsNorm) else ""
    operands = [*map(w.tensor, (x1, x2)), *(w.cast(vector, x1.dtype) for vector in vectors)]
    count = 4 if op.x.uses else 1
    results = w.custom(
        _DOMAIN, f"Skip{kind}LayerNormalization", operands, count, epsilon=op.epsilon
    )
    return [results[0], *statistics, *results[3:]]


@_rule(library.LayerNormV3, library.RmsNorm)
def norm_of_a_sum(w: Writer, op: library.LayerNormV3 | library.RmsNorm) -> Written:
    """The parser splits a skip norm in two. Later readers of the sum get it from this node."""
    is_rms = isinstance(op, library.RmsNorm)
    _require(not any(statistic.uses for statistic in op.node.outputs[1:]))
    _require(op.x.node.type == "Add" and op.first_axis == op.x.rank - 1 and op.x.rank in (2, 3))
    (x1, x2), (_, *vectors) = filter(None, op.x.node.inputs), filter(None, op.node.inputs)
    for total, other in ((x1, x2), (x2, x1)):  # one of three terms may be a bias
        terms = [other, *filter(None, total.node.inputs)] if total.node.type == "Add" else []
        if sorted(term.rank for term in terms) == [1, op.x.rank, op.x.rank] and not is_rms:
            bias, x1, x2 = sorted(terms, key=lambda term: term.rank)
            vectors.append(bias)
            break
    _require(x1.shape == x2.shape == op.x.shape, op.x)
    _require(all(vector.shape == op.x.shape[-1:] for vector in vectors))
    operands = [w.cast(value, op.x.dtype) for value in (x1, x2, *vectors)]
    type = "SkipSimplifiedLayerNormalization" if is_rms else "SkipLayerNormalization"
    if len(op.x.uses) == 1:
        return w.custom(_DOMAIN, type, operands, epsilon=op.epsilon)
    y, *_, sum_again = w.custom(_DOMAIN, type, operands, 4, epsilon=op.epsilon)
    w.recomputed(op.x, sum_again)
    return y


@_rule(library.OnnxRotaryEmbedding)
def rotary_embedding(w: Writer, op: library.OnnxRotaryEmbedding) -> Written:
    _require(w.opset < 23, op.x)

    def by_position(b: Builder, cos: Term, sin: Term) -> tuple[Term, ...]:
        batch, length, pairs = cos.shape
        positions = b.Range(0, batch * length, 1).reshape(batch, length)
        return positions, cos.reshape(batch * length, pairs), sin.reshape(batch * length, pairs)

    caches = [op.cos_cache, op.sin_cache]
    if op.position_ids:
        operands = [w.cast(op.position_ids, np.int64), *map(w.tensor, caches)]
    else:
        operands = w.rewritten(by_position, *caches)
    heads = op.num_heads if op.x.rank == 3 else op.x.shape[1]
    _require(isinstance(heads, int))
    attrs = {"interleaved": op.interleaved, "rotary_embedding_dim": op.rotary_embedding_dim}
    return w.custom(_DOMAIN, "RotaryEmbedding", [op.x, *operands], num_heads=heads, **attrs)


@_rule(library.OnnxAttention)
def multi_head_attention(w: Writer, op: library.OnnxAttention) -> Written:
    _require(w.opset < 23 and op.value.dtype == op.query.dtype, op.query)
    _require(not (op.past_key or op.nonpad_kv_seqlen or op.softcap))
    _require(op.left_window_size == op.right_window_size == -1)
    batch, heads, queries, keys = op.qk_matmul_output.shape
    shared, mask = op.present_key.shape[1], op.attn_mask
    _require(isinstance(heads, int) and op.scale != 0 and (not mask or mask.shape[-1] == keys))
    is_triangle = op.is_causal and queries == keys  # otherwise the two align it differently

    def flat(x: Term, own: Dim) -> Term:
        """[batch, length, heads * size], with each shared head repeated."""
        x = x.transpose(0, 2, 1, 3) if x.rank == 4 else x
        length, size = x.shape[1], x.shape[3] if x.rank == 4 else x.shape[2] // own
        if own != heads:
            x = x.reshape(batch, length, own, 1, size)
            x = x.broadcast_to(batch, length, own, heads // own, size)
        return x.reshape(batch, length, heads * size)

    def as_bias(b: Builder, query: Term, mask: Term | None) -> tuple[Term, Term]:
        """What to add to the scores, and which queries see any key, as [batch, query, head, 1]."""
        bias = b.constant(0, query.dtype) if mask is None or mask.dtype == bool else mask
        if mask is not None and mask.dtype == bool:
            bias = b.SelectV2(mask, bias, -np.inf)
        if op.is_causal:
            ahead = b.Range(0, keys, 1) > b.Range(0, queries, 1)[:, None]
            bias = b.SelectV2(ahead, -np.inf, bias.astype(query.dtype))
        bias = bias.astype(query.dtype).broadcast_to(
            *(1, 1, 1, 1, *bias.shape)[-4:-2], queries, keys
        )
        return bias, (bias.max(3, keepdims=True) > -np.inf).transpose(0, 2, 1, 3)

    operands = w.rewritten(
        lambda b, q, k, v: (flat(q, heads), flat(k, shared), flat(v, shared)),
        *(op.query, op.key, op.value),
    )
    sees_any = None
    if mask or (op.is_causal and not is_triangle):
        bias, sees_any = w.rewritten(as_bias, op.query, mask)
        operands += ["", "", bias]
    attrs: dict[str, Any] = {
        "num_heads": heads,
        "scale": op.scale,
        "unidirectional": is_triangle and not mask,
    }
    (y,) = w.custom(_DOMAIN, "MultiHeadAttention", operands, **attrs)
    if not sees_any and op.query.rank == 3:
        return y
    y = w.Reshape(y, [0, 0, attrs["num_heads"], -1])
    y = w.Where(sees_any, y, 0) if sees_any else y  # for such a query, it gives NaN
    return w.Reshape(y, [0, 0, -1]) if op.query.rank == 3 else w.transposed(y, [0, 2, 1, 3])


@_rule(library.OnnxMatMulNBits)
def matmul_n_bits(w: Writer, op: library.OnnxMatMulNBits) -> Written:
    attrs = {attr.name: getattr(op, attr.name) for attr in op.prototype.attrs}
    return w.custom(_DOMAIN, "MatMulNBits", op.node.inputs, **attrs)


@_rule(library.WeightQuantBatchMatmulV2)
def quantised_product(w: Writer, op: library.WeightQuantBatchMatmulV2) -> Written:
    bits = {"int4": 4, "int8": 8}.get(op.weight.dtype.name, 0)
    block = op.antiquant_group_size or 128
    _require(bool(bits) and block in _BLOCK_SIZES and not op.transpose_x, op.x)
    _require(op.y.dtype == op.x.dtype and (not op.bias or op.bias.rank == 1))
    weight = op.known(op.weight).astype(np.int16)
    weight = weight if op.transpose_weight else weight.T
    (columns, depth), middle = weight.shape, 2 ** (bits - 1)
    blocks = -(-depth // block)

    def by_block(value: Value) -> Array:
        factors = op.known(value).astype(np.float32)
        if not op.antiquant_group_size:
            factors = factors.reshape(-1, 1)
        elif not op.transpose_weight:
            factors = factors.T
        return np.broadcast_to(factors, (columns, blocks))

    zeros = None
    if op.antiquant_offset:
        points = middle - by_block(op.antiquant_offset)
        _require(bool(np.isin(points, np.arange(2**bits)).all()))
        zeros = _packed(points, bits)
    padded = np.pad(weight + middle, [(0, 0), (0, -depth % block)])
    operands: list[Any] = [
        op.x,
        _packed(padded.reshape(columns, blocks, block), bits),
        by_block(op.antiquant_scale).astype(op.x.dtype),
        zeros,
        None,
        op.bias and w.cast(op.bias, op.x.dtype),
    ]
    return w.custom(
        _DOMAIN, "MatMulNBits", operands, K=depth, N=columns, bits=bits, block_size=block
    )


def _packed(numbers: Array, bits: int) -> Array:
    """As bytes along the last axis, the first of two 4-bit numbers in the low half."""
    numbers = numbers.astype(np.uint8)
    if bits == 8:
        return numbers
    even = np.pad(numbers, [*[(0, 0)] * (numbers.ndim - 1), (0, numbers.shape[-1] % 2)])
    return np.asarray(even[..., ::2] | even[..., 1::2] << 4)


def _require(fits: bool, *floats: Value) -> None:
    """Decline unless the form `fits`, and ONNX Runtime takes the types of `floats`."""
    if not fits or any(value.dtype not in (np.float32, np.float16) for value in floats):
        raise NotImplementedError(f"{_DOMAIN} has no operator for this form")


RULES = [
    as_imported,
    standard_attention,
    multi_head_attention_as_imported,  # later, and so tried first
    gelu,
    quick_gelu,
    skip_norm,
    norm_of_a_sum,
    rotary_embedding,
    multi_head_attention,
    matmul_n_bits,
    quantised_product,
]
