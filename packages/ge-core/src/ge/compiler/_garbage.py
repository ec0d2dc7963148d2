"""Keeping Python's garbage collector from walking a large graph again and again."""

import contextlib
import gc
from collections.abc import Iterator

from ge.graph import Graph

_LARGE = 2_000  # nodes
_NEVER = 2**31 - 1  # as a threshold of the collector


@contextlib.contextmanager
def young_collections_only(graph: Graph) -> Iterator[None]:
    """Each object is looked at once: a spent replacement goes, and what lives on is left alone."""
    before = gc.get_threshold()
    if len(graph.nodes) < _LARGE or before[1] == _NEVER:  # the latter is another thread's doing
        yield
        return
    gc.set_threshold(before[0], _NEVER, _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*before)
