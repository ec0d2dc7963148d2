"""A compiled model, as every distribution sees it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from ge.engines import KernelTiming
    from ge.graph import Array, DType, Graph, ValueType
    from ge.hooks._compilation import Facts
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
    def inputs(self) -> Sequence[TensorInfo]:
        """The name, shape and type of each input, in order."""

    @property
    def outputs(self) -> Sequence[TensorInfo]:
        """The name, shape and type of each output, in order."""

    @property
    def graph(self) -> Graph:
        """The optimised, portable graph. Do not edit it."""

    @property
    def options(self) -> Options:
        """Those that it was compiled with."""

    @property
    def facts(self) -> Facts:
        """What its compilation recorded; see `Compilation.facts`."""

    @property
    def metadata(self) -> dict[str, str]:
        """The source model's key-value metadata."""

    threads: int
    """How many threads a run may use. Setting it compiles nothing."""

    variables: dict[str, Array]
    """The values of `Variable` nodes, by name. Models that are given one dict share them."""

    def run(
        self,
        inputs: Mapping[str, Any] | Sequence[Any],
        *,
        outputs: Sequence[str] | None = None,
        out: Mapping[str, Array] | None = None,
    ) -> list[Any]:
        """Take arrays by name or in order, and give new arrays that the caller owns.

        `outputs` names the results to give, and `out` has arrays to write them into.
        """

    def stateful(self, carried: Mapping[str, str] | None = None) -> Any:
        """An object whose `run` feeds the `carried` outputs back as inputs, until its `reset`."""

    def profile(self, inputs: Mapping[str, Any] | Sequence[Any]) -> list[KernelTiming]:
        """Run once, timing each kernel."""

    def summary(self, detailed: bool = False) -> dict[str, Any]:
        """What `ge inspect --json` prints; `detailed` adds `node_engines` and `arena_timeline`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an `.om` file, which appears whole or not at all."""

    def to_bytes(self) -> bytes:
        """What `save` writes."""
