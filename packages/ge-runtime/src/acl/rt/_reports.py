"""Callbacks: a stream posts them to its subscribed thread, which runs them in `process_report`."""

import functools
import queue
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from acl._status import AclError, Code, gives_code
from acl.rt._streams import holding_up, stream_of
from ge.hooks import describe_exception
from ge.runtime._streams import Stream

_LIVENESS_SECONDS = 0.1  # how often a stream that is held up looks whether its thread is gone


@dataclass
class _Report:
    callback: Callable[[], object]
    holds_up: Stream | None
    done: threading.Event = field(default_factory=threading.Event)


_Mailbox = queue.SimpleQueue[_Report | None]  # None only ends a wait
_mailboxes = weakref.WeakKeyDictionary[threading.Thread, _Mailbox]()
_subscribers = weakref.WeakKeyDictionary[Stream, threading.Thread]()


def interrupt_wait(thread: threading.Thread) -> None:
    """Let a thread that waits in `process_report` look at its exit flag."""
    _mailbox_of(thread).put(None)


@gives_code
def subscribe_report(thread_id: int, stream: int) -> None:
    """`thread_id` comes from `util.start_thread`, or is any thread's `ident` or `native_id`.

    Returns `ret`.
    """
    thread = next((t for t in threading.enumerate() if _has_id(t, thread_id)), None)
    if thread is None:
        raise AclError(Code.THREAD_SUBSCRIPTION, f"no thread {thread_id!r} is running")
    if stream_of(stream) in _subscribers:
        raise AclError(Code.STREAM_SUBSCRIPTION, f"stream {stream} has a thread already")
    _subscribers[stream_of(stream)] = thread


@gives_code
def unsubscribe_report(thread_id: int, stream: int) -> None:
    """Stop a thread from getting the callbacks of `stream`. Returns `ret`."""
    if (thread := _subscribers.get(stream_of(stream))) is None:
        raise AclError(Code.STREAM_SUBSCRIPTION, f"stream {stream} has no thread")
    if not _has_id(thread, thread_id):
        problem = f"thread {thread_id!r} is not that of stream {stream}"
        raise AclError(Code.THREAD_SUBSCRIPTION, problem)
    del _subscribers[stream_of(stream)]


@gives_code
def launch_callback(
    function: Callable[[Any], object], args_list: Any, block: int, stream: int
) -> None:
    """Queue `function(args_list)`. With `block`, later work on the stream waits for it.

    Returns `ret`.
    """
    queued_on = stream_of(stream)
    if (thread := _subscribers.get(queued_on)) is None:
        problem = f"stream {stream} has no thread for callbacks; call subscribe_report first"
        raise AclError(Code.NO_CALLBACK_THREAD, problem)
    report = _Report(functools.partial(function, args_list), queued_on if block else None)
    queued_on.submit(functools.partial(_post, report, thread))


@gives_code
def process_report(timeout: int) -> None:
    """Run one callback, waiting up to `timeout` milliseconds for it; with -1, for ever.

    Returns `ret`.
    """
    try:
        mailbox = _mailbox_of(threading.current_thread())
        report = mailbox.get(timeout=None if timeout == -1 else timeout / 1000)
    except queue.Empty:
        report = None
    if report is None:
        raise AclError(Code.REPORT_TIMED_OUT, f"no callback came within {timeout} ms")
    try:
        with holding_up(report.holds_up):
            report.callback()
    except Exception as error:
        raise AclError(Code.INTERNAL, f"a callback raised {describe_exception(error)}") from error
    finally:
        report.done.set()


def _post(report: _Report, thread: threading.Thread) -> None:
    _mailbox_of(thread).put(report)
    while report.holds_up and not report.done.wait(_LIVENESS_SECONDS):
        if not thread.is_alive() and not report.done.is_set():
            raise AclError(Code.NO_CALLBACK_THREAD, "its thread ended before a callback could run")


def _mailbox_of(thread: threading.Thread) -> _Mailbox:
    return _mailboxes.setdefault(thread, _Mailbox())


def _has_id(thread: threading.Thread, thread_id: int) -> bool:
    return thread_id in (thread.ident, getattr(thread, "native_id", None))
