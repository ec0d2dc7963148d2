"""Memory that starts on a cache line."""

import ctypes
import mmap
import sys

import numpy as np

from ge.graph import Array

ALIGNMENT = 64

_STREAMED = 32 << 20  # bytes of weights that no cache keeps, so that huge pages gain nothing
_MADV_POPULATE_WRITE = 23
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def round_up(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment


def aligned_bytes(size: int) -> Array:
    """An uninitialised uint8 array of `size` bytes, aligned to 64. Raises `MemoryError`."""
    if size >= 2**62:
        raise MemoryError(f"cannot allocate {size} bytes")
    spacious = np.empty(size + ALIGNMENT, np.uint8)
    start = -spacious.ctypes.data % ALIGNMENT
    return spacious[start : start + size]


def room_for_weights(size: int) -> Array:
    """As `aligned_bytes`, but many bytes are not in the huge pages that NumPy asks for.

    Those take several times as long to get where the kernel must compact memory, or a hypervisor
    give it back.
    """
    return aligned_bytes(size) if size < _STREAMED else mapped_bytes(size)


def mapped_bytes(size: int) -> Array:
    """As `aligned_bytes`, but outside the heap: a page takes memory only once it is written."""
    if _libc is None or not size:
        return aligned_bytes(size)
    try:
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
    except (OSError, OverflowError):
        raise MemoryError(f"cannot allocate {size} bytes") from None


def prefault(memory: Array) -> None:
    """Get its pages in one call, and not one fault each. Only a hint: old kernels refuse it."""
    if _libc is not None:
        lead = memory.ctypes.data % mmap.PAGESIZE
        start, length = memory.ctypes.data - lead, memory.nbytes + lead
        _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), _MADV_POPULATE_WRITE)


def aligned_copy(array: Array) -> Array:
    """A read-only copy of `array` in row-major order, aligned to 64 bytes."""
    copy = aligned_bytes(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    copy.flags.writeable = False
    return copy


def bytes_of(array: Array) -> Array:
    """The row-major bytes; a view where the array is contiguous."""
    return array.ravel().view(np.uint8)
