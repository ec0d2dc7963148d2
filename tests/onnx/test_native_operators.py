"""Uncommon ONNX operators run natively, and give what ONNX Runtime gives."""

import numpy as np
import pytest

from tests.onnx.oracle import assert_matches_onnx_runtime, node_model

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape).astype("f4")


ROIS = np.array([[0, 1, 1, 9, 7], [1, -3, 2.5, 4, 30], [1, 20, 20, 25, 25], [0, 4, 4, 3, 3]], "f4")
POOL = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1], "outputs": 2}
MEL = [np.int64(8), np.int64(64), np.int64(8000), np.float32(50), np.float32(3900)]
CASES = [
    ("Det", [normal(3, 5, 5)], {}),
    ("Det", [np.array([[[0, 1], [1, 0]], [[0, 0], [0, 2]]], "f4")], {}),
    ("NonZero", [normal(3, 4, 5) > 0.3], {}),
    ("NonZero", [np.array([0, np.nan, -0.0, 2], "f4")], {}),
    ("NonZero", [np.zeros((2, 3), "i4")], {}),
    ("MaxRoiPool", [normal(2, 11, 8, 10), ROIS], {"pooled_shape": [3, 2], "spatial_scale": 0.7}),
    ("MaxPool", [normal(2, 3, 7, 6).round()], POOL),
    ("MaxPool", [normal(2, 3, 7, 6)], POOL | {"storage_order": 1, "dilations": [1, 2]}),
    ("LpPool", [normal(1, 3, 7, 6)], {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "p": 3}),
    ("LRN", [normal(2, 7, 3, 3)], {"size": 5, "alpha": 0.1}),
    ("RNN", [normal(5, 3, 4), normal(1, 19, 4), normal(1, 19, 19) / 4], {"hidden_size": 19}),
    ("Unique", [np.array([3, 1, 3, 7, 1, 1], "f4")], {"outputs": 4}),
    ("MelWeightMatrix", MEL, {"constants": [0, 1]}),
    ("Col2Im", [normal(2, 12, 12), np.array([4, 5]), np.array([2, 2])], {"constants": [1, 2]}),
    ("Einsum", [normal(2, 3, 4), normal(5, 6), normal(2, 4, 5)], {"equation": "bij,kl,bjk->lbi"}),
    ("Einsum", [normal(2, 3, 3), normal(3)], {"equation": "...ii,i->...i"}),
    ("GridSample", [normal(1, 2, 3, 4, 5), normal(1, 2, 3, 2, 3)], {}),
]


@pytest.mark.parametrize(("type", "inputs", "attrs"), CASES, ids=[case[0] for case in CASES])
def test_it_is_native_and_right(type, inputs, attrs, monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    model = assert_matches_onnx_runtime(*node_model(type, inputs, **attrs))
    assert model.summary()["host_nodes"] == []
