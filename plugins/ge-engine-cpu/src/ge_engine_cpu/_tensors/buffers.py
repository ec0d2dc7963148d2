"""The memory that steps read and write. Buffers compare by identity."""

from collections.abc import Callable
from dataclasses import dataclass

from ge.graph import Array, Dim, Dims, DType
from ge.hooks import WeightLayout


@dataclass(frozen=True, eq=False)
class Buffer:
    """A flat run of elements. Its subclass says where it lives."""

    dtype: DType
    size: Dim  # in elements


@dataclass(frozen=True, eq=False)
class Temporary(Buffer):
    """In the arena. Steps write each element once, before any reads it."""


@dataclass(frozen=True, eq=False)
class Boundary(Buffer):
    """An array of the caller's: the segment's inputs are numbered first, then its outputs."""

    number: int


@dataclass(frozen=True, eq=False)
class Fixed(Buffer):
    """Known at compile time. Unless it is a `Weight`, it is kept with the object code."""

    read: Callable[[], Array]


@dataclass(frozen=True, eq=False)
class Weight(Fixed):
    """A `Const` of the graph, which the runtime stores once and lays out."""

    name: str
    layout: WeightLayout


@dataclass(frozen=True, eq=False)
class SizeTable(Buffer):
    """int64 values that follow from the named sizes, such as the result of `Shape`."""

    items: Dims
