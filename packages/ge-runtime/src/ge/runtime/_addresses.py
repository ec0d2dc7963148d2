"""From addresses to arrays, with the bounds checked wherever they can be known."""

import bisect
import collections
import ctypes
import mmap
import operator
import sys
import threading
import weakref
from dataclasses import dataclass

import numpy as np

from ge.graph import Array
from ge.runtime._system import is_mapped


class BadAddress(ValueError):
    """The memory is not there, or not all of it."""


@dataclass
class Region:
    """Memory whose lifetime we know. Whoever holds this keeps it alive, until it is freed."""

    start: int
    size: int
    owner: object  # keeps the memory alive
    is_freed: bool = False
    is_whole: bool = True  # and not a part of some buffer whose end we do not know
    is_lent: bool = False  # a Python object's storage, and not an allocation


class _Recent:
    """The latest regions: `at_least` whatever their size, and `at_most` while they fit `room`."""

    def __init__(self, at_least: int, at_most: int, room: int) -> None:
        self._at_least, self._at_most, self._room = at_least, at_most, room
        self.regions: collections.deque[Region] = collections.deque()
        self._bytes = 0

    def add(self, region: Region) -> list[Region]:
        """Give those that make way for it."""
        self.regions.appendleft(region)
        self._bytes += region.size
        dropped = []
        while len(self.regions) > (self._at_most if self._bytes <= self._room else self._at_least):
            dropped.append(self.regions.pop())
            self._bytes -= dropped[-1].size
        return dropped


class _Window:
    """Writable bytes at an address. Arrays made from it keep `owner` alive."""

    def __init__(self, address: int, size: int, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1"}


_lock = threading.RLock()
_allocated: dict[int, Region] = {}
_starts: list[int] = []  # of those, in order
_mappings: dict[int, mmap.mmap] = {}  # of those
# Freed regions stay mapped for a while, so that a late use is recognised and hits no new tenant.
_freed = _Recent(0, 1024, 4 << 30 if sys.platform == "linux" else 64 << 20)
_lent = _Recent(8, 64, 64 << 20)  # scripts take the address of a temporary, and use it a line later


def allocate(size: int) -> int:
    """Zeroed pages, committed when they are first touched."""
    try:
        # A spare byte keeps the address just past the end from being another region's.
        pages = mmap.mmap(-1, size + 1, access=mmap.ACCESS_COPY)
    except (OSError, OverflowError) as error:
        raise MemoryError(f"cannot allocate {size} bytes") from error
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    owner = memoryview(pages)
    if sys.platform == "linux":  # once it is freed and unused, only its addresses stay taken
        weakref.finalize(owner, pages.madvise, mmap.MADV_DONTNEED).atexit = False
    with _lock:
        _allocated[start], _mappings[start] = Region(start, size, owner), pages
        bisect.insort(_starts, start)
    return start


def release(address: int) -> None:
    """Queued work and arrays that still look at the memory keep it until they are done."""
    with _lock:
        region = _allocated.get(address)
        if region is None or region.is_freed:
            problem = "was freed already" if region else "is not an address that malloc gave"
            raise BadAddress(f"{address!r} {problem}")
        region.is_freed, region.owner = True, None
        for old in _freed.add(region):
            del _starts[bisect.bisect_left(_starts, old.start)], _allocated[old.start]
            del _mappings[old.start]


def lend(array: Array) -> int:
    """The address of a contiguous array, which stays alive for a while."""
    whole = array
    while isinstance(whole.base, np.ndarray) and whole.base.flags.forc:
        whole = whole.base  # the address of one row may serve to copy all that follow it
    owner = whole.base
    is_whole = owner is None or (isinstance(owner, bytes) and len(owner) == whole.nbytes)
    with _lock:
        _lent.add(Region(whole.ctypes.data, whole.nbytes, whole, is_whole=is_whole, is_lent=True))
    return array.ctypes.data


def view(address: int, size: int) -> Array:
    """Exactly `size` bytes."""
    found = view_up_to(address, size)
    if found.size < size:
        problem = f"{size} bytes at {address:#x} pass the end of that buffer by {size - found.size}"
        raise BadAddress(problem)
    return found


def view_up_to(address: int, size: int, region: Region | None = None) -> Array:
    """`size` bytes, or fewer if the memory at `address` is known to end sooner.

    `region` is what `region_at` gave when the caller got the address, which may be long ago.
    """
    address, size = operator.index(address), operator.index(size)
    if address < 0 or size < 0:
        raise BadAddress(f"neither the address {address} nor the size {size} can be negative")
    if size == 0:
        return np.empty(0, np.uint8)
    region = region or region_at(address)
    owner = region.owner if region else None  # taken first, as another thread may free it
    if region and region.is_freed:
        raise BadAddress(f"the memory at {address:#x} was freed")
    if region and region.is_whole:
        room = max(region.start + region.size - address, 0)
        return np.asarray(_Window(address, min(size, room), owner))
    if address + size > sys.maxsize or not is_mapped(address, size):
        problem = f"this process has no {size} bytes of memory at {address:#x}"
        raise BadAddress(problem)
    return np.asarray(_Window(address, size, owner))


def region_at(address: int) -> Region | None:
    """The allocation or recent loan that `address` lies in; None for memory from elsewhere."""
    with _lock:
        if position := bisect.bisect_right(_starts, address):
            region = _allocated[_starts[position - 1]]
            if (address - region.start) // mmap.PAGESIZE <= region.size // mmap.PAGESIZE:
                return region
        loans = tuple(_lent.regions)
    around = (loan for loan in loans if 0 <= address - loan.start < loan.size)
    return max(around, key=lambda loan: loan.is_whole, default=None)
