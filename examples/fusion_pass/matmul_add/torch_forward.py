"""Runs the pass online, on a product, then a bias.

The dumps go into the working folder. It needs ge-torch.
"""

import os
from pathlib import Path

import torch

PASS = Path(__file__).resolve().with_name("matmul_add_pass.py")
os.environ.setdefault("ASCEND_GE_PY_PASS_PATH", str(PASS))
os.environ.setdefault("DUMP_GE_GRAPH", "1")
os.environ.setdefault("DUMP_GRAPH_FORMAT", "onnx|readable")


class Model(torch.nn.Module):
    def forward(self, a, b, bias):
        return a @ b + bias


model, inputs = Model(), [torch.randn(3, 4), torch.randn(4, 5), torch.randn(5)]
with torch.no_grad():
    torch.testing.assert_close(torch.compile(model, backend="ge")(*inputs), model(*inputs))
print("The result matches eager PyTorch.")
