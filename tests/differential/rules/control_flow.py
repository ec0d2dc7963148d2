"""`If`, `Loop` and `Scan`, whose bodies grow by the same rules and read outer values."""

import numpy as np
from onnx import helper

from tests.differential.builder import rule
from tests.differential.cases import declared, free_names, initializer
from tests.differential.values import BOOL, FEEDS, I64, is_fixed, need

DEEPEST = 2


def formal(b, data):
    """An input of a body, with the data of its first turn."""
    return b.leaf([np.array(array, order="C") for array in data])


def grown(b, like, keeps_shape=True):
    """Add a few nodes. Give the latest value that can stand for `like`, and the latest of all."""
    b.grow(len(b.nodes) + b.between(1, 4))
    fitting = [
        value
        for value in b.pool[b.pool.index(like) :]
        if (value.dtype, value.rank) == (like.dtype, like.rank)
        and (value.shape == like.shape or not keeps_shape)
    ]
    return fitting[-1], b.pool[-1]


def body(b, inputs, outputs, with_sizes=True):
    """The subgraph that is being built. Constants are its own, or left to the outer graph."""
    made, results = {name for node in b.nodes for name in node.output}, []
    for value in outputs:
        is_own = value.name in made and value not in results
        results.append(value if is_own else b.add("Identity", value))
    # Those that were drawn for this body, and so have no reader outside it.
    first = min(int(name[1:]) for node in b.nodes for name in node.output)
    read = [b.values[name] for name in free_names(b.nodes, [])]
    own = [value for value in read if value.constant and int(value.name[1:]) > first]
    return helper.make_graph(
        b.nodes,
        "body",
        [declared(value, with_sizes or not value.rank) for value in inputs],
        [declared(value, with_sizes) for value in results],
        [*map(initializer, own)] if b.chance(0.5) else [],
    )


@rule(2)
def branch(b, x):
    need(b.depth < DEEPEST)
    if x.exact and x.is_filled and x.dtype.itemsize > 1 and b.chance(0.4):
        peak = b.reduce("ReduceMax", x, None, keepdims=0)
        condition = b.add("Less", peak, b.const(2, x.dtype))
    else:
        condition = b.tensor([1] * b.flag(), BOOL, constant=b.chance(0.2))
    keeps_shape, branches = b.chance(0.7), {}
    for name in "then_branch", "else_branch":
        with b.subgraph(x):
            branches[name] = body(b, [], grown(b, x, keeps_shape)[:1], with_sizes=False)
    b.add("If", condition, **branches)


@rule(2)
def loop(b, x):
    need(b.depth < DEEPEST)
    counter, going = (formal(b, [first] * FEEDS) for first in (np.int64(0), True))
    state, lengthens = formal(b, x.data), bool(x.rank) and b.chance(0.2)
    condition = b.maybe(b.const(True, BOOL) if b.chance(0.7) else b.tensor([], BOOL), 0.7)
    with b.subgraph(counter, state):
        if x.dtype != BOOL and b.chance(0.3):
            b.add("Add", state, b.cast(counter, x.dtype))
        next_state, latest = grown(b, state)
        if lengthens:  # as a cache does
            next_state = b.add("Concat", next_state, x, axis=b.axis(x))
        goes_on = going
        if condition and b.chance(0.4):
            goes_on = b.add("Less", counter, b.tensor([], I64, span=(0, 3)))
        collected = [latest] * b.flag()
        # After no turn, only sizes that the body states are defined for a collected output.
        is_stated = not lengthens and b.depth == 1 and all(map(is_fixed, latest.shape))
        graph = body(b, [counter, going, state], [goes_on, next_state, *collected], is_stated)
    most = b.tensor([], I64, span=(0, 5))
    always_runs = all(most.data) and (not condition or all(condition.data))
    need(always_runs or is_stated or not collected)
    b.add("Loop", most, condition, x, body=graph, outputs=1 + len(collected))


@rule(2)
def scan(b, x):
    axis = b.axis(x)
    need(b.depth < DEEPEST and x.dtype != BOOL and x.is_filled and max(x.shape[axis]) <= 9)
    item = formal(b, [array.take(0, axis) for array in x.data])
    start = b.tensor(item.shape, x.dtype)
    state = formal(b, start.data)
    with b.subgraph(item, state):
        outputs = grown(b, b.add(b.pick(["Add", "Max", "Sub"]), state, item))
        graph = body(b, [state, item], outputs, with_sizes=False)
    attributes = {
        "scan_input_axes": [axis],
        "scan_input_directions": [b.flag()],
        "scan_output_axes": [b.between(0, outputs[1].rank)],
        "scan_output_directions": [b.flag()],
    }
    b.add("Scan", start, x, body=graph, num_scan_inputs=1, outputs=2, **attributes)
