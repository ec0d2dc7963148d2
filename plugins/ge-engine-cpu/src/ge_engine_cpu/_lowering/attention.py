"""Attention over a range of keys for each query, and the cache that it reads."""

import math

from ge.graph import Dim, Value
from ge.ops import library
from ge_engine_cpu._codegen.math import tanh
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32, I64, Val, maximum, minimum, select
from ge_engine_cpu._kernels.attention import Attention
from ge_engine_cpu._kernels.cache import Append
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import (
    RESULT,
    Checked,
    Formula,
    Load,
    Number,
    Size,
    apply,
    cast,
    position,
)
from ge_engine_cpu._tensors.views import View


@lowers(library.CacheAppend)
def _cache_append(lowering: Lowering, op: library.CacheAppend) -> View:
    past, new, shape = lowering.view(op.past), lowering.view(op.new), op.present.shape
    out = lowering.homes.get(op.present) or View.temporary(op.present.dtype, shape)
    given = cast(lowering.formula(op.kept, shape, [0]), I64)
    kept = Checked(given, past.shape[2] + 1, str(op.node), counts_back=False)
    return lowering.add(Append(out=out, past=past, new=new, kept=kept, axis=2))


@lowers(library.RangeAttention)
def _range_attention(lowering: Lowering, op: library.RangeAttention) -> View:
    """The heads are split as [key head, group], along the second of which the keys do not move."""
    if in_registers(op.query.dtype) != F32:
        raise Unsupported("the kernel computes in float32")
    batch, heads, length, depth = op.query.shape
    (_, key_heads, keys, _), columns = op.key.shape, op.value.shape[3]
    grouped = batch, key_heads, heads // key_heads
    scores, results = (*grouped, length, keys), (*grouped, length, columns)

    def by_query(value: Value | None, shape: tuple[Dim, ...]) -> Formula:
        return (
            Number(0, I64) if value is None else cast(lowering.formula(value, shape, [0, 3]), I64)
        )

    def masked(score: Val, key: Val, start: Val, end: Val) -> Val:
        score = score * op.scale
        score = tanh(score / op.softcap) * op.softcap if op.softcap else score
        return select((key >= start) & (key < end), score, -math.inf)

    def zero_if_blind(result: Val, start: Val, end: Val, count: Val) -> Val:
        return select(maximum(start, 0) < minimum(end, count), result, 0.0)

    # Heads lie inside positions, as the projection that follows wants them.
    y = View.temporary(F32, (batch, heads, length, columns), [0, 2, 1, 3])
    bounds = [by_query(value, scores) for value in (op.starts, op.ends)]
    step = Attention(
        out=y.split(1, *grouped[1:]),
        queries=lowering.view(op.query).split(1, *grouped[1:]),
        keys=lowering.view(op.key).placed([0, 1, 4, 3], (*grouped, depth, keys)),
        values=lowering.view(op.value).placed([0, 1, 3, 4], (*grouped, keys, columns)),
        before=apply(masked, RESULT, position(scores, 4), *bounds),
        after=RESULT,
        visible=bounds[1],
        epilogue=apply(
            zero_if_blind, RESULT, *(by_query(v, results) for v in (op.starts, op.ends)), Size(keys)
        ),
    )
    lowering.add(step)
    return lowering.compute(Load(y), op.y.dtype, y.shape)
