"""Streams: queues of work that runs in order on a thread. `acl` and `Session` share them."""

import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

DEFAULT_STREAM = 0
_IDLE_SECONDS = 1.0  # then the worker leaves, so a stream that nobody destroys holds no thread


class Stream:
    """Work that fails does not stop what follows; the next `synchronize` reports it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()  # a finaliser may submit work in the middle of `submit`
        self._queue: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._has_worker = False
        self._last: Future[Any] | None = None
        self._failure: BaseException | None = None

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if not self._has_worker:
                threading.Thread(target=self._serve, name="ge-stream", daemon=True).start()
                self._has_worker = True
            self._queue.put((work, future))
            self._last = future
        return future

    def synchronize(self) -> None:
        """Wait for all that was submitted, and raise the first failure since the last wait."""
        if self._last is not None:
            wait_for(self._last)
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def keep_alive(self, memory: object) -> None:
        """Hold `memory` until the work that is now queued, which may have its address, is done."""
        if self._last is not None and not self._last.done():
            held = [memory]
            self._last.add_done_callback(lambda _: held.clear())

    def _serve(self) -> None:
        while True:
            try:
                work, future = self._queue.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                with self._lock:
                    if self._queue.empty():
                        self._has_worker = False
                        return
                continue
            try:
                result = work()
            except BaseException as error:
                self._failure = self._failure or error
                future.set_exception(error)
            else:
                del work  # what it holds is released before anyone learns that it is done
                future.set_result(result)


streams: dict[int, Stream] = {DEFAULT_STREAM: Stream()}
"""Those that exist, by handle."""


def wait_for(future: Future[Any]) -> None:
    """Workers are frozen once the interpreter is on its way out, so a late `__del__` goes on."""
    if not sys.is_finalizing():
        future.exception()


def _leave_work_to_parent() -> None:
    for stream in streams.values():
        stream.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_work_to_parent)
