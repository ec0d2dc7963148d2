"""Calling functions in another process, which may crash or hang."""

import faulthandler
import multiprocessing
import warnings


class Died(Exception):
    """The process crashed or hung during the call."""


class Worker:
    """One process serves many calls, and a new one takes over when it dies."""

    def __init__(self, seconds=120):
        self._seconds, self._process = seconds, None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._stop()

    def call(self, function, *arguments):
        """Give what `function` gives, or raise what it raises."""
        if self._process is None:
            self._start()
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(self._seconds):
                self._stop()
                raise Died(f"no answer in {self._seconds} s")
            result, error = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            status = self._process.exitcode
            self._stop()
            raise Died(f"exit status {status}") from None
        if error:
            raise error
        return result

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def _serve(pipe):
    faulthandler.enable()
    warnings.simplefilter("ignore")
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((function(*arguments), None))
        except Exception as error:
            pipe.send((None, error))
