"""The frame of every run: the published first and last lines, and the exit status."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ge.cli._console import INTERRUPTED, console, explain
from ge.compiler._log import open_log
from ge.error import GeError
from ge.options import Options
from ge.pyatc import _flags
from ge.pyatc._compiling import check_model, compile_model
from ge.pyatc._help import help_lines
from ge.pyatc._reporting import describe_model, dump_to_json, model_to_json
from ge.pyatc._request import read_request
from ge.pyatc._words import asks_for_help

_STARTED = "ATC start working now, please wait for a moment."
_SUCCEEDED = "ATC run success, welcome to the next use."
_FAILED = "ATC run failed, Please check the detail log, Try 'atc --help' for more information"
_FAILURE = 255

_MODES = {
    _flags.COMPILE: compile_model,
    _flags.TO_JSON: model_to_json,
    _flags.CHECK: check_model,
    _flags.DUMP_TO_JSON: dump_to_json,
    _flags.INFO: describe_model,
}


def main(cmdline_argv0: str | None = None, args: Sequence[str] | None = None) -> NoReturn:
    """Run `atc` with `args`, by default the process's, and raise `SystemExit`.

    The status is 0, 255 on failure, or 130 after Ctrl-C. Everything, errors too, goes to standard
    output. `cmdline_argv0` is the program's name in the help.
    """
    if cmdline_argv0 is None:
        cmdline_argv0 = "pyatc" if Path(sys.argv[0]).stem == "pyatc" else "atc"
    run = _Run(cmdline_argv0, [str(word) for word in (sys.argv[1:] if args is None else args)])
    with console(run.warn):
        try:
            run.work()
            status = 0
        except KeyboardInterrupt:
            run.fail(GeError("interrupted"))
            status = INTERRUPTED
        except Exception as error:
            run.fail(error)
            status = _FAILURE
    sys.exit(status)


class _Run:
    def __init__(self, program: str, args: list[str]) -> None:
        self._program, self._args = program, args
        self._log = open_log(Options({"log": "null"}))

    def work(self) -> None:
        print(_STARTED, flush=True)
        if asks_for_help(self._args):
            print("\n".join(help_lines(self._program)), flush=True)
            return
        request = read_request(self._program, self._args)
        self._log = open_log(Options(request.options))
        self._log.info("%s", request.command_line)
        if request.without_effect:
            print(f"Notice: accepted, but with no effect here: {', '.join(request.without_effect)}")
        _MODES[request.mode](request)
        print(_SUCCEEDED, flush=True)

    def warn(self, text: str) -> None:
        self._log.warning("%s", text)
        print(f"Warning: {text}")

    def fail(self, error: Exception) -> None:
        message = f"{getattr(error, 'code', None) or 'E19999'}: {explain(error)}"
        with contextlib.suppress(OSError):  # standard output may be what failed
            self._log.error("%s", message)
            print(_FAILED, message, sep="\n", flush=True)
