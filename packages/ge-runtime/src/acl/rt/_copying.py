"""Allocating, copying and filling. Device memory is host memory, so kinds and policies are moot."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from acl._status import gives_code, gives_numbers, gives_pair, logger, natural
from acl.rt._streams import stream_of
from ge.graph import Array
from ge.runtime import _addresses
from ge.runtime._system import free_and_total_bytes

_has_warned_of_short_source = False


@gives_pair(int)
def malloc(size: int, policy: int = 0) -> int:
    """The address of `size` new bytes. `policy` has no effect. Returns `(result, ret)`."""
    if natural(size, "the size") == 0:
        raise ValueError("the size is 0. A model reports that for a size that varies; choose one")
    return _addresses.allocate(int(size))


@gives_code
def free(ptr: int) -> None:
    """Release the memory that was allocated at `ptr`. Returns `ret`."""
    _addresses.release(ptr)


malloc_host = malloc
free_host = free


@gives_numbers(2)
def get_mem_info(attr: int) -> tuple[int, int]:
    """The machine's free and total bytes of memory, whatever `attr` is.

    Returns them, and then `ret`.
    """
    return free_and_total_bytes()


@gives_code
def memcpy(dst: int, dst_max: int, src: int, count: int, kind: int) -> None:
    """Copy `count` bytes from `src` to `dst`, which has room for `dst_max`. `kind` has no effect.

    Returns `ret`.
    """
    _copying(dst, dst_max, src, count)()


@gives_code
def memcpy_async(dst: int, dst_max: int, src: int, count: int, kind: int, stream: int) -> None:
    """Queue a `memcpy` on `stream`. Returns `ret`."""
    stream_of(stream).submit(_copying(dst, dst_max, src, count))


@gives_code
def memset(ptr: int, max_count: int, value: int, count: int) -> None:
    """Set `count` bytes at `ptr`, which has room for `max_count`, to the low byte of `value`.

    Returns `ret`.
    """
    _filling(ptr, max_count, value, count)()


@gives_code
def memset_async(ptr: int, max_count: int, value: int, count: int, stream: int) -> None:
    """Queue a `memset` on `stream`. Returns `ret`."""
    stream_of(stream).submit(_filling(ptr, max_count, value, count))


def _copying(dst: int, dst_max: int, src: int, count: int) -> Callable[[], None]:
    _check_room(count, dst_max)
    target, source = _addresses.view(dst, count), _source(src, count)
    return functools.partial(np.copyto, target[: source.size], source)


def _source(src: int, count: int) -> Array:
    """`count` bytes, or as many as a Python object has.

    Scripts copy a model's whole input size from the bytes of a smaller gear. On a device that reads
    past the object unnoticed, and the run never looks at the surplus.
    """
    global _has_warned_of_short_source
    region = _addresses.region_at(src)
    if region is None or not region.is_lent:
        return _addresses.view(src, count)
    source = _addresses.view_up_to(src, count, region)
    if source.size < count and not _has_warned_of_short_source:
        _has_warned_of_short_source = True
        logger.warning(
            "acl: memcpy was asked for %d bytes of a Python object that has %d, and copies only "
            "those. This is reported once.",
            count,
            source.size,
        )
    return source


def _filling(ptr: int, max_count: int, value: int, count: int) -> Callable[[], None]:
    _check_room(count, max_count)
    return functools.partial(_addresses.view(ptr, count).fill, operator.index(value) & 0xFF)


def _check_room(count: int, room: int) -> None:
    if count > room:
        raise ValueError(f"{count} bytes do not fit a destination of {room}")
