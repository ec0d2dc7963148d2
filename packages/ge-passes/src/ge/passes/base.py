"""The three kinds of pass."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from ge.graph import Graph, expect
from ge.hooks import PassRun, PassStage
from ge.passes import _drivers
from ge.passes._config import BY_MEANING, PatternMatcherConfig, PatternMatcherConfigBuilder
from ge.passes._context import PassContext, running
from ge.passes._hooks import accept_all, guarded
from ge.passes._match import MatchResult
from ge.passes.pattern import PATTERN_MARK, PatternOrGraph, trace_pattern

if TYPE_CHECKING:
    from ge.passes.registry import PassDescriptor

__all__ = [
    "DecomposePass",
    "FusionBasePass",
    "MatchResult",
    "PassContext",
    "PassStage",
    "PatternFusionPass",
    "PatternMatcherConfig",
    "PatternMatcherConfigBuilder",
    "StatusLike",
]

StatusLike: TypeAlias = bool | int | None
"""What `run` returns. False and 0 mean failure; None and other values, success."""


class FusionBasePass:
    """A pass that edits the graph as it likes. Each run makes a new instance."""

    tolerance: ClassVar[float | None] = None
    """How far `--verify` lets a rewrite move a tensor, as a share of its largest magnitude."""

    __ge_pass_descriptor__: ClassVar[PassDescriptor]
    _drive: ClassVar[Callable[[Any, PassRun, PassContext], None]] = _drivers.run_free_form

    def run(self, graph: Graph, context: PassContext) -> StatusLike:
        """Edit the outermost graph, whose `get_all_nodes` reaches subgraphs. False and 0 fail."""
        raise NotImplementedError(f"{type(self).__name__} must define run(self, graph, context)")

    @classmethod
    def __ge_apply__(cls, run: PassRun) -> None:
        with running(run) as context:
            cls._drive(guarded(run, "__init__", None, cls), run, context)


class _RewritingPass(FusionBasePass):
    """A pass that states conditions and replacements, and leaves the editing to the engine."""

    # Subclasses choose among several signatures, which no one annotation covers.
    meet_requirements: Callable[..., Any]
    """Whether to rewrite this match or node. By default, True."""
    replacement: Callable[..., Any]
    """What to put in its place: a `Graph` or, for a pattern, an expression of `inputs`."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.run is not FusionBasePass.run:
            raise TypeError(
                f"{cls.__name__} must not define run; derive from FusionBasePass to edit by hand"
            )

    if not TYPE_CHECKING:
        meet_requirements = staticmethod(accept_all)

        def replacement(self, subject):
            """What to put in the place of a match or a node. Each pass defines it."""
            raise NotImplementedError(f"{type(self).__name__} must define replacement")


class PatternFusionPass(_RewritingPass):
    """Replaces each match of its patterns: `@pattern` methods, or what `patterns()` returns.

    `meet_requirements(match)` may turn a match down. `replacement(match)` returns a `Graph`, or
    `replacement(inputs[, match])` an expression. Each may end in a parameter named `context`.

    With `class Mine(PatternFusionPass, by_meaning=True)`, constants and attributes must be as the
    pattern writes them, while twins and either order of commutative operands match. Our addition.
    """

    _drive = _drivers.run_patterns
    _matcher_config = PatternMatcherConfig()

    def __init__(self, matcher_config: PatternMatcherConfig | None = None) -> None:
        if matcher_config is not None:
            self._matcher_config = expect(matcher_config, PatternMatcherConfig, "matcher_config")

    def __init_subclass__(cls, by_meaning: bool | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if by_meaning is not None:
            cls._matcher_config = BY_MEANING if by_meaning else PatternMatcherConfig()
        if cls.patterns is PatternFusionPass.patterns:
            return
        if _marked_methods(cls):
            raise TypeError(f"{cls.__name__} has both patterns() and @pattern methods; keep one")
        if "inputs" in inspect.signature(cls.patterns).parameters:
            raise TypeError(
                f"{cls.__name__}.patterns takes no inputs; mark a method of another name @pattern"
            )

    def patterns(self) -> Iterable[PatternOrGraph]:
        """The patterns, in the order in which they are tried."""
        owner, names = type(self).__name__, _marked_methods(type(self))
        if not names:
            raise NotImplementedError(f"{owner} must define patterns() or a @pattern method")
        return [trace_pattern(getattr(self, name), f"{owner}_{name}_pattern") for name in names]


class DecomposePass(_RewritingPass):
    """Replaces each node whose type is in `op_types`.

    `meet_requirements(node)` may turn one down, and `replacement(node)` returns a `Graph` with the
    node's inputs and outputs. Each may end in a parameter named `context`.
    """

    _drive = _drivers.run_decomposition
    op_types: ClassVar[Sequence[str]] = ()


def _marked_methods(cls: type) -> list[str]:
    names = dict.fromkeys(name for base in reversed(cls.__mro__) for name in vars(base))
    return [name for name in names if getattr(getattr(cls, name, None), PATTERN_MARK, None) is True]
