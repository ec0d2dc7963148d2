"""Four models from transformers, at full size with seeded weights, and inputs for them."""

import torch
import transformers


def images(batch=1):
    return {"pixel_values": torch.randn(batch, 3, 224, 224)}


def tokens(batch=1, length=128):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[1:, length // 2 :] = 0
    return {"input_ids": torch.randint(1000, 30000, mask.shape), "attention_mask": mask}


def resnet50():
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000))
    with torch.no_grad():
        model.train()(**images(2))  # so that the running statistics are not the neutral ones
    return model.eval()


def vit_base():
    return transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=1000)).eval()


def distilbert():
    return transformers.DistilBertModel(transformers.DistilBertConfig()).eval()


def distilgpt2():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6)).eval()


MODELS = {
    "ResNet-50": (resnet50, images),
    "ViT-base": (vit_base, images),
    "DistilBERT": (distilbert, tokens),
    "distilgpt2": (distilgpt2, tokens),
}


def relative_error(actual, expected):
    """The largest error, as a share of the largest magnitude."""
    return float((actual - expected).abs().max() / expected.abs().max())
