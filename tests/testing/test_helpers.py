import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ge.error import GeError
from ge.es import all as op
from ge.testing import apply_passes, trace
from tests.atc.running import node, save_model
from tests.testing.building import rule

SQUARE = rule(lambda x: x * x, lambda x: op.Square(x))


def test_an_onnx_file_takes_five_lines():
    save_model([node("Mul", "x x", "y")], {"x": ["batch", 3]}, ["y"])

    result = apply_passes("model.onnx", [SQUARE])

    result.assert_counts(Square=1, Mul=0)
    result.assert_equivalent({"x": np.ones((2, 3))})


def test_a_wrong_count_comes_with_the_near_misses():
    result = apply_passes(trace(lambda x, y: x * y, (2,), (2,)), SQUARE)

    with pytest.raises(AssertionError, match=r"(?s)0 Square, not 1.*near miss"):
        result.assert_counts(Square=1)
    with pytest.raises(GeError, match="Did you mean 'Square'"):
        result.assert_counts(Sqare=0)


def test_a_changed_result_is_an_assertion_error_and_leaves_no_file():
    result = apply_passes(trace(lambda x: x * x, (2,)), rule(lambda x: x * x, lambda x: x + x))

    with pytest.raises(AssertionError, match=r"pass 'Rule' .* changed the results"):
        result.assert_equivalent()
    assert not list(Path().iterdir())


def test_trace_takes_names_shapes_and_types():
    graph = trace(lambda table, rows: op.GatherV2(table, rows, 0), ("n", 3), np.zeros(2, np.int32))

    described = {value.node.name: str(value.type) for value in graph.inputs}
    assert described == {"table": "float32[n, 3]", "rows": "int32[2]"}


TEST_FILE = """
from ge.es.all import Square
from ge.passes import PatternFusionPass, pattern

class ToSquare(PatternFusionPass):
    @pattern
    def found(self, inputs):
        return inputs[0] * inputs[0]

    def replacement(self, inputs):
        return Square(inputs[0])

def test_it(fuzz_pass, apply_passes):
    assert fuzz_pass(ToSquare).cases == 5 and callable(apply_passes)
"""


def test_the_pytest_plugin_needs_no_setup():
    Path("test_mine.py").write_text(TEST_FILE)

    line = [sys.executable, "-m", "pytest", "-q", "--ge-fuzz-cases=5", "test_mine.py"]
    result = subprocess.run(line, capture_output=True, text=True)

    assert "1 passed" in result.stdout, result.stdout
