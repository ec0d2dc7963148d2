"""The matcher: finding a pattern at a given node, or saying how near it came.

A pattern is compiled into steps, each of which binds one of its nodes. The search starts at the
first output and follows edges backwards, which leaves no choice. It backtracks only over the
order of commutative operands, and over the consumers among which it seeks a further output.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from ge import ops
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Node, Value
from ge.passes._comparison import difference
from ge.passes._config import PatternMatcherConfig
from ge.passes._match import MatchResult
from ge.passes._region import Region
from ge.passes.pattern import Pattern

Binding: TypeAlias = dict[Node | Value, Any]
"""The real node or value for each of the pattern's that is bound so far."""

COMMUTATIVE = frozenset(
    {"Add", "Mul", "Maximum", "Minimum", "SquaredDifference", "Equal", "NotEqual"}
    | {"LogicalAnd", "LogicalOr", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}
)


class NearMiss(NamedTuple):
    """The furthest that a failed search came."""

    depth: int
    nodes: list[Node]
    reason: str


class _Step(NamedTuple):
    node: Node
    operands: Sequence[Value | None]
    link: Value | None  # an output or input of `node` that an earlier step binds


class Matcher:
    def __init__(self, pattern: Pattern, config: PatternMatcherConfig) -> None:
        graph = pattern.graph
        self.name, self._config = graph.name, config
        self._outputs = graph.outputs
        self._behind = _nodes_behind(self._outputs)
        self.body = [node for node in graph.nodes if node in self._behind]
        self._operators = [node for node in self.body if node.type not in CONSTANT_TYPES]
        self.operator_types = {node.type for node in self._operators}
        by_index = {value.node.attrs["index"]: value for value in graph.inputs}
        self._placeholders = [by_index.get(i) for i in range(max(by_index, default=-1) + 1)]
        self.captures = [io.node.outputs[io.index] for io in pattern.get_captured_tensors()]
        self._check()
        root = next(iter(self._behind)).type
        self.root_types = sorted(CONSTANT_TYPES) if root in CONSTANT_TYPES else [root]
        self.near_miss: NearMiss | None = None
        """Of the last search."""

    @cached_property
    def _steps(self) -> list[_Step]:
        return _plan(dict(self._behind))

    def matches(self, root: Node, barred: Container[Node] = ()) -> Iterator[MatchResult]:
        """Each way in which the pattern, avoiding `barred`, has its first output at `root`."""
        self.near_miss = None
        choices = [self._bind(0, {}, [root], barred)]
        while choices:
            binding, depth = next(choices[-1], None), len(choices)
            if binding is None:
                choices.pop()
            elif depth < len(self._steps):
                candidates = _candidates(self._steps[depth], binding, root)
                if not candidates:
                    self._missed(depth, binding, f"no {self._steps[depth].node.type} goes with it")
                choices.append(self._bind(depth, binding, candidates, barred))
            else:
                region = Region(
                    root.graph,
                    {binding[node]: None for node in self._operators},
                    [value and binding.get(value) for value in self._placeholders],
                    [binding[value] for value in self._outputs],
                )
                if (leak := region.leak()) is None:
                    yield MatchResult(self, binding, region)
                else:
                    self._missed(depth, binding, leak)

    def _bind(
        self, depth: int, known: Binding, candidates: list[Node], barred: Container[Node]
    ) -> Iterator[Binding]:
        """Each extension of `known` to the node of step `depth`."""
        wanted, operands, _ = self._steps[depth]
        for real in candidates:
            problem = difference(wanted, real, self._config)
            inputs = _connected(real)
            if problem is None and wanted.type not in CONSTANT_TYPES:
                if real in barred:
                    continue
                if real in known.values():
                    problem = "would have to stand for two nodes of the pattern"
                elif len(inputs) != len(operands):
                    problem = f"has {real.get_inputs_size()} inputs, not {wanted.get_inputs_size()}"
            if problem is not None:
                self._missed(depth, known, f"{real} {problem}")
                continue
            orders = [inputs]
            if self._config.commutative and real.type in COMMUTATIVE and len(set(inputs)) == 2:
                orders.append(inputs[::-1])
            for order in orders:
                binding = {**known, wanted: real}
                if _unify(binding, operands, order) and _unify(
                    binding, wanted.outputs, real.outputs
                ):
                    yield binding
                else:
                    self._missed(depth, known, f"{real} is not wired as in the pattern")

    def _missed(self, depth: int, binding: Binding, reason: str) -> None:
        if self.near_miss is None or depth > self.near_miss.depth:
            nodes = [binding[node] for node in self.body if node in binding]
            self.near_miss = NearMiss(depth, nodes, reason)

    def _check(self) -> None:
        def refuse(problem: str) -> ValueError:
            return ValueError(f"pattern {self.name!r} {problem}")

        if not self.body:
            raise refuse("has no output that an operator or a constant gives")
        for node in self.body:
            operator = ops.find(node.type)
            ports = (*operator.prototype.inputs, *operator.prototype.outputs) if operator else ()
            if node.has_control_edges or node.subgraphs:
                raise refuse(f"has control edges or subgraphs, at {node}")
            if any(port.kind == "dynamic" for port in ports):
                raise refuse(
                    f"has {node.type}, whose number of ports varies. Match it in a DecomposePass, "
                    "or in a FusionBasePass with SubgraphRewriter"
                )
        for value in (*self.captures, *self._outputs):
            if self._behind.keys().isdisjoint([value.node, *(user for user, _ in value.uses)]):
                raise refuse(f"captures or returns {value.node}, which no matched node touches")


