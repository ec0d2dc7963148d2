"""Steps in which each element depends on the one before."""

from dataclasses import dataclass
from typing import ClassVar

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.math import sigmoid, tanh
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import F32, Index, Val, maximum, minimum, select
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step, block_of
from ge_engine_cpu._kernels.tiles import Accumulators, Tile
from ge_engine_cpu._tensors.formulas import Formula
from ge_engine_cpu._tensors.views import View, merge_axes


@dataclass(eq=False, kw_only=True)
class RunningSum(Step):
    """Along the last axis; or with `multiplies`, the running product."""

    x: View
    exclusive: bool
    multiplies: bool = False

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [self.x]

    @property
    def cycles(self) -> Dim:
        return self.out.size * 3

    def emit(self, k: Kernel) -> None:
        last = self.out.rank - 1
        for task in k.tasks(merge_axes(range(last), [self.out, self.x])):
            total = Variable(k.constant(int(self.multiplies), in_registers(self.x.dtype)))
            for place in k.range(0, k.size(self.x.shape[last])):
                site, before = Site(k, {**task, last: place}), total.value
                item = site.load(self.x)
                total.value = before * item if self.multiplies else before + item
                site.store(self.out, before if self.exclusive else total.value)


@dataclass(eq=False, kw_only=True)
class Recurrence(Step):
    """`out` is [time + states, direction, batch, hidden]: each step's h, then the last states.

    `inputs` is [direction, time, batch, gates * hidden], and `bias` [direction, gates * hidden]
    goes with the recurrent product. The formulas are over [direction, batch, hidden]. A task is one
    direction of a few sequences.
    """

    inputs: View
    weights: View  # panels of the recurrent weights
    bias: View
    tile: Tile
    first_states: list[Formula]
    ends: Formula
    first_is_backward: bool
    clip: float

    takes_epilogue = False
    gates: ClassVar[int]

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        """The next states, from each gate's share of the input and of the recurrent product."""
        raise NotImplementedError

    def clipped(self, x: Val) -> Val:
        return minimum(maximum(x, -self.clip), self.clip) if self.clip > 0 else x

    @property
    def sources(self) -> list[View]:
        read = (view for formula in (*self.first_states, self.ends) for view in formula.views)
        return [self.inputs, self.weights, self.bias, *read]

    @property
    def flops(self) -> Dim:
        return 2 * self.inputs.size * self.out.shape[3]

    @property
    def cycles(self) -> Dim:
        return self.flops // self.tile.lanes

    def emit(self, k: Kernel) -> None:
        (directions, steps, batch, _), tile = self.inputs.shape, self.tile
        time_count, gate_count = k.size(steps), self.weights.shape[1] * tile.width
        gates = k.scratch(F32, tile.rows * gate_count)
        with k.flushing_denormals():
            for task in k.tasks([(0, directions), (BLOCK, dims.ceil_div(batch, tile.rows))]):
                first, rows = block_of(k, task[BLOCK], batch, tile.rows)
                for row in k.range(0, rows):
                    self._begin(k, task[0], first + row)
                backward = (k.index(task[0]) + int(self.first_is_backward)).equals(1)
                for step in k.range(0, time_count):
                    self._multiply(k, task[0], first, rows, gates)
                    time = select(backward, k.index(time_count - 1 - step), step)
                    for row in k.range(0, rows):
                        self._advance(
                            k, task[0], time, first + row, gates + row * k.size(gate_count)
                        )

    def _state(self, k: Kernel, which: int, direction: Index, sequence: Index) -> Pointer:
        """A running state, which ends as the last."""
        return k.element(
            self.out, {0: k.size(self.inputs.shape[1] + which), 1: direction, 2: sequence}
        )

    def _begin(self, k: Kernel, direction: Index, sequence: Index) -> None:
        for start, mask in k.vectors(k.size(self.out.shape[3]), k.lanes):
            site = Site(k, {0: direction, 1: sequence, 2: start}, 2, mask)
            for which, first in enumerate(self.first_states):
                value = site.evaluate(first).splat(k.lanes)
                (self._state(k, which, direction, sequence) + start).store(value, mask)

    def _multiply(
        self, k: Kernel, direction: Index, first: Index, rows: Index, gates: Pointer
    ) -> None:
        tile, panel_count = self.tile, k.size(self.weights.shape[1])
        for numbers in tile.row_numbers(k, rows, self.out.shape[2]):
            left = [self._state(k, 0, direction, first + number) for number in numbers]
            for panel in k.range(0, panel_count):
                totals = Accumulators(k, tile, len(left))
                right = k.element(self.weights, {0: direction, 1: panel})
                totals.add_all(left, 1, right, k.size(self.out.shape[3]))
                totals.store(gates + panel * tile.width, panel_count * tile.width)

    def _advance(
        self, k: Kernel, direction: Index, time: Val, sequence: Index, gates: Pointer
    ) -> None:
        hidden = k.size(self.out.shape[3])
        given = k.element(self.inputs, {0: direction, 1: time, 2: sequence})
        y = k.element(self.out, {0: time, 1: direction, 2: sequence})
        bias = k.element(self.bias, {0: direction})
        states = [self._state(k, n, direction, sequence) for n in range(len(self.first_states))]
        running = time < Site(k, {0: direction, 1: sequence}).evaluate(self.ends)
        for start, mask in k.vectors(hidden, k.lanes):
            inputs, products, biases = (
                [(row + start + gate * hidden).load(k.lanes, mask) for gate in range(self.gates)]
                for row in (given, gates, bias)
            )
            old = [(state + start).load(k.lanes, mask) for state in states]
            new = self.cell(inputs, [*map(Val.__add__, products, biases)], old)
            (y + start).store(select(running, new[0], 0.0), mask)
            with k.when(running):
                for state, value in zip(states, new, strict=True):
                    (state + start).store(value, mask)


class Rnn(Recurrence):
    gates = 1

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        return [tanh(self.clipped(given[0] + recalled[0]))]


class Lstm(Recurrence):
    gates = 4

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        i, o, f, candidate = map(self.clipped, map(Val.__add__, given, recalled))
        c = sigmoid(f) * states[1] + sigmoid(i) * tanh(candidate)
        return [sigmoid(o) * tanh(c), c]


class Gru(Recurrence):
    """PyTorch's form, which resets after the recurrent product."""

    gates = 3

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        update, reset = (sigmoid(self.clipped(given[n] + recalled[n])) for n in range(2))
        candidate = tanh(self.clipped(given[2] + reset * recalled[2]))
        return [(1.0 - update) * candidate + update * states[0]]
