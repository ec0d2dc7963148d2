"""Keeping Python's garbage collector from walking a large graph again and again."""

import contextlib
import gc
from collections.abc import Iterator

from ge.graph.graph import Graph

_LARGE = 2_000  # nodes
_NEVER = 2**31 - 1  # as a threshold of the collector


@contextlib.contextmanager
def young_collections_only(graph: Graph | None = None) -> Iterator[None]:
    """Within the block, the collector looks at each new object once and leaves survivors alone.

    Use it around work on `graph`, which it ignores if that is small, or around building a graph.
    """
    before = gc.get_threshold()
    is_small = graph is not None and len(graph.nodes) < _LARGE
    if is_small or before[1] == _NEVER:  # the latter is another thread's doing
        yield
        return
    gc.set_threshold(before[0], _NEVER, _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*before)
