"""Memory that starts on a cache line."""

import numpy as np

from ge.graph import Array

ALIGNMENT = 64


def round_up(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment


def aligned_bytes(size: int) -> Array:
    """`size` uninitialised bytes."""
    if size >= 2**62:
        raise MemoryError(f"cannot allocate {size} bytes")
    spacious = np.empty(size + ALIGNMENT, np.uint8)
    start = -spacious.ctypes.data % ALIGNMENT
    return spacious[start : start + size]


def aligned_copy(array: Array) -> Array:
    """The elements in row-major order, read-only."""
    copy = aligned_bytes(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    copy.flags.writeable = False
    return copy


def bytes_of(array: Array) -> Array:
    """The row-major bytes; a view where the array is contiguous."""
    return array.ravel().view(np.uint8)
