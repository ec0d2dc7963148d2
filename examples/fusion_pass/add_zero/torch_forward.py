"""Runs the pass online, on x + 0, which goes, and x + 1e-7, which stays.

The dumps go into the working folder. It needs ge-torch.
"""

import os
from pathlib import Path

import torch

PASS = Path(__file__).resolve().with_name("add_zero_pass.py")
os.environ.setdefault("ASCEND_GE_PY_PASS_PATH", str(PASS))
os.environ.setdefault("DUMP_GE_GRAPH", "1")
os.environ.setdefault("DUMP_GRAPH_FORMAT", "onnx|readable")


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.relu(x + 0) + 1e-7


model, inputs = Model(), [torch.randn(4)]
with torch.no_grad():
    torch.testing.assert_close(torch.compile(model, backend="ge")(*inputs), model(*inputs))
print("The result matches eager PyTorch.")
