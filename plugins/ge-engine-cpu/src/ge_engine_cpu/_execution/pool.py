"""The process's worker threads. One run has them at a time; others meanwhile work alone.

There are as many workers as the largest run so far has needed, whatever other counts were used.
Threads and locks come from CPython's own C functions, which need no GIL and exist everywhere.
"""

import ctypes
import functools
import os
import sys
import threading
from typing import Any

import numpy as np

from ge.graph import Array
from ge.runtime import aligned_bytes
from ge_engine_cpu._execution.library import Library
from ge_engine_cpu._execution.tables import LINE, Pool, Seat, Worker

_WORD = ctypes.c_int64


class Driver:
    """The loaded driver. Workers never end, so neither does it."""

    def __init__(self, code: bytes) -> None:
        self._library = Library(code, ["run", "turns", "work"])
        self.run = ctypes.CFUNCTYPE(None, _WORD, _WORD, ctypes.c_void_p, _WORD, _WORD, _WORD)(
            self._library.address("run")
        )
        turns = ctypes.CFUNCTYPE(None, _WORD, _WORD, _WORD)(self._library.address("turns"))
        self.turns = functools.partial(turns, self._library.address("run"))
        self._forget_workers()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))  # not even while the interpreter exits
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_workers)

    def pool(self, threads: int) -> int:
        """The address of the pool for runs with this many threads, started on first use."""
        if threads not in self._addresses:
            with self._starting:
                if threads not in self._addresses:
                    self._addresses[threads] = self._new_pool(threads)
        return self._addresses[threads]

    def _forget_workers(self) -> None:
        """Start with no workers, as the child of a fork must."""
        self._starting = threading.Lock()
        self._busy = _words(LINE)
        self._pools: list[Array] = []
        self._workers: list[Array] = []
        self._addresses = {1: 0}

    def _new_pool(self, threads: int) -> int:
        """Fill in a `Pool` table, start any workers that it lacks, and give its address."""
        pool = _words(Pool.SEATS + threads * Seat.SIZE)
        pool[Pool.THREADS], pool[Pool.BUSY] = threads, self._busy.ctypes.data
        pool[Pool.RELEASE] = _address(ctypes.pythonapi.PyThread_release_lock)
        pool[Pool.YIELD] = _address(_yield_function())
        seats = pool[Pool.SEATS :].reshape(threads, Seat.SIZE)
        self._pools.append(pool)  # before a worker can read it, in case this call is interrupted
        while len(self._workers) < threads - 1:
            self._start_worker(pool)
        seats[1:, Seat.WORKER] = [worker.ctypes.data for worker in self._workers[: threads - 1]]
        return pool.ctypes.data

    def _start_worker(self, pool: Array) -> None:
        """If the thread fails to start, the others take its share."""
        worker = _words(Worker.SIZE)
        acquire = _python_function("PyThread_acquire_lock", ctypes.c_int, _WORD, ctypes.c_int)
        worker[Worker.SEAT], worker[Worker.POOL] = len(self._workers) + 1, pool.ctypes.data
        worker[Worker.ACQUIRE] = _address(acquire)
        worker[Worker.LOCK] = lock = _python_function("PyThread_allocate_lock", _WORD)()
        acquire(lock, 1)
        self._workers.append(worker)
        start_thread = _python_function("PyThread_start_new_thread", ctypes.c_ulong, _WORD, _WORD)
        start_thread(self._library.address("work"), worker.ctypes.data)


_loading = threading.Lock()
_drivers: list[Driver] = []


def driver(code: bytes) -> Driver:
    """The process's one driver. Artifacts all carry the same code for it, so the first is used."""
    with _loading:
        if not _drivers:
            _drivers.append(Driver(code))
    return _drivers[0]


def _words(count: int) -> Array:
    words = aligned_bytes(count * 8).view(np.int64)
    words[:] = 0
    return words


def _python_function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def _yield_function() -> Any:
    if sys.platform == "win32":
        return ctypes.windll.kernel32.SwitchToThread
    return ctypes.CDLL(None).sched_yield


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
