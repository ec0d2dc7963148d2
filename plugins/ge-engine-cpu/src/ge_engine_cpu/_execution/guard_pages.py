"""Memory between inaccessible pages, and calling native code so that touching them is reported."""

import contextlib
import ctypes
import itertools
import mmap
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ge.graph import Array

GUARD = 1 << 18
"""Inaccessible bytes on either side of a buffer."""

_Address = ctypes.c_void_p
_watching = threading.Lock()  # a process has one fault handler


def guarded_buffers(sizes: Sequence[int], flush_with_end: bool) -> list[Array]:
    """Byte arrays of these sizes, with inaccessible pages between them.

    Protection goes by pages, so only one end of an array can touch its guard: the last byte if
    `flush_with_end`, else the first.
    """
    rooms = [-(-size // mmap.PAGESIZE) * mmap.PAGESIZE for size in sizes]
    guards = [0, *itertools.accumulate(GUARD + room for room in rooms)]
    try:
        memory = np.frombuffer(mmap.mmap(-1, guards[-1] + GUARD, access=mmap.ACCESS_COPY), np.uint8)
    except (OSError, OverflowError):
        raise MemoryError(f"cannot allocate {guards[-1]} bytes") from None
    base = memory.ctypes.data
    if not all(_forbid(base + guard, GUARD) for guard in guards):
        raise MemoryError(f"the system cannot guard {len(sizes)} buffers; unset GE_CHECK_MEMORY")
    starts = (
        guard + GUARD + (room - size if flush_with_end else 0)
        for guard, room, size in zip(guards, rooms, sizes, strict=False)
    )
    return [memory[start : start + size] for start, size in zip(starts, sizes, strict=True)]


def faulting_address(native_call: Callable[[], None]) -> int | None:
    """Make the call, and give the inaccessible address that it touched, or None.

    Native code cannot go on after a fault, so it runs on a thread of its own, which then stays
    in the fault handler for good.
    """
    outcome: queue.SimpleQueue[int | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            native_call()
        finally:
            outcome.put(None)

    def on_fault(address: int) -> None:
        if threading.get_ident() == thread.ident:
            outcome.put(address)
            threading.Event().wait()

    thread = threading.Thread(target=work, name="GE_CHECK_MEMORY", daemon=True)
    with _watching, _faults_reported_to(on_fault):
        thread.start()
        return outcome.get()


if sys.platform == "win32":
    _kernel32 = ctypes.windll.kernel32
    _NO_ACCESS, _ACCESS_VIOLATION, _CONTINUE_SEARCH = 1, 0xC0000005, 0

    def _forbid(address: int, size: int) -> bool:
        old = ctypes.byref(ctypes.c_uint32())
        return _kernel32.VirtualProtect(_Address(address), ctypes.c_size_t(size), _NO_ACCESS, old)

    @contextlib.contextmanager
    def _faults_reported_to(on_fault: Callable[[int], None]) -> Iterator[None]:
        @ctypes.WINFUNCTYPE(ctypes.c_long, _Address)
        def handler(pointers: int) -> int:
            record = (ctypes.c_uint64 * 6).from_address(_Address.from_address(pointers).value)
            if record[0] & 0xFFFFFFFF == _ACCESS_VIOLATION:
                on_fault(record[5])  # EXCEPTION_RECORD.ExceptionInformation[1]
            return _CONTINUE_SEARCH

        _kernel32.AddVectoredExceptionHandler.restype = _Address
        handle = _kernel32.AddVectoredExceptionHandler(1, handler)
        try:
            yield
        finally:
            _kernel32.RemoveVectoredExceptionHandler(_Address(handle))

else:
    _libc = ctypes.CDLL(None)
    _Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, _Address, _Address)
    # The words in a sigset_t, the flag SA_SIGINFO, and the place of siginfo_t.si_addr.
    _MASK_WORDS, _WITH_INFO, _ADDRESS_AT = (32, 4, 16) if sys.platform == "linux" else (1, 64, 24)

    class _Action(ctypes.Structure):
        _fields_ = (
            ("handler", _Handler),
            ("mask", ctypes.c_uint32 * _MASK_WORDS),
            ("flags", ctypes.c_int),
            ("restorer", _Address),
        )

    def _forbid(address: int, size: int) -> bool:
        return _libc.mprotect(_Address(address), ctypes.c_size_t(size), 0) == 0

    @contextlib.contextmanager
    def _faults_reported_to(on_fault: Callable[[int], None]) -> Iterator[None]:
        earlier = {signal.SIGSEGV: _Action(), signal.SIGBUS: _Action()}

        def restore() -> None:
            for number, action in earlier.items():
                _libc.sigaction(number, ctypes.byref(action), None)

        def handle(number: int, info: int, context: int) -> None:
            on_fault(_Address.from_address(info + _ADDRESS_AT).value or 0)
            restore()  # another thread's fault: it happens again, and meets its own handler

        ours = _Action(handler=_Handler(handle), flags=_WITH_INFO)
        for number, action in earlier.items():
            _libc.sigaction(number, ctypes.byref(ours), ctypes.byref(action))
        try:
            yield
        finally:
            restore()
