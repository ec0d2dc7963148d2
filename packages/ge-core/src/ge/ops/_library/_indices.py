"""Indices that come from data, checked before they are used."""

import numpy as np

from ge.graph import Array


def checked(indices: Array, size: int, allows_negative: bool = True) -> Array:
    """`indices` into an axis of `size`, counted from its start."""
    outside = (indices >= size) | (indices < (-size if allows_negative else 0))
    if outside.any():
        index = indices[outside].flat[0]
        hint = "; negative indices need negative_index_support" if -size <= index < 0 else ""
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
    index = list(np.indices(indices.shape, sparse=True))
    index[axis] = checked(indices, shape[axis])
    return tuple(index)
