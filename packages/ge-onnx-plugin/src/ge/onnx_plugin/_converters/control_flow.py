"""`If`, `Loop` and `Scan`. A GE subgraph sees nothing outside it, so captures become inputs."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from ge.graph import (
    Graph,
    OptionalType,
    SequenceType,
    TensorType,
    Value,
    ValueType,
    dims,
    dtype_name,
)
from ge.onnx_plugin.conversion import Builder, Conversion, Results, converter
from ge.ops import axis_of

Step = Callable[[Builder, Value, list[Value], dict[str, Value]], tuple[Value | None, list[Value]]]
"""From the iteration's number, the state and the fixed values: whether to go on, and results."""


@converter("If")
def branch(c: Conversion) -> Results:
    bodies = [c.attrs["then_branch"], c.attrs["else_branch"]]
    if c.x.constant is not None:  # the other branch need not even make sense for these inputs
        return c.inline(bodies[0 if c.x.constant.item() else 1], [])
    captured, graphs = c.captures(*bodies), []
    for body, role in zip(bodies, ("then", "else"), strict=True):
        graph = Graph(f"{c.name}/{role}")
        inputs = {name: graph.add_input(value.type, name) for name, value in captured.items()}
        graph.set_outputs(c.inline(body, [], graph, inputs))
        graphs.append(graph)
    operands = [_scalar(c, c.x), list(captured.values())]
    count = len(c.proto.output)
    return c.node("If", operands, main=True, outputs=count, subgraphs=graphs).outputs


@converter("Loop")
def loop(c: Conversion) -> Results:
    body, condition = c.attrs["body"], c.optional(1)
    counted = c.optional(0) and not condition  # ONNX then ignores the body's condition

    def step(
        b: Builder, number: Value, state: list[Value], fixed: dict[str, Value]
    ) -> tuple[Value | None, list[Value]]:
        header = map(
            functools.partial(_at_declared_rank, b), (number, b.constant(True)), body.input
        )
        go_on, *results = c.inline(body, [*header, *state], b.graph, fixed)
        return None if counted else go_on, results

    state = [c.input(index) for index in range(2, len(c.inputs))]
    return _iterate(c, c.optional(0), condition, state, c.captures(body), step)


def _at_declared_rank(b: Builder, scalar: Value, declared: onnx.ValueInfoProto) -> Value:
    """A body may take its counter and its condition as vectors of one element."""
    is_vector = len(declared.type.tensor_type.shape.dim) == 1
    return b.op("Reshape", scalar, [1]) if is_vector else scalar


@converter("Scan", since=9)
def scan(c: Conversion) -> Results:
    inputs = [c.input(index) for index in range(len(c.inputs))]
    return _scan(c, c, inputs, c.captures(c.attrs["body"]))


@converter("Scan", until=8)
def scan_of_batches(c: Conversion) -> Results:
    """Every input has a batch axis in front: a scan for each sample."""
    if c.optional(0):
        raise NotImplementedError("sequence_lens in opset 8")
    captured = c.captures(c.attrs["body"])
    batches = {f"{c.name}/batch{i}": c.input(i) for i in range(1, len(c.inputs))}

    def step(
        b: Builder, number: Value, state: list[Value], fixed: dict[str, Value]
    ) -> tuple[None, list[Value]]:
        sample = [b.op("GatherV2", fixed[name], number, 0) for name in batches]
        return None, _scan(c, b, sample, {name: fixed[name] for name in captured})

    return _iterate(c, c.shape(c.input(1), 0, 1), None, [], captured | batches, step)


def _scan(
    c: Conversion, outer: Builder, inputs: list[Value], captured: dict[str, Value]
) -> list[Value]:
    body: onnx.GraphProto = c.attrs["body"]
    carried = len(inputs) - c.attrs["num_scan_inputs"]

    def setting(name: str, index: int) -> int:
        return c.attrs[name][index] if name in c.attrs else 0

    scanned = {}
    for index, x in enumerate(inputs[carried:]):
        axis = setting("scan_input_axes", index)
        backwards = setting("scan_input_directions", index) or setting("directions", index)
        scanned[f"{c.name}/scan{index}"] = outer.op("ReverseV2", x, [axis]) if backwards else x

    def step(
        b: Builder, number: Value, state: list[Value], fixed: dict[str, Value]
    ) -> tuple[None, list[Value]]:
        slices = (
            b.op("GatherV2", fixed[name], number, setting("scan_input_axes", index))
            for index, name in enumerate(scanned)
        )
        return None, c.inline(body, [*state, *slices], b.graph, fixed)

    # With the longest, inputs of unequal lengths fail in a Gather and are not silently cut short.
    lengths = (outer.size(x, setting("scan_input_axes", i)) for i, x in enumerate(inputs[carried:]))
    length = functools.reduce(functools.partial(outer.op, "Maximum"), lengths)
    axis_for = functools.partial(setting, "scan_output_axes")
    results = _iterate(outer, length, None, inputs[:carried], captured | scanned, step, axis_for)
    for index, y in enumerate(results[carried:]):
        if setting("scan_output_directions", index):
            results[carried + index] = outer.op("ReverseV2", y, [axis_for(index)])
    return results


