"""What both commands need of a console: any encoding, a reader that leaves, and no tracebacks."""

import contextlib
import errno
import io
import json
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TextIO

from ge.error import GeError, describe_exception, printable
from ge.hooks import Event, Observer, Progress

INTERRUPTED = 130


@contextlib.contextmanager
def console(warn: Callable[[str], None]) -> Iterator[None]:
    """Make printing safe, for plugins too, and give each warning to `warn` as one line."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with _safe_streams(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(printable(str(message)))
        yield


@contextlib.contextmanager
def _safe_streams() -> Iterator[None]:
    with (
        contextlib.redirect_stdout(_Output(sys.stdout or io.StringIO())),
        contextlib.redirect_stderr(_Output(sys.stderr or io.StringIO())),
    ):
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
    stream = stream.raw_stream if isinstance(stream, _Output) else stream
    if not stream.isatty():
        yield lambda event: None
        return
    from rich.console import Console
    from rich.text import Text

    terminal = Console(file=stream, soft_wrap=True)
    # While it shows a status, rich takes over both streams, and would obey the codes in them.
    with terminal.status("Starting", spinner="line") as status, _safe_streams():

        def show(event: Event) -> None:
            if isinstance(event, Progress):
                status.update(Text(printable(event.text)))

        yield show


def print_json(data: Any) -> None:
    """Print `data` as indented JSON, as the `--json` of every subcommand does."""
    print(json.dumps(data, indent=2))


def print_table(rows: Sequence[Sequence[object]], indent: str = "  ") -> None:
    """Print `rows` in aligned columns, never wrapped or cut, so that scripts can search them."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


class _Output:
    """A stream that shows control codes as text, whoever prints them.

    It also outlives its reader: `atc ... | head -1` still writes the model.
    """

    def __init__(self, stream: TextIO) -> None:
        self.raw_stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.raw_stream, name)

    def write(self, text: str, /) -> int:
        with self._dropping_when_broken():
            self.raw_stream.write(printable(text, keep="\n\t"))
        return len(text)

    def writelines(self, lines: Iterable[str], /) -> None:
        self.write("".join(lines))

    def isatty(self) -> bool:
        """False, so that libraries write no colours, which would be shown as text."""
        return False

    def flush(self) -> None:
        with self._dropping_when_broken():
            self.raw_stream.flush()

    def close(self) -> None:
        self.raw_stream.close()

    @contextlib.contextmanager
    def _dropping_when_broken(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123 (a device, not a path)
                os.dup2(
                    nowhere.fileno(), self.raw_stream.fileno()
                )  # or the exit would flush and fail
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                raise
