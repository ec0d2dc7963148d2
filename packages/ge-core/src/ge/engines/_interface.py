"""What the runtime and an engine hand to each other."""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from ge.error import GeError

if TYPE_CHECKING:
    from ge.engines._weight_layout import WeightLayout
    from ge.graph import Array, Graph, Node, Value
    from ge.options import Options


@dataclass(frozen=True)
class KernelTiming:
    """One kernel of one run."""

    kind: str
    nodes: Sequence[str]  # those that it computes
    start: float  # by `time.perf_counter`
    seconds: float
    flops: int = 0
    bytes: int = 0  # read and written, counting each once


@dataclass(frozen=True)
class Segment:
    """A run of nodes that one engine takes, in order, and the values that cross its edge.

    Constants are neither nodes nor inputs of a segment: read them from the values.
    """

    nodes: Sequence[Node]
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    typical_sizes: Mapping[str, int] = field(default_factory=dict)
    """Values to tune for, of those named sizes that the model's inputs have."""


@dataclass
class Artifact:
    """What an engine built for a segment. It goes into the `.om` file as a cache."""

    program: Any = None
    """Any JSON value."""
    blobs: list[Array] = field(default_factory=list)
    """Object code and derived weights, as bytes."""
    weights: list[tuple[str, WeightLayout]] = field(default_factory=list)
    """The `Const` nodes that the program reads, by name, and the layout that it wants of each."""
    arena_bytes: int = 0
    timeline: Sequence[tuple[Sequence[str], int]] = ()
    """For each kernel in turn, its nodes and the bytes of the arena that are live."""
    streams: int = 1
    """The most branches that run side by side."""


@dataclass(frozen=True)
class LoadContext:
    """What a segment gets from the model that it is part of."""

    weights: Sequence[Array]  # those that the artifact asked for, laid out and aligned
    threads: int
    variables: MutableMapping[str, Array]
    subgraphs: Mapping[Graph, Callable[[Sequence[Any]], list[Any]]] = field(default_factory=dict)
    """Those subgraphs of its nodes that engines have built, each as a function of its inputs."""


Runnable = Callable[[Sequence[Any], Mapping[str, int]], Sequence[Any]]
"""From a segment's inputs and the named sizes known so far, its outputs.

Arrays arrive contiguous and aligned, with the inferred types and shapes, and must not be changed.
Each requirement on known sizes has been checked. It may be called from many threads at once.
If it has a method `timed(inputs, sizes, timings)`, profiling calls that to add `KernelTiming`s.
It may also be a `WritesInPlace` or a `RunsLoops`.
"""


@runtime_checkable
class WritesInPlace(Protocol):
    """A `Runnable` that can write its outputs into arrays that the caller has."""

    caches: Sequence[tuple[int, int, int]]
    """Each input that comes back longer as an output: their numbers, and the axis that grows."""

    def run_into(
        self,
        inputs: Sequence[Any],
        sizes: Mapping[str, int],
        arrays: Sequence[Array | None],
        capacity: int = 0,
    ) -> list[Any]:
        """Run, using each of `arrays` as the output of its number if it has the right shape.

        They are contiguous, of the outputs' types, and overlap no input. But with a `capacity`,
        each cache has one array as both its input and its output, whose growing axis is that long;
        `sizes` tells how much of it is in use.
        """


@runtime_checkable
class RunsLoops(Protocol):
    """A `Runnable` that can run many turns of a loop in one call."""

    def run_turns(
        self,
        inputs: Sequence[Array],
        sizes: Mapping[str, int],
        outputs: Sequence[Array],
        condition: Runnable,
        condition_inputs: Sequence[Array],
        condition_sizes: Mapping[str, int],
    ) -> tuple[int, bool]:
        """While `condition`, a `Runnable` of the same class, gives true, run one more turn.

        Each array has a leading axis of turns, and is contiguous along the others. A turn's inputs
        may be the outputs of the turn before. Gives the number of turns that it ran, which may be
        fewer than there is room for, and whether the condition then gave false.
        """


class EngineUnavailable(GeError):
    """The engine cannot work on this machine. The runtime warns once and does without it."""

    def __init__(self, engine: str, reason: str) -> None:
        super().__init__(reason)
        self.engine = engine


class Engine(Protocol):
    """Runs segments of a graph.

    If it has a method `refusal(node)`, that says in words why it does not take a node, for reports.
    """

    name: str
    priority: int  # the host engine has 0

    def cache_key(self) -> str:
        """An artifact is reused only where this is the same: say your version and target."""

    def takes(self, node: Node) -> bool:
        """Whether it can run this inferred node."""

    def build(self, segment: Segment, options: Options) -> Artifact:
        """Compile a segment of nodes that it took. The `.om` file keeps the result."""

    def load(self, segment: Segment, artifact: Artifact, context: LoadContext) -> Runnable:
        """Turn what `build` gave into a function. Raises `EngineUnavailable` if it cannot run."""
