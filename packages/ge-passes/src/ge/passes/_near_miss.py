"""Saying why a pattern does not match at a node.

The first thing at which a search fails is often not the cause: with commutative operands it may
lie in the wrong branch. So this search goes on past each fault, at a cost, as an edit distance
does, and reports the faults of the alignment in which most of the pattern fits.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ge import ops
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, STRUCTURAL_TYPES, Node, Value
from ge.passes._comparison import by_position
from ge.passes._language import ONE_OF
from ge.passes._search import Entry, Search, State, is_commutative
from ge.passes._twins import are_twins, stands_for

if TYPE_CHECKING:
    from ge.passes._matcher import Matcher

_MOST_STEPS = 40  # for each operator of the pattern
_MOST_FAULTS = 4
_SPELLING = 0.3  # the cost of a twin, or of swapped operands


class NearMiss(NamedTuple):
    """The fields of a `MatchRefused`. The root is the last of the nodes."""

    nodes: list[Node]
    reason: str
    closeness: float
    inputs: Sequence[Value | None]
    constants: Mapping[Value, str]


def nearest_miss(
    matcher: Matcher, root: Node, entry: Entry, barred: Container[Node]
) -> NearMiss | None:
    """None if no operator of the pattern has its like here."""
    search, order = _TolerantSearch(matcher, root, barred), itertools.count()
    heap: list[tuple[float, int, int, State]] = []
    following, best, best_rank = search.start(entry), None, (False, 0.0)
    for _ in range(_MOST_STEPS * (len(matcher.operators) + 1)):
        for state in following:
            heapq.heappush(heap, (_cost(state), -len(state.taken), next(order), state))
        if not heap:
            break
        state, is_whole = heapq.heappop(heap)[-1], False
        if state.agenda:
            following = search.advance(state.copy())
        elif (further := search.next_output(state.copy())) is not None:
            following = further
        else:
            following, is_whole = [], search.finish(state) is not None
        rank = is_whole, _closeness(state)
        if state.faults and (best is None or rank > best_rank):
            best, best_rank = state, rank
    if best is None or not any(_fits(wanted, real) for real, wanted in best.taken.items()):
        return None
    nodes = [*(node for node in reversed(best.taken) if node is not root), root]
    reasons = "; and ".join(dict.fromkeys(reason for _, reason in best.faults))
    inputs = [best.binding.get(value) for value in matcher.placeholders]
    constants = {
        real: condition.name
        for value, conditions in matcher.conditions.items()
        for condition in conditions
        if condition.name and condition.constant
        if (real := best.binding.get(value)) is not None and real.constant is not None
    }
    return NearMiss(nodes, f"pattern {matcher.name!r}: {reasons}", best_rank[1], inputs, constants)


class _TolerantSearch(Search):
    def tolerates(self, state: State, cost: float, reason: str) -> bool:
        state.faults += ((cost, reason),)
        # The less has fitted so far, the less is worth forgiving.
        return len(state.faults) <= min(_MOST_FAULTS, len(state.taken) + 1)

    def commutes(self, state: State, wanted: Node, real: Node) -> State | None:
        if (allowed := super().commutes(state, wanted, real)) is not None:
            return allowed
        if is_commutative(wanted):
            remedy = "; add a pattern for that order, or use enable_commutative_match()"
        else:
            remedy = ""
        swapped, cost = state.copy(), _SPELLING if remedy else self.WIRING
        reason = f"the operands of {real} are swapped{remedy}"
        return swapped if self.tolerates(swapped, cost, reason) else None

    def other_operator(self, state: State, mine: Value, real: Value) -> list[State]:
        wanted, node = mine.node, real.node
        following: list[State] = []
        cost, reason = _weight(wanted), f"{node} is no {wanted.type}"
        if are_twins(node.type, wanted.type):
            remedy = "patterns match exact types"
            if stands_for(node.type, wanted.type):
                remedy += " without enable_twin_match()"
            cost, reason = _SPELLING, f"{node} is only a twin of {wanted.type}; {remedy}"
        is_operator = node.type not in STRUCTURAL_TYPES | CONSTANT_TYPES and node not in state.taken

        # It takes the place of the pattern's operator.
        if (edges := by_position(wanted, node)) is None:
            edges = [*zip(_tensors(wanted), _tensors(node), strict=False)]
            cost += self.WIRING * (len(_tensors(wanted)) != len(_tensors(node)))
        branch = state.copy()
        if is_operator and edges and self.tolerates(branch, cost, reason):
            following += self.bind(branch, wanted, node, edges)

        # It comes between the pattern's operator and its user.
        operands = _tensors(node)
        is_inner = is_operator and node is not self.root
        # Of several operands, as where a mask is added, follow only those that fit the pattern.
        accepts = self.matcher.comparison.accepts_type
        fitting = [value for value in operands if accepts(wanted.type, value.node.type)]
        for operand in () if not is_inner else operands if len(operands) == 1 else fitting:
            branch = state.copy()
            extra = f"{node} is not in the pattern, which has {wanted.type} there"
            branch.taken[node], branch.binding[mine] = None, operand
            branch.agenda.insert(0, (mine, node))
            following += [branch] * self.tolerates(branch, self.WIRING, extra)

        # It and its producer take the place together, as Reciprocal(Sqrt(x)) does that of Rsqrt(x).
        if is_inner and len(operands) == 1:
            inner, branch = operands[0].node, state.copy()
            pair = f"{reason}: the graph has {node.type} of {inner.type} there"
            if inner.type != wanted.type and (edges := by_position(wanted, inner)):
                branch.taken[inner] = None
                if self.tolerates(branch, _weight(wanted) + self.DETAIL, pair):
                    following += self.bind(branch, wanted, node, edges)

        # The graph lacks the pattern's operator.
        if node is not self.root and _tensors(wanted):
            branch = state.copy()
            lacking = f"{reason}: the graph has none there"
            if self.tolerates(branch, _weight(wanted) + self.DETAIL, lacking):
                following += [branch] * self.tie(branch, _tensors(wanted)[0], real, None)

        # Nothing from here on fits.
        state.faults += ((_weight_behind(mine, state) + _SPELLING, reason),)
        return [*following, state]


def _tensors(node: Node) -> list[Value]:
    return [value for value in node.inputs if value is not None and not value.is_constant]


def _cost(state: State) -> float:
    return sum(cost for cost, _ in state.faults)


def _fits(wanted: Node | None, real: Node) -> bool:
    return wanted is not None and (wanted.type == real.type or are_twins(real.type, wanted.type))


def _closeness(state: State) -> float:
    fitting = (real for real, wanted in state.taken.items() if _fits(wanted, real))
    return sum(map(_weight, fitting)) - _cost(state)


def _weight(node: Node) -> float:
    """Arithmetic is everywhere, so it says less about a place than other operators do."""
    operator = ops.find(node.type)
    is_arithmetic = operator and issubclass(operator, ops.Elementwise) and len(node.inputs) == 2
    return 1.0 if is_arithmetic else 1.5


def _weight_behind(value: Value, state: State) -> float:
    """Of the operators that `value` needs, up to the next choices, and that are not bound yet."""
    found: set[Node] = set()
    pending = [value.node]
    while pending:
        node = pending.pop()
        is_operator = node.type not in INPUT_TYPES | CONSTANT_TYPES | {ONE_OF}
        if is_operator and node not in found and node not in state.binding:
            found.add(node)
            pending += node.predecessors()
    return sum(map(_weight, found))
