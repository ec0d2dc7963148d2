"""What both commands need of a console: any encoding, a reader that leaves, and no tracebacks."""

import contextlib
import errno
import io
import json
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO

from ge.error import GeError
from ge.hooks import Event, Observer, Progress, describe_exception

INTERRUPTED = 130


@contextlib.contextmanager
def console(warn: Callable[[str], None]) -> Iterator[None]:
    """Make printing safe, for plugins too, and give each warning to `warn` as one line."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    output = _Output(sys.stdout or io.StringIO())
    with contextlib.redirect_stdout(output), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


def explain(error: Exception) -> str:
    """An exception as the user should read it."""
    if os.environ.get("GE_TRACEBACK") == "1":
        traceback.print_exception(error)
    if isinstance(error, GeError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"out of memory: {error}".removesuffix(": ")
    return f"internal error: {describe_exception(error)}. GE_TRACEBACK=1 shows where."


@contextlib.contextmanager
def progress(stream: TextIO) -> Iterator[Observer]:
    """An observer that keeps the present step on the last line, if `stream` is a terminal."""
    if not stream.isatty():
        yield lambda event: None
        return
    from rich.console import Console
    from rich.text import Text

    terminal = Console(file=stream, soft_wrap=True)
    with terminal.status("Starting", spinner="line") as status:

        def show(event: Event) -> None:
            if isinstance(event, Progress):
                status.update(Text(event.text))

        yield show


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def print_table(rows: Sequence[Sequence[object]], indent: str = "  ") -> None:
    """Aligned columns of plain text, never wrapped or cut, so that scripts can search them."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


class _Output:
    """Standard output that outlives its reader: `atc ... | head -1` still writes the model."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str, /) -> int:
        with self._dropping_when_broken():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._dropping_when_broken():
            self._stream.flush()

    def close(self) -> None:
        self._stream.close()

    @contextlib.contextmanager
    def _dropping_when_broken(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123 (a device, not a path)
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or the exit would flush and fail
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                raise
