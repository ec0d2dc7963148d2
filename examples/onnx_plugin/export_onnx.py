"""Export a PyTorch model whose one node is the custom operator ThresholdedRelu."""

import argparse
from pathlib import Path

import torch


class ThresholdedRelu(torch.nn.Module):
    def __init__(self, alpha):
        super().__init__()
        self.alpha = alpha

    def forward(self, x):
        if torch.onnx.is_in_onnx_export():
            name, attrs = "example.domain::ThresholdedRelu", {"alpha": self.alpha}
            return torch.onnx.ops.symbolic(
                name, [x], attrs, dtype=x.dtype, shape=x.shape, version=1
            )
        return x * (x > self.alpha)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("output/thresholded_relu.onnx"))
    path = parser.parse_args().output
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        ThresholdedRelu(alpha=1.0).eval(),
        (torch.zeros(2, 3),),
        path,
        input_names=["x"],
        output_names=["y"],
        external_data=False,
        verbose=False,
    )
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
