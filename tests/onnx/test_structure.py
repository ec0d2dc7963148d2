"""Subgraphs, functions, and the engine for the long tail."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from ge import runtime
from ge.compiler import compile
from ge.error import GeError
from tests.atc.running import atc
from tests.onnx.oracle import (
    assert_close,
    assert_matches_onnx_runtime,
    session,
    text_model,
    types_in,
)

LOOP = """g (float[n, 3] x, int64 trips, bool go) => (float[m, 3] grown, float[t, n, 3] history) {
    twice = Add(x, x)
    grown, history = Loop(trips, go, x) <body = body (int64 i, bool c, float[k, 3] state) =>
            (bool more, float[l, 3] next, float[n, 3] row) <int64 two = {2}> {
        more = Less(i, two)
        number = Cast<to = 1>(i)
        row = Mul(twice, number)
        next = Concat<axis = 0>(state, row)
    }>
}"""
NESTED = """g (float[n] x, int64[1] trips) => (float[n] y) <float limit = {4}> {
    y = Loop(trips, "", x) <body = body (int64 i, bool c, float[n] state) =>
            (bool d, float[n] next) {
        d = Identity(c)
        largest = ReduceMax(state)
        small = Less(largest, limit)
        next = If(small) <
            then_branch = t () => (float[n] a) { a = Add(state, x) },
            else_branch = e () => (float[n] b) { b = Sub(state, limit) }>
    }>
}"""
SCAN = """g (float[2] start, float[2, n] x) => (float[2] total, float[2, n] sums) {
    total, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [-1],
        scan_input_directions = [1], scan_output_axes = [1], scan_output_directions = [1],
        body = body (float[2] state, float[2] item) => (float[2] next, float[2] copy) {
            scaled = Mul(item, start)
            next = Add(state, scaled)
            copy = Identity(next)
        }>
}"""
SEQUENCES = """g (float[n, 2] x) => (float[2, n] y) {
    rows = SplitToSequence<keepdims = 0>(x)
    squares = SequenceMap(rows) <body = body (float[2] row) => (float[2] z) { z = Mul(row, row) }>
    y = ConcatFromSequence<axis = 1, new_axis = 1>(squares)
}"""


def rows(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@pytest.mark.parametrize(
    ("text", "feeds"),
    [
        (LOOP, [{"x": rows(n, 3), "trips": np.array(n * 2), "go": np.array(True)} for n in (1, 4)]),
        (NESTED, [{"x": rows(3) + 1, "trips": np.array([trips])} for trips in (0, 1, 9)]),
        (SCAN, [{"start": rows(2), "x": rows(2, n)} for n in (1, 5)]),
        (SEQUENCES, [{"x": rows(n, 2)} for n in (1, 4)]),
    ],
    ids=["loop", "nested", "scan", "sequences"],
)
def test_control_flow_compiles_saves_and_exports(text, feeds):
    source = text_model(text)
    model = assert_matches_onnx_runtime(source, *feeds)
    onnx.save(source, "source.onnx")
    assert atc("--model=source.onnx --output=m --export=m.onnx").status == 0
    for feed in feeds:
        assert_close(runtime.load("m.om").run(feed), model.run(feed))
        assert_close(session("m.onnx").run(None, feed), model.run(feed))
    assert all(output.shape != (-2,) for output in model.outputs)


def test_a_loop_that_never_runs_gives_empty_scan_outputs():
    grown, history = compile(text_model(LOOP)).run([rows(2, 3), np.array(5), np.array(False)])
    np.testing.assert_array_equal(grown, rows(2, 3))
    assert (len(history), history.ndim) == (0, 3)


@pytest.mark.parametrize(("trips", "expected"), [("n", 2**9), ('""', 2**3)])
def test_a_loop_with_only_a_trip_count_ignores_its_condition(trips, expected):
    model = text_model(f"""g (int64 n, float x) => (y) <int64 two = {{2}}> {{
        y = Loop({trips}, "", x) <body = body (int64 i, bool c, float s) => (bool more, float t) {{
            more = Less(i, two)
            t = Add(s, s)
        }}>
    }}""")
    assert compile(model).run([np.array(9), np.float32(1)])[0] == expected


def test_a_branch_that_the_sizes_rule_out_need_not_be_valid():
    text = """g (float[2, {}] x) => (y) <int64[1] one = {{1}}> {{
        width = Shape<start = 1>(x)
        narrow = Equal(width, one)
        y = If(narrow) <then_branch = t () => (a) {{ a = Squeeze(x, one) }},
                        else_branch = e () => (b) {{ b = Identity(x) }}>
    }}"""
    assert compile(text_model(text.format(3))).run([rows(2, 3)])[0].shape == (2, 3)
    free = compile(text_model(text.format("n")))
    assert [free.run([rows(2, n)])[0].shape for n in (1, 3)] == [(2,), (2, 3)]


def test_local_functions_take_attributes_defaults_and_absent_inputs():
    model = text_model(
        """g (float[5] x) => (float[5] y, float[5] z) <float top = {0.5}> {
            y = local.Outer<slope = 0.3>(x, top)
            z = local.Outer(x)
        }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Outer <slope: float = 2.0> (x, high) => (y) {
            t = local.Inner<alpha: float = @slope>(x)
            y = Clip(t, "", high)
        }
        <domain: "local", opset_import: ["": 21]>
        Inner <alpha> (t) => (x) { x = LeakyRelu<alpha: float = @alpha>(t) }""",
        imports='"local": 1, "unused.domain": 7',
    )
    x = np.linspace(-1, 1, 5, dtype=np.float32)
    expected = [np.minimum(np.where(x < 0, 0.3 * x, x), 0.5), np.where(x < 0, 2 * x, x)]
    assert_close(compile(model).run([x]), expected)


def test_a_function_that_calls_itself_is_refused():
    model = text_model(
        """g (float[1] x) => (y) { y = local.Again(x) }
        <domain: "local", opset_import: ["local": 1]> Again (x) => (y) { y = local.Again(x) }""",
        imports='"local": 1',
    )
    with pytest.raises(GeError, match="'Again' calls itself"):
        compile(model)


def test_functions_that_multiply_without_end_are_refused_before_they_are_inlined():
    header = '<domain: "local", opset_import: ["": 21, "local": 1]>'
    doubling = "{} F{} (x) => (y) {{ t = local.F{n}(x)\n y = local.F{n}(t) }}"
    functions = [doubling.format(header, level, n=level + 1) for level in range(40)]
    functions.append(f"{header} F40 (x) => (y) {{ y = Neg(x) }}")
    text = "\n".join(["g (float[1] x) => (y) { y = local.F0(x) }", *functions])
    with pytest.raises(GeError, match="once its functions are inlined"):
        compile(text_model(text, imports='"local": 1'))


def test_nodes_out_of_order_are_sorted():
    model = text_model("g (float[2] x) => (y) { y = Neg(t)\n t = Exp(x) }")
    assert_close(compile(model).run([rows(2)]), [-np.exp(rows(2))])


LONG_TAIL = """g (float[n, 2] x) => (float[n, 2] y) {
    scaled = ai.onnx.ml.Scaler<offset = [1.0, 2.0], scale = [2.0, 0.5]>(x)
    y = Neg(scaled)
}"""


def test_the_long_tail_runs_on_an_engine_that_atc_names():
    onnx.save(text_model(LONG_TAIL, imports='"ai.onnx.ml": 3'), "source.onnx")
    result = atc("--model=source.onnx --output=m --export=m.onnx")
    model, feeds = runtime.load("m.om"), {"x": rows(3, 2)}

    assert "onnx-reference" in result.out
    assert model.summary()["engines"]["onnx-reference"] == 1
    assert types_in(model) == ["OnnxReference", "Neg"]
    assert_close(model.run(feeds), session("source.onnx").run(None, feeds))
    assert_close(model.run(feeds), session("m.onnx").run(None, feeds))


def test_running_a_saved_model_does_not_import_onnx():
    compile(text_model(SEQUENCES)).save("m.om")
    script = (
        "import sys, numpy, ge.runtime;"
        "ge.runtime.load('m.om').run([numpy.ones((3, 2), 'f')]);"
        "sys.exit('onnx' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
