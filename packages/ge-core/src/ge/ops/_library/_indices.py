"""Indices that come from data, checked before they are used."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ge.graph import Array

T = TypeVar("T")


def checked(indices: Array, size: int, allows_negative: bool = True) -> Array:
    """`indices` into an axis of `size`, counted from its start."""
    outside = (indices >= size) | (indices < (-size if allows_negative else 0))
    if outside.any():
        index = indices[outside].flat[0]
        hint = "; it may not be negative here" if -size <= index < 0 else ""
        raise IndexError(f"index {index} is out of range for an axis of size {size}{hint}")
    indices = indices.astype(np.intp)
    return np.where(indices < 0, indices + size, indices)


def coordinates(
    indices: Array, shape: tuple[int, ...], allows_negative: bool = True
) -> tuple[Array, ...]:
    """The NumPy index for the coordinates that the last axis of `indices` holds."""
    depth = range(indices.shape[-1])
    return tuple(checked(indices[..., axis], shape[axis], allows_negative) for axis in depth)


def element_index(indices: Array, shape: tuple[int, ...], axis: int) -> tuple[Array, ...]:
    """The NumPy index that follows `indices` along `axis`, and keeps the place along the others."""
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[axis] = checked(indices, shape[axis])
    return tuple(index)


def advanced_index(indices: Sequence[T], mask: Sequence[int]) -> tuple[T | slice, ...]:
    """`indices` at the non-zero places of `mask`, with `:` at the others. No mask has no gaps."""
    if not mask:
        return tuple(indices)
    if np.count_nonzero(mask) != len(indices):
        raise ValueError(f"the mask {list(mask)} does not mark {len(indices)} axes")
    remaining = iter(indices)
    return tuple(next(remaining) if marked else slice(None) for marked in mask)
