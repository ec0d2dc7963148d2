"""A parsed ONNX model means the same after a trip through AIR."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from ge.compiler import compile, optimize

CASES = sorted(
    path.parent for path in (Path(__file__).parents[1] / "data").glob("onnx-cases/*/model.onnx")
)


def tensors(folder, prefix):
    return [
        onnx.numpy_helper.to_array(onnx.load_tensor(path))
        for path in sorted(folder.glob(f"{prefix}_*.pb"))
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_results_and_names(case):
    graph = optimize(case / "model.onnx")
    graph.save_to_air("model.air")
    model = compile("model.air", {"ge.engine": "host"})
    assert [entry.name for entry in model.outputs] == graph.output_names
    data = case / "test_data_set_0"
    for result, expected in zip(
        model.run(tensors(data, "input")), tensors(data, "output"), strict=True
    ):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4, strict=True)
