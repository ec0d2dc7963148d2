import pytest
import torch

pytest.importorskip("transformers")

import transformers

from tests.torch_backend.architectures import MODELS, relative_error, tokens
from tests.torch_backend.eager import compiled

pytestmark = pytest.mark.models


@pytest.mark.parametrize("name", ["ResNet-50", "ViT-base"])
def test_a_vision_model_is_one_native_graph(name, built):
    make, inputs = MODELS[name]
    model, arguments = make(), inputs()

    assert relative_error(compiled(model)(**arguments)[0], model(**arguments)[0]) < 1e-4
    assert [each.summary()["host_ops"] for each in built] == [{}]


@pytest.mark.parametrize("name", ["DistilBERT", "distilgpt2"])
def test_a_language_model_is_one_native_graph_for_every_length(name, built):
    model = MODELS[name][0]()
    fast = compiled(model)
    for length in 16, 7, 45:
        arguments = tokens(2, length)
        for tensor in arguments.values():
            torch._dynamo.mark_dynamic(tensor, 1)
        assert relative_error(fast(**arguments)[0], model(**arguments)[0]) < 1e-4

    assert [each.summary()["host_ops"] for each in built] == [{}]


def test_generation_with_a_cache_and_left_padding(built):
    config = transformers.LlamaConfig(
        vocab_size=99,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    model = transformers.LlamaForCausalLM(config).eval()
    mask = torch.tensor([[1, 1, 1, 1], [0, 0, 1, 1]])
    arguments = {"input_ids": torch.randint(3, 99, (2, 4)), "attention_mask": mask}
    settings = {"max_new_tokens": 10, "min_new_tokens": 10, "pad_token_id": 0}
    expected = model.generate(**arguments, **settings)

    model.forward = compiled(model.forward)

    assert torch.equal(model.generate(**arguments, **settings), expected)
    assert len(built) <= 3
