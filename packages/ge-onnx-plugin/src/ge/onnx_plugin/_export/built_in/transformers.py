"""Attention and rotary embeddings.

GE's fused operators are first said as `OnnxAttention` and `OnnxRotaryEmbedding`, so a domain with
operators of its own needs rules for just those two.
"""

from typing import TypeAlias

import numpy as np

from ge.graph import Value, dtype_named, limits_of
from ge.onnx_plugin._export.rules import Written, export_rule
from ge.onnx_plugin._export.writer import Writer, fixed
from ge.onnx_plugin._types import element_number
from ge.ops import Builder, Elementwise, Term, axis_of, bind, families, library

_Attention: TypeAlias = (
    library.PromptFlashAttention
    | library.IncreFlashAttention
    | library.FusedInferAttentionScore
    | library.FlashAttentionScore
)
_Rotary: TypeAlias = library.RotaryMul | library.RotaryPositionEmbedding | library.ApplyRotaryPosEmb

_CAUSAL_FROM_START, _CAUSAL_FROM_END = 2, 3  # values of sparse_mode
_FIRST_OPSET = 23


@export_rule(library.OnnxAttention)
def attention(w: Writer, op: library.OnnxAttention) -> Written:
    has_cache = op.past_key or op.present_key.uses or op.present_value.uses
    count = 4 if op.qk_matmul_output.uses else 3 if has_cache else 1
    attrs = {attr.name: getattr(op, attr.name) for attr in op.prototype.attrs}
    attrs = {a.name: attrs[a.name] for a in op.prototype.attrs if attrs[a.name] != a.default}
    if op.softmax_precision:
        attrs["softmax_precision"] = element_number(dtype_named(op.softmax_precision))
    return w.node("Attention", op.node.inputs, count, **attrs)


@export_rule(library.OnnxRotaryEmbedding)
def rotary_embedding(w: Writer, op: library.OnnxRotaryEmbedding) -> str:
    attrs = {attr.name: getattr(op, attr.name) or None for attr in op.prototype.attrs}
    return w.RotaryEmbedding(*op.node.inputs, **attrs)


