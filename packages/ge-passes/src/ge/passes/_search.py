"""The steps of a search for a pattern at one node.

It starts at the first output and follows edges backwards, breadth first. It branches over the
order of commutative operands, over alternatives, and over the nodes that may give a further output.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ge import ops
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Node, Value
from ge.passes._comparison import Edges, same_constant
from ge.passes._conditions import Check, violation
from ge.passes._language import ONE_OF
from ge.passes._region import Region

if TYPE_CHECKING:
    from ge.passes._matcher import Matcher

Binding: TypeAlias = dict[Node | Value | str | None, Any]
"""What each node, value and name of the pattern stands for, as far as it is bound."""

Entry: TypeAlias = tuple[Value, ...]
"""An output of a pattern, then each alternative taken on the way to an operator's result."""


@dataclass(slots=True)
class State:
    """One branch of the search."""

    binding: Binding
    taken: dict[Node, Node | None]
    """The pattern's node for each real operator. None for one that a near miss passes over."""
    agenda: list[tuple[Value, Node | None]]
    """Bound values of the pattern whose producers are yet to be compared, with their real user."""
    checks: list[Check]
    faults: tuple[tuple[float, str], ...] = ()
    """What does not fit, each with its cost. Only the search for a near miss goes on with any."""

    def copy(self) -> State:
        return State(
            dict(self.binding), dict(self.taken), list(self.agenda), list(self.checks), self.faults
        )


