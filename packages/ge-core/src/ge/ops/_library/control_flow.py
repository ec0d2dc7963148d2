"""Calls, branches and loops. A subgraph sees only what its node passes in."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph import Array, Dim, Graph, TensorType, Value, ValueType, dims
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    INTEGERS,
    Attr,
    DynamicInput,
    DynamicOutput,
    DynamicSubgraph,
    Input,
    Operator,
    Output,
    Subgraph,
    operator,
)
from ge.ops._library._growing import GrowingSequence
from ge.ops._library._subgraphs import Calls, erased, is_true, joined
from ge.ops._turn_limit import allowed_turns


class Branches(Calls):
    """The family that runs one of its subgraphs, once."""

    output = DynamicOutput()

    @property
    def taken(self) -> Graph:
        """The subgraph that every run takes. Raises `Unknown` if that depends on the run."""
        raise NotImplementedError

    def infer_types(self) -> Sequence[ValueType]:
        possible = list(self.node.subgraphs)
        with contextlib.suppress(Unknown):
            possible = [self.taken]
        types = [value.type for value in self.arguments]
        results, faults = [], []
        for graph in self.node.subgraphs:
            if len(graph.outputs) != len(self.node.outputs):
                counts = f"{len(graph.outputs)} outputs, not {len(self.node.outputs)}"
                raise ValueError(f"its subgraph {graph.name!r} has {counts}")
            try:
                found = self.infer_subgraph(graph, types, self.arguments)
            except GeError as fault:
                # The condition may be there to keep these very shapes out of the branch.
                self.infer_subgraph(graph, [*map(erased, types)])
                faults += [fault] * (graph in possible)
            else:
                results += [found] * (graph in possible)
        if not results:
            raise faults[0] if faults else ValueError("it has no branches")
        outer = self.outer_symbols()

        def size(a: Dim, b: Dim) -> Dim:
            return a if a == b and dims.symbols([a]) <= outer else dims.fresh()

        return [
            functools.reduce(lambda a, b: joined(a, b, size), column, column[0])
            for column in zip(*results, strict=True)
        ]


@operator
class PartitionedCall(Branches):
    """Runs `f` on `args`."""

    arguments = DynamicInput(mixed=True, name="args")
    config = Attr(str, default="")
    config_proto = Attr(str, default="")
    executor_type = Attr(str, default="")
    f = Subgraph()

    @property
    def taken(self) -> Graph:
        return self.f

    def reference(self, arguments: list[Any]) -> tuple[Any, ...]:
        return tuple(self.function(self.f)(arguments))


@operator
class If(Branches):
    """Runs one branch on `input`. A scalar `cond` is true unless 0; any other unless empty."""

    cond = Input()
    arguments = DynamicInput(mixed=True, name="input")
    then_branch = Subgraph()
    else_branch = Subgraph()

    @property
    def taken(self) -> Graph:
        holds = dims.product(self.cond.shape) if self.cond.rank else is_true(self.known(self.cond))
        return self.then_branch if holds else self.else_branch

    def reference(self, cond: Array, arguments: list[Any]) -> tuple[Any, ...]:
        branch = self.then_branch if is_true(cond) else self.else_branch
        return tuple(self.function(branch)(arguments))


@operator
class StatelessIf(If):
    """The same as `If`."""


@operator
class Case(Branches):
    """Runs branch number `branch_index` on `input`; the last one if there is no such branch."""

    branch_index = Input(INTEGERS)
    arguments = DynamicInput(mixed=True, name="input")
    branches = DynamicSubgraph()

    def _branch(self, index: int) -> Graph:
        return self.branches[index if 0 <= index < len(self.branches) else -1]

    @property
    def taken(self) -> Graph:
        return self._branch(self.integer("branch_index"))

    def reference(self, branch_index: Array, arguments: list[Any]) -> tuple[Any, ...]:
        return tuple(self.function(self._branch(branch_index.item()))(arguments))


class _Loops(Calls):
    """The outputs of `body` are its next inputs, and may change their shapes on the way."""

    body: Subgraph
    output = DynamicOutput()

    def _invariants(self, counters: int) -> list[Value | None]:
        """For each value that the body takes, its argument if the body only passes it on."""
        if len(self.body.outputs) != len(self.arguments):
            counts = f"{len(self.arguments)} values, but gives {len(self.body.outputs)}"
            raise ValueError(f"its body takes {counts}")
        invariants: list[Value | None] = [None] * counters
        for argument, result in zip(self.arguments, self.body.outputs, strict=True):
            while result.node.type == "Identity" and (source := result.node.inputs[0]):
                result = source
            passed = result.node.type == "Data" and self.parameter_index(result) == len(invariants)
            invariants.append(argument if passed else None)
        return invariants

    def _settled_types(self, counters: Sequence[ValueType] = ()) -> list[ValueType]:
        """The arguments' types, generalised until they also cover what the body makes of them."""
        invariants = self._invariants(len(counters))
        varying: set[Dim] = set()

        def size(before: Dim, after: Dim) -> Dim:
            if before != after and before not in varying:
                varying.add(before := dims.fresh())
            return before

        types = [value.type for value in self.arguments]
        while True:
            results = self.infer_subgraph(self.body, [*counters, *types], invariants)
            wider = [joined(a, b, size) for a, b in zip(types, results, strict=True)]
            if wider == types:
                return types
            types = wider


