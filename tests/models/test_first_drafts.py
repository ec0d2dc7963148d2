"""A first draft of a pass misses on a real model, and `--explain` leads to the fix."""

import math

import pytest

from ge.compiler import optimize
from ge.es.all import (
    BatchMatMulV2,
    ConcatV2,
    Pow,
    ReduceMean,
    Rsqrt,
    SoftmaxV2,
    StridedSliceV2,
)
from tests.models.sources import llama, minilm
from tests.testing.pasting import count_matches, draft, pasted

pytestmark = pytest.mark.models


def rms_norm(inputs):
    x, gamma = inputs[:2]
    return gamma * (x * Rsqrt(ReduceMean(Pow(x, 2.0), [-1], keep_dims=True) + 1e-6))


def rotary(inputs):
    x, cos, sin = inputs[:3]
    low, high = (StridedSliceV2(x, [a], [b], [3], [1]) for a, b in [(0, 16), (16, 32)])
    return x * cos + ConcatV2([-high, low], -1, N=2) * sin


def attention(inputs):
    query, key, value, mask = inputs[:4]
    scores = BatchMatMulV2(query, key) * (1 / math.sqrt(32)) + mask
    return BatchMatMulV2(SoftmaxV2(scores), value)


def attention_without_a_mask(inputs):
    query, key, value = inputs[:3]
    return SoftmaxV2((query @ key) / inputs.number("divisor")) @ value


def attention_without_a_guard(inputs):
    query, key, value, mask = inputs[:4]
    return SoftmaxV2(query @ key + mask) @ value


@pytest.mark.parametrize(
    ("find", "model", "by_meaning", "cause", "places"),
    [
        (rms_norm, lambda: llama("dynamo", "eager"), False, "(Reciprocal) is no Rsqrt", 5),
        (rms_norm, lambda: llama("torchscript", "sdpa"), True, "(RealDiv) is no Rsqrt", 5),
        (rotary, lambda: llama("dynamo", "sdpa"), False, "(ConcatD) is only a twin of ConcatV2", 4),
        (attention, minilm, True, "(RealDiv) is no Mul", 6),
        (attention_without_a_mask, minilm, True, "(Add) is not in the pattern", 6),
        (
            attention_without_a_guard,
            lambda: llama("torchscript", "sdpa"),
            True,
            "(SelectV2) is not in",
            2,
        ),
    ],
)
def test_the_first_entry_is_the_cause_and_its_code_matches(
    capsys, find, model, by_meaning, cause, places
):
    optimize(model(), {"ge.explain": "Draft"}, passes=[draft(find, by_meaning)])
    text = capsys.readouterr().out
    first = text.splitlines()[1]

    assert cause in first.split("; and ")[0], text
    assert f"and {places - 1} more like it" in first
    assert count_matches(model(), pasted(text), by_meaning) == places
