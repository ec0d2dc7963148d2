"""Between Python's objects and addresses; and threads for callbacks."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from acl._status import AclError, Code, gives_bare, gives_code, gives_pair, natural
from acl.rt._reports import interrupt_wait
from ge.graph import Array
from ge.runtime import _addresses

__all__ = [
    "bytes_to_ptr",
    "numpy_contiguous_to_ptr",
    "numpy_to_ptr",
    "ptr_to_bytes",
    "ptr_to_numpy",
    "start_thread",
    "stop_thread",
]


def __dir__() -> list[str]:
    """Scripts look here to learn what they can call."""
    return __all__


# NumPy's type numbers, as they are on 64-bit Linux.
_NUMPY_TYPES = {
    **dict(
        enumerate(["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "i8", "u8", "f4", "f8"])
    ),
    **{14: "c8", 15: "c16", 23: "f2"},
}
_JOIN_SECONDS = 5.0

_threads: dict[int, threading.Thread] = {}


@gives_bare(0)
def bytes_to_ptr(data: bytes) -> int:
    """The address of the object's own storage: a copy to there changes it. On failure, `0`."""
    return _addresses.lend(np.frombuffer(data, np.uint8))


@gives_bare(0)
def numpy_to_ptr(array: Array) -> int:
    """The address of the array's own storage; of a row-major copy, if its storage is not that.

    On failure, `0`.
    """
    if not isinstance(array, np.ndarray) or array.dtype.hasobject:
        raise TypeError(f"it takes a NumPy array of numbers, not {array!r:.60}")
    return _addresses.lend(np.require(array, requirements="C"))


@gives_bare((0, None))
def numpy_contiguous_to_ptr(array: Array) -> tuple[int, Array]:
    """The address, and the row-major array that has it. On failure, `(0, None)`."""
    contiguous = np.require(array, requirements="C")
    return numpy_to_ptr(contiguous), contiguous


@gives_bare(b"")
def ptr_to_bytes(ptr: int, size: int) -> bytes:
    """A copy of `size` bytes at `ptr`. On failure, `b""`."""
    return _addresses.view(ptr, size).tobytes()


@gives_bare(None)
def ptr_to_numpy(ptr: int, shape: Sequence[int], npy_type: int) -> Array:
    """A view of the memory. `npy_type` is NumPy's number for the type, such as 11 for float32.

    On failure, `None`.
    """
    if npy_type not in _NUMPY_TYPES:
        raise ValueError(f"{npy_type!r} is not NumPy's number for a numeric type")
    dtype, sizes = np.dtype(_NUMPY_TYPES[npy_type]), [natural(size, "a size") for size in shape]
    return _addresses.view(ptr, math.prod(sizes) * dtype.itemsize).view(dtype).reshape(sizes)


@gives_pair(int)
def start_thread(function: Callable[[Any], object], args_list: Any) -> int:
    """Run `function(args_list)` on a thread that the interpreter does not wait for.

    Returns `(result, ret)`.
    """
    if not callable(function):
        raise TypeError(f"{function!r} is not callable")
    thread = threading.Thread(target=function, args=(args_list,), daemon=True)
    thread.start()
    assert thread.native_id is not None
    _threads[thread.native_id] = thread
    return thread.native_id


@gives_code
def stop_thread(thread_id: int) -> None:
    """Wait for a thread whose function has been told to return. Returns `ret`."""
    if (thread := _threads.get(thread_id)) is None:
        raise ValueError(f"{thread_id!r} is no thread of start_thread, or was stopped already")
    if thread is not threading.current_thread():
        interrupt_wait(thread)
        thread.join(_JOIN_SECONDS)
        if thread.is_alive():
            problem = f"thread {thread_id} still runs after {_JOIN_SECONDS:g} s; set its exit flag"
            raise AclError(Code.TIMED_OUT, problem)
    _threads.pop(thread_id, None)
