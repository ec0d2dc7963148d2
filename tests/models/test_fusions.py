"""The passes of ge-passes-myteam on real transformers, whichever way those arrive."""

import numpy as np
import onnxruntime
import pytest

import ge.compiler
from ge.onnx_plugin.exporting import export
from tests.models.fusions import TRANSFORMER_FUSIONS, tokens, with_built_in
from tests.models.sources import llama, minilm, random_llama

pytestmark = pytest.mark.models

PASSES = with_built_in(*TRANSFORMER_FUSIONS)
IN_LLAMA = {
    "RmsNormPass": 5,
    "RotaryPass": 4,
    "SwiGluPass": 2,
    "MergeQkvPass": 2,
    "AttentionPass": 2,
    "AddNormPass": 4,
}
IN_MINILM = {
    "LayerNormFusionPass": 13,
    "GeluFusionPass": 6,
    "MergeQkvPass": 6,
    "AttentionPass": 6,
    "AddNormPass": 12,
}


def assert_matches(got, expected):
    assert got.shape == expected.shape
    assert np.abs(got - expected).max() < 1e-4 * np.abs(expected).max()


def check(source, fusions):
    """Fused, wholly native, and equal to the source on ONNX Runtime, as are its exports."""
    model = ge.compiler.compile(source, passes=PASSES)
    assert model.facts["fusions"] == fusions
    assert model.summary()["host_ops"] == {}
    export(model.graph, "plain.onnx")
    export(model.graph, "fused.onnx", opset=23, domains=["com.microsoft"])
    original, *exports = map(onnxruntime.InferenceSession, (source, "plain.onnx", "fused.onnx"))
    for batch, length in [(1, 1), (3, 17)]:
        inputs = tokens([each.name for each in model.inputs], batch, length)
        (expected,) = original.run(None, inputs)
        assert_matches(model.run(inputs)[0], expected)
        for session in exports:
            assert_matches(session.run(None, inputs)[0], expected)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
def test_an_exported_llama(exporter, attention):
    check(llama(exporter, attention), IN_LLAMA)


def test_minilm():
    check(minilm(), IN_MINILM)


@pytest.mark.parametrize(
    ("attention", "masked", "dynamic"),
    [("eager", True, True), ("sdpa", True, False), ("sdpa", False, False)],
)
def test_a_llama_under_torch_compile(monkeypatch, attention, masked, dynamic):
    import torch
    import transformers

    built, compile = [], ge.compiler.compile

    def with_fusions(graph, options, **unused):
        built.append(compile(graph, options, passes=PASSES))
        return built[-1]

    monkeypatch.setattr(ge.compiler, "compile", with_fusions)
    torch.compiler.reset()
    torch.manual_seed(0)
    model = random_llama(torch, transformers, attention)
    names = ["input_ids", "attention_mask"][: 1 + masked]
    inputs = {name: torch.from_numpy(array) for name, array in tokens(names, 2, 9).items()}
    for tensor in inputs.values() if dynamic else ():
        torch._dynamo.mark_dynamic(tensor, 1)
    with torch.no_grad():
        got = torch.compile(model, backend="ge", fullgraph=True)(**inputs).logits
        assert_matches(got.numpy(), model(**inputs).logits.numpy())

    assert [each.facts["fusions"] for each in built] == [IN_LLAMA]
    assert built[0].summary()["host_ops"] == {}
