"""ONNX's own `Attention`, beyond what its conformance cases cover."""

import numpy as np
import pytest

from ge.compiler import compile
from tests.onnx.oracle import HOST, assert_close, assert_matches_onnx_runtime, node_model, session

RNG = np.random.default_rng(0)
SEEN = np.array([[True, True, True, False]] * 3)


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    ("more", "attrs"),
    [
        ([SEEN], {}),
        ([np.where(SEEN, 0, -np.inf).astype(np.float32)], {}),
        ([], {"is_causal": 1}),
        ([None, None, None, np.array([3])], {}),
    ],
)
def test_a_hidden_key_cannot_reach_the_result(more, attrs):
    q, k, v = f(1, 4, 3, 8), f(1, 2, 4, 8), f(1, 2, 4, 8)
    model, feeds = node_model("Attention", [q, k, v, *more], opset=24, **attrs)
    expected = session(model).run(None, feeds)
    k[:, :, 3] = np.nan
    assert_close(compile(model).run(feeds), expected)


def test_a_query_that_sees_nothing_gives_zeros():
    inputs = [f(1, 1, 3, 8), f(1, 1, 4, 8), f(1, 1, 4, 8), SEEN & [[True], [False], [True]]]
    model, feeds = node_model("Attention", inputs, opset=24)
    (y,) = assert_matches_onnx_runtime(model, feeds).run(feeds)
    assert not y[0, 0, 1].any()


def test_float16_scores_do_not_overflow():
    q, k, v = (f(3, 1, 2, 3, 8) * [[[[[400]]]], [[[[400]]]], [[[[1]]]]]).astype(np.float16)
    model, feeds = node_model("Attention", [q, k, v], opset=23, is_causal=1)
    wide, wide_feeds = node_model("Attention", np.float32([q, k, v]), opset=23, is_causal=1)
    expected = session(wide).run(None, wide_feeds)[0].astype(np.float16)
    assert_close(compile(model, HOST).run(feeds), [expected], atol=1e-2)
