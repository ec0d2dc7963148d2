"""Attention over a range of keys for each query, and the cache that it reads."""

import functools
import math
import operator

from ge.graph import Value
from ge.ops import library
from ge_engine_cpu._codegen.math import tanh
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32, I64, Val, select
from ge_engine_cpu._kernels.attention import Attention
from ge_engine_cpu._kernels.cache import Append
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import (
    RESULT,
    Checked,
    Formula,
    Load,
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
    scores = (*grouped, length, keys)

    def by_query(value: Value | None) -> Formula | None:
        return cast(lowering.formula(value, scores, [0, 3]), I64) if value else None

    def by_score(value: Value) -> Formula:
        whole = lowering.formula(value, (batch, heads, length, keys))
        return whole.with_views(lambda view: view.split(1, *grouped[1:]))

    def scaled(score: Val) -> Val:
        score = score * op.scale
        return tanh(score / op.softcap) * op.softcap if op.softcap else score

    starts, ends, key = by_query(op.starts), by_query(op.ends), position(scores, 4)
    reasons = [apply(Val.__lt__, key, starts)] if starts else []
    reasons += [apply(Val.__ge__, key, ends)] if ends else []
    reasons += [by_score(op.hidden)] if op.hidden else []
    before = apply(scaled, RESULT)
    if op.bias:
        before = apply(Val.__add__, before, by_score(op.bias))
    if reasons:
        before = apply(_masked, before, _any(reasons))
    if op.bias:
        reasons.append(apply(_is_minus_infinity, by_score(op.bias)))

    # Heads lie inside positions, as the projection that follows wants them.
    y = View.temporary(F32, (batch, heads, length, columns), [0, 2, 1, 3])
    step = Attention(
        out=y.split(1, *grouped[1:]),
        queries=lowering.view(op.query).split(1, *grouped[1:]),
        keys=lowering.view(op.key).placed([0, 1, 4, 3], (*grouped, depth, keys)),
        values=lowering.view(op.value).placed([0, 1, 3, 4], (*grouped, keys, columns)),
        before=before,
        starts=starts,
        ends=ends,
        hidden=_any(reasons) if reasons else None,
    )
    lowering.add(step)
    return lowering.compute(Load(y), op.y.dtype, y.shape)


def _masked(score: Val, hidden: Val) -> Val:
    return select(hidden, -math.inf, score)


def _is_minus_infinity(bias: Val) -> Val:
    return bias.equals(-math.inf)


def _any(conditions: list[Formula]) -> Formula:
    return functools.reduce(functools.partial(apply, operator.or_), conditions)
