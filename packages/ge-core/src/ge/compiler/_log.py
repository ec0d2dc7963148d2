"""The log: the trace as lines of text, in a file or on the terminal."""

import functools
import logging
import os
import sys
import time
import warnings
from datetime import datetime
from pathlib import Path

from ge.error import GeError, GeWarning, printable
from ge.hooks import (
    Event,
    MatchRefused,
    Observer,
    Options,
    PassEnded,
    Progress,
    RewriteApplied,
    StageEnded,
)
from ge.options import standard

_SILENT = logging.CRITICAL + 1
_LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "null": _SILENT,
}
_NUMBERED = {str(number): level for number, level in enumerate(_LEVELS.values())}


def open_log(options: Options) -> logging.Logger:
    """A logger of its own, so that a program's use of `logging` and ours never meet."""
    log = logging.Logger("GE", _level(options))
    if log.level == _SILENT:
        return log
    if os.environ.get("ASCEND_SLOG_PRINT_TO_STDOUT") == "1":
        handler: logging.Handler = logging.StreamHandler(sys.stdout)
    else:
        handler = _file_handler(os.path.expanduser("~"), os.getpid())  # noqa: PTH111 (never raises)
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    return log


def log_observer(options: Options) -> Observer | None:
    log = open_log(options)

    def observe(event: Event) -> None:
        match event:
            case Progress(text):
                log.debug("%s", text)
            case StageEnded(name, graph):
                log.info("stage %s ended with %d nodes", name, len(graph.get_all_nodes()))
            case RewriteApplied(spec, _, edits):
                log.debug("%s removed %s and added %s", spec, edits.removed, list(edits.added))
            case MatchRefused(spec, nodes, reason):
                log.debug("%s refused %s: %s", spec, list(nodes), reason)
            case PassEnded(spec, matches, rewrites, seconds):
                log.info("%s: %d matches, %d rewrites, %.3f s", spec, matches, rewrites, seconds)

    return observe if log.isEnabledFor(logging.INFO) else None


def _level(options: Options) -> int:
    if level := standard.LOG.value(options):
        return _LEVELS[level]
    number = os.environ.get("ASCEND_GLOBAL_LOG_LEVEL", "").strip() or "4"
    if number not in _NUMBERED:
        problem = f"ASCEND_GLOBAL_LOG_LEVEL is {number!r}; use 0 (debug) to 3 (error), or 4 (none)"
        raise GeError(problem, code="E13024")
    return _NUMBERED[number]


@functools.cache
def _file_handler(home: str, pid: int) -> logging.Handler:
    path = Path(home, "ascend", "log", f"plog-{pid}_{time.strftime('%Y%m%d%H%M%S')}.log")
    return _LogFile(path, encoding="utf-8", errors="backslashreplace", delay=True)


class _LogFile(logging.FileHandler):
    """Made at its first line. A home that cannot be written costs the log, never the work."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            Path(self.baseFilename).parent.mkdir(parents=True, exist_ok=True)
            super().emit(record)
        except OSError:
            self.handleError(record)

    def handleError(self, record: logging.LogRecord) -> None:
        self.setLevel(_SILENT)
        warnings.warn(f"cannot write the log: {sys.exception()}", GeWarning, stacklevel=1)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = f"{datetime.fromtimestamp(record.created):%Y-%m-%d-%H:%M:%S.%f}"
        return printable(
            f"[{record.levelname}] {record.name}({record.process},{Path(sys.argv[0]).name}):"
            f"{moment[:-3]}.{moment[-3:]} [{record.filename}:{record.lineno}]{record.getMessage()}"
        )
