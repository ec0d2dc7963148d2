"""The sizes that the engine tunes for and plans with. Nothing's correctness depends on them."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

from ge.graph import Dim, dims

THREADS_NAME = "threads of the cpu engine"
THREADS = dims.symbol(THREADS_NAME)
CAPACITY_NAME = "capacity of the caches"
CAPACITY = dims.symbol(CAPACITY_NAME)
"""The room in caches that grow in place, or 0; see `_lowering/caches.py`."""

_typical: ContextVar[Mapping[str, int]] = ContextVar("typical sizes")


@contextlib.contextmanager
def tuning_for(sizes: Mapping[str, int]) -> Iterator[None]:
    """Within the block, `typical` takes these values for named sizes, and 128 for others."""
    token = _typical.set(defaultdict(lambda: 128, {**sizes, THREADS_NAME: 1, CAPACITY_NAME: 0}))
    try:
        yield
    finally:
        _typical.reset(token)


def typical(dim: Dim) -> int:
    """The number to tune for, where `dim` varies."""
    return dims.evaluate(dim, _typical.get())
