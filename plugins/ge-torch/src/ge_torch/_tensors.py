"""Tensors as arrays and arrays as tensors, sharing their memory."""

import numpy as np
import torch

from ge.error import GeError
from ge.graph import Array, DType, dtype_named

_NAMES = "bool uint8 int8 int16 int32 int64 bfloat16 float16 float32 float64"
DTYPES: dict[torch.dtype, DType] = {getattr(torch, n): dtype_named(n) for n in _NAMES.split()}
_BFLOAT16 = DTYPES[torch.bfloat16]


def to_array(tensor: torch.Tensor) -> Array:
    """A view, which is valid until the tensor's storage is resized or moved to shared memory."""
    check_storage(tensor)
    # `Tensor.numpy` would forbid the caller ever to resize the tensor again.
    tensor = tensor.detach().resolve_neg()
    if tensor.dtype is torch.bfloat16:
        return np.from_dlpack(tensor.view(torch.int16)).view(_BFLOAT16)
    return np.from_dlpack(tensor)


def check_storage(tensor: torch.Tensor) -> None:
    """Raise `GeError` if the storage has shrunk under `tensor`, as offloading makes it do."""
    count, held = extent(tensor), tensor.untyped_storage().nbytes()
    if count and held < (needed := (tensor.storage_offset() + count) * tensor.element_size()):
        raise GeError(
            f"a tensor of shape {list(tensor.shape)} needs {needed} bytes, but its storage has "
            f"been resized to {held}; restore its data before the call"
        )


def extent(tensor: torch.Tensor) -> int:
    """The number of elements in memory from its first to its last."""
    if tensor.is_contiguous():  # as an empty tensor always is
        return tensor.numel()
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    return 1 + sum((size - 1) * step for size, step in axes)


def to_tensor(array: Array) -> torch.Tensor:
    if array.dtype == _BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
