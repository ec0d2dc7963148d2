"""Loops whose turns run without Python.

A `While` qualifies if its condition is one native segment, and so is its body, but for appending to
sequences. Each result of the body then gets an array with a row for each of the next few turns. A
turn reads the rows that the one before it wrote, so the engine can run them all in one call.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ge import ops
from ge.engines import RunsLoops, Segment
from ge.graph import Array, Graph, Node, TensorType, Value
from ge.runtime._executor import Executor
from ge.runtime._partition import finds_size

_BATCH_BYTES = 1 << 20  # of rows for one call; a turn that writes more hardly notices Python
_FEWEST_TURNS, _MOST_TURNS = 64, 4096  # in one call
_ONE_BOOL = TensorType(np.dtype(bool), ())


@dataclass(frozen=True)
class NativeLoop:
    """The body of a `While`, which can also take over the loop; see `While.reference`."""

    body: Executor
    condition: Executor
    body_reads: list[int]  # for each input of the segment, which loop value it is
    condition_reads: list[int]
    carried: dict[int, int]  # for each loop value that changes, which output of the segment it gets
    appended: dict[int, int]  # likewise for each sequence that grows

    @classmethod
    def of(cls, loop: Node, executors: Mapping[Graph, Executor]) -> NativeLoop | None:
        """None if the loop does not qualify."""
        condition, body = loop.subgraphs
        if condition not in executors or body not in executors:
            return None
        op: Any = ops.bind(loop)
        if any(
            [*map(op.parameter_index, g.inputs)] != [*range(len(body.outputs))]
            for g in loop.subgraphs
        ):
            return None  # a subgraph leaves some of the loop's values out
        (test, *more), (turn, *rest) = executors[condition].segments(), executors[body].segments()
        if any(_finds_a_size(segment) for _, segment in (test, turn)):
            return None
        if more or not isinstance(turn[0], RunsLoops) or type(test[0]) is not type(turn[0]):
            return None
        if [*test[1].outputs] != [*condition.outputs] or condition.outputs[0].type != _ONE_BOOL:
            return None
        made = {value: number for number, value in enumerate(turn[1].outputs)}
        carried, appended = {}, {}
        for number, (before, after) in enumerate(zip(body.inputs, body.outputs, strict=True)):
            if after in made:
                carried[number] = made[after]
            elif (item := _appended_item(before, after)) and item in made:
                appended[number] = made[item]
            elif after is not before and not after.is_constant:
                return None
        others = sum(len(segment.nodes) for _, segment in rest) - len(appended)
        if others or not carried or {*carried.values(), *appended.values()} != {*made.values()}:
            return None
        reads = (
            [*map(g.inputs.index, s.inputs)] for g, s in ((body, turn[1]), (condition, test[1]))
        )
        return cls(executors[body], executors[condition], *reads, carried, appended)

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        return self.body.call(values)

    def finish(self, before: Sequence[Any], values: list[Any]) -> list[Any] | None:
        """Run the rest of the loop, given the values before and after one turn.

        Gives None, having done nothing, if a shape changed in that turn or its results are large.
        """
        if any(before[n].shape != values[n].shape for n in (*self.body_reads, *self.carried)):
            return None
        likes = {m: values[n] for n, m in self.carried.items()}
        likes |= {m: values[n][-1] for n, m in self.appended.items()}
        most = min(_BATCH_BYTES // max(sum(x.nbytes for x in likes.values()), 1), _MOST_TURNS)
        if most < 4:
            return None
        (turn, _), (test, _) = self.body.segments()[0], self.condition.segments()[0]
        assert isinstance(turn, RunsLoops)
        values, sizes = self.body.checked(values)
        test_sizes, done = self.condition.checked(values)[1], 0
        while True:
            wanted = min(max(done * 4, _FEWEST_TURNS), most)
            rows = [np.empty((wanted + 1, *likes[m].shape), likes[m].dtype) for m in sorted(likes)]
            for n, m in self.carried.items():
                rows[m][0] = values[n]
            read, tested = (
                [self._by_turn(n, values, rows) for n in reads]
                for reads in (self.body_reads, self.condition_reads)
            )
            done, ended = turn.run_turns(
                read, sizes, [x[1:] for x in rows], test, tested, test_sizes
            )
            for n, m in self.carried.items():
                values[n] = rows[m][done, ...]
            for n, m in self.appended.items():
                for number in range(1, done + 1):
                    values[n] = values[n].appended(rows[m][number, ...])
            if ended:
                return values

    def _by_turn(self, number: int, values: Sequence[Any], rows: Sequence[Array]) -> Array:
        """A loop value as each turn finds it."""
        if number in self.carried:
            return rows[self.carried[number]][:-1]
        return np.broadcast_to(values[number], (len(rows[0]) - 1, *values[number].shape))


def _appended_item(before: Value, after: Value) -> Value | None:
    """What the body appends to a sequence that it has no other use for."""
    if after.node.type != "OnnxSequenceInsert" or len(before.uses) != 1:
        return None
    sequence, item, *position = after.node.inputs
    return item if sequence is before and not any(position) else None


def _finds_a_size(segment: Segment) -> bool:
    """Whether a result's size depends on the data, and so may differ from turn to turn."""
    return any(finds_size(node) for node in segment.nodes)
