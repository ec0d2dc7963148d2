"""A limit on the turns of `While` loops, for running a graph on inputs that may never end one."""

import contextlib
import itertools
from collections.abc import Iterator
from contextvars import ContextVar

from ge.error import GeError

_limit: ContextVar[int | None] = ContextVar("limit", default=None)


class TurnLimitError(GeError):
    """A `While` went on for longer than `limit_turns` allows."""


@contextlib.contextmanager
def limit_turns(count: int) -> Iterator[None]:
    """Within the block, the evaluator raises `TurnLimitError` at a `While`'s turn `count + 1`."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def allowed_turns() -> Iterator[int]:
    """Counts the tests of a loop's condition, and raises when the limit is passed."""
    limit = _limit.get()
    yield from itertools.count() if limit is None else range(limit + 1)
    raise TurnLimitError(f"a loop did not end within {limit} turns")
