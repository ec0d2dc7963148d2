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

Binding: TypeAlias = dict[Node | Value | None, Any]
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
    link: Value | None  # an output or input of `node` that an earlier step binds
    operands: Sequence[Value | None]
    ports: Sequence[Value | None]  # its operands, then its outputs
    is_constant: bool
    commutes: bool


_Choice: TypeAlias = tuple[int, Binding, Node, bool]
"""A step to try: its number, what is bound, a real node, and whether to swap its operands."""


class Matcher:
    def __init__(
        self, pattern: Pattern, config: PatternMatcherConfig, explaining: bool = False
    ) -> None:
        graph = pattern.graph
        self.name, self._config, self._explaining = graph.name, config, explaining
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
        self._furthest: NearMiss | None = None  # of the last search

    @cached_property
    def _steps(self) -> list[_Step]:
        return _plan(dict(self._behind), self._config.commutative)

    def near_miss(self, root: Node, barred: Container[Node] = ()) -> NearMiss | None:
        """Why the pattern does not match at `root`, which is the last of the nodes given."""
        for match in self.matches(root, barred, swapping_any=True):
            swapped = self._swapped(match._binding)
            remedy = ", or enable_commutative_match()" * (swapped.type in COMMUTATIVE)
            reason = f"the operands of {swapped} are swapped; add a pattern for that order{remedy}"
            self._furthest = NearMiss(len(self._steps), match.get_matched_nodes(), reason)
            break
        else:
            next(self.matches(root, barred), None)
        if (miss := self._furthest) is None:
            return None
        nodes = [*(node for node in miss.nodes if node is not root), root]
        return NearMiss(miss.depth, nodes, f"pattern {self.name!r}: {miss.reason}")

    def matches(
        self, root: Node, barred: Container[Node] = (), swapping_any: bool = False
    ) -> Iterator[MatchResult]:
        """Each way in which the pattern, avoiding `barred`, has its first output at `root`."""
        self._furthest = None
        steps = self._steps
        choices: list[_Choice] = [(0, {None: None}, root, False)]  # an open port binds only to one
        while choices:
            depth, binding, real, swapped = choices.pop()
            step = steps[depth]
            if real in barred and not step.is_constant:
                continue
            if (step.commutes or swapping_any) and not swapped and _has_two_operands(real):
                choices.append((depth, dict(binding), real, True))
            if (problem := self._bind(step, real, swapped, binding)) is not None:
                self._missed(depth, binding, f"{real} {problem}")
            elif (depth := depth + 1) < len(steps):
                link = steps[depth].link
                if link is not None and link.node is steps[depth].node:
                    choices.append((depth, binding, binding[link].node, False))
                    continue
                candidates = _candidates(steps[depth], binding, root)
                choices += [(depth, dict(binding), node, False) for node in reversed(candidates)]
                if not candidates:
                    self._missed(depth, binding, f"no {steps[depth].node.type} goes with it")
            else:
                region = Region(
                    root.graph,
                    dict.fromkeys(map(binding.__getitem__, self._operators)),
                    list(map(binding.get, self._placeholders)),
                    list(map(binding.__getitem__, self._outputs)),
                )
                if (leak := region.leak()) is None:
                    yield MatchResult(self, binding, region)
                else:
                    self._missed(depth, binding, leak)

    def _bind(self, step: _Step, real: Node, swapped: bool, binding: Binding) -> str | None:
        """Let `real` stand for the node of `step`; or say, as the end of a sentence, why not."""
        wanted, inputs = step.node, _connected(real)
        if (problem := difference(wanted, real, self._config, self._explaining)) is not None:
            return problem
        if not step.is_constant and real in binding.values():
            return "would have to stand for two nodes of the pattern"
        if len(inputs) != len(step.operands):
            return f"has {real.get_inputs_size()} inputs, not {wanted.get_inputs_size()}"
        theirs = (*(inputs[::-1] if swapped else inputs), *real.outputs)
        if len(theirs) < len(step.ports):
            return "has too few outputs"
        for port, mine in enumerate(step.ports):
            value = theirs[port]
            if binding.setdefault(mine, value) is not value or (value is None and mine is not None):
                return "is not wired as in the pattern"
        binding[wanted] = real
        return None

    def _swapped(self, binding: Binding) -> Node:
        """The first real node whose operands are the other way round, and may not be."""
        return next(
            real
            for step in self._steps
            if step.operands and not step.commutes
            if (real := binding[step.node]).inputs[0] is not binding[step.operands[0]]
        )

    def _missed(self, depth: int, binding: Binding, reason: str) -> None:
        if self._explaining and (self._furthest is None or depth > self._furthest.depth):
            nodes = [binding[node] for node in self.body if node in binding]
            self._furthest = NearMiss(depth, nodes, reason)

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


def _plan(waiting: dict[Node, None], commutative: bool) -> list[_Step]:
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
        operands, commutes = _connected(node), commutative and node.type in COMMUTATIVE
        ports = (*operands, *node.outputs)
        steps.append(_Step(node, link, operands, ports, node.type in CONSTANT_TYPES, commutes))
        bound.update((value, None) for value in ports if value is not None)
        del waiting[node]
    return steps


def _candidates(step: _Step, binding: Binding, root: Node) -> list[Node]:
    """The nodes that may stand for a further output: consumers of the link, or failing that any."""
    if step.link is None:
        nodes = root.graph.nodes
    else:
        nodes = list({user: None for user, _ in binding[step.link].uses})
    types = CONSTANT_TYPES if step.is_constant else {step.node.type}
    return [node for node in nodes if node.type in types]


def _has_two_operands(node: Node) -> bool:
    operands = _connected(node)
    return len(operands) == 2 and operands[0] is not operands[1]


def _connected(node: Node) -> Sequence[Value | None]:
    """A node's inputs, up to the last that is connected."""
    inputs = node.inputs
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    return inputs
