"""Pools whose window is larger than their input give what ONNX Runtime gives."""

import numpy as np
import pytest

from ge.compiler import compile
from tests.onnx.oracle import assert_close, node_model, session

POOLS = {
    "max": ("MaxPool", 17, {}),
    "indices": ("MaxPool", 17, {"outputs": 2}),
    "mean": ("AveragePool", 17, {}),
    "padded mean": ("AveragePool", 17, {"count_include_pad": 1}),
    "padded mean 19": ("AveragePool", 19, {"count_include_pad": 1}),
    "dilated mean": ("AveragePool", 19, {"count_include_pad": 1, "dilations": [2, 1]}),
    "norm": ("LpPool", 19, {}),
}
WINDOWS = [
    {"kernel_shape": [2, 2], "strides": [3, 2]},
    {"kernel_shape": [3, 3], "strides": [3, 2], "auto_pad": "VALID"},
    {"kernel_shape": [2, 4], "strides": [3, 3], "pads": [0, 1, 0, 0]},
    {"kernel_shape": [2, 3], "strides": [3, 3], "ceil_mode": 1},
]


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_a_window_may_exceed_the_image(pool, window, monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    type, opset, attrs = POOLS[pool]
    if pool == "dilated mean" and "ceil_mode" in window:
        pytest.skip("ONNX's test cases and ONNX Runtime disagree on the divisor")
    rng = np.random.default_rng(0)
    images = [rng.normal(size=(1, 2, *s)).astype("f4") for s in [(1, 2), (2, 1), (2, 7), (6, 2)]]
    static, _ = node_model(type, images[:1], opset=opset, **attrs, **window)
    dynamic, _ = node_model(type, images[:1], opset=opset, **attrs, **window)
    for dim, name in zip(dynamic.graph.input[0].type.tensor_type.shape.dim[2:], "hw", strict=True):
        dim.dim_param = name
    oracle = session(dynamic)
    for engine in ("cpu", "host"):
        for model, feeds in ((static, images[:1]), (dynamic, images)):
            compiled = compile(model, {"ge.engine": engine})
            for x in feeds:
                assert_close(compiled.run([x]), oracle.run(None, {"x0": x}))
