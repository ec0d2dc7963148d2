"""The models under tests/data/onnx-cases, which importers and optimisers tend to get wrong."""

from pathlib import Path

import onnx
import pytest
from onnx import numpy_helper

from ge.compiler import compile
from tests.atc.running import atc
from tests.onnx.oracle import assert_close, session

CASES = sorted(path.parent for path in (Path(__file__).parents[1] / "data").glob("*/*/model.onnx"))
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def tensors(folder, kind):
    paths = sorted(folder.glob(f"{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return {
        (tensor := onnx.load_tensor(path)).name: numpy_helper.to_array(tensor) for path in paths
    }


def check(case, run):
    folders = list(case.glob("test_data_set_*"))
    assert folders
    for folder in folders:
        expected = list(tensors(folder, "output").values())
        assert_close(run(tensors(folder, "input")), expected, rtol=1e-3, atol=1e-5)


@every_case
@pytest.mark.parametrize("engine", ["host", "cpu"])
@pytest.mark.parametrize("level", ["O1", "O3"], ids=["unfused", "fused"])
def test_compiled(case, engine, level):
    check(case, compile(case / "model.onnx", {"ge.engine": engine, "ge.oo.level": level}).run)


@every_case
def test_exported(case):
    source = (case / "model.onnx").as_posix()
    assert atc(f"--model='{source}' --output=m --engine=host --export=m.onnx").status == 0
    onnx.checker.check_model("m.onnx", full_check=True)
    exported, original = session("m.onnx"), session(source)
    for side in ("get_inputs", "get_outputs"):
        names = ([entry.name for entry in getattr(each, side)()] for each in (exported, original))
        assert next(names) == next(names)
    check(case, lambda feeds: exported.run(None, feeds))
