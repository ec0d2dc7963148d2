"""The models that every change is checked on."""

from tests.zoo.exports import downloaded, exported


def minilm():
    return downloaded("minilm", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def resnet50(exporter="dynamo"):
    def build(torch, transformers):
        model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
        inputs = {"pixel_values": torch.randn(2, 3, 224, 224)}
        return model, lambda m, x: m(x).logits, (inputs, ["logits"], {"pixel_values": {0: "batch"}})

    return exported("resnet50", exporter, build)


def random_llama(torch, transformers, attention):
    """Two layers with grouped heads. `attention` is "eager" or "sdpa"."""
    config = transformers.LlamaConfig(
        vocab_size=1000,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=4,
        use_cache=False,
        attn_implementation=attention,
    )
    model = transformers.LlamaForCausalLM(config).eval()
    for name, weight in model.named_parameters():
        if "norm" in name:  # they start as ones, which would hide a lost scale
            torch.nn.init.uniform_(weight, 0.5, 1.5)
    return model


def llama(exporter, attention):
    def build(torch, transformers):
        inputs = {
            "input_ids": torch.randint(999, (2, 9)),
            "attention_mask": torch.ones(2, 9).long(),
        }
        inputs["attention_mask"][0, :2] = 0
        axes = {name: {0: "batch", 1: "length"} for name in inputs}
        model = random_llama(torch, transformers, attention)
        return model, lambda m, *x: m(*x).logits, (inputs, ["logits"], axes)

    return exported(f"llama-{attention}", exporter, build)
