"""The events of a compilation's one trace. Dumps, counts and reports all read these."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from ge.graph import Edits, Graph, Node, Value
    from ge.hooks._models import Model
    from ge.hooks._registries import PassSpec


@dataclass(frozen=True)
class Progress:
    """A step begins; `text` says which, for a person who waits."""

    text: str


@dataclass(frozen=True)
class StageEnded:
    """`name` is the published one, such as "PreRunBegin"."""

    name: str
    graph: Graph


@dataclass(frozen=True)
class RewriteApplied:
    """One rewrite is complete. `graph` is the outermost graph, whichever level was edited."""

    spec: PassSpec
    graph: Graph
    edits: Edits


@dataclass(frozen=True)
class MatchRefused:
    """A pass came close to rewriting `nodes`."""

    spec: PassSpec
    nodes: Sequence[Node]
    reason: str
    closeness: float = math.inf
    """Higher for a miss in which more of a pattern fits. Infinite if all of it does."""
    inputs: Sequence[Value | None] = ()
    """The tensors that the pattern's placeholders came to stand for."""
    constants: Mapping[Value, str] = field(default_factory=dict)
    """Those that its named constants did, with the names."""


@dataclass(frozen=True)
class PassEnded:
    """A pass has run: how often it matched and rewrote, and how long it took."""

    spec: PassSpec
    matches: int
    rewrites: int
    seconds: float


@dataclass(frozen=True)
class ModelBuilt:
    """The last event."""

    model: Model


Event: TypeAlias = Progress | StageEnded | RewriteApplied | MatchRefused | PassEnded | ModelBuilt
"""Anything that a compilation's trace holds."""
Observer: TypeAlias = Callable[[Event], None]
"""A function that gets each event of a compilation."""
