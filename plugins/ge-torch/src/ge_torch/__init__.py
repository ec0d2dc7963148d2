"""The Graph Engine for PyTorch: `torch.compile(model, backend="ge")`, and export to AIR."""

from ge_torch._backend import backend
from ge_torch._export import export

__all__ = ["backend", "export"]
