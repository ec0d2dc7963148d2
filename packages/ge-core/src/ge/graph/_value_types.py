"""The types of values: a tensor, a sequence of tensors, or an optional."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ge.graph import dims
from ge.graph._dtypes import DType, dtype_name, dtype_named
from ge.graph.dims import Dim

Dims: TypeAlias = tuple[Dim, ...]
"""A shape: a tuple of sizes, each an integer or a symbolic expression."""


@dataclass(frozen=True, slots=True)
class TensorType:
    """The type of a tensor. Its `shape` is None if even the rank is unknown."""

    dtype: DType
    shape: Dims | None

    @property
    def is_static(self) -> bool:
        """Whether the rank is known and every size is an integer."""
        return self.shape is not None and all(isinstance(dim, int) for dim in self.shape)

    def __str__(self) -> str:
        return dtype_name(self.dtype) + dims.show(self.shape)


@dataclass(frozen=True, slots=True)
class SequenceType:
    """The type of a sequence of tensors. At run time its value is a list of arrays."""

    element: TensorType

    @property
    def dtype(self) -> DType:
        """The element type of its tensors."""
        return self.element.dtype

    def __str__(self) -> str:
        return f"sequence of {self.element}"


@dataclass(frozen=True, slots=True)
class OptionalType:
    """The type of a value that may be absent. At run time its value is the element, or None."""

    element: TensorType | SequenceType

    @property
    def dtype(self) -> DType:
        """The element type of the tensor or sequence that it may hold."""
        return self.element.dtype

    def __str__(self) -> str:
        return f"optional {self.element}"


ValueType: TypeAlias = TensorType | SequenceType | OptionalType
"""The type of any `Value`."""

UNINFERRED = TensorType(np.dtype(np.float32), None)
"""The type of an output that inference has not reached; test for it with `is`."""


def contradicts(a: ValueType, b: ValueType) -> bool:
    """Whether no value can have both types. What is unknown contradicts nothing."""
    if a is b or a is UNINFERRED or b is UNINFERRED:
        return False
    if not isinstance(a, TensorType) or not isinstance(b, TensorType):
        return type(a) is not type(b) or a.dtype != b.dtype
    if a.dtype != b.dtype:
        return True
    if a.shape is None or b.shape is None or a.shape == b.shape:
        return False
    gaps = (x - y for x, y in zip(a.shape, b.shape, strict=True) if x != y)
    return len(a.shape) != len(b.shape) or any(isinstance(gap, int) for gap in gaps)


def type_to_json(value_type: ValueType) -> Any:
    """`[dtype, shape]`, `{"sequence": ...}`, `{"optional": ...}`, or None if not inferred."""
    if value_type is UNINFERRED:
        return None
    if not isinstance(value_type, TensorType):
        kind = "sequence" if isinstance(value_type, SequenceType) else "optional"
        return {kind: type_to_json(value_type.element)}
    shape = None if value_type.shape is None else [*map(dims.to_json, value_type.shape)]
    return [dtype_name(value_type.dtype), shape]


def type_from_json(data: Any) -> Any:
    """The type that `type_to_json` wrote as `data`."""
    match data:
        case {"sequence": element}:
            return SequenceType(type_from_json(element))
        case {"optional": element}:
            return OptionalType(type_from_json(element))
        case [dtype, shape]:
            sizes = None if shape is None else tuple(map(dims.from_json, shape))
            return TensorType(dtype_named(dtype), sizes)
    return UNINFERRED
