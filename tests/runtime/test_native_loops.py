"""Loops whose turns run in one native call, against ONNX Runtime."""

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import ge.compiler
import ge.runtime
from ge.error import GeError
from ge_engine_cpu._execution.runner import Runner

CELL = """
<ir_version: 10, opset_import: ["" : 21]>
g (int64 n, float limit, float[t, b, 5] xs, float[b, 5] start) => (last, total, rows, sums) {
    yes = Constant <value = bool {1}> ()
    nothing = Constant <value_float = 0.0> ()
    last, total, rows, sums = Loop(n, yes, start, nothing) <body = step (
        int64 i, bool go, float[b, 5] h, float so_far
    ) => (bool on, float[b, 5] next, float more, float[b, 5] row, float sum) {
        x = Gather(xs, i)
        a = Add(h, x)
        next = Tanh(a)
        row = Identity(next)
        size = Abs(x)
        sum = ReduceSum <keepdims = 0> (size)
        more = Add(so_far, sum)
        on = Less(more, limit)
    }>
}"""


@pytest.fixture(scope="module")
def image():
    return ge.compiler.compile(onnx.parser.parse_model(CELL)).to_bytes()


def inputs(turns, limit, length=700):
    xs = np.random.default_rng(0).standard_normal((length, 2, 5), np.float32)
    return {"n": np.array(turns), "limit": np.array(limit, "f4"), "xs": xs, "start": xs[0]}


@pytest.mark.parametrize("check_memory", ["0", "1"])
@pytest.mark.parametrize(("turns", "limit"), [(1, 1e9), (2, 1e9), (65, 1e9), (700, 900), (700, 1)])
def test_a_loop_ends_by_its_count_or_its_condition(image, turns, limit, check_memory, monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", check_memory)
    session = onnxruntime.InferenceSession(onnx.parser.parse_model(CELL).SerializeToString())
    given = inputs(turns, limit)
    for found, wanted in zip(
        ge.runtime.load(image).run(given), session.run(None, given), strict=True
    ):
        np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5, strict=True)


def test_many_turns_take_few_calls(image, monkeypatch):
    calls = []
    for name in ("run_into", "run_turns"):
        method = getattr(Runner, name)
        monkeypatch.setattr(Runner, name, lambda *a, m=method: calls.append(m) or m(*a))
    assert len(ge.runtime.load(image).run(inputs(700, 1e9))[2]) == 700
    assert len(calls) < 10


def test_a_bad_index_in_a_late_turn_is_an_error(image):
    with pytest.raises(GeError, match="index 90 is out of range for size 90"):
        ge.runtime.load(image).run(inputs(100, 1e9, length=90))
