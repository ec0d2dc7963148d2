"""Runs the pass online, on a product, then the very bias that the pass looks for.

The dumps go into the working folder. It needs ge-torch.
"""

import os
from pathlib import Path

import torch

PASS = Path(__file__).resolve().with_name("matmul_add_config_pass.py")
os.environ.setdefault("ASCEND_GE_PY_PASS_PATH", str(PASS))
os.environ.setdefault("DUMP_GE_GRAPH", "1")
os.environ.setdefault("DUMP_GRAPH_FORMAT", "onnx|readable")


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.full((2, 2), 0.1))  # a weight arrives as a Const

    def forward(self, a, b):
        return a @ b + self.bias


model, inputs = Model(), [torch.randn(2, 3), torch.randn(3, 2)]
with torch.no_grad():
    torch.testing.assert_close(torch.compile(model, backend="ge")(*inputs), model(*inputs))
print("The result matches eager PyTorch.")
