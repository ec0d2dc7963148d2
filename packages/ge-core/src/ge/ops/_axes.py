"""Axis numbers, which may count from the end."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def axis_of(axis: Any, rank: int) -> int:
    """`axis`, an integer or a one-element array, as a number in 0..rank-1; or `ValueError`."""
    number = int(np.asarray(axis).item())
    if not -rank <= number < rank:
        raise ValueError(f"axis {number} does not exist at rank {rank}")
    return number % rank


def axes_of(axes: Iterable[int] | np.ndarray, rank: int) -> tuple[int, ...]:
    """`axis_of` for each of `axes`, in their order. Raises `ValueError` if one is repeated."""
    given = np.ravel(axes if isinstance(axes, np.ndarray) else list(axes)).tolist()
    found = tuple(axis_of(axis, rank) for axis in given)
    if len(set(found)) != len(found):
        raise ValueError(f"the axes {given} name an axis twice")
    return found
