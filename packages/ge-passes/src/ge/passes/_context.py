"""The context of one run of a pass: its name, the options, and its line to the trace."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from ge.graph import Graph, Node, expect
from ge.hooks import PassRun
from ge.passes._inference import Inference

_current: ContextVar[PassContext | None] = ContextVar("pass", default=None)


class PassContext:
    """What a running pass knows of its compilation: its own name, and the options.

    The compiler makes one for each run of a pass. Make your own to call a pass by hand.
    """

    def __init__(self, pass_name: str = "", options: Mapping[str, str] | None = None) -> None:
        self._name = pass_name
        self._options = options or {}
        self._error_message = ""
        self._run: PassRun | None = None
        self._inference = Inference()
        self._refusals = 0
        self._last_failure = ""  # of a call that reports failure only by its status
        self._reported = False  # a hand-made rewrite waits to go on the trace

    def get_pass_name(self) -> str:
        """The name that the pass was registered with, or last gave to `set_pass_name`."""
        return self._name

    def set_pass_name(self, name: str | None = None, *, pass_name: str | None = None) -> None:
        """Change what `get_pass_name` returns. Raises `TypeError` unless given a string."""
        self._name = expect(pass_name if name is None else name, str, "name")

    def get_error_message(self) -> str:
        """The text last given to `set_error_message`, or the empty string."""
        return self._error_message

    def set_error_message(
        self, message: str | None = None, *, error_message: str | None = None
    ) -> None:
        """Say why the pass is about to fail. This alone does not fail it."""
        self._error_message = expect(error_message if message is None else message, str, "message")

    def get_option_value(self, key: str | None = None, *, option_key: str | None = None) -> str:
        """The compilation's option `key`, as text. Raises `RuntimeError` if it was not given."""
        key = expect(option_key if key is None else key, str, "key")
        if key not in self._options:
            raise RuntimeError(f"this compilation has no option {key!r}")
        return self._options[key]

    def refuse(self, nodes: Iterable[Node], reason: str) -> Literal[False]:
        """Record why `nodes` are left alone, for `--explain`, and return False. Our addition."""
        self._refusals += 1
        if self._run is not None:
            self._run.refuse(list(nodes), reason)
        return False

    def _failure(self, message: str) -> RuntimeError:
        self._error_message = message
        return RuntimeError(message)

    def _report(self, inferred: Iterable[Node] | None = None) -> None:
        """Count a rewrite. Given its `inferred` nodes it is whole; else removals are to come."""
        if self._run is not None:
            self._run.matches += 1
            self._reported = inferred is None
            if inferred is not None:
                self._run.commit(inferred)

    def _close_report(self) -> None:
        """Another rewrite begins, so the one last reported is whole."""
        if self._run is not None and self._reported:
            self._reported = False
            self._run.commit()


@contextmanager
def running(run: PassRun) -> Iterator[PassContext]:
    context = PassContext(run.spec.name, run.compilation.options)
    context._run = run
    token = _current.set(context)
    try:
        yield context
    finally:
        _current.reset(token)
        context._run = None


def context_of(graph: Graph) -> PassContext:
    """That of the pass that is editing `graph`; one that records nothing if none is."""
    context = _current.get()
    if context is None or context._run is None or context._run.graph.journal is not graph.journal:
        return PassContext()
    return context
