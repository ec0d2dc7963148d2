"""The matcher against a search by brute force, and rewriting against the reference evaluator."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from ge.es import all as op
from ge.passes import PatternMatcherConfigBuilder
from tests.passes.harness import apply, assert_same_results, rule, trace

ARITY = {"Tanh": 1, "Add": 2, "Sub": 2}
INPUTS = 2


@st.composite
def programs(draw, most):
    """Steps, each of a type and the numbers of earlier values; and the numbers of the outputs."""
    steps = []
    for count in range(INPUTS, INPUTS + draw(st.integers(1, most))):
        type = draw(st.sampled_from(sorted(ARITY)))
        steps.append((type, [draw(st.integers(0, count - 1)) for _ in range(ARITY[type])]))
    results = range(INPUTS, INPUTS + len(steps))
    used = {operand for _, operands in steps for operand in operands}
    also = draw(st.sets(st.sampled_from(results), max_size=2))
    return steps, [number for number in results if number not in used or number in also]


@st.composite
def cases(draw):
    """A pattern, and a graph that has it at least once, before and after other steps."""
    sought, (steps, _) = draw(programs(3)), draw(programs(3))
    for part, _ in sought, draw(programs(2)), sought:
        count = INPUTS + len(steps)
        feeds = [draw(st.integers(0, count - 1)) for _ in range(INPUTS)]
        number = [*feeds, *range(count, count + len(part))]
        steps = steps + [(type, [number[i] for i in operands]) for type, operands in part]
    used = {operand for _, operands in steps for operand in operands}
    return sought, (steps, [n for n in range(INPUTS, INPUTS + len(steps)) if n not in used])


def as_function(program):
    def function(a, b):
        values = [a, b]
        for type, operands in program[0]:
            values.append(getattr(op, type)(*(values[i] for i in operands)))
        return [values[i] for i in program[1]]

    return function


def brute_force(sought, program, commutative):
    """Every assignment of distinct steps to the pattern's that obeys the matching rules."""
    (wanted, declared), (steps, outputs) = sought, program
    numbered = dict(enumerate(steps, INPUTS))
    choices = [[n for n in numbered if numbered[n][0] == type] for type, _ in wanted]
    for chosen in itertools.product(*choices):
        if len(set(chosen)) < len(chosen):
            continue
        outside = {i for n in numbered if n not in chosen for i in numbered[n][1]} | set(outputs)
        if any(n in outside and i not in declared for i, n in enumerate(chosen, INPUTS)):
            continue
        orders = [(1, -1) if commutative and type == "Add" else (1,) for type, _ in wanted]
        for order in itertools.product(*orders):
            bound = dict(enumerate(chosen, INPUTS))
            edges = [
                pair
                for (_, operands), n, way in zip(wanted, chosen, order, strict=True)
                for pair in zip(operands, numbered[n][1][::way], strict=True)
            ]
            wired = all(bound.setdefault(mine, real) == real for mine, real in edges)
            if wired and not any(bound.get(i) in chosen for i in range(INPUTS)):
                yield chosen


@settings(max_examples=150)
@given(cases(), st.booleans())
def test_the_matcher_finds_exactly_what_brute_force_finds(case, commutative):
    (sought, program), found = case, set()

    def note(match):
        names = [node.name for node in match.get_matched_nodes()]
        found.add(tuple(INPUTS + int(name.partition("_")[2]) for name in names))
        return False

    config = PatternMatcherConfigBuilder().enable_commutative_match() if commutative else None
    apply(trace(as_function(program)), rule(as_function(sought), None, note, config))
    assert found == set(brute_force(sought, program, commutative))


@settings(max_examples=150)
@given(cases())
def test_an_equivalent_replacement_keeps_the_results_and_makes_no_cycle(case):
    sought, program = case
    used = sorted({i for _, operands in sought[0] for i in operands if i < INPUTS})

    def entangled(a, b):
        """Each output depends on every input, which is the worst case for cycles."""
        nothing = sum(op.ZerosLike((a, b)[i]) for i in used)
        return [value + nothing for value in as_function(sought)(a, b)]

    graph = trace(as_function(program))
    assert_same_results(graph, apply(graph, rule(as_function(sought), entangled)).graph)
