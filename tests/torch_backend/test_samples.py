"""Each sample pass fires online."""

import re
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.models

SAMPLES = Path(__file__).parents[2] / "examples" / "fusion_pass"


def run(source, monkeypatch):
    for name in "ASCEND_GE_PY_PASS_PATH", "DUMP_GE_GRAPH", "DUMP_GRAPH_FORMAT":
        monkeypatch.setenv(name, "")  # so that what the script sets is undone
        monkeypatch.delenv(name)
    runpy.run_path(str(source.with_name("torch_forward.py")), run_name="__main__")


@pytest.mark.parametrize("source", sorted(SAMPLES.glob("*/*_pass.py")), ids=lambda path: path.stem)
def test_the_pass_changes_the_graph(source, monkeypatch, tmp_path):
    run(source, monkeypatch)

    def types(stage):
        (dump,) = tmp_path.rglob(f"ge_readable_*{stage}.txt")
        return sorted(re.findall(r"type=(\w+)", dump.read_text(encoding="utf-8")))

    assert types("PreRunBegin") != types("RunCustomPass_AfterInferShape")
    assert [*tmp_path.rglob("ge_onnx_*PreRunBegin.pbtxt")]


def test_relu_before_concat_prints_its_three_lines(monkeypatch, capsys):
    run(next(SAMPLES.glob("move_relu_before_concat/*_pass.py")), monkeypatch)

    assert capsys.readouterr().out.splitlines()[:3] == [
        "MoveReluBeforeConcatPass",
        "Define Replacement for MoveReluBeforeConcatPass",
        "Replacement of MoveReluBeforeConcatPass succeeded",
    ]
