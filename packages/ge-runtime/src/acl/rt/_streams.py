"""Streams by handle. `Session` knows them by the same numbers."""

import contextlib
import threading
from collections.abc import Iterator

from acl._handles import Handles
from acl._status import AclError, Code, gives_code, gives_pair
from ge.runtime._streams import DEFAULT_STREAM, Stream, streams

_streams = Handles[Stream]("stream", Code.BAD_HANDLE, streams)
_thread = threading.local()


def stream_of(handle: int | None) -> Stream:
    return _streams[DEFAULT_STREAM if handle is None else handle]


@contextlib.contextmanager
def holding_up(stream: Stream | None) -> Iterator[None]:
    """While `stream` waits for this thread, this thread must not wait for it."""
    _thread.held_up = stream
    try:
        yield
    finally:
        _thread.held_up = None


@gives_pair(int)
def create_stream() -> int:
    """The handle of a new stream: a queue of work that runs in order. Returns `(result, ret)`."""
    return _streams.add(Stream())


@gives_code
def destroy_stream(stream: int) -> None:
    """Work that is queued still runs. Returns `ret`."""
    if stream == DEFAULT_STREAM:
        raise AclError(Code.BAD_HANDLE, "the default stream cannot be destroyed")
    _streams.remove(stream)


@gives_code
def synchronize_stream(stream: int) -> None:
    """Its code is that of the first work that failed since the last call. Returns `ret`."""
    _synchronize(stream_of(stream))


@gives_code
def synchronize_device(device_id: int = 0) -> None:
    """Wait for every stream. Some scripts pass an id, and every id is the same device.

    Returns `ret`.
    """
    with contextlib.ExitStack() as every_one:  # a failure on one stream spares no other its wait
        for stream in list(streams.values()):
            every_one.callback(_synchronize, stream)


def _synchronize(stream: Stream) -> None:
    if getattr(_thread, "held_up", None) is stream:
        problem = "a blocking callback cannot wait for its own stream, which is waiting for it"
        raise AclError(Code.BAD_RUNTIME_ARGUMENT, problem)
    stream.synchronize()
