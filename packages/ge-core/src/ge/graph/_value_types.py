"""The types of values: a tensor, a sequence of tensors, or an optional."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ge.graph import dims
from ge.graph._dtypes import DType, dtype_name
from ge.graph.dims import Dim

Dims: TypeAlias = tuple[Dim, ...]


@dataclass(frozen=True, slots=True)
class TensorType:
    dtype: DType
    shape: Dims | None  # None: even the rank is unknown

    @property
    def is_static(self) -> bool:
        return self.shape is not None and all(isinstance(dim, int) for dim in self.shape)

    def __str__(self) -> str:
        return dtype_name(self.dtype) + dims.show(self.shape)


@dataclass(frozen=True, slots=True)
class SequenceType:
    """At run time, a list of arrays."""

    element: TensorType

    @property
    def dtype(self) -> DType:
        return self.element.dtype

    def __str__(self) -> str:
        return f"sequence of {self.element}"


@dataclass(frozen=True, slots=True)
class OptionalType:
    """At run time, the element or None."""

    element: TensorType | SequenceType

    @property
    def dtype(self) -> DType:
        return self.element.dtype

    def __str__(self) -> str:
        return f"optional {self.element}"


ValueType: TypeAlias = TensorType | SequenceType | OptionalType

UNINFERRED = TensorType(np.dtype(np.float32), None)
"""The type of an output that inference has not reached; test for it with `is`."""
