"""What custom operators see of shapes and formats. `ge.graph` has other classes of these names."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from ge.graph import DataType, Format, expect


class TensorPlacement(IntEnum):
    """Where a kernel's tensor is said to be. Both places are this machine's memory."""

    ON_DEVICE = 0
    ON_HOST = 1


@dataclass(init=False)
class Shape:
    """A shape as custom operators see it: -1 is a size that varies, and `[-2]` an unknown rank."""

    dims: list[int]

    def __init__(self, dims: Shape | Sequence[int] | None = None) -> None:
        sizes = () if dims is None else dims
        if not isinstance(sizes, Shape | list | tuple) or not all(map(_is_integer, sizes)):
            raise TypeError(f"a shape must be a list of int, not {dims!r}")
        self.dims = [size if isinstance(size, int) else int(size) for size in sizes]

    def __iter__(self) -> Iterator[int]:
        return iter(self.dims)

    def __len__(self) -> int:
        return len(self.dims)

    def __getitem__(self, axis: int) -> int:
        return self.dims[axis]


@dataclass(init=False)
class StorageShape:
    """A shape as the model has it and as it is stored. Here the two are always the same."""

    origin_shape: Shape
    storage_shape: Shape

    def __init__(
        self,
        origin_shape: Shape | Sequence[int] | None = None,
        storage_shape: Shape | Sequence[int] | None = None,
    ) -> None:
        self.origin_shape = Shape(origin_shape)
        self.storage_shape = Shape(origin_shape if storage_shape is None else storage_shape)


AnyShape = StorageShape | Shape | Sequence[int] | None


@dataclass(frozen=True)
class ExpandDimsType:
    """The axes that storage adds to a shape: here, never any."""

    axes: tuple[int, ...] = ()


@dataclass(frozen=True)
class StorageFormat:
    """What the axes mean in the model and in storage. Here the two are always the same."""

    origin_format: Format = Format.FORMAT_ND
    storage_format: Format = Format.FORMAT_ND
    expand_dims_type: ExpandDimsType = field(default_factory=ExpandDimsType)


class TensorDesc:
    """What the inference of a custom operator takes and gives. `None` is a scalar's shape."""

    def __init__(self, shape: AnyShape, data_type: DataType) -> None:
        self.shape, self.data_type = shape, data_type

    @property
    def shape(self) -> StorageShape:
        """The shape. It can be set from a list, a `Shape` or a `StorageShape`."""
        return self._shape

    @shape.setter
    def shape(self, shape: AnyShape) -> None:
        self._shape = storage_shape(shape)

    @property
    def data_type(self) -> DataType:
        """The element type. Setting anything but a `DataType` raises `TypeError`."""
        return self._data_type

    @data_type.setter
    def data_type(self, data_type: DataType) -> None:
        if expect(data_type, DataType, "data_type") is DataType.DT_MAX:
            raise ValueError("DT_MAX is only a bound, not a data type")
        self._data_type = data_type

    def __repr__(self) -> str:
        return f"TensorDesc({self.shape.origin_shape.dims}, {self.data_type})"


def storage_shape(shape: AnyShape) -> StorageShape:
    """A copy, so that editing one descriptor changes no other."""
    if isinstance(shape, StorageShape):
        return StorageShape(shape.origin_shape, shape.storage_shape)
    return StorageShape(shape)


def _is_integer(size: object) -> bool:
    return isinstance(size, numbers.Integral) and not isinstance(size, bool)
