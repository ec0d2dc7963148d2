"""Applying passes to a graph in a test."""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.compiler import optimize
from ge.es import GraphBuilder, TensorHolder
from ge.graph import Graph, TensorType, dims
from ge.hooks import Event, MatchRefused, Options, PassEnded
from ge.testing._near_misses import NearMisses
from ge.testing._verdicts import VerificationError
from ge.testing._verifier import Verifier


def trace(function: Callable[..., Any], *inputs: Any) -> Graph:
    """The graph that `function` builds from `ge.es` operators, with an input for each of `inputs`.

    Each is a shape (float32; a string names a size that varies), or an array whose type to take.
    """
    builder = GraphBuilder.extending(graph := Graph("traced"))
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    holders = [
        builder.wrap(graph.add_input(_type_of(given), names[i] if i < len(names) else None))
        for i, given in enumerate(inputs)
    ]
    results = function(*holders)
    results = [results] if isinstance(results, TensorHolder) else results
    if not isinstance(results, Sequence) or not all(isinstance(r, TensorHolder) for r in results):
        raise TypeError(f"the function must return a tensor or several, not {results!r:.60}")
    graph.set_outputs([result.value for result in results])
    return graph


def apply_passes(
    source: object, passes: Iterable[type] | type, options: Mapping[str, str] | None = None
) -> Applied:
    """Optimise a `Graph`, a model file or a `ModelProto` with `passes` and no other.

    Constants are still folded and equal nodes merged. `source` is left unchanged.
    """
    return Applied(source, [passes] if isinstance(passes, type) else list(passes), options)


class Applied:
    """The result of `apply_passes`: the optimised `graph`, and assertions about it."""

    def __init__(
        self, source: object, passes: Sequence[type], options: Mapping[str, str] | None
    ) -> None:
        self.rewrites: Counter[str] = Counter()
        """How many each pass made, by its name."""
        self.refusals: list[str] = []
        """Each near miss, with its reason."""
        self._misses = NearMisses()
        self._options = Options({"ge.traceNearMisses": "true"}, options)
        self._optimize = functools.partial(optimize, source, self._options, passes=passes)
        self.graph: Graph = self._optimize(observers=[self._note])

    @property
    def op_counts(self) -> Counter[str]:
        """By operator type, subgraphs included."""
        return Counter(node.type for level in self.graph.walk() for node in level.ops)

    def assert_counts(self, **counts: int) -> None:
        """`assert_counts(GEMM=1, MatMul=0)`. Types that are not named are not counted."""
        __tracebackhide__ = True
        found = self.op_counts
        for type_name in counts.keys() - found.keys():
            ops.lookup(type_name)  # or a misspelt `Matmul=0` would pass
        if wrong := [f"{found[t]} {t}, not {n}" for t, n in counts.items() if found[t] != n]:
            lines = [
                f"the graph has {'; '.join(wrong)}. It has {dict(found)}.",
                *self.refusals[:20],
            ]
            raise AssertionError("\n  ".join(lines))

    def assert_equivalent(
        self, inputs: Mapping[str, Any] | None = None, *, allow_unchecked: bool = False
    ) -> None:
        """Check each rewrite as `atc --verify` does, then the whole graph, on the host engine.

        `inputs` are arrays by name; any that is missing is seeded. What cannot be checked fails,
        unless `allow_unchecked`.
        """
        __tracebackhide__ = True
        verifier = Verifier(self._options, inputs or {}, None)
        try:
            verifier.compare_graph(self._optimize(observers=[verifier]))
        except VerificationError as error:
            raise AssertionError(str(error)) from None
        if not (allow_unchecked or verifier.is_complete):
            raise AssertionError("\n".join(["not all could be checked:", *verifier.summary()]))

    def _note(self, event: Event) -> None:
        if isinstance(event, MatchRefused):
            self._misses.add(event)
        elif isinstance(event, PassEnded):
            self.rewrites += Counter({event.spec.name: event.rewrites})
            self.refusals += [f"{event.spec.name}: {line}" for line in self._misses.take()]


def _type_of(given: Any) -> TensorType:
    if isinstance(given, np.ndarray | np.generic):
        return TensorType(given.dtype, given.shape)
    if not isinstance(given, tuple | list):
        raise TypeError(f"an input is a shape or an array, not {given!r:.60}")
    shape = (dims.symbol(d) if isinstance(d, str) else d if d >= 0 else dims.fresh() for d in given)
    return TensorType(np.dtype(np.float32), tuple(shape))
