"""Each pass fires on its formula and keeps the numbers, and leaves a look-alike alone."""

import numpy as np
import pytest

from ge.es import all as op
from ge.testing import apply_passes, trace
from ge_passes_myteam import (
    AddNormPass,
    AttentionPass,
    MergeQkvPass,
    RmsNormPass,
    RotaryPass,
    SwiGluPass,
)

TOKENS, HEADS, ANGLES = (2, "n", 8), (2, 3, "n", 4), (1, 1, "n", 4)


def weight(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def rms_norm(x, axis=-1, power=2):
    return x / op.Sqrt(op.ReduceMeanD(x**power, [axis], True) + 1e-5) * weight(0, 8)


def rotary(x, cos, sin, cut=2):
    low, high = op.SplitVD(x, 2, [cut, 4 - cut], 3, 2)
    return op.ConcatV2([-high, low], 3, N=2) * sin + x * cos


def swiglu(x, scale=1.0):
    return (x @ weight(0, 8, 5) + weight(1, 5)) * op.Swish(x @ weight(2, 8, 5), scale)


def qkv(x, transposed=False):
    last = op.MatMul(x, weight(3, 8, 8), transpose_x2=transposed)
    return x @ weight(0, 8, 4), x @ weight(1, 8, 2) + weight(2, 2), last


def attention(q, k, v, mask, axis=-1):
    return op.SoftmaxV2(q @ op.TransposeD(k, [0, 1, 3, 2]) / 2.0 + mask, [axis]) @ v


def add_norm(x, y, axis=2):
    total = x + y
    return op.LayerNormV3(total, weight(0, 8), weight(1, 8), axis, axis, 1e-3).y, total


CASES = [
    (RmsNormPass, rms_norm, [TOKENS], [{"axis": 1}, {"power": 4}]),
    (RotaryPass, rotary, [HEADS, ANGLES, ANGLES], [{"cut": 1}]),
    (SwiGluPass, swiglu, [TOKENS], [{"scale": 1.702}]),
    (MergeQkvPass, qkv, [TOKENS], [{"transposed": True}]),
    (AttentionPass, attention, [HEADS, HEADS, HEADS, (2, 1, 1, "n")], [{"axis": 2}]),
    (AddNormPass, add_norm, [TOKENS, TOKENS], [{"axis": 1}]),
]


@pytest.mark.parametrize(("fusion", "formula", "shapes", "look_alikes"), CASES)
def test_it_fuses_its_formula_and_no_other(fusion, formula, shapes, look_alikes):
    result = apply_passes(trace(formula, *shapes), fusion)
    assert result.rewrites[fusion.__name__] == 1
    result.assert_equivalent()
    for change in look_alikes:
        other = trace(lambda *inputs, change=change: formula(*inputs, **change), *shapes)
        assert not apply_passes(other, fusion).rewrites[fusion.__name__]
