"""Tensors and their element types."""

from __future__ import annotations

import enum
import sys
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph import Array, DType

_HOST = -1


class dtype(enum.Enum):
    """An element type, with `acl`'s number for it."""

    float32 = 0
    float16 = 1
    int8 = 2
    int32 = 3
    uint8 = 4
    int16 = 6
    uint16 = 7
    uint32 = 8
    int64 = 9
    uint64 = 10
    double = 11
    float64 = 11
    bool = 12
    bfloat16 = 27


class Tensor:
    """A copy of an array. Device memory is host memory, so moving it only changes `device`."""

    def __init__(self, array: Any) -> None:
        self._hold(as_array(array).copy(), _HOST)

    @property
    def shape(self) -> list[int]:
        """The sizes of the axes."""
        return list(self._array.shape)

    def to_device(self, device_id: int) -> None:
        """Move it to a device, in place."""
        self.device = device_id

    def to_host(self) -> None:
        """Move it to the host, in place. Its `device` is then -1."""
        self.device = _HOST

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype.name}{self.shape} on device {self.device}>"

    def _hold(self, array: Array, device: int) -> None:
        self._array, self.dtype, self.device = array, dtype_of(array.dtype, "the array"), device


def adopt(array: Array, device: int) -> Tensor:
    """A tensor that takes `array` over, without a copy."""
    tensor = Tensor.__new__(Tensor)
    tensor._hold(array, device)
    return tensor


def dtype_of(numpy_type: DType, what: str) -> dtype:
    if numpy_type.name not in dtype.__members__:
        raise GeError(f"{what} has the type {numpy_type}, which aclruntime lacks; use ge.runtime")
    return dtype[numpy_type.name]


def as_array(feed: object) -> Array:
    """A view of an array, a NumPy scalar, a `Tensor` or a PyTorch tensor on the CPU."""
    torch = sys.modules.get("torch")  # whoever has one of its tensors has imported it
    if torch and isinstance(feed, torch.Tensor):
        if feed.dtype == torch.bfloat16:
            return feed.view(torch.int16).numpy(force=True).view("bfloat16")
        return feed.numpy(force=True)
    if not isinstance(feed, np.ndarray | np.generic | Tensor):
        raise GeError(f"a feed must be a NumPy array or a tensor, not a {type(feed).__name__}")
    if (array := np.asarray(feed)).dtype.hasobject:
        raise GeError("a feed must hold numbers, not Python objects")
    return array
