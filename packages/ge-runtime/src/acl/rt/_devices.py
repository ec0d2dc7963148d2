"""Devices and contexts. Every id is the same CPU, so they only answer what they were told."""

import operator
import threading

from acl._handles import Handles
from acl._status import AclError, Code, gives_code, gives_pair

_MAX_DEVICES = 64
_HOST_MODE = 1

_contexts = Handles[int]("context", Code.NO_CONTEXT)  # each stands for its device's id
_default_contexts: dict[int, int] = {}  # by device
_process_context: int | None = None  # for threads that chose none
_thread = threading.local()


def use_by_default(device_id: int) -> None:
    global _process_context
    _process_context = _default_context(device_id)


def forget_devices() -> None:
    """No thread has a context any more, though each can still be destroyed."""
    global _process_context, _thread
    _process_context, _thread = None, threading.local()


@gives_code
def set_device(device_id: int) -> None:
    """Give this thread the default context of a device. Every id up to 63 is this CPU.

    Returns `ret`.
    """
    _thread.context = _default_context(device_id)


@gives_code
def reset_device(device_id: int) -> None:
    """Take this thread's context away, if it is on that device. Returns `ret`."""
    if _contexts.objects.get(getattr(_thread, "context", 0)) == _checked(device_id):
        del _thread.context


@gives_pair(int)
def get_device() -> int:
    """The id of this thread's device. Returns `(result, ret)`."""
    return _contexts[_current_context()]


@gives_pair(int)
def get_device_count() -> int:
    """Always 1. Returns `(result, ret)`."""
    return 1


@gives_pair(int)
def get_run_mode() -> int:
    """Always 1, which means that the program runs on the host. Returns `(result, ret)`."""
    return _HOST_MODE


@gives_pair(int)
def create_context(device_id: int) -> int:
    """The handle of a new context, which becomes this thread's. Returns `(result, ret)`."""
    _thread.context = context = _contexts.add(_checked(device_id))
    return context


@gives_code
def destroy_context(context: int) -> None:
    """Release a context. If it was this thread's, the device's default takes its place.

    Returns `ret`.
    """
    device_id = _contexts.remove(context)
    if getattr(_thread, "context", None) == context:
        _thread.context = _default_contexts.get(device_id)


@gives_code
def set_context(context: int) -> None:
    """Make `context` this thread's. Returns `ret`."""
    _contexts[context]
    _thread.context = context


@gives_pair(int)
def get_context() -> int:
    """The handle of this thread's context. Returns `(result, ret)`."""
    return _current_context()


def _current_context() -> int:
    context = getattr(_thread, "context", None) or _process_context
    if context is None or context not in _contexts.objects:
        raise AclError(Code.NO_CONTEXT, "this thread has no context; call set_device first")
    return context


def _default_context(device_id: int) -> int:
    if _default_contexts.get(_checked(device_id)) not in _contexts.objects:
        _default_contexts[device_id] = _contexts.add(_checked(device_id))
    return _default_contexts[device_id]


def _checked(device_id: int) -> int:
    if not 0 <= operator.index(device_id) < _MAX_DEVICES:
        raise AclError(Code.BAD_DEVICE, f"device {device_id} is outside 0..{_MAX_DEVICES - 1}")
    return operator.index(device_id)