@export_rule(
    library.PromptFlashAttention,
    library.IncreFlashAttention,
    library.FusedInferAttentionScore,
    library.FlashAttentionScore,
)
def fused_attention(w: Writer, op: _Attention) -> Written:
    _require_fused_target(w)
    mode, layout = getattr(op, "sparse_mode", 0), op.input_layout
    lengths = (getattr(op, f"actual_seq_lengths{suffix}", None) for suffix in ("", "_kv"))
    if any(lengths) or mode > _CAUSAL_FROM_END:
        raise NotImplementedError("ONNX's Attention has no such lengths or bands")
    key, value = (x[0] if isinstance(x, list) else x for x in (op.key, op.value))
    scale = op.scale if isinstance(op, library.FusedInferAttentionScore) else op.scale_value
    is_for_training = isinstance(op, library.FlashAttentionScore)
    queries, keys = (x.shape[layout.index("S")] for x in (op.query, key))
    is_causal = mode == _CAUSAL_FROM_START or (mode == _CAUSAL_FROM_END and queries == keys)

    def mask_of(b: Builder, shift: Term | None, hidden: Term | None) -> Term | None:
        if mode >= _CAUSAL_FROM_START:
            ahead = b.Range(0, keys, 1) - b.Range(0, queries, 1)[:, None]
            hidden = None if is_causal else ahead > keys - queries
        elif hidden is not None:
            hidden = hidden[:, None] if hidden.rank == 2 and queries == 1 else hidden
            hidden = (hidden[:, None] if hidden.rank == 3 else hidden).astype(np.bool_)
        if shift is None:
            return None if hidden is None else ~hidden
        shift = shift.astype(op.query.dtype)
        shift = _above_lowest(b, shift * scale if is_for_training else shift)
        return shift if hidden is None else b.op("SelectV2", hidden, -np.inf, shift)

    def build(
        b: Builder, q: Term, k: Term, v: Term, shift: Term | None, hidden: Term | None
    ) -> Term:
        if (mask := mask_of(b, shift, hidden)) is not None:  # ONNX stretches only other axes
            mask = mask.broadcast_to(*mask.shape[:-2], queries, keys)
        q, k, v = (_batch_first(x.astype(q.dtype), layout) for x in (q, k, v))
        attrs = {"is_causal": is_causal, "scale": scale}
        if q.rank == 3:
            (shared,) = fixed([k.shape[2] * op.num_heads // q.shape[2]])
            attrs |= {"q_num_heads": op.num_heads, "kv_num_heads": shared}
        y = b.op("OnnxAttention", q, k, v, mask, **attrs)
        return y.transpose(1, 0, 2) if layout == "SBH" else y.reshape(*op.attention_out.shape)

    shift = op.real_shift if isinstance(op, library.FlashAttentionScore) else op.pse_shift
    return [None] * op.attention_out.index + w.rewritten(
        build, op.query, key, value, shift, op.atten_mask
    )


@export_rule(library.RangeAttention)
def range_attention(w: Writer, op: library.RangeAttention) -> Written:
    """For the form that a cache needs. Those with masks come from a fused node that declined."""
    if w.opset < _FIRST_OPSET or op.bias or op.hidden or not op.ends:
        raise NotImplementedError("the target has no such operator")

    def build(b: Builder, q: Term, k: Term, v: Term, starts: Term | None, ends: Term) -> Term:
        places = b.Range(0, k.shape[2], 1)
        seen = places < ends.astype(np.int64)[:, None, :, None]
        if starts is not None:
            seen &= places >= starts.astype(np.int64)[:, None, :, None]
        return b.op("OnnxAttention", q, k, v, seen, scale=op.scale, softcap=op.softcap)

    return w.rewritten(build, op.query, op.key, op.value, op.starts, op.ends)


def _above_lowest(b: Builder, shift: Term) -> Term:
    """ONNX Runtime takes the lowest float for -inf, and gives 0 for a row that has only that."""
    limits = limits_of(shift.dtype)
    return b.op("SelectV2", shift == float(limits.min), np.nextafter(limits.min, limits.max), shift)


def _batch_first(x: Term, layout: str) -> Term:
    """In one of ONNX's two layouts: BSH or BNSD."""
    if layout == "BSND":
        return x.reshape(*x.shape[:2], x.shape[2] * x.shape[3])
    return x.transpose(1, 0, 2) if layout == "SBH" else x


@export_rule(library.RotaryMul, library.RotaryPositionEmbedding, library.ApplyRotaryPosEmb)
def fused_rotary(w: Writer, op: _Rotary) -> Written:
    """GE has an angle for each feature, and ONNX one for each pair, so the pairs must be equal."""
    _require_fused_target(w)
    *rotated, cos, sin = filter(None, op.node.inputs)
    mode = op.node.attrs.get("mode") or op.node.attrs.get("rotary_mode", "half")
    if mode != "half" or len(rotated) != len(op.node.outputs):
        raise NotImplementedError("ONNX pairs the features in another way")
    if not (_has_equal_halves(cos) and _has_equal_halves(sin) and cos.shape == sin.shape):
        raise NotImplementedError("the two halves of its angles may differ")
    angles = (*[1] * (4 - cos.rank), *cos.shape)
    results = zip(rotated, op.node.outputs, strict=True)
    if 1 not in angles[1:3] or any(x.rank != 4 or x.shape != y.shape for x, y in results):
        raise NotImplementedError("ONNX has the same angles for each head")

    def build(b: Builder, x: Term, cos: Term, sin: Term) -> Term:
        heads_first = angles[1] == 1
        batch, length, pairs = x.shape[0], x.shape[2 if heads_first else 1], x.shape[3] // 2
        cos, sin = (
            cache[..., :pairs]
            .reshape(angles[0], angles[1] * angles[2], pairs)
            .broadcast_to(batch, length, pairs)
            for cache in (cos, sin)
        )
        if heads_first:
            return b.op("OnnxRotaryEmbedding", x, cos, sin)
        flat, (heads,) = _batch_first(x, "BSND"), fixed([x.shape[2]])
        return b.op("OnnxRotaryEmbedding", flat, cos, sin, num_heads=heads).reshape(*x.shape)

    return [w.rewritten(build, x, cos, sin)[0] for x in rotated]


def _has_equal_halves(angles: Value) -> bool:
    """Whether the way in which it is computed shows that the halves of its last axis are equal."""
    width, pending, seen = angles.shape[-1], [angles], set()
    while pending:
        value = pending.pop()
        if value in seen or value.shape[-1:] in ((), (1,)):
            continue
        seen.add(value)
        if value.shape[-1] != width:
            return False
        if value.constant is not None:
            first, second = np.array_split(value.constant, 2, axis=-1)
            if not np.array_equal(first, second):
                return False
        elif (sources := _rows_come_from(value)) is not None:
            pending += sources
        else:
            return False
    return True


def _rows_come_from(value: Value) -> list[Value] | None:
    """The values whose rows must have equal halves for those of `value` to; None if none would."""
    op, inputs = bind(value.node), [*filter(None, value.node.inputs)]
    if isinstance(op, families.Concats):
        joins_rows = axis_of(op.integer("concat_dim"), value.rank) == value.rank - 1
        return [] if joins_rows and op.x == op.x[:1] * 2 else None
    if isinstance(op, Elementwise | families.Casts):
        return inputs
    keeps_rows = isinstance(op, families.Reshapes | families.Broadcasts | families.Slices)
    if isinstance(op, families.Gathers):
        keeps_rows = op.gathered_axis != op.x.rank - 1
    return inputs[:1] if keeps_rows else None


def _require_fused_target(w: Writer) -> None:
    if w.opset < _FIRST_OPSET and not w.domains:
        raise NotImplementedError("the target has no such operator")
