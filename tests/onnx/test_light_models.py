"""The nine architectures that ship with onnx, with seeded weights for their uniform ones."""

import math
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from ge.compiler import compile
from tests.onnx.oracle import error_share, session, types_in

FOLDER = Path(onnx.__file__).parent / "backend/test/data/light"
NAMES = """
    bvlc_alexnet densenet121 inception_v1 inception_v2 resnet50 shufflenet squeezenet vgg19 zfnet512
"""


def with_seeded_weights(model, rng):
    """Each weight is a `ConstantOfShape`. The logits become an output, as softmax hides errors."""
    graph = model.graph
    shapes = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = shapes[node.input[0]].tolist()
        weights = rng.random(shape, np.float32)
        if sum(size > 1 for size in shape) > 1:
            weights = (weights - 0.5) * np.float32(math.sqrt(24 * shape[0] / math.prod(shape)))
        else:  # a bias, a scale or a variance
            weights = weights / 2 + 0.25
        graph.node.remove(node)
        graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))
    graph.output.add(name=graph.node[-1].input[0])
    model.ir_version = 4  # before it, every initializer had to be an input too
    return model


@pytest.mark.models
@pytest.mark.parametrize("name", NAMES.split())
def test_matches_onnx_runtime(rng, name):
    source = with_seeded_weights(onnx.load(FOLDER / f"light_{name}.onnx"), rng)
    model = compile(source)
    feeds = {entry.name: rng.standard_normal(entry.shape, np.float32) for entry in model.inputs}

    results, expected = model.run(feeds), session(source).run(None, feeds)

    assert "OnnxReference" not in types_in(model)
    assert np.ptp(expected[1]) > 0
    assert error_share(results[1], expected[1]) < 1e-4
    # Softmax turns an error in the logits into a relative one of that size.
    assert error_share(results[0], expected[0]) < 1e-4 * max(1, np.abs(expected[1]).max())
