"""The models that the inference benchmark times, each with its inputs."""

import numpy as np

from tests.models import sources
from tests.zoo import exports


def _random(seed=0):
    return np.random.default_rng(seed)


def noise(name, *shape):
    return {name: _random().standard_normal(shape, np.float32)}


def image(batch=1):
    return noise("pixel_values", batch, 3, 224, 224)


def text(batch=1, length=128, types=True, seed=0):
    ones = np.ones((batch, length), np.int64)
    inputs = {"input_ids": _random(seed).integers(1000, 30000, ones.shape), "attention_mask": ones}
    return inputs | ({"token_type_ids": 0 * ones} if types else {})


def next_token(past=127):
    parts = [f"past.{layer}.{kind}" for layer in range(6) for kind in ("key", "value")]
    return {
        "input_ids": np.array([[464]]),
        "attention_mask": np.ones((1, past + 1), np.int64),
        "position_ids": np.array([[past]]),
    } | {name: _random().standard_normal((1, 12, past, 64), np.float32) for name in parts}


def phonemes(count=60):
    return {
        "input": _random().integers(3, 100, (1, count)),
        "input_lengths": np.array([count]),
        "scales": np.array([0, 1, 0], np.float32),  # no noise
    }


def _export(build):
    return lambda: exports.exported(build.__name__, "dynamo", build)


def _seeded(name, exporter="dynamo", **settings):
    """A classifier from transformers, with seeded weights."""

    def build(torch, transformers):
        config = transformers.AutoConfig.for_model(name, **settings)
        model = transformers.AutoModelForImageClassification.from_config(config)
        signature = {"pixel_values": torch.randn(1, 3, 224, 224)}, ["logits"], {}
        return model, lambda m, x: m(x).logits, signature

    return lambda: exports.exported(name, exporter, build)


def whisper_encoder(torch, transformers):
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return model, lambda m, x: m(x)[0], ({"features": torch.randn(1, 80, 3000)}, ["hidden"], {})


HEADLINE = {
    "ResNet-50": (sources.resnet50, image),
    "MobileNetV2": (_export(exports.mobilenet_v2), image),
    "MiniLM-L6": (sources.minilm, text),
    "DistilBERT": (_export(exports.distilbert), lambda: text(types=False)),
    "ViT-base": (_export(exports.vit), image),
}
"""Each engine is told the shapes."""

OTHERS = {
    "MiniLM-L6, dynamic": (sources.minilm, text),
    "MiniLM-L6, batch 8": (sources.minilm, lambda: text(batch=8)),
    "ResNet-50, batch 8": (sources.resnet50, lambda: image(batch=8)),
    "MiniLM-L6, quantised": (exports.quantised_minilm, text),
    "distilgpt2, one token": (_export(exports.distilgpt2), next_token),
    "piper": (exports.piper, phonemes),
    "ConvNeXt-T": (_seeded("convnext", layer_scale_init_value=1.0), image),
    "RegNet-Y": (_seeded("regnet"), image),
    "Swin-T": (_seeded("swin", "torchscript"), image),
    "DETR": (_export(exports.detr), lambda: noise("pixel_values", 1, 3, 224, 288)),
    "Whisper-tiny encoder": (_export(whisper_encoder), lambda: noise("features", 1, 80, 3000)),
}
"""Each engine takes the model as it is, with its free axes."""

TOLERANCES = {"piper": 2e-3}
