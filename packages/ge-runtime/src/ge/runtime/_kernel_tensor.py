"""The tensors that a custom operator's kernel reads and writes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from ge.graph import Array, DataType, Format, to_data_type
from ge.runtime._descriptors import (
    ExpandDimsType,
    Shape,
    StorageFormat,
    StorageShape,
    TensorPlacement,
)


@dataclass(eq=False)
class Loan:
    """A contiguous array, lent for the length of one callback."""

    array: Array
    format: Format = Format.FORMAT_ND
    was_addressed: bool = False
    has_ended: bool = False

    def tensor(self) -> Tensor:
        tensor = Tensor.__new__(Tensor)
        tensor._loan = self
        return tensor


class Tensor:
    """An input or output of a custom operator's kernel.

    Using it after the callback that got it has returned raises `RuntimeError`.
    """

    _loan: Loan

    def __init__(self, *args: object, **keywords: object) -> None:
        raise RuntimeError("a kernel's Tensor comes from its arguments or malloc_output_tensor")

    def numpy(self) -> Array:
        """The elements, without a copy. Inputs are read-only, but for those in `mutates_args`."""
        return self._lent.array

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    @property
    def addr(self) -> int:
        """The address of the elements, which lie in row-major order."""
        self._lent.was_addressed = True
        return self.numpy().ctypes.data

    @property
    def size(self) -> int:
        """The number of bytes."""
        return self.numpy().nbytes

    @property
    def shape_size(self) -> int:
        """The number of elements."""
        return self.numpy().size

    @property
    def shape(self) -> StorageShape:
        """The origin shape and the storage shape, which are equal."""
        return StorageShape(self.numpy().shape)

    @property
    def origin_shape(self) -> Shape:
        """The shape as the model has it."""
        return self.shape.origin_shape

    @property
    def storage_shape(self) -> Shape:
        """The shape as it is stored, which is the origin shape."""
        return self.shape.storage_shape

    @property
    def format(self) -> StorageFormat:
        """The origin format and the storage format, which are equal."""
        return StorageFormat(self._lent.format, self._lent.format)

    @property
    def origin_format(self) -> Format:
        """What the axes mean in the model."""
        return self.format.origin_format

    @property
    def storage_format(self) -> Format:
        """What the axes mean in storage, which is the origin format."""
        return self.format.storage_format

    @property
    def expand_dims_type(self) -> ExpandDimsType:
        """The axes that storage adds: none."""
        return self.format.expand_dims_type

    @property
    def data_type(self) -> DataType:
        """The element type."""
        return to_data_type(self.numpy().dtype)

    @property
    def placement(self) -> TensorPlacement:
        """Always `ON_HOST`."""
        return TensorPlacement.ON_HOST

    @property
    def _lent(self) -> Loan:
        if self._loan.has_ended:
            raise RuntimeError("this Tensor expired when its callback returned; copy what you keep")
        return self._loan