def _nodes_behind(outputs: Sequence[Value]) -> dict[Node, None]:
    """The operators and constants that `outputs` depend on, the first output's producer first."""
    found: dict[Node, None] = {}
    pending = [value.node for value in reversed(outputs)]
    while pending:
        node = pending.pop()
        if node not in found and node.type not in INPUT_TYPES:
            found[node] = None
            pending += reversed(node.predecessors())
    return found


def _plan(waiting: dict[Node, None]) -> list[_Step]:
    """Order the nodes so that each is next to one that was bound before, if any is."""
    steps: list[_Step] = []
    bound: dict[Value, None] = {}
    while waiting:
        # Placeholders and constants come last as ways forward: they may have very many users.
        ways = [(value.node, value) for value in bound if value.node in waiting] or sorted(
            ((user, value) for value in bound for user, _ in value.uses if user in waiting),
            key=lambda way: way[1].is_constant or way[1].node.type in INPUT_TYPES,
        )
        node, link = ways[0] if ways else (next(iter(waiting)), None)
        steps.append(_Step(node, _connected(node), link))
        bound.update((value, None) for value in (*node.inputs, *node.outputs) if value is not None)
        del waiting[node]
    return steps


def _candidates(step: _Step, binding: Binding, root: Node) -> list[Node]:
    if step.link is None:
        return root.graph.nodes
    value = binding[step.link]
    if step.link.node is step.node:
        return [value.node]
    return list({user: None for user, _ in value.uses if user.type == step.node.type})


def _connected(node: Node) -> Sequence[Value | None]:
    """A node's inputs, up to the last that is connected."""
    inputs = node.inputs
    count = len(inputs)
    while count and inputs[count - 1] is None:
        count -= 1
    return inputs[:count]


def _unify(binding: Binding, wanted: Sequence[Value | None], real: Sequence[Value | None]) -> bool:
    """Bind each of `wanted` to its counterpart, unless it is bound to another."""
    for mine, theirs in zip(wanted, real, strict=False):
        if mine is None or theirs is None:
            if mine is not theirs:
                return False
        elif binding.setdefault(mine, theirs) is not theirs:
            return False
    return len(wanted) <= len(real)
