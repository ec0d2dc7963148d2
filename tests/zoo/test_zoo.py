"""Real exports against ONNX Runtime. Each goes through an `.om` file, with no fallback."""

import numpy as np
import pytest

from ge import runtime
from ge.compiler import compile
from tests.onnx.oracle import error_share, session, types_in
from tests.zoo import exports

pytestmark = pytest.mark.models
both_exporters = pytest.mark.parametrize("exporter", exports.EXPORTERS)


def built(path):
    compile(path).save("model.om")
    model = runtime.load("model.om")
    assert "OnnxReference" not in types_in(model)
    return model, session(path)


def assert_matches(model, oracle, feeds, tolerance=1e-4):
    for ours, theirs in zip(model.run(feeds), oracle.run(None, feeds), strict=True):
        assert error_share(ours, theirs) < tolerance


def sentences(rng, model, batch, length):
    mask = np.arange(length) < rng.integers(length // 2, length + 1, (batch, 1))
    feeds = {
        "input_ids": rng.integers(1000, 20000, (batch, length)),
        "attention_mask": mask,
        "token_type_ids": np.zeros((batch, length)),
    }
    return {entry.name: feeds[entry.name].astype(entry.dtype) for entry in model.inputs}


@both_exporters
@pytest.mark.parametrize("name", ["vit", "mobilenet_v2", "detr"])
def test_image_models(rng, name, exporter):
    model, oracle = built(exports.exported(name, exporter, getattr(exports, name)))
    shape = [1 if size == -1 else size for size in model.inputs[0].shape]
    assert_matches(model, oracle, {"pixel_values": rng.standard_normal(shape, np.float32)})


@both_exporters
def test_distilbert(rng, exporter):
    model, oracle = built(exports.exported("distilbert", exporter, exports.distilbert))
    for batch, length in [(1, 5), (3, 17)]:
        assert_matches(model, oracle, sentences(rng, model, batch, length))


@both_exporters
def test_distilgpt2_generates_the_same_32_tokens(exporter):
    model, oracle = built(exports.exported("distilgpt2", exporter, exports.distilgpt2))
    names = [entry.name for entry in model.inputs]

    def generate(run):
        tokens = [464, 2823, 3113, 318, 257]
        new, past = list(tokens), [np.zeros((1, 12, 0, 64), np.float32)] * 12
        for _ in range(32):
            positions = np.arange(len(tokens) - len(new), len(tokens))[None]
            inputs = [np.array([new]), np.ones((1, len(tokens)), np.int64), positions, *past]
            logits, *past = run(dict(zip(names, inputs, strict=True)))
            tokens += (new := [int(logits[0, -1].argmax())])
        return tokens, logits

    ours, theirs = generate(model.run), generate(lambda feeds: oracle.run(None, feeds))
    assert ours[0] == theirs[0]
    assert error_share(ours[1], theirs[1]) < 1e-4


def test_quantised_minilm(rng):
    model, oracle = built(exports.quantised_minilm())
    cosines = []
    for length in range(5, 25):
        feeds = sentences(rng, model, 1, length)
        ours, theirs = model.run(feeds)[0].ravel(), oracle.run(None, feeds)[0].ravel()
        cosines.append(ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs))
    assert np.mean(cosines) >= 0.995


@pytest.mark.parametrize(("half", "tolerance"), [(False, 1e-4), (True, 5e-3)])
def test_minilm_after_onnx_runtime_optimised_it(rng, half, tolerance):
    model, oracle = built(exports.optimised_minilm(half))
    for batch, length in [(1, 5), (3, 17)]:
        assert_matches(model, oracle, sentences(rng, model, batch, length), tolerance=tolerance)


def test_piper_without_noise(rng):
    model, oracle = built(exports.piper())
    for length in (11, 30):
        feeds = {
            "input": rng.integers(1, 120, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.array([0, 1, 0], np.float32),
        }
        assert_matches(model, oracle, feeds, tolerance=2e-3)
