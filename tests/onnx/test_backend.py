"""ONNX's backend interface. conformance.py runs all of ONNX's node cases through it."""

import numpy as np
import pytest
from onnx import helper

from ge.error import GeError
from ge.onnx_plugin import backend
from tests.onnx.oracle import text_model

X = np.float32([[1, -2]])


def test_a_prepared_model_takes_and_gives_tensors_by_name_or_position():
    prepared = backend.prepare(
        text_model("g (float[1, 2] x) => (y, z) { y = Neg(x)\n z = Abs(x) }")
    )
    for inputs in (X, [X], {"x": X}):
        outputs = prepared.run(inputs)
        assert (outputs[0].tolist(), outputs["z"].tolist()) == ([[-1, 2]], [[1, 2]])


def test_run_node_follows_the_opset():
    node, x = helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 2), np.float32)
    assert backend.run_node(node, [x])[0].max() == 0.5
    assert backend.run_node(node, [x], opset_version=11)[0].max() == 0.25


def test_only_the_cpu_is_a_device():
    model = text_model("g (float[1, 2] x) => (y) { y = Neg(x) }")
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA:0")
    assert backend.run_model(model, [X])[0].tolist() == [[-1, 2]]
    with pytest.raises(GeError, match="CUDA"):
        backend.prepare(model, "CUDA")
