"""Descriptors: the published view of a tensor's shape, format and type."""

from __future__ import annotations

import math
from typing import Self

from ge.graph._checks import Uncopyable, expect
from ge.graph._enums import DataType, Format

__all__ = ["UNKNOWN_DIM", "UNKNOWN_DIM_NUM", "UNKNOWN_DIM_SIZE", "Shape", "TensorDesc"]

UNKNOWN_DIM = -1
UNKNOWN_DIM_NUM = -2
UNKNOWN_DIM_SIZE = -1


class Shape(list[int]):
    """A list of sizes, where -1 is an unknown size and `[-2]` an unknown rank."""

    def __init__(self, dims: list[int] | None = None) -> None:
        for size in () if dims is None else expect(dims, list, "a shape"):
            self.append(size if type(size) is int else expect(size, int, "each size of a shape"))

    def is_unknown_shape(self) -> bool:
        return UNKNOWN_DIM in self or UNKNOWN_DIM_NUM in self

    def get_shape_size(self) -> int:
        """The number of elements; 0 for a scalar, -1 if unknown."""
        if self.is_unknown_shape():
            return UNKNOWN_DIM_SIZE
        return math.prod(self) if self else 0

    size = property(get_shape_size)


class TensorDesc(Uncopyable):
    """Shape, format and element type, detached from any graph."""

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
        return Shape(self._shape)

    def set_shape(self, shape: list[int]) -> Self:
        self._shape = Shape(expect(shape, list, "shape"))
        return self

    def get_origin_shape(self) -> Shape:
        return Shape(self._origin_shape)

    def set_origin_shape(self, shape: list[int]) -> Self:
        self._origin_shape = Shape(expect(shape, list, "shape"))
        return self

    def get_format(self) -> Format:
        return self._format

    def set_format(self, format: Format) -> Self:
        self._format = expect(format, Format, "format")
        return self

    def get_origin_format(self) -> Format:
        return self._origin_format

    def set_origin_format(self, format: Format) -> Self:
        self._origin_format = expect(format, Format, "format")
        return self

    def get_data_type(self) -> DataType:
        return self._data_type

    def set_data_type(self, data_type: DataType) -> Self:
        self._data_type = expect(data_type, DataType, "data_type")
        return self

    @property
    def shape(self) -> Shape:
        return self.get_shape()

    @property
    def origin_shape(self) -> Shape:
        return self.get_origin_shape()

    @property
    def format(self) -> Format:
        return self._format

    @property
    def origin_format(self) -> Format:
        return self._origin_format

    @property
    def data_type(self) -> DataType:
        return self._data_type

    def _twin(self) -> TensorDesc:
        twin = TensorDesc(self._shape, self._format, self._data_type)
        return twin.set_origin_shape(self._origin_shape).set_origin_format(self._origin_format)

    def __repr__(self) -> str:
        return f"TensorDesc({self._shape}, {self._format}, {self._data_type})"
