"""Tensors as arrays and arrays as tensors, sharing their memory."""

import numpy as np
import torch

from ge.graph import Array, DType, dtype_named

_NAMES = "bool uint8 int8 int16 int32 int64 bfloat16 float16 float32 float64"
DTYPES: dict[torch.dtype, DType] = {getattr(torch, n): dtype_named(n) for n in _NAMES.split()}
_BFLOAT16 = DTYPES[torch.bfloat16]


def to_array(tensor: torch.Tensor) -> Array:
    # `Tensor.numpy` would forbid the caller ever to resize the tensor again.
    tensor = tensor.detach().resolve_neg()
    if tensor.dtype is torch.bfloat16:
        return np.from_dlpack(tensor.view(torch.int16)).view(_BFLOAT16)
    return np.from_dlpack(tensor)


def to_tensor(array: Array) -> torch.Tensor:
    if array.dtype == _BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
