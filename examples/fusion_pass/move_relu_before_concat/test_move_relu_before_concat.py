import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ge.es.all import Concat, ConcatV2, ConcatV2D, Relu
from ge.runtime import load
from ge.testing import trace


def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"Relu": 4, "ConcatD": 2}


@pytest.mark.parametrize("count", [1, 2, 9])
@pytest.mark.parametrize(
    "concat",
    [
        lambda parts: Concat(0, parts),
        lambda parts: ConcatV2(parts, 0),
        lambda parts: ConcatV2D(parts, concat_dim=0),
    ],
)
def test_any_number_of_inputs(sample, concat, count):
    arrays = sample.arrays(*[[2, 3]] * count)
    counts, y = sample.run(lambda *parts: Relu(concat(parts)), arrays)

    assert counts["Relu"] == count
    sample.assert_close(y, np.maximum(np.concatenate(arrays), 0))


@pytest.mark.skipif(not shutil.which("sh"), reason="there is no sh")
def test_the_script_prints_its_steps_and_dumps_the_move(sample, tmp_path):
    script = Path(__file__).with_name("run.sh")
    done = subprocess.run(["sh", script, tmp_path], capture_output=True, text=True, check=True)

    assert [line for line in done.stdout.splitlines() if "MoveRelu" in line][:3] == [
        "MoveReluBeforeConcatPass",
        "Define Replacement for MoveReluBeforeConcatPass",
        "Replacement of MoveReluBeforeConcatPass succeeded",
    ]
    for stage, relus in ("PreRunBegin", 1), ("RunCustomPassBeforeInferShape", 3):
        (dump,) = tmp_path.rglob(f"ge_readable_*{stage}.txt")
        assert dump.read_text(encoding="utf-8").count("type=Relu") == relus
    arrays = sample.arrays([2, 3], [2, 4], [2, 5])
    (y,) = load(tmp_path / "model.om").run(arrays)
    sample.assert_close(y, np.maximum(np.concatenate(arrays, 1), 0))


def test_it_survives_the_fuzzer(sample):
    sample.fuzz(trace(lambda a, b: Relu(ConcatV2([a, b], 0)), (2, 3), (2, 3)))
