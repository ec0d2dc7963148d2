"""The shapes of the objects that plugins hand to each other."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from ge.error import GeError

if TYPE_CHECKING:
    import argparse

    from ge.graph import Array, DType, Graph, Node, Value, ValueType
    from ge.hooks._compilation import Facts
    from ge.hooks._weight_layout import WeightLayout
    from ge.options import Options


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a model, under the source model's name."""

    name: str
    shape: tuple[int, ...]  # -1 for a size that varies; (-2,) if the rank does
    dtype: DType
    type: ValueType  # the same, with the names of the sizes


class Model(Protocol):
    """A compiled model."""

    @property
    def inputs(self) -> Sequence[TensorInfo]: ...

    @property
    def outputs(self) -> Sequence[TensorInfo]: ...

    @property
    def graph(self) -> Graph:
        """The optimised, portable graph. Do not edit it."""

    @property
    def options(self) -> Options:
        """Those that it was compiled with."""

    @property
    def facts(self) -> Facts:
        """What its compilation recorded; see `Compilation.facts`."""

    threads: int
    """How many threads a run may use. Setting it compiles nothing."""

    variables: dict[str, Array]
    """The values of `Variable` nodes, by name. Models that are given one dict share them."""

    def run(self, inputs: Mapping[str, Any] | Sequence[Any]) -> list[Any]:
        """Take arrays by name or in order, and give new arrays that the caller owns."""

    def profile(self, inputs: Mapping[str, Any] | Sequence[Any]) -> list[KernelTiming]:
        """Run once, timing each kernel."""

    def summary(self, detailed: bool = False) -> dict[str, Any]:
        """What `ge inspect --json` prints; `detailed` adds `node_engines` and `arena_timeline`."""

    def save(self, path: str | os.PathLike[str]) -> None: ...

    def to_bytes(self) -> bytes:
        """What `save` writes."""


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
"""


class EngineUnavailable(GeError):
    """The engine cannot work on this machine. The runtime warns once and does without it."""

    def __init__(self, engine: str, reason: str) -> None:
        super().__init__(reason)
        self.engine = engine


class Engine(Protocol):
    """Runs segments of a graph."""

    name: str
    priority: int  # the host engine has 0

    def cache_key(self) -> str:
        """An artifact is reused only where this is the same: say your version and target."""

    def takes(self, node: Node) -> bool: ...

    def build(self, segment: Segment, options: Options) -> Artifact: ...

    def load(self, segment: Segment, artifact: Artifact, context: LoadContext) -> Runnable: ...


class Command(Protocol):
    """A subcommand of `ge`. Its `GeError` is printed without a traceback."""

    name: str
    help: str

    def configure(self, parser: argparse.ArgumentParser) -> None: ...

    def run(self, args: argparse.Namespace) -> int:
        """Return the exit status."""
