"""The host takes branches and turns, and the work inside them is native."""

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError, GeWarning
from ge.runtime import load
from tests.onnx.oracle import assert_close, session, text_model

RNG = np.random.default_rng(0)


def numbers(count):
    return ", ".join(f"{x:.3f}" for x in RNG.standard_normal(count))


# Both branches name their weight alike. The loop's state grows, and it holds a branch itself.
NESTED = f"""
m (float[n, 8] x, int64 turns, bool flag) => (float[m, 8] y) {{
    outer = Constant <value = float[8, 8] {{{numbers(64)}}}> ()
    y = Loop (turns, "", x) <
      body = body (int64 i, bool go, float[k, 8] h) => (bool on, float[l, 8] g) {{
        on = Identity (go)
        mixed = MatMul (h, outer)
        more = If (flag) <
            then_branch = a () => (float[k, 8] p) {{
                w = Constant <value = float[8, 8] {{{numbers(64)}}}> ()
                product = MatMul (mixed, w)
                p = Tanh (product)
            }},
            else_branch = b () => (float[k, 8] q) {{
                w = Constant <value = float[8, 8] {{{numbers(64)}}}> ()
                product = MatMul (mixed, w)
                q = Sigmoid (product)
            }}
        >
        g = Concat <axis = 0> (h, more)
    }}>
}}
"""


def assert_runs_as_onnx_runtime(model):
    oracle = session(text_model(NESTED))
    for rows, turns, flag in (3, 4, True), (1, 2, False), (2, 0, True):
        x = RNG.standard_normal((rows, 8), np.float32)
        inputs = {"x": x, "turns": np.array(turns), "flag": np.array(flag)}
        (y,) = model.run(inputs)
        assert_close([y], oracle.run(None, inputs))
        assert not np.shares_memory(x, y)


def test_nested_subgraphs_are_native():
    model = compile(text_model(NESTED))
    assert not {"BatchMatMulV2", "Tanh", "Sigmoid"} & model.summary()["host_ops"].keys()
    assert model.summary()["engines"]["cpu"] >= 6
    assert_runs_as_onnx_runtime(model)


def test_their_code_and_weights_are_kept_in_the_file(monkeypatch):
    image = compile(text_model(NESTED)).to_bytes()
    assert_runs_as_onnx_runtime(load(image, trust_native_code=False))
    monkeypatch.setattr("ge_engine_cpu._engine.CpuEngine.build", None)
    assert_runs_as_onnx_runtime(load(load(image).to_bytes()))


def test_they_run_without_the_engine_that_built_them(monkeypatch):
    image = compile(text_model(NESTED)).to_bytes()
    monkeypatch.setenv("GE_DISABLE_PLUGINS", "ge-engine-cpu")
    with pytest.warns(GeWarning, match="cpu engine"):
        assert_runs_as_onnx_runtime(load(image))


@pytest.mark.parametrize("engine", ["cpu", "host"])
def test_a_weight_of_both_branches_is_stored_once(engine):
    source = text_model(f"""
        m (float[2, 256] x, bool flag) => (float[2, 256] y) {{
            w = Constant <value = float[256, 256] {{{numbers(256 * 256)}}}> ()
            y = If (flag) <
                then_branch = a () => (float[2, 256] p) {{ p = MatMul (x, w) }},
                else_branch = b () => (float[2, 256] q) {{ z = Relu (x)  q = MatMul (z, w) }}
            >
        }}""")
    image = compile(source, {"ge.engine": engine}).to_bytes()
    assert len(image) < 1.2 * 256 * 256 * 4
    for flag in (True, False):
        inputs = {"x": RNG.standard_normal((2, 256), np.float32), "flag": np.array(flag)}
        assert_close(load(image).run(inputs), session(source).run(None, inputs))


def test_a_fault_inside_names_its_node():
    model = compile(
        text_model("""
        m (float[4, 3] x, int64[2] at, bool flag) => (float[2, 3] y) {
            y = If (flag) <
                then_branch = a () => (float[2, 3] p) { [pick] p = Gather (x, at) },
                else_branch = b () => (float[2, 3] q) { q, r = Split <num_outputs = 2> (x) }
            >
        }""")
    )
    with pytest.raises(GeError, match=r"'pick'.*index 9 is out of range"):
        model.run([np.ones((4, 3), np.float32), np.array([0, 9]), np.array(True)])
