"""Reductions, orderings and normalisations."""

import numpy as np

from tests.differential.builder import rule
from tests.differential.values import F64, need

FLOAT_REDUCTIONS = ["Mean", "Mean", "L1", "L2", "SumSquare", "LogSumExp", "Prod"]


@rule(6)
def reduction(b, x):
    need(x.dtype.itemsize > 1)
    op = b.pick(["Sum", "Sum", "Max", "Min"] + FLOAT_REDUCTIONS * x.is_float)
    axes = None if b.chance(0.1) else b.axes(x)
    need(op == "Sum" or all(min(x.shape[axis]) for axis in axes or range(x.rank)))
    if op == "Prod":  # no order is prescribed, so none may overflow on its way
        growth = (np.log10(np.maximum(abs(array.astype(F64)), 1)) for array in x.data)
        need(all((digits.sum(axes and tuple(axes)) < 38).all() for digits in growth))
    b.reduce("Reduce" + op, x, axes, keepdims=b.flag())


@rule(2)
def ordering(b, x):
    axis = b.axis(x)
    need(x.is_filled)
    if b.chance(0.4):
        op = b.pick(["ArgMax", "ArgMin"])
        b.add(op, x, axis=axis, keepdims=b.flag(), select_last_index=b.flag())
    elif b.chance(0.4):
        count = b.const([b.between(1, min(x.shape[axis]))])
        b.add("TopK", x, count, axis=axis, largest=b.flag(), outputs=2)
    else:
        b.add("CumSum", x, b.const(axis), exclusive=b.flag(), reverse=b.flag())


@rule(3)
def softmax(b, x):
    b.add(b.pick(["Softmax", "Softmax", "LogSoftmax"]), x, axis=b.axis(x))


@rule(2)
def layer_norm(b, x):
    need(x.is_float and x.is_filled)
    op, axis = b.pick(["LayerNormalization", "RMSNormalization"]), b.axis(x)
    count = b.between(1, 2) if op == "LayerNormalization" else 1
    parts = [b.tensor(x.shape[axis:], x.dtype) for _ in range(count)]
    b.add(op, x, *parts, axis=axis, epsilon=1e-3)


@rule(1)
def layer_norm_written_out(b, x):
    need(x.is_float and x.is_filled)
    axes = b.pick([[-1], [-1], b.axes(x)])
    if b.chance(0.7):  # else it is an RMS norm
        x = b.add("Sub", x, b.reduce("ReduceMean", x, axes))
    variance = b.reduce("ReduceMean", b.add("Pow", x, b.const(2, x.dtype)), axes)
    y = b.add("Div", x, b.add("Sqrt", b.add("Add", variance, b.const(1e-2, x.dtype))))
    b.add("Add", b.add("Mul", y, b.partner(y)), b.partner(y))


@rule(2)
def channel_norm(b, x):
    need(x.rank >= 3 and x.is_float and x.is_filled)
    kind, parts = b.between(0, 3), [b.tensor([x.shape[1]], x.dtype) for _ in range(2)]
    if kind == 0:
        b.add("InstanceNormalization", x, *parts, epsilon=1e-3)
    elif kind == 1:
        groups = b.between(1, 4)
        need(b.opset >= 21 and all(count % groups == 0 for count in x.shape[1]))
        b.add("GroupNormalization", x, *parts, num_groups=groups, epsilon=1e-3)
    elif kind == 2:
        b.add("LpNormalization", x, axis=b.axis(x), p=b.between(1, 2))
    else:
        b.add("LRN", x, size=b.pick([1, 3, 5]), alpha=0.1)
