"""What a compilation depends on besides its arguments, for the key of the compile cache."""

import contextlib
import contextvars
import functools
import os
import sys
import time
from collections.abc import Iterator
from typing import Any, TypeAlias

Stamp: TypeAlias = tuple[int, int, int] | None
"""A file's size and its two times of change; None if there is no such file."""

STARTED_NS = time.time_ns()
"""No plugin was imported before this, since each imports `ge.hooks`."""

registered_by_program: list[str] = []
"""The names of the passes, operators and kernels that discovery would not find."""
read_by_plugins: dict[str, Stamp] = {}
"""The files that plugins read while they were imported, and that passes read."""
environments_of_plugins: list[dict[str, str]] = []
"""The states of `os.environ` at those times."""

_in_plugin = contextvars.ContextVar("in_plugin", default=False)
_reads: contextvars.ContextVar[dict[str, Stamp] | None] = contextvars.ContextVar(
    "reads", default=None
)


def note_registration(name: str) -> None:
    """Say that something which changes compilations, such as a pass, is being registered.

    A decorator that fills a table of the process calls this. If the program is registering, and
    not a plugin that is being imported or called, the process stops using the compile cache: no
    file describes the program's variables.
    """
    if not _in_plugin.get():
        registered_by_program.append(name)


@contextlib.contextmanager
def in_plugin() -> Iterator[None]:
    """Around the import of a plugin, or a call of its hooks."""
    token = _in_plugin.set(True)
    try:
        yield
    finally:
        _in_plugin.reset(token)


@contextlib.contextmanager
def noting_plugin_inputs() -> Iterator[None]:
    """Around the import of a plugin, or the run of a pass.

    Either may remember what it reads, so that counts for every later compilation of the process.
    """
    if (environment := dict(os.environ)) not in environments_of_plugins[-1:]:
        environments_of_plugins.append(environment)
    with noting_reads(read_by_plugins):
        yield


@contextlib.contextmanager
def noting_reads(reads: dict[str, Stamp]) -> Iterator[None]:
    """Add to `reads` each data file that this thread opens to read, or tries to.

    So no parser, pass or operator has to declare its files. It needs `add_audit_hook`.
    """
    token = _reads.set(reads)
    try:
        yield
    finally:
        _reads.reset(token)


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (called for every file of every plugin)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.cache
def add_audit_hook() -> None:
    """Python cannot remove it, and it slows `id` and `open` a little, so it is added on demand."""
    sys.addaudithook(_note_read)


def _note_read(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (reads := _reads.get()) is None:
        return
    file, _, flags = arguments
    if isinstance(file, int) or flags & (os.O_WRONLY | os.O_CREAT):
        return
    path = os.fsdecode(file)
    is_code = path.endswith((".py", ".pyc")) or ".dist-info" in path or ".egg-info" in path
    if not is_code and not path.startswith(("/proc/", "/sys/")):
        reads.setdefault(path, stamp(path))