def _iterate(
    outer: Builder,
    limit: Value | None,
    condition: Value | None,
    state: list[Value],
    fixed: dict[str, Value],
    step: Step,
    axis_for: Callable[[int], int] = lambda index: 0,
) -> list[Value]:
    """A `While` that gives the final state, then each further result of `step`, stacked.

    Its loop values are the number, the limit, the condition, the state, the fixed values and a
    sequence for each of those results.
    """
    header = [
        outer.constant(0, np.int64),
        _scalar(outer, limit) if limit else outer.constant(np.iinfo(np.int64).max, np.int64),
        _scalar(outer, condition) if condition else outer.constant(True),
    ]
    types = [_of_any_size(value.type) for value in state]
    while True:
        body, results = _body(outer.name, header, types, fixed, step)
        widened = [_admitting(old, new.type) for old, new in zip(types, results, strict=False)]
        if widened == types:
            break
        types = widened  # a rank changes between iterations, so convert again without it
    state = [*map(functools.partial(_told_of_its_elements, outer), state, results)]
    collected = [_empty_sequence(outer, item) for item in results[len(state) :]]
    values = [*header, *map(_wrapper(outer), types, state), *fixed.values(), *collected]

    b = Builder(Graph(f"{outer.name}/cond"), outer.name)
    number, last, go_on, *_ = [b.graph.add_input(value.type) for value in body.inputs]
    b.graph.set_outputs([b.op("LogicalAnd", b.op("Less", number, last), go_on)])

    graphs = [b.graph, body]
    node = outer.node("While", [values], main=True, outputs=len(values), subgraphs=graphs)
    finals = node.outputs[len(header) :]
    pairs = zip(finals[len(state) + len(fixed) :], results[len(state) :], strict=True)
    stacks = (_stacked(outer, *pair, axis_for(i), values) for i, pair in enumerate(pairs))
    return [*finals[: len(state)], *stacks]


def _body(
    name: str, header: list[Value], types: list[ValueType], fixed: dict[str, Value], step: Step
) -> tuple[Graph, list[Value]]:
    b = Builder(Graph(f"{name}/body"), f"{name}/body")
    number, limit, go_on = (b.graph.add_input(value.type) for value in header)
    state = [b.graph.add_input(value_type) for value_type in types]
    inner = {key: b.graph.add_input(value.type, key) for key, value in fixed.items()}
    condition, results = step(b, number, state, inner)
    if len(results) < len(state):
        raise ValueError(f"its body gives {len(results)} values for {len(state)} that it carries")
    grown = [
        b.op("OnnxSequenceInsert", b.graph.add_input(_sequence_of(item)), item)
        for item in results[len(state) :]
    ]
    header = [b.op("Add", number, 1), limit, _scalar(b, condition) if condition else go_on]
    b.graph.set_outputs([*header, *map(_wrapper(b), types, results), *inner.values(), *grown])
    return b.graph, results


def _wrapper(b: Builder) -> Callable[[ValueType, Value], Value]:
    """ONNX lets a body take an optional and give back its element."""

    def wrapped(wanted: ValueType, value: Value) -> Value:
        bare = isinstance(wanted, OptionalType) and not isinstance(value.type, OptionalType)
        return b.op("OnnxOptional", value) if bare else value

    return wrapped


def _of_any_size(value_type: Any) -> Any:
    if not isinstance(value_type, TensorType):
        return replace(value_type, element=_of_any_size(value_type.element))
    shape = value_type.shape and tuple(dims.fresh() for _ in value_type.shape)
    return TensorType(value_type.dtype, shape)


def _admitting(old: Any, new: Any) -> Any:
    """`old`, less its rank if `new` has another."""
    if not isinstance(new, TensorType):
        return _admitting(old, new.element)
    if not isinstance(old, TensorType):
        return replace(old, element=_admitting(old.element, new))
    if old.shape is None or (new.shape is not None and len(new.shape) == len(old.shape)):
        return old
    return TensorType(old.dtype, None)


def _sequence_of(item: Value) -> SequenceType:
    if not isinstance(item.type, TensorType):
        raise ValueError(f"its scan output {item} is no tensor")
    return SequenceType(item.type)


def _empty_sequence(b: Builder, item: Value) -> Value:
    attrs: dict[str, Any] = {"dtype": dtype_name(item.dtype)}
    if b.has_rank(item):
        attrs["element_shape"] = [size if isinstance(size, int) else -1 for size in item.shape]
    return b.op("OnnxSequenceEmpty", **attrs)


def _told_of_its_elements(b: Builder, initial: Value, result: Value) -> Value:
    """An empty sequence that the body adds to learns their shape, or the loop would lose it."""
    if (initial.node.type, result.node.type) == ("OnnxSequenceEmpty", "OnnxSequenceInsert"):
        return _empty_sequence(b, result.node.inputs[1] or initial)
    return initial


def _stacked(b: Builder, items: Value, item: Value, axis: int, arguments: list[Value]) -> Value:
    """The sequence `items` as one tensor, with the sizes of `item` even if no turn was taken.

    Inferring the loop has told `item` which of its sizes are fixed, or are those of `arguments`.
    """
    stack = b.op("OnnxConcatFromSequence", items, axis=axis, new_axis=True)
    if not (b.has_rank(stack) and b.has_rank(item)):
        return stack
    shown = {dim: (x, i) for x in arguments if b.has_rank(x) for i, dim in enumerate(x.shape)}
    wanted, place = list(item.shape), axis_of(axis, stack.rank)
    wanted.insert(place, stack.shape[place])
    if tuple(wanted) == stack.shape:
        return stack
    sizes = [
        dim if isinstance(dim, int) else b.size(*shown.get(dim, (stack, i)))
        for i, dim in enumerate(wanted)
    ]
    return b.op("Reshape", stack, b.op("Pack", sizes, N=len(sizes)), allowzero=1)


def _scalar(b: Builder, x: Value) -> Value:
    """ONNX takes any tensor of one element, where GE would ask whether it is empty."""
    return x if b.has_rank(x) and x.rank == 0 else b.op("Reshape", x, [])
