"""`atc --verify` and `ge replay`, as a pass author meets them."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile
from ge.es import all as op
from ge.testing import VerificationError, trace
from tests.atc.running import atc, ge, node, save_conv_norm, save_model
from tests.testing.engines import faulty_engine  # noqa: F401

PASS = """
from ge.es.all import Abs, Relu
from ge.passes import PassStage, PatternFusionPass, pattern, register_fusion_pass

@register_fusion_pass(name="Drop/Abs", stage=PassStage.AFTER_INFER_SHAPE)
class DropAbs(PatternFusionPass):
    @pattern
    def found(self, inputs):
        return Abs(inputs[0])

    def replacement(self, inputs):
        return {}
"""


@pytest.fixture
def wrong_pass(monkeypatch):
    nodes = [node("Sin", "x", "s"), node("Abs", "s", "a", "magnitude"), node("Cos", "a", "y")]
    save_model(nodes, {"x": ["batch", 3]}, ["y"])
    (path := Path("my pass.py")).write_text(PASS.format("Relu(inputs[0])"))
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", str(path))
    return path


def test_a_right_model_is_written_with_a_summary(rng):
    save_conv_norm(rng)

    result = atc("--model=model.onnx --output=model --verify")

    assert result.status == 0 and Path("model.om").exists()
    assert "Verified 1 of 1 rewrites" in result.out and "outputs match" in result.out


def test_a_wrong_pass_writes_no_model_and_its_reproducer_replays_until_mended(
    wrong_pass, monkeypatch
):
    result = atc("--model=model.onnx --output=model --verify")

    assert result.status != 0 and not list(Path().glob("*.om"))
    for expected in ("pass 'Drop/Abs'", "my pass.py", "'magnitude' (Abs)", "element ["):
        assert expected in result.out
    command = shlex.split(next(line for line in result.out.splitlines() if "ge replay" in line))
    assert command == ["ge", "replay", "ge_verify_Drop_Abs"]
    monkeypatch.delenv("ASCEND_GE_PY_PASS_PATH")

    def replay():
        line = [sys.executable, "-B", "-m", "ge.cli", *command[1:]]
        return subprocess.run(line, capture_output=True, text=True)

    failing = replay()
    assert failing.returncode == 1 and "Failed: pass 'Drop/Abs'" in failing.stdout
    assert "type=Sin" not in failing.stdout and "Cos" not in failing.stdout
    wrong_pass.write_text(PASS.format("Relu(inputs[0]) + Relu(inputs[0] * -1)"))
    assert replay().returncode == 0


def test_the_given_inputs_are_the_ones_that_reach_a_rewrite(wrong_pass):
    np.savez("inputs.npz", x=np.full((1, 3), -0.5))

    result = atc("--model=model.onnx --output=model --verify --verify_inputs=inputs.npz")

    assert "the given inputs (batch = 1)" in result.out and f"not {np.sin(0.5):.7f}" in result.out


@pytest.mark.parametrize(
    ("arrays", "complaint"),
    [
        ({"z": np.zeros((1, 3))}, "no input 'z'"),
        ({"x": np.zeros((1, 4))}, "the model takes float32[batch, 3]"),
        (None, "cannot read inputs.npz"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(wrong_pass, arrays, complaint):
    if arrays:
        np.savez("inputs.npz", **arrays)

    result = atc("--model=model.onnx --output=model --verify_inputs=inputs.npz")

    assert result.status != 0 and complaint in result.out


def test_a_folder_that_is_no_reproducer_is_refused():
    Path("case.json").write_text("{}")

    assert "not a whole reproducer" in ge("replay .").err
    assert "does not exist" in ge("replay elsewhere").err


def test_a_wrong_engine_is_blamed_and_not_a_pass(faulty_engine):  # noqa: F811
    graph = trace(lambda x: op.Cos(op.Sin(x)) - 0.7, (4, 4))

    with pytest.raises(VerificationError, match="another engine is at fault") as caught:
        compile(graph, {"ge.verify": "true"})

    assert caught.value.pass_name is None
    result = ge(str(caught.value).splitlines()[-1].strip().removeprefix("ge "))
    assert result.status == 1 and "(Sin)" in result.out


def test_loading_a_model_imports_neither_passes_nor_testing(rng):
    save_conv_norm(rng)
    atc("--model=model.onnx --output=model --verify")
    program = "import sys, ge.runtime; ge.runtime.load('model.om'); print(*sys.modules)"

    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert "ge.runtime" in modules and not {"ge.testing", "ge.passes", "pytest"} & set(modules)
