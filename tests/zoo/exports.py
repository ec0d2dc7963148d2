"""Real models as ONNX files: fetched or exported once, and kept under GE_MODEL_CACHE."""

import os
import shutil
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("GE_MODEL_CACHE", "build/models")).resolve() / "zoo"
EXPORTERS = ("dynamo", "torchscript")


def cached(name, write):
    """The path of the model `name`, which `write(path)` makes if this is its first use."""
    folder = CACHE / name
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            (draft := Path(scratch, name)).mkdir()
            write(draft / "model.onnx")
            draft.rename(folder)
    return folder / "model.onnx"


def downloaded(name, repository, file):
    def write(path):
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(repository, file), path)

    return cached(name, write)


def exported(name, exporter, build, opset=None):
    """`build(torch, transformers)` gives a model, a function that calls it, and its signature.

    The signature is the example inputs by name, the outputs' names, and each input's free axes.
    """

    def write(path):
        import torch
        import transformers

        torch.manual_seed(0)
        model, call, (inputs, outputs, axes) = build(torch, transformers)

        class Flat(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.model = model

            def forward(self, *tensors):
                return call(self.model, *tensors)

        if exporter == "dynamo":
            free = {"dynamic_shapes": (tuple(axes.get(name) for name in inputs),)}
        else:
            free = {"dynamic_axes": axes}
        torch.onnx.export(
            Flat().eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            dynamo=exporter == "dynamo",
            opset_version=opset,
            verbose=False,
            **free,
        )

    return cached(f"{name}-{exporter}", write)


def _classifier(torch, model):
    signature = ({"pixel_values": torch.randn(2, 3, 224, 224)}, ["logits"])
    return model, lambda m, x: m(x).logits, (*signature, {"pixel_values": {0: "batch"}})


def _with_live_statistics(torch, model, example):
    """Freshly drawn weights let the signal die out, which would make any output match."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model.train()(example)
    return model.eval()


def vit(torch, transformers):
    name = "google/vit-base-patch16-224"
    return _classifier(torch, transformers.ViTForImageClassification.from_pretrained(name))


def mobilenet_v2(torch, transformers):
    config = transformers.MobileNetV2Config(num_labels=100)
    model = transformers.MobileNetV2ForImageClassification(config)
    return _classifier(torch, _with_live_statistics(torch, model, torch.randn(4, 3, 224, 224)))


def detr(torch, transformers):
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    model = transformers.DetrForObjectDetection(transformers.DetrConfig(backbone_config=backbone))

    def call(model, pixels):
        result = model(pixels)
        return result.logits, result.pred_boxes

    return model, call, ({"pixel_values": torch.randn(1, 3, 224, 288)}, ["logits", "boxes"], {})


def distilbert(torch, transformers):
    model = transformers.AutoModel.from_pretrained("distilbert/distilbert-base-uncased")
    inputs = {"input_ids": torch.randint(999, (2, 9)), "attention_mask": torch.ones(2, 9).long()}
    inputs["attention_mask"][0, -2:] = 0
    axes = {name: {0: "batch", 1: "length"} for name in inputs}
    return model, lambda m, *x: m(*x).last_hidden_state, (inputs, ["hidden"], axes)


def distilgpt2(torch, transformers):
    return decoder(torch, transformers, "distilbert/distilgpt2", past="past")


def decoder(torch, transformers, name, past="past_key_values", **settings):
    """A language model, with the key-value cache flattened into inputs and outputs."""
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32", **settings)
    config, layers = model.config, range(model.config.num_hidden_layers)
    parts = [f"{layer}.{kind}" for layer in layers for kind in ("key", "value")]
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    size = getattr(config, "head_dim", config.hidden_size // config.num_attention_heads)

    def call(model, tokens, mask, positions, *entries):
        cache = transformers.DynamicCache(config=config)
        for layer in layers:
            cache.update(*entries[2 * layer : 2 * layer + 2], layer)
        result = model(
            tokens,
            past_key_values=cache,
            attention_mask=mask,
            position_ids=positions,
            use_cache=True,
        )
        grown = result.past_key_values.layers
        return result.logits, *(part for layer in grown for part in (layer.keys, layer.values))

    inputs = {
        "input_ids": torch.randint(999, (2, 3)),
        "attention_mask": torch.ones(2, 8).long(),
        "position_ids": torch.arange(5, 8).repeat(2, 1),
        **{f"{past}.{part}": torch.randn(2, heads, 5, size) for part in parts},
    }
    axes = {
        "input_ids": {0: "batch", 1: "length"},
        "attention_mask": {0: "batch", 1: "total"},
        "position_ids": {0: "batch", 1: "length"},
        **{f"{past}.{part}": {0: "batch", 2: "past"} for part in parts},
    }
    return model, call, (inputs, ["logits", *(f"present.{part}" for part in parts)], axes)


def quantised_minilm():
    return downloaded("minilm-quantised", "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")


def optimised_minilm(half=False):
    def write(path):
        from onnxruntime.transformers.optimizer import optimize_model

        source = downloaded("minilm", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        optimised = optimize_model(str(source), "bert", num_heads=12, hidden_size=384)
        if half:
            optimised.convert_float_to_float16()
        optimised.save_model_to_file(str(path))

    return cached("minilm-optimised" + "-float16" * half, write)


def piper():
    file = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return downloaded("piper", "rhasspy/piper-voices", file)
