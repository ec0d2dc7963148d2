"""Descriptors: the published view of a tensor's shape, format and type."""

from __future__ import annotations

import math
from typing import Self

from ge.graph._checks import Uncopyable, expect
from ge.graph._enums import DataType, Format

__all__ = ["UNKNOWN_DIM", "UNKNOWN_DIM_NUM", "UNKNOWN_DIM_SIZE", "Shape", "TensorDesc"]

UNKNOWN_DIM = -1
"""In a `Shape`, a size that is not known until run time."""
UNKNOWN_DIM_NUM = -2
"""As the only item of a `Shape`, a rank that is not known."""
UNKNOWN_DIM_SIZE = -1
"""What `Shape.get_shape_size` returns for a shape that is not fully known."""


class Shape(list[int]):
    """A list of sizes, where -1 is an unknown size and `[-2]` an unknown rank."""

    def __init__(self, dims: list[int] | None = None) -> None:
        for size in () if dims is None else expect(dims, list, "a shape"):
            self.append(size if type(size) is int else expect(size, int, "each size of a shape"))

    def is_unknown_shape(self) -> bool:
        """Whether any size, or the rank, is unknown."""
        return UNKNOWN_DIM in self or UNKNOWN_DIM_NUM in self

    def get_shape_size(self) -> int:
        """The number of elements; 0 for a scalar, -1 if unknown."""
        if self.is_unknown_shape():
            return UNKNOWN_DIM_SIZE
        return math.prod(self) if self else 0

    size = property(get_shape_size)


class TensorDesc(Uncopyable):
    """A tensor's shape, format and element type, detached from any graph.

    The origin shape and format are those of the source model, and start out equal to the others.
    Each setter returns the descriptor, and raises `TypeError` for an argument of the wrong type.
    """

    def __init__(
        self,
        shape: list[int] | None = None,
        format: Format = Format.FORMAT_ND,
        data_type: DataType = DataType.DT_FLOAT,
    ) -> None:
        self._shape = self._origin_shape = Shape(shape)
        self._format = self._origin_format = expect(format, Format, "format")
        self._data_type = expect(data_type, DataType, "data_type")

    def get_shape(self) -> Shape:
        """A copy of the shape."""
        return Shape(self._shape)

    def set_shape(self, shape: list[int]) -> Self:
        """Set the shape, but not the origin shape."""
        self._shape = Shape(expect(shape, list, "shape"))
        return self

    def get_origin_shape(self) -> Shape:
        """A copy of the shape in the source model."""
        return Shape(self._origin_shape)

    def set_origin_shape(self, shape: list[int]) -> Self:
        """Set the shape in the source model."""
        self._origin_shape = Shape(expect(shape, list, "shape"))
        return self

    def get_format(self) -> Format:
        """What the axes mean."""
        return self._format

    def set_format(self, format: Format) -> Self:
        """Set the format, but not the origin format."""
        self._format = expect(format, Format, "format")
        return self

    def get_origin_format(self) -> Format:
        """What the axes mean in the source model."""
        return self._origin_format

    def set_origin_format(self, format: Format) -> Self:
        """Set the format in the source model."""
        self._origin_format = expect(format, Format, "format")
        return self

    def get_data_type(self) -> DataType:
        """The element type."""
        return self._data_type

    def set_data_type(self, data_type: DataType) -> Self:
        """Set the element type."""
        self._data_type = expect(data_type, DataType, "data_type")
        return self

    @property
    def shape(self) -> Shape:
        """A copy of the shape."""
        return self.get_shape()

    @property
    def origin_shape(self) -> Shape:
        """A copy of the shape in the source model."""
        return self.get_origin_shape()

    @property
    def format(self) -> Format:
        """What the axes mean."""
        return self._format

    @property
    def origin_format(self) -> Format:
        """What the axes mean in the source model."""
        return self._origin_format

    @property
    def data_type(self) -> DataType:
        """The element type."""
        return self._data_type

    def _copy(self) -> TensorDesc:
        copy = TensorDesc(self._shape, self._format, self._data_type)
        return copy.set_origin_shape(self._origin_shape).set_origin_format(self._origin_format)

    def __repr__(self) -> str:
        return f"TensorDesc({self._shape}, {self._format}, {self._data_type})"
