"""Operators that move elements and compute nothing."""

import numpy as np

from tests.differential.builder import SMALL_SIZES, rule
from tests.differential.values import I32, I64, ONE, is_fixed, need


@rule(4)
def reshape(b, x):
    """Merge two axes, or split one."""
    axis, merges, factor = b.axis(x) % x.rank, b.flag(), b.pick([2, 2, 3, 4, 8])
    tail = x.shape[axis + 1 + merges :]
    need(x.is_filled and all(map(is_fixed, tail)))
    middle = [-1] if merges else b.shuffled([factor, -1])
    b.add("Reshape", x, b.const([0] * axis + middle + [size[0] for size in tail]))


@rule(1)
def reshape_to_computed_shape(b, x):
    need(x.rank)
    target = b.add("Gather", b.shape_of(x), b.const(b.shuffled(range(x.rank))), pooled=False)
    b.add("Reshape", x, target, allowzero=1 if b.opset > 13 else None)


@rule(3)
def change_rank(b, x):
    op = b.pick(["Unsqueeze", "Squeeze", "Flatten"])
    if op == "Unsqueeze":
        b.add(op, x, b.const([b.between(-x.rank - 1, x.rank)]))
    elif op == "Squeeze":
        need(ONE in x.shape)
        b.add(op, x, b.const([x.shape.index(ONE)]))
    else:
        b.add(op, x, axis=b.axis(x))


@rule(6)
def transpose(b, x):
    need(x.rank > 1)
    b.add("Transpose", x, perm=b.shuffled(range(x.rank)))


@rule(5)
def strided_slice(b, x):
    spans = []
    for axis in b.axes(x):
        size, step = max(x.shape[axis]), b.pick([1, 1, 1, 2, 3, -1, -1, -2])
        if b.chance(0.4):
            start, end = (b.between(-size - 2, size + 2) for _ in range(2))
        elif step > 0:
            start, end = b.between(0, 2), 2**63 - 1
        else:
            start, end = -b.between(1, 2), -(2**63)
        spans.append((start, end, axis, step))
    b.add("Slice", x, *map(b.const, zip(*spans, strict=True)))


@rule(5)
def concat(b, x):
    axis = b.axis(x) % x.rank

    def all_but_axis(value):
        return value.dtype, value.rank, value.shape[:axis], value.shape[axis + 1 :]

    parts = [x]
    for _ in range(b.pick([0, 1, 1, 1, 2, 3])):
        shape = [*x.shape[:axis], b.size(SMALL_SIZES), *x.shape[axis + 1 :]]
        earlier = b.pick([v for v in (x, *b.pool) if all_but_axis(v) == all_but_axis(x)])
        parts.append(earlier if b.chance(0.6) else b.tensor(shape, x.dtype))
    b.add("Concat", *b.shuffled(parts), axis=axis)


@rule(3)
def split(b, x):
    axis, count = b.axis(x), b.between(2, 3)
    if is_fixed(x.shape[axis]) and b.chance(0.6):
        size = x.shape[axis][0]
        cuts = sorted(b.between(0, size) for _ in range(count - 1))
        b.add("Split", x, b.const(np.diff([0, *cuts, size])), axis=axis, outputs=count)
    else:
        b.add("Split", x, axis=axis, outputs=count, num_outputs=count if b.opset >= 18 else None)


@rule(4)
def pad(b, x):
    need(x.is_filled)
    mode = b.pick(["constant"] * 3 + ["reflect", "edge"] + ["wrap"] * (b.opset > 18))
    before, after = [0] * x.rank, [0] * x.rank
    for axis in b.axes(x):
        size = min(x.shape[axis])
        limits = (-(size > 2), 3) if mode == "constant" else (0, min(size - 1, 3))
        before[axis], after[axis] = b.between(*limits), b.between(*limits)
    filler = b.maybe(b.tensor([], x.dtype)) if mode == "constant" else None
    b.add("Pad", x, b.const(before + after), filler, mode=mode)


@rule(4)
def gather(b, x):
    axis = b.axis(x)
    need(size := min(x.shape[axis]))
    if b.chance(0.7):
        op, shape = "Gather", [b.size(SMALL_SIZES) for _ in range(b.between(0, 2))]
    else:
        op, shape = "GatherElements", [s if b.chance(0.8) or not min(s) else ONE for s in x.shape]
        shape[axis] = b.size(SMALL_SIZES)
    b.add(op, x, b.tensor(shape, b.pick([I64, I32]), span=(-size, size)), axis=axis)


@rule(3)
def repeat(b, x):
    if x.rank and b.chance(0.35):
        b.add("Tile", x, b.const(b.random.choices([1, 1, 2, 3], k=x.rank)))
    elif b.chance(0.4):
        b.add("Expand", b.partner(x, may_enlarge=False), b.shape_of(x))
    else:
        sizes = [b.pick([1, 2, 3, 17]) if size == ONE else 1 for size in x.shape]
        b.add("Expand", x, b.const([2] * b.chance(0.3) + sizes))


@rule(1)
def triangle_or_nonzero(b, x):
    need(x.rank >= 2)
    if b.chance(0.5):
        b.add("Trilu", x, b.const(b.between(-2, 2)), upper=b.flag())
    else:
        b.add("NonZero", x)