class Search:
    """Each step takes a state, which it may change, and gives those that follow, the best first."""

    DETAIL, WIRING = 0.4, 1.0
    """The cost of a wrong constant, attribute or condition, and of a wrong edge."""

    def __init__(self, matcher: Matcher, root: Node, barred: Container[Node]) -> None:
        self.matcher, self.root, self._barred = matcher, root, barred

    def tolerates(self, state: State, cost: float, reason: str) -> bool:
        """Something does not fit. Say whether to go on regardless."""
        return False

    def other_operator(self, state: State, mine: Value, real: Value) -> list[State]:
        """`real` comes from another operator than the pattern has."""
        return []

    def commutes(self, state: State, wanted: Node, real: Node) -> State | None:
        """A copy of `state` in which to try two operands the other way round, if they may be."""
        return state.copy() if self.matcher.config.commutative and is_commutative(wanted) else None

    def start(self, entry: Entry) -> list[State]:
        state, index = State({None: None}, {}, [], []), entry[-1].index
        if index >= len(self.root.outputs):
            return []
        for value in entry:
            if not self.tie(state, value, self.root.outputs[index], None):
                return []
        del state.agenda[:-1]  # the choices are made
        return [state]

    def advance(self, state: State) -> list[State]:
        """Compare the producer of the first value on the agenda."""
        mine, user = state.agenda.pop(0)
        wanted, real = mine.node, state.binding[mine]
        if wanted.type == ONE_OF:
            branches = [(state.copy(), choice) for choice in wanted.inputs]
            return [branch for branch, choice in branches if self.tie(branch, choice, real, user)]
        comparison = self.matcher.comparison
        if wanted.type in CONSTANT_TYPES:
            problem = comparison.constant(mine, real, user)
            if real.is_constant:
                state.binding[wanted] = real.node
            fits = not problem or self.tolerates(state, self.DETAIL, f"{real.node} {problem}")
            return [state] if fits else []
        if wanted in state.binding:  # through another of its outputs
            return [state]
        if real.node in self._barred:
            return []
        if not comparison.accepts_type(wanted.type, real.node.type):
            return self.other_operator(state, mine, real)
        waiting = len(state.checks)
        problem, edges = comparison.operator(wanted, real.node, state.binding, state.checks)
        for i in range(waiting, len(state.checks)):
            check = state.checks[i]
            state.checks[i] = check._replace(complaint=f"{real.node} {check.complaint}")
        cost = self.WIRING if edges is None else self.DETAIL
        if problem and not self.tolerates(state, cost, f"{real.node} {problem}"):
            return []
        return self.bind(state, wanted, real.node, edges or ())

    def bind(self, state: State, wanted: Node, real: Node, edges: Edges) -> list[State]:
        """Let `real` stand for `wanted`, and put their operands on the agenda."""
        other = state.taken.setdefault(real, wanted)
        if other is not wanted and not (other and self.matcher.may_share(real, other, wanted)):
            return []
        state.binding[wanted] = real
        for mine, theirs in zip(wanted.outputs, real.outputs, strict=False):
            if state.binding.get(mine) is not theirs and not self.tie(state, mine, theirs, None):
                return []
        swapped = None
        if len(edges) == 2 and edges[0][1] is not edges[1][1]:
            swapped = self.commutes(state, wanted, real)
        following = [state] if self._tie_all(state, edges, real) else []
        if swapped is not None:
            (first, left), (second, right) = edges
            following += [swapped] * self._tie_all(swapped, [(first, right), (second, left)], real)
        return following

    def _tie_all(self, state: State, edges: Edges, user: Node) -> bool:
        for mine, theirs in edges:  # noqa: SIM110 - `all` costs a tenth of a search
            if not self.tie(state, mine, theirs, user):
                return False
        return True

    def tie(self, state: State, mine: Value | None, real: Value | None, user: Node | None) -> bool:
        """Let `real`, an operand of `user`, stand for a value of the pattern."""
        binding = state.binding
        if mine is None or real is None:
            return mine is real or self.tolerates(state, self.WIRING, f"{user} has other inputs")
        if (known := binding.get(mine)) is not None:
            if known is real or (self.matcher.config.twins and same_constant(known, real)):
                return True
            reason = f"is not wired as in the pattern: it has {real} where {known} should be"
            return self.tolerates(state, self.WIRING, f"{user or real.node} {reason}")
        binding[mine] = real
        if mine.node.type not in INPUT_TYPES:
            state.agenda.append((mine, user))
        for condition in self.matcher.conditions.get(mine, ()):
            problem = violation(condition, real, binding, state.checks)
            if problem and not self.tolerates(state, self.DETAIL, problem):
                return False
        return True

    def next_output(self, state: State) -> list[State] | None:
        """The ways to bind a further output of the pattern; None if all are bound."""
        outputs, binding = self.matcher.outputs, state.binding
        missing = [v for v in outputs if v not in binding and v.node.type not in INPUT_TYPES]
        if not missing:
            return None
        reached = ((value, self._reachable(value, state.binding)) for value in missing)
        mine, found = next((pair for pair in reached if pair[1] is not None), (missing[0], None))
        if found is None:  # it shares no tensor with what is bound
            found = [value for node in self.root.graph.nodes for value in node.outputs]
            found = [value for value in found if self._may_give(mine, value)]
        branches = [(state.copy(), real) for real in dict.fromkeys(found)]
        states = [branch for branch, real in branches if self.tie(branch, mine, real, None)]
        if not states and self.tolerates(state, self.WIRING, f"no {mine.node.type} goes with it"):
            state.binding[mine] = None
            return [state]
        return states

    def _may_give(self, mine: Value, real: Value) -> bool:
        if mine.node.type == ONE_OF:
            return True
        accepts = self.matcher.comparison.accepts_type
        return mine.index == real.index and accepts(mine.node.type, real.node.type)

    def _reachable(self, mine: Value | None, binding: Binding) -> list[Value] | None:
        """The real values that may stand for `mine`, found forwards from what is bound, if any."""
        if mine is None or mine in binding:
            return None if binding[mine] is None else [binding[mine]]
        ways = [self._reachable(operand, binding) for operand in mine.node.inputs]
        known = [way for way in ways if way is not None]
        if mine.node.type == ONE_OF:
            return [value for way in known for value in way] if len(known) == len(ways) else None
        if not known:
            return None
        narrowest = min(known, key=lambda way: sum(len(value.uses) for value in way))
        users = {user: None for value in narrowest for user, _ in value.uses}
        return [value for user in users for value in user.outputs if self._may_give(mine, value)]

    def finish(self, state: State) -> Region | None:
        """The region of a state in which all is bound, if it can be replaced."""
        binding, matcher = state.binding, self.matcher
        for check in state.checks:
            if state.faults and not check.can_run(binding):
                continue
            problem = check.problem(binding)
            if problem and not self.tolerates(state, self.DETAIL, problem):
                return None
        region = Region(
            self.root.graph,
            {binding[node]: None for node in matcher.operators if node in binding},
            list(map(binding.get, matcher.placeholders)),
            [value for value in map(binding.get, matcher.outputs) if value is not None],
        )
        # What a fault left unmatched may well be the outside user.
        leak = None if state.faults else region.leak()
        return region if leak is None or self.tolerates(state, self.DETAIL / 2, leak) else None


def is_commutative(node: Node) -> bool:
    declared = ops.find(node.type)
    return declared is not None and declared.commutative
