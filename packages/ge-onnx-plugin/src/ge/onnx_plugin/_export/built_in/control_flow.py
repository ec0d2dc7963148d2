"""Calls, branches and loops. An ONNX subgraph reads outer tensors by name."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ge.graph import Graph, TensorType, Value
from ge.onnx_plugin._export.rules import export_rule
from ge.onnx_plugin._export.writer import Writer
from ge.ops import families, library

_Branching: TypeAlias = families.Branches
_Looping: TypeAlias = library.While | library.For

_COUNTER, _FLAG = TensorType(np.dtype(np.int64), ()), TensorType(np.dtype(np.bool_), ())


@export_rule(library.PartitionedCall)
def call(w: Writer, op: library.PartitionedCall) -> list[str]:
    return _called(w, op, op.f, op.arguments)


@export_rule(library.If, library.StatelessIf)
def branch(w: Writer, op: library.If | library.StatelessIf) -> list[str]:
    return _chosen(w, op, [_truth(w, op.cond, w.tensor(op.cond))], op.node.subgraphs)


@export_rule(library.Case)
def case(w: Writer, op: library.Case) -> list[str]:
    index = w.shaped(op.branch_index, [], np.int64)
    tests = [w.Equal(index, np.int64(number)) for number in range(len(op.branches) - 1)]
    return _chosen(w, op, tests, op.branches)


@export_rule(library.While, library.StatelessWhile)
def while_loop(w: Writer, op: library.While | library.StatelessWhile) -> list[str]:
    def verdict(writer: Writer, values: Sequence[Any]) -> str:
        return _truth(writer, op.cond.outputs[0], _called(writer, op, op.cond, values)[0])

    def step(inner: Writer, number: str, values: list[str]) -> list[str]:
        results = _called(inner, op, op.body, values)
        return [verdict(inner, results), *results]

    return _loop(w, op, None, verdict(w, op.arguments), step, counters=0)


@export_rule(library.For)
def for_loop(w: Writer, op: library.For) -> list[str]:
    counts = w.Range(*(w.shaped(bound, []) for bound in (op.start, op.limit, op.delta)))

    def step(inner: Writer, number: str, values: list[str]) -> list[str]:
        results = _called(inner, op, op.body, [inner.Gather(counts, number), *values])
        return [inner.tensor(np.True_), *results]

    return _loop(w, op, w.Size(counts), np.True_, step, counters=1)


def _called(w: Writer, op: _Branching | _Looping, graph: Graph, values: Sequence[Any]) -> list[str]:
    return w.inline(graph, [w.tensor(values[op.parameter_index(x)]) for x in graph.inputs])


def _truth(w: Writer, condition: Value, tensor: str) -> str:
    if condition.rank:
        return w.Greater(w.Size(tensor), np.int64(0))
    return w.cast(tensor, bool)


def _chosen(w: Writer, op: _Branching, tests: Sequence[str], graphs: Sequence[Graph]) -> list[str]:
    """The first of `graphs` whose test holds, or else the last."""
    if not tests:
        return _called(w, op, graphs[0], op.arguments)
    types = [value.type for value in op.node.outputs]
    first = w.subgraph([], types, lambda inner, _: _called(inner, op, graphs[0], op.arguments))
    rest = w.subgraph([], types, lambda inner, _: _chosen(inner, op, tests[1:], graphs[1:]))
    return w.node("If", tests[:1], len(types), then_branch=first, else_branch=rest)


def _loop(
    w: Writer, op: _Looping, trips: str | None, first: Any, step: Any, counters: int
) -> list[str]:
    """Values that the body only passes on are captured instead of carried."""
    values = [w.tensor(argument) for argument in op.arguments]
    carried = [
        place
        for place, result in enumerate(op.body.outputs)
        if result.node.type != "Data" or op.parameter_index(result) != place + counters
    ] or [0]

    def updated(tensors: Sequence[str]) -> list[str]:
        changes = dict(zip(carried, tensors, strict=True))
        return [changes.get(place, value) for place, value in enumerate(values)]

    def write(inner: Writer, inputs: list[str]) -> list[str]:
        go_on, *results = step(inner, inputs[0], updated(inputs[2:]))
        return [go_on, *(results[place] for place in carried)]

    types = [op.node.outputs[place].type for place in carried]
    body = w.subgraph([_COUNTER, _FLAG, *types], [_FLAG, *types], write)
    operands = [trips, first, *(values[place] for place in carried)]
    return updated(w.node("Loop", operands, len(carried), body=body))
