"""The plan of a model: its segments, each with its engine and what that engine built."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ge.error import GeError, GeWarning
from ge.graph import Graph, Node
from ge.graph.dims import Requirement
from ge.hooks import Artifact, Engine, EngineUnavailable, Options, Registry, Segment, plugins
from ge.runtime._expanding import Expanded, described, expand_for
from ge.runtime._host_reasons import host_reason
from ge.runtime._partition import cut, is_pure, is_worth_planning, partition

T = TypeVar("T")


@dataclass(frozen=True)
class Part:
    engine: Engine
    segment: Segment
    artifact: Artifact
    requirements: dict[Requirement, str]
    """What a run must check, and a node that needs it."""
    subgraphs: Mapping[Graph, Sequence["Part"]]
    """The parts of those of its nodes' subgraphs that the host need not evaluate."""
    host_reasons: Mapping[str, str]
    """If the engine is the host: for each node by name, why no other engine has it."""


@dataclass(frozen=True)
class Plan:
    expanded: Expanded
    """The graph that the parts are of."""
    parts: Sequence[Part]
    offered: Sequence[str]
    """The engines that it was chosen among."""

    def all_parts(self) -> Iterator[Part]:
        """Those of subgraphs too."""
        pending = [*reversed(self.parts)]
        while pending:
            yield (part := pending.pop())
            pending += reversed([inner for parts in part.subgraphs.values() for inner in parts])

    def placement(self) -> tuple[dict[Node, str], dict[Node, str]]:
        """The engine of each portable node; and for those on the host, why.

        An expanded node counts as the host's if any part of it is.
        """
        engines: dict[Node, str] = {}
        reasons: dict[Node, str] = {}
        for part in self.all_parts():
            for node in part.segment.nodes:
                if (whole := self.expanded.original(node)) in reasons:
                    continue
                engines[whole] = part.engine.name
                if (reason := part.host_reasons.get(node.name)) is not None:
                    is_part = node.name != whole.name
                    reasons[whole] = f"for its {node.type}, {reason}" if is_part else reason
        return engines, reasons


def installed_engines(options: Options) -> list[Engine]:
    """By preference: the one that the option `ge.engine` names, then by priority."""
    registry: Registry[Engine] = Registry("engine")
    plugins().collect("ge_register_engines", registry)
    wanted = options.get("ge.engine", "").strip().lower()
    return sorted(
        registry, key=lambda engine: (engine.name != wanted, -engine.priority, engine.name)
    )


def check_wanted_engine(engines: Sequence[Engine], options: Options) -> None:
    wanted = options.get("ge.engine", "").strip().lower()
    if wanted and wanted != engines[0].name:
        names = ", ".join(sorted(engine.name for engine in engines))
        raise GeError(
            f"no engine {wanted!r} is installed; there are: {names}. See `ge plugins`.",
            code="E10001",
        )


def with_working_engines(
    graph: Graph,
    carried: Mapping[Node, Graph],
    engines: Sequence[Engine],
    options: Options,
    use: Callable[[Plan], T],
) -> T:
    """Plan an inferred graph and `use` the plan, doing without any engine that fails to start."""
    while True:
        try:
            expanded = expand_for(engines, graph, carried)
            parts = _parts(expanded.graph, engines, options)
            return use(Plan(expanded, parts, sorted(engine.name for engine in engines)))
        except EngineUnavailable as error:
            rest = [engine for engine in engines if engine.name != error.engine]
            if len(rest) == len(engines):
                raise
            warn_of_fallback(error.engine, str(error))
            engines = rest


def warn_of_fallback(engine: str, reason: str) -> None:
    message = f"the {engine} engine cannot be used ({reason}); running on the slower host engine"
    warnings.warn(message, GeWarning, stacklevel=2)


def _parts(graph: Graph, engines: Sequence[Engine], options: Options) -> list[Part]:
    runs = partition(graph, engines)
    parts = []
    for (engine, nodes), segment in zip(
        runs, cut(graph, (nodes for _, nodes in runs)), strict=True
    ):
        requirements: dict[Requirement, str] = {}
        for node in nodes:
            for requirement in node.requirements:
                requirements.setdefault(requirement, described(node))
        inner = _subgraph_parts(nodes, engines, options) if engine.name == "host" else {}
        reasons = {n.name: host_reason(n, engines) for n in nodes if engine.name == "host"}
        artifact = engine.build(segment, options)
        parts.append(Part(engine, segment, artifact, requirements, inner, reasons))
    return parts


def _subgraph_parts(
    nodes: Sequence[Node], engines: Sequence[Engine], options: Options
) -> dict[Graph, list[Part]]:
    """The host takes a branch or a loop's turns, and any engine the work inside."""
    planned = {}
    for subgraph in (sub for node in nodes for sub in _worth_planning(node)):
        subgraph.sort()
        parts = _parts(subgraph, engines, options)
        if any(part.engine.name != "host" or part.subgraphs for part in parts):
            planned[subgraph] = parts
    return planned


def _worth_planning(node: Node) -> list[Graph]:
    """With the body of a `While` goes its condition, so that the whole loop may run natively."""
    chosen = [*filter(is_worth_planning, node.subgraphs)]
    if node.type == "While" and chosen == [node.subgraphs[1]] and is_pure(node.subgraphs[0]):
        return list(node.subgraphs)
    return chosen
