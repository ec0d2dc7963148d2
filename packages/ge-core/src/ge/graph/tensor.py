"""A tensor with its data: a NumPy array behind the published interface."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from ge.files import user_path
from ge.graph._checks import Uncopyable, expect
from ge.graph._dtypes import Array, DType, dtype_name, to_data_type, to_dtype
from ge.graph._enums import ND, DataType, Format, Placement
from ge.graph.tensor_desc import Shape, TensorDesc

__all__ = ["Tensor"]

_HOST = Placement.PLACEMENT_HOST  # an enum's members are slow to look up


class Tensor(Uncopyable):
    """An array with its element type, format and placement.

    The elements come from a list (`data`) or a file of raw elements (`file_path`), and are laid out
    by `shape`. `from_numpy` wraps an array instead.

    Raises `TypeError` for data that is not numbers, `ValueError` for data that does not fit
    `data_type`, and `RuntimeError` if both sources are given or the file cannot be read. A count
    that disagrees with the shape raises `RuntimeError` when the elements are first read.
    """

    def __init__(
        self,
        data: Any = None,
        file_path: str | os.PathLike[str] | None = None,
        data_type: Any = DataType.DT_FLOAT,
        format: Any = Format.FORMAT_ND,
        shape: Any = None,
        placement: Placement = Placement.PLACEMENT_HOST,
    ) -> None:
        if isinstance(data_type, list):  # the other published order: shape, data_type, format
            shape, data_type, format = (
                data_type,
                DataType.DT_FLOAT if format is Format.FORMAT_ND else format,
                Format.FORMAT_ND if shape is None else shape,
            )
        if data is not None and file_path is not None:
            raise RuntimeError("a Tensor takes data or file_path, not both")
        self._dtype = to_dtype(expect(data_type, DataType, "data_type"))
        self._format = expect(format, Format, "format")
        self._placement = expect(placement, Placement, "placement")
        self._shape = tuple(Shape(shape))
        self._elements: Array | Callable[[], Array] | None = None
        if file_path is not None:
            self._elements = _read_elements(user_path(file_path))
        elif data is not None:
            self._elements = _convert_elements(data, self._dtype)
            if shape is None and (self._elements.size != 1 or self._elements.ndim > 1):
                self._shape = self._elements.shape

    @classmethod
    def from_numpy(cls, array: npt.ArrayLike) -> Self:
        """A tensor that shares the memory of `array`."""
        tensor, elements = cls.__new__(cls), np.asarray(array)
        if elements.dtype.kind in "US":
            elements = elements.astype(object)
        tensor._elements, tensor._dtype, tensor._shape = elements, elements.dtype, elements.shape
        tensor._format, tensor._placement = ND, _HOST
        return tensor

    @classmethod
    def deferred(cls, read: Callable[[], Array], dtype: DType, shape: Sequence[int]) -> Self:
        """A tensor whose elements `read` supplies when they are first needed."""
        tensor = cls()
        tensor._elements, tensor._dtype, tensor._shape = functools.cache(read), dtype, tuple(shape)
        return tensor

    def numpy(self) -> Array:
        """The elements, without a copy. Those of a graph's constant are read-only."""
        elements = self._elements() if callable(self._elements) else self._elements
        if elements is None:
            return np.empty(0, self._dtype)
        if elements.dtype == self._dtype and elements.shape == self._shape:
            return elements
        if elements.nbytes != math.prod(self._shape) * self._dtype.itemsize or any(
            size < 0 for size in self._shape
        ):
            raise RuntimeError(
                f"a tensor of shape {list(self._shape)} cannot be made of "
                f"{elements.nbytes / self._dtype.itemsize:g} {dtype_name(self._dtype)} values"
            )
        flat = elements.ravel()
        return (flat if flat.dtype == self._dtype else flat.view(self._dtype)).reshape(self._shape)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def get_data(self) -> Any:
        """Plain Python values, nested by shape."""
        return self.numpy().tolist()

    def get_shape(self) -> Shape:
        """A copy of the shape."""
        return Shape(list(self._shape))

    def get_data_type(self) -> DataType:
        """The element type."""
        return to_data_type(self._dtype)

    def set_data_type(self, data_type: DataType) -> Self:
        """Read the same bytes as `data_type`, converting nothing. Returns the tensor."""
        self._dtype = to_dtype(expect(data_type, DataType, "data_type"))
        return self

    def get_format(self) -> Format:
        """What the axes mean."""
        return self._format

    def set_format(self, format: Format) -> Self:
        """Say what the axes mean, moving no element. Returns the tensor."""
        self._format = expect(format, Format, "format")
        return self

    def get_placement(self) -> Placement:
        """Where the tensor is said to be: on the host or on the device."""
        return self._placement

    def get_tensor_desc(self) -> TensorDesc:
        """A new descriptor with the tensor's shape, format and element type."""
        return TensorDesc(self.get_shape(), self._format, self.get_data_type())

    def to_device(self) -> Self:
        """Mark the tensor as on the device, and return it. Raises `ValueError` if it is there."""
        return self._move(Placement.PLACEMENT_DEVICE)

    def to_host(self) -> Self:
        """Mark the tensor as on the host, and return it. Raises `ValueError` if it is there."""
        return self._move(Placement.PLACEMENT_HOST)

    @property
    def data(self) -> Any:
        """The elements as plain Python values, nested by shape."""
        return self.get_data()

    @property
    def shape(self) -> Shape:
        """A copy of the shape."""
        return self.get_shape()

    @property
    def dtype(self) -> DType:
        """The element type, as NumPy names it."""
        return self._dtype

    @property
    def data_type(self) -> DataType:
        """The element type, as GE names it."""
        return self.get_data_type()

    @property
    def format(self) -> Format:
        """What the axes mean."""
        return self._format

    @property
    def placement(self) -> Placement:
        """Where the tensor is said to be. Both places are this machine's memory."""
        return self._placement

    def _move(self, placement: Placement) -> Self:
        if placement is self._placement:
            raise ValueError(f"the tensor already has {placement}")
        self._placement = placement
        return self

    def _frozen(self) -> Tensor:
        """A copy with labels of its own that shares the elements, read-only."""
        copy = Tensor.__new__(Tensor)
        copy._dtype, copy._shape, copy._format = self._dtype, self._shape, self._format
        copy._placement, copy._elements = _HOST, self._elements
        if isinstance(copy._elements, np.ndarray) and copy._elements.flags.writeable:
            copy._elements = copy._elements.view()
            copy._elements.setflags(write=False)
        return copy

    def __repr__(self) -> str:
        return f"Tensor({dtype_name(self._dtype)}{list(self._shape)}, {self._format})"


def _read_elements(path: Path) -> Array:
    try:
        return np.fromfile(path, np.uint8)
    except OSError as error:
        raise RuntimeError(f"cannot read tensor data from {path}: {error.strerror}") from error


def _convert_elements(data: Any, dtype: DType) -> Array:
    if dtype.kind != "O" and np.asarray(data).dtype.kind in "USO":
        raise TypeError("the data of a Tensor must be numbers or bools")
    try:
        return np.array(data, dtype)
    except OverflowError as error:
        raise ValueError(f"the data does not fit {dtype_name(dtype)}: {error}") from error
