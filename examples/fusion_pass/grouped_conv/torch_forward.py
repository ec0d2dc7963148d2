"""Runs the pass online, on a convolution of two groups, with a bias and a stride.

The dumps go into the working folder. It needs ge-torch.
"""

import os
from pathlib import Path

import torch

PASS = Path(__file__).resolve().with_name("grouped_conv_pass.py")
os.environ.setdefault("ASCEND_GE_PY_PASS_PATH", str(PASS))
os.environ.setdefault("DUMP_GE_GRAPH", "1")
os.environ.setdefault("DUMP_GRAPH_FORMAT", "onnx|readable")


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(4, 6, 3, stride=2, padding=1, groups=2)

    def forward(self, x):
        return self.conv(x)


model, inputs = Model(), [torch.randn(1, 4, 8, 8)]
with torch.no_grad():
    torch.testing.assert_close(torch.compile(model, backend="ge")(*inputs), model(*inputs))
print("The result matches eager PyTorch.")
