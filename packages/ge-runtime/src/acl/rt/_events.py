"""Events: marks in a stream, which note the time when it reaches them."""

import time
from concurrent.futures import Future
from dataclasses import dataclass

from acl._handles import Handles
from acl._status import AclError, Code, gives_code, gives_pair
from acl.rt._streams import stream_of
from ge.runtime._streams import wait_for


@dataclass
class _Event:
    mark: Future[float] | None = None  # the latest


_events = Handles[_Event]("event", Code.BAD_HANDLE)


@gives_pair(int)
def create_event() -> int:
    """The handle of a new event. Returns `(result, ret)`."""
    return _events.add(_Event())


@gives_code
def destroy_event(event: int) -> None:
    """Release an event. Returns `ret`."""
    _events.remove(event)


@gives_code
def record_event(event: int, stream: int) -> None:
    """Make `event` happen when `stream` has finished the work that is queued now. Returns `ret`."""
    _events[event].mark = stream_of(stream).submit(time.perf_counter)


@gives_code
def stream_wait_event(stream: int, event: int) -> None:
    """Later work on `stream` waits for the event as it is recorded now. Returns `ret`."""
    waiting = stream_of(stream)
    if (mark := _events[event].mark) is not None:
        waiting.submit(mark.result)


@gives_code
def synchronize_event(event: int) -> None:
    """Wait until `event` has happened. One that was never recorded needs no wait. Returns `ret`."""
    if (mark := _events[event].mark) is not None:
        wait_for(mark)


@gives_pair(int)
def query_event_status(event: int) -> int:
    """1 once its stream has reached it, else 0. Returns `(result, ret)`."""
    mark = _events[event].mark
    return int(mark is not None and mark.done())


@gives_pair(float)
def event_elapsed_time(start: int, end: int) -> float:
    """In milliseconds. Returns `(result, ret)`."""
    return (_time_of(end) - _time_of(start)) * 1000


def _time_of(event: int) -> float:
    mark = _events[event].mark
    if mark is None or not mark.done():
        problem = f"event {event} has not happened yet; record it, then synchronise"
        raise AclError(Code.BAD_RUNTIME_ARGUMENT, problem)
    return mark.result()
