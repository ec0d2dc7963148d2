"""The two models that every change is checked on."""

from tests.zoo.exports import downloaded, exported


def minilm():
    return downloaded("minilm", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def resnet50(exporter="dynamo"):
    def build(torch, transformers):
        model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
        inputs = {"pixel_values": torch.randn(2, 3, 224, 224)}
        return model, lambda m, x: m(x).logits, (inputs, ["logits"], {"pixel_values": {0: "batch"}})

    return exported("resnet50", exporter, build)
