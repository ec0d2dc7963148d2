"""Each sample pass fires online."""

import re
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.models

SAMPLES = Path(__file__).parents[2] / "examples" / "fusion_pass"
SCRIPTS = sorted(SAMPLES.glob("*/torch_forward.py"))


def run(script, monkeypatch):
    for name in "ASCEND_GE_PY_PASS_PATH", "DUMP_GE_GRAPH", "DUMP_GRAPH_FORMAT":
        monkeypatch.setenv(name, "")  # so that what the script sets is undone
        monkeypatch.delenv(name)
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.parent.name)
def test_the_pass_changes_the_graph(script, monkeypatch, tmp_path):
    run(script, monkeypatch)

    def types(stage):
        (dump,) = tmp_path.rglob(f"ge_readable_*{stage}.txt")
        return sorted(re.findall(r"type=(\w+)", dump.read_text(encoding="utf-8")))

    assert types("PreRunBegin") != types("RunCustomPass_AfterInferShape")
    assert [*tmp_path.rglob("ge_onnx_*PreRunBegin.pbtxt")]


def test_relu_before_concat_prints_its_three_lines(monkeypatch, capsys):
    run(SAMPLES / "move_relu_before_concat" / "torch_forward.py", monkeypatch)

    assert capsys.readouterr().out.splitlines()[:3] == [
        "MoveReluBeforeConcatPass",
        "Define Replacement for MoveReluBeforeConcatPass",
        "Replacement of MoveReluBeforeConcatPass succeeded",
    ]
