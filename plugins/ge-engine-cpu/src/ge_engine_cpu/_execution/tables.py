"""The tables of int64 words that Python and native code share."""

from enum import IntEnum
from typing import Any, TypedDict

from ge.graph import Array

# A frame belongs to one call. Each address is the word in one of its slots plus an offset.
ZERO_SLOT = 0  # holds 0, for addresses that are the same in every call
ARENA_SLOT = 1
FAULT_SLOT = 2  # a kernel that fails puts its node's number here, then the index and the size
FIRST_ARRAY_SLOT = 5


class Record(IntEnum):
    """A program is one record for each step."""

    KERNEL = 0
    LENGTH = 1
    TASKS = 2
    CYCLES = 3
    ARGUMENTS = 4


class Turns(IntEnum):
    """A call that runs turns of a loop. Each turn has its own frames."""

    WANTED = 0
    DONE = 1
    VERDICT = 2  # the address of the condition's output
    CONDITION = 3  # four words: its first record, their end, its first frame, and a frame's bytes
    BODY = 7


LINE = 8  # words in a cache line; what different threads write lies on different lines


class Pool(IntEnum):
    """How a step is shared among a given number of threads. There is a table for each number."""

    THREADS = 0
    BUSY = 1  # the address of a flag that all pools share, as they share the workers
    RELEASE = 2  # the addresses of two C functions
    YIELD = 3
    EPOCH = LINE  # counts the steps offered; the next five describe the latest
    RECORD = LINE + 1
    FRAME = LINE + 2
    CHUNKS = LINE + 3
    FIRST_TASK = LINE + 4
    TASKS = LINE + 5
    DONE = 2 * LINE
    SEATS = 3 * LINE


class Seat(IntEnum):
    """A line for each thread of a pool; the caller has the first seat."""

    UNCLAIMED = 0  # chunks left of this thread's share, which others may take too
    WORKER = 1  # the address of its `Worker`
    SIZE = LINE


class Worker(IntEnum):
    """A worker thread. It has the same seat in every pool that is large enough."""

    SEAT = 0
    POOL = 1  # the address of the pool that it serves now
    ASLEEP = 2
    LOCK = 3  # that it sleeps on
    ACQUIRE = 4  # the address of the C function that does so
    SIZE = LINE


class StepFacts(TypedDict):
    """For the profile. `flops` and `bytes` are positions in `Program.sizes`."""

    kind: str
    nodes: list[str]
    start: int  # the word at which its record starts
    flops: int
    bytes: int


class Program(TypedDict):
    """The JSON part of an artifact. Every size is given by its position in `sizes`."""

    kernels: int
    sizes: list[Any]  # dimensions, which each new set of named sizes evaluates once
    words: list[int]
    end: int  # of the records; size tables follow them
    bases: dict[str, list[list[int]]]
    """Pairs [word, n]: add to that word the address of the n-th of "kernels", "weights", "blobs" or
    "words", or the offset of the n-th of the arena's "blocks"."""
    blocks: list[int]
    stacking: Any  # see ArenaPlan
    outputs: list[tuple[str, list[int]]]
    truncated: list[tuple[int, int]]
    """Pairs [output, axis] whose size depends on the data. Each has a further output, its size."""
    caches: list[tuple[int, int, int]]
    """See `WritesInPlace.caches`."""
    faults: list[str]
    steps: list[StepFacts]


def kernel_name(number: int) -> str:
    return f"kernel{number}"


def truncated(program: Program, arrays: list[Array]) -> list[Array]:
    """The segment's outputs, from the arrays that the program wrote."""
    first_size = len(arrays) - len(program["truncated"])
    results = arrays[:first_size]
    for (number, axis), size in zip(program["truncated"], arrays[first_size:], strict=True):
        results[number] = results[number][(*[slice(None)] * axis, slice(size.item()))]
    return results
