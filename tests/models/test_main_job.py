"""Real models through the real command, against ONNX Runtime."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

import ge.runtime
from tests.models.sources import minilm, resnet50

pytestmark = pytest.mark.models


@pytest.fixture(params=["cpu", "host"])
def engine(request, monkeypatch):
    if request.param == "host":
        monkeypatch.setenv("GE_DISABLE_PLUGINS", "ge-engine-cpu")
    return request.param


def atc(source, engine, *flags):
    command = [f"--model={source}", "--framework=5", "--output=M", "--soc_version=Ascend910B1"]
    subprocess.run([sys.executable, "-m", "ge.pyatc", *command, *flags], check=True)
    model = ge.runtime.load("M.om")
    assert list(model.summary()["engines"]) == [engine]
    return model


def assert_matches(model, session, inputs):
    for got, expected in zip(model.run(inputs), session.run(None, inputs), strict=True):
        assert got.shape == expected.shape
        assert np.abs(got - expected).max() < 1e-4 * np.abs(expected).max()


def sentences(rng, batch, length):
    mask = np.arange(length) < rng.integers(1, length + 1, (batch, 1))
    return {
        "input_ids": rng.integers(30522, size=(batch, length)),
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": rng.integers(2, size=(batch, length)),
    }


@pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
def test_resnet50(rng, engine, exporter):
    source = resnet50(exporter)
    inputs = {"pixel_values": rng.standard_normal((2, 3, 224, 224), np.float32)}
    assert_matches(atc(source, engine), onnxruntime.InferenceSession(source), inputs)


def test_minilm_at_a_fixed_shape(rng, engine):
    shapes = "input_ids:2,24;attention_mask:2,24;token_type_ids:2,24"
    model = atc(minilm(), engine, f"--input_shape={shapes}")
    assert_matches(model, onnxruntime.InferenceSession(minilm()), sentences(rng, 2, 24))


def test_one_minilm_serves_any_batch_and_length(rng, engine, monkeypatch):
    model, session = atc(minilm(), engine), onnxruntime.InferenceSession(minilm())
    assert model.facts["fusions"] == {"LayerNormFusionPass": 13, "GeluFusionPass": 6}
    monkeypatch.delattr("llvmlite.binding.parse_assembly")  # so nothing can be compiled
    for batch, length in [(1, 1), (1, 128), (3, 17), (1, 512), (7, 5)]:
        assert_matches(model, session, sentences(rng, batch, length))
    with pytest.raises(ge.error.InputError, match="sequence_length = 513"):
        model.run(sentences(rng, 1, 513))
