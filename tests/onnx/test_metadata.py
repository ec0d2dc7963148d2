"""A model's metadata lasts, and its bytes compile."""

import onnx
import onnx.parser
import pytest

from ge.compiler import compile
from ge.error import GeError
from ge.pyatc import main
from ge.runtime import load

METADATA = {"character": "甲\n乙\n'", "": "no key"}


@pytest.fixture
def source():
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
    )
    onnx.helper.set_model_props(model, METADATA)
    return model


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_compile_and_the_file_keeps_the_metadata(source, kind):
    model = load(compile(kind(source.SerializeToString())).to_bytes())
    assert model.metadata == METADATA
    assert model.run([[-1.0, 2.0]])[0].tolist() == [0, 2]


@pytest.mark.parametrize("export", ["out.onnx", "out.air"])
def test_exports_keep_the_metadata(source, export):
    onnx.save(source, "m.onnx")
    with pytest.raises(SystemExit, match="0"):
        main(args=["--model=m.onnx", "--output=m", f"--export={export}"])
    assert compile(export).metadata == METADATA


def test_bytes_that_are_no_model_are_explained(source):
    cases = {
        b"": "is empty",
        source.SerializeToString()[:-5]: "cut short",
        compile(source).to_bytes(): "already compiled",
        b"model.onnx": "another format",
    }
    for data, problem in cases.items():
        with pytest.raises(GeError, match=problem):
            compile(data)
