"""Loops that collect outputs or grow sequences, and the shapes that they give."""

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError
from ge.ops._library._growing import GrowingSequence
from tests.onnx.oracle import HOST, assert_matches_onnx_runtime, text_model

X = np.arange(6, dtype=np.float32).reshape(3, 2)
TURNS = [{"n": np.array(n), "x": X} for n in (0, 1, 3)]


def test_a_growing_sequence_shares_its_list_and_never_changes():
    start = GrowingSequence([1])
    first, second = start.appended(2), start.appended(3)
    assert first._items is start._items
    assert [list(start), list(first), list(second)] == [[1], [1, 2], [1, 3]]
    assert (start[-1], start[0:], len(start)) == (1, [1], 1)


@pytest.mark.parametrize("options", [None, HOST])
def test_appending_in_a_loop_leaves_the_earlier_sequence_as_it_was(options):
    model = text_model("""
    g (int64 n, float[3, 2] x) => (seq(float[3, 2]) all, seq(float[3, 2]) start, float[?, 3, 2] r) {
      start = SequenceConstruct(x)
      all, r = Loop(n, "", start) <body = b (int64 i, bool c, seq(float[3, 2]) s)
          => (bool d, seq(float[3, 2]) longer, float[3, 2] row) {
        d = Identity(c)
        end = Constant<value_int = -1>()
        last = SequenceAt(s, end)
        negated = Neg(last)
        other = SequenceInsert(s, negated)
        new = Add(last, x)
        twice = Constant<value_int = 2>()
        two_more = Loop(twice, "", s) <body = e (int64 j, bool k, seq(float[3, 2]) t)
            => (bool l, seq(float[3, 2]) u) { l = Identity(k)  u = SequenceInsert(t, new) }>
        longer = SequenceErase(two_more)
        row = SequenceAt(other, end)
      }>
    }""")
    assert_matches_onnx_runtime(model, *TURNS, options=options)


def test_the_counter_and_the_condition_have_their_declared_rank():
    model = text_model("""
    g (int64 n, float[3, 2] x) => (float[?, 1, 2] y, bool[?, 1] flags) {
      y, flags = Loop(n, "") <body = b (int64[1] i, bool[1] c)
          => (bool[1] d, float[1, 2] t, bool[1] f) {
        d = Identity(c)  t = Gather(x, i)  f = Not(c)
      }>
    }""")
    assert_matches_onnx_runtime(model, *TURNS)


@pytest.mark.parametrize("shape", ["3, 2", "h, w"])
def test_a_loop_of_no_turns_gives_the_sizes_of_its_rows(shape):
    model = text_model(f"""
    g (int64 n, float[{shape}] x) => (float[?, {shape}] rows) {{
      last, rows = Loop(n, "", x) <body = b (int64 i, bool c, float[{shape}] v)
          => (bool d, float[{shape}] u, float[{shape}] t) {{
        d = Identity(c)  u = Neg(v)  t = Abs(v)
      }}>
    }}""")
    compiled = compile(model)
    for feeds in TURNS:
        expected = np.broadcast_to(X, (feeds["n"], 3, 2))
        np.testing.assert_array_equal(compiled.run(feeds)[0], expected, strict=True)


@pytest.mark.parametrize("axis", [0, -1])
def test_a_scan_of_nothing_gives_the_sizes_of_its_rows(axis):
    model = text_model(f"""
    g (float[w] start, float[t, w] x) => (float[?, ?] sums) {{
      last, sums = Scan(start, x) <num_scan_inputs = 1, scan_output_axes = [{axis}],
        body = b (float[w] s, float[w] v) => (float[w] u, float[w] o) {{
          u = Add(s, v)  o = Abs(u)
      }}>
    }}""")
    compiled = compile(model)
    for x in (X, X[:0]):
        (sums,) = compiled.run([np.zeros(2, np.float32), x])
        np.testing.assert_array_equal(sums, np.moveaxis(x.cumsum(0), 0, axis), strict=True)


def test_a_scan_does_not_cut_its_longer_input_short():
    model = text_model("""
    g (float[m, 2] a, float[n, 2] b) => (float[?, 2] y) {
      y = Scan(a, b) <num_scan_inputs = 2,
        body = s (float[2] u, float[2] v) => (float[2] w) { w = Add(u, v) }>
    }""")
    compiled = assert_matches_onnx_runtime(model, {"a": X, "b": X})
    with pytest.raises(GeError):
        compiled.run([X[:2], X])
