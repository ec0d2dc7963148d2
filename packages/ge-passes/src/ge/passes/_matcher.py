"""The matcher: a pattern, checked and prepared for the search."""

from __future__ import annotations

from collections.abc import Collection, Container, Hashable, Iterator, Sequence
from functools import cached_property

from ge import ops
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Node, Value
from ge.passes._comparison import Comparison
from ge.passes._conditions import Condition
from ge.passes._config import PatternMatcherConfig
from ge.passes._language import ONE_OF
from ge.passes._match import MatchResult
from ge.passes._search import Entry, Search
from ge.passes.pattern import Pattern


class Matcher:
    """Finds one pattern in a graph."""

    def __init__(self, pattern: Pattern, config: PatternMatcherConfig) -> None:
        graph = pattern.graph
        self.name, self.config, self.outputs = graph.name, config, graph.outputs
        self._pattern = pattern
        self._behind = _nodes_behind(self.outputs, through_choices=True)
        self.body = [node for node in graph.nodes if node in self._behind and node.type != ONE_OF]
        self.operators = [node for node in self.body if node.type not in CONSTANT_TYPES]
        by_index = {value.node.attrs["index"]: value for value in graph.inputs}
        self.placeholders = [by_index.get(i) for i in range(max(by_index, default=-1) + 1)]
        self.captures = [io.node.outputs[io.index] for io in pattern.get_captured_tensors()]
        self.conditions: dict[Value, list[Condition]] = {}
        for condition in pattern.conditions:
            self.conditions.setdefault(condition.value, []).append(condition)
        self.comparison = Comparison(config, self.conditions, pattern.attributes)
        self._check()
        entries = _entries(next(v for v in self.outputs if v.node in self._behind))
        self.entries = [entry for entry in entries if entry[-1].node.type not in INPUT_TYPES]
        """The alternatives for the first output, each of which goes once over the graph."""

    def may_match(self, types: Collection[str]) -> bool:
        """False if a graph of these operator types lacks one that every match needs."""
        needed = {node.type for node in _nodes_behind(self.outputs, through_choices=False)}
        return all(
            any(self.comparison.accepts_type(wanted, real) for real in types)
            for wanted in needed - CONSTANT_TYPES - {ONE_OF}
        )

    def matches(
        self, root: Node, entry: Entry, barred: Container[Node] = ()
    ) -> Iterator[MatchResult]:
        """Each way in which the pattern, avoiding `barred`, has its first output at `root`."""
        search = Search(self, root, barred)
        pending = search.start(entry)
        while pending:
            state = pending.pop()
            if state.agenda:
                pending += search.advance(state)[::-1]
            elif (further := search.next_output(state)) is not None:
                pending += further[::-1]
            elif (region := search.finish(state)) is not None:
                yield MatchResult(self, state.binding, region)

    def may_share(self, real: Node, a: Node, b: Node) -> bool:
        """Whether `real` may stand for both `a` and `b`, which must be one expression.

        By the published rules two nodes match two nodes, so without twin matching the model must
        have had two, which the compiler merged.
        """
        was_repeated = real.name in real.sources and len(real.sources) > 1
        return (self.config.twins or was_repeated) and self._expressions[a] == self._expressions[b]

    @cached_property
    def _expressions(self) -> dict[Node, int]:
        """A number for each node, which is the same for nodes that say the same."""
        numbers: dict[Hashable, int] = {}
        found: dict[Node, int] = {}
        graph = self._pattern.graph
        graph.sort()
        for node in graph.nodes:
            said: Hashable
            if node.type in CONSTANT_TYPES:
                value = node.outputs[0]
                named = [(c.name, c.elements) for c in self.conditions.get(value, ())]
                held = value.constant
                said = (value.type, None if held is None else held.tobytes(), *named)
            else:
                free = [item for (of, _), item in self._pattern.attributes.items() if of is node]
                said = repr((sorted(node.attrs.items()), free))
            operands = (value and (found[value.node], value.index) for value in node.inputs)
            found[node] = numbers.setdefault((node.type, said, *operands), len(numbers))
        return found

    def _check(self) -> None:
        def refuse(problem: str) -> ValueError:
            return ValueError(f"pattern {self.name!r} {problem}")

        if not self.body:
            raise refuse("has no output that an operator or a constant gives")
        for node in self.body:
            if node.has_control_edges or node.subgraphs:
                raise refuse(f"has control edges or subgraphs, at {node}")
            operator = ops.find(node.type)
            if operator and len(operator.prototype.dynamic_inputs) > 1:
                raise refuse(
                    f"has {node.type}, which takes several lists of tensors. Match it in a "
                    "DecomposePass, or in a FusionBasePass with SubgraphRewriter"
                )
        for value in (*self.captures, *self.outputs, *self.conditions):
            if self._behind.keys().isdisjoint([value.node, *(user for user, _ in value.uses)]):
                if value in self.conditions:
                    raise refuse(f"has a condition on {value.node}, which its result does not use")
                raise refuse(f"captures or returns {value.node}, which no matched node touches")


def _nodes_behind(outputs: Sequence[Value], through_choices: bool) -> dict[Node, None]:
    """The nodes that `outputs` depend on, but for placeholders."""
    found: dict[Node, None] = {}
    pending = [value.node for value in outputs]
    while pending:
        node = pending.pop()
        if node not in found and node.type not in INPUT_TYPES:
            found[node] = None
            if through_choices or node.type != ONE_OF:
                pending += node.predecessors()
    return found


def _entries(value: Value) -> list[Entry]:
    if value.node.type != ONE_OF:
        return [(value,)]
    return [(value, *rest) for choice in value.node.inputs if choice for rest in _entries(choice)]