def _for_many_turns(argument: Any) -> Any:
    """A loop value in a form that no turn needs to copy in order to read it or append to it."""
    if isinstance(argument, list):
        return GrowingSequence(argument.copy())
    return np.asarray(argument, order="C") if isinstance(argument, np.ndarray) else argument


def _after_the_turns(values: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
    """Sequences become lists again, unless a loop around this one is still growing them."""
    return tuple(
        list(value)
        if isinstance(value, GrowingSequence) and not isinstance(argument, GrowingSequence)
        else value
        for value, argument in zip(values, arguments, strict=True)
    )


@operator
class While(_Loops):
    """Replaces `input` by what `body` makes of it, for as long as `cond` finds it true."""

    arguments = DynamicInput(mixed=True, name="input")
    parallel_iterations = Attr(int, default=10)
    cond = Subgraph()
    body = Subgraph()

    def infer_types(self) -> Sequence[ValueType]:
        types = self._settled_types()
        verdicts = self.infer_subgraph(self.cond, types, self._invariants(0))
        if len(verdicts) != 1 or not isinstance(verdicts[0], TensorType):
            raise ValueError("its subgraph cond must give one tensor")
        return types

    @functools.cached_property
    def _test(self) -> Callable[[Sequence[Any]], Any]:
        """`cond` as a function of the loop's values."""
        if counting := self._counting_parameters():  # the evaluator would take a third of a turn
            number, limit, flag = counting
            return lambda values: (
                values[flag].item() and values[number].item() < values[limit].item()
            )
        cond = self.function(self.cond)
        return lambda values: is_true(cond(values)[0])

    def _counting_parameters(self) -> list[int]:
        """Which values are `number`, `limit` and `flag`, if `cond` is `number < limit and flag`."""
        both = self.cond.outputs[0].node
        if len(self.cond.ops) != 2 or both.type != "LogicalAnd":
            return []
        less, flag = both.inputs
        operands = [*less.node.inputs, flag] if less and less.node.type == "Less" else []
        scalars = [
            x
            for x in operands
            if x and x.node.type == "Data" and isinstance(x.type, TensorType) and x.type.shape == ()
        ]
        return [*map(self.parameter_index, scalars)] if len(scalars) == 3 else []

    def reference(self, arguments: list[Any]) -> tuple[Any, ...]:
        goes_on, body = self._test, self.function(self.body)
        values = [*map(_for_many_turns, arguments)]
        # A body that an engine built may take the loop over.
        finish = getattr(self.built_subgraphs.get(self.body), "finish", None)
        for _ in allowed_turns():
            if not goes_on(values):
                break
            before, values = values, body(values)
            if finish and (final := finish(before, values)) is not None:
                return _after_the_turns(final, arguments)
        return _after_the_turns(values, arguments)


@operator
class StatelessWhile(While):
    """The same as `While`."""


@operator
class For(_Loops):
    """Runs `body` on a counter and `input`, counting from `start` up to `limit` by `delta`."""

    start = Input(INTEGERS)
    limit = Input(like=start)
    delta = Input(like=start)
    arguments = DynamicInput(mixed=True, name="input")
    body = Subgraph()

    def parameter_index(self, parameter: Value) -> int:
        index = super().parameter_index(parameter)
        return max(index + 1, 0) if "_parent_node_index" in parameter.node.attrs else index

    def argument_for(self, parameter: Value) -> Value | None:
        index = self.parameter_index(parameter) - 1
        return self.arguments[index] if 0 <= index < len(self.arguments) else None

    def infer_types(self) -> Sequence[ValueType]:
        self.scalar(self.start, self.limit, self.delta)
        return self._settled_types([TensorType(self.element_type("start"), ())])

    def reference(
        self, start: Array, limit: Array, delta: Array, arguments: list[Any]
    ) -> tuple[Any, ...]:
        if not delta:
            raise ValueError("delta must not be 0")
        body, values = self.function(self.body), [*map(_for_many_turns, arguments)]
        for counter in range(start.item(), limit.item(), delta.item()):
            values = body([np.array(counter, start.dtype), *values])
        return _after_the_turns(values, arguments)


@operator
class Switch(Operator):
    """Sends `data` down one of two paths, until a `Merge`. The compiler makes that a `Case`."""

    data = Input()
    pred = Input(BOOLS)
    output_false = Output(like=data)
    output_true = Output(like=data)

    def infer_types(self) -> Sequence[ValueType]:
        self.scalar(self.pred)
        return [self.data.type] * 2


@operator
class Merge(Operator):
    """The first of `x` that no `Switch` has cut off, and its position."""

    x = DynamicInput()
    y = Output(like=x)
    value_index = Output(dtype=np.int32)

    def infer_types(self) -> Sequence[ValueType]:
        merged = self.x[0].type
        for value in self.x[1:]:
            merged = joined(merged, value.type, lambda a, b: a if a == b else dims.fresh())
        return [merged, TensorType(np.dtype(np.int32), ())]
