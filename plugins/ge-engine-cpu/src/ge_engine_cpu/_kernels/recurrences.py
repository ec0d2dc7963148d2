"""RNN, LSTM and GRU: the walk through time, after one product has dealt with all the inputs.

The recurrent weights lie in panels (`tiles.py`). A task is one direction of a register tile's worth
of sequences, so no thread waits for another between time steps. Its loops, from the outermost:

    time step
      panel of the weights: the tile's states times that panel, into scratch memory
      sequence, then vector of its state: the cell
"""

from dataclasses import dataclass
from typing import ClassVar

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.math import sigmoid, tanh
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import F32, Index, Val, maximum, minimum, select
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step
from ge_engine_cpu._kernels.tiles import Accumulators, Tile
from ge_engine_cpu._tensors.formulas import Formula
from ge_engine_cpu._tensors.views import View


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
    peepholes: View | None = None  # [direction, 3 * hidden]

    takes_epilogue = False
    gates: ClassVar[int]

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        """The next states, from each gate's share of the input and of the recurrent product.

        Any peepholes follow the old states.
        """
        raise NotImplementedError

    def clipped(self, x: Val) -> Val:
        return minimum(maximum(x, -self.clip), self.clip) if self.clip > 0 else x

    @property
    def sources(self) -> list[View]:
        read = (view for formula in (*self.first_states, self.ends) for view in formula.views)
        return [self.inputs, self.weights, self.bias, *filter(None, [self.peepholes]), *read]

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
                first, rows = tile.extent(k, task[BLOCK] * tile.rows, batch)
                for row in k.range(0, rows):
                    self._begin(k, task[0], first + row)
                backward = (k.index(task[0]) + int(self.first_is_backward)).equals(1)
                for step in k.range(0, time_count):
                    time = select(backward, k.index(time_count - 1 - step), step)
                    self._recall(k, task[0], time, first, rows, gates)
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

    def _recall(
        self, k: Kernel, direction: Index, time: Val, first: Index, rows: Index, gates: Pointer
    ) -> None:
        """Write each sequence's recurrent products to a row of `gates`."""
        states = self._state(k, 0, direction, first), k.size(self.out.strides[2])
        self._multiply(k, direction, states, rows, gates, (0, k.size(self.weights.shape[1])))

    def _multiply(
        self,
        k: Kernel,
        direction: Index,
        states: tuple[Pointer, Index],
        rows: Index,
        gates: Pointer,
        panels: tuple[Index, Index],
    ) -> None:
        """`states`, given as their start and the stride of their rows, times a range of panels."""
        tile, panel_count, (start, stride) = self.tile, k.size(self.weights.shape[1]), states
        for numbers in tile.row_numbers(k, rows, self.out.shape[2]):
            left = [start + number * stride for number in numbers]
            for panel in k.range(*panels):
                totals = Accumulators(k, tile, len(left))
                right = k.element(self.weights, {0: direction, 1: panel})
                totals.add_all(left, 1, right, k.size(self.out.shape[3]))
                totals.store(totals.rows_at(gates + panel * tile.width, panel_count * tile.width))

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
            if self.peepholes is not None:
                own = k.element(self.peepholes, {0: direction}) + start
                old += [(own + gate * hidden).load(k.lanes, mask) for gate in range(3)]
            new = self.cell(inputs, [*map(Val.__add__, products, biases)], old)
            (y + start).store(select(running, new[0], 0.0), mask)
            with k.when(running):
                for state, value in zip(states, new, strict=True):
                    (state + start).store(value, mask)


class Rnn(Recurrence):
    """One gate, through tanh."""

    gates = 1

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        return [tanh(self.clipped(given[0] + recalled[0]))]


@dataclass(eq=False, kw_only=True)
class Lstm(Recurrence):
    """Gates in ONNX's order: input, output, forget, cell."""

    input_forget: bool = False  # whether it forgets just as much as it lets in

    gates = 4

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        sums, (_, c, *peepholes) = [*map(Val.__add__, given, recalled)], states

        def gate(number: int, c: Val) -> Val:
            x = sums[number] + peepholes[number] * c if peepholes else sums[number]
            return sigmoid(self.clipped(x))

        lets_in = gate(0, c)
        keeps = 1.0 - lets_in if self.input_forget else gate(2, c)
        c = keeps * c + lets_in * tanh(self.clipped(sums[3]))
        return [gate(1, c) * tanh(c), c]


class Gru(Recurrence):
    """PyTorch's form, which resets after the recurrent product."""

    gates = 3
    resets_after: ClassVar[bool] = True

    def cell(self, given: list[Val], recalled: list[Val], states: list[Val]) -> list[Val]:
        update, reset = (sigmoid(self.clipped(given[n] + recalled[n])) for n in range(2))
        remembered = reset * recalled[2] if self.resets_after else recalled[2]
        candidate = tanh(self.clipped(given[2] + remembered))
        return [(1.0 - update) * candidate + update * states[0]]


class ResetFirstGru(Gru):
    """ONNX's default form, in which the last gate's product is of the state after its reset."""

    resets_after = False

    def _recall(
        self, k: Kernel, direction: Index, time: Val, first: Index, rows: Index, gates: Pointer
    ) -> None:
        tile, hidden, panels = self.tile, self.out.shape[3], self.weights.shape[1]
        assert isinstance(hidden, int) and isinstance(panels, int)
        stride, cut = panels * tile.width, 2 * hidden
        states = self._state(k, 0, direction, first), k.size(self.out.strides[2])
        self._multiply(k, direction, states, rows, gates, (0, -(-cut // tile.width)))
        # The panel with the cut has both kinds of column, so the second product goes elsewhere.
        after_reset, late = (k.scratch(F32, tile.rows * size) for size in (hidden, stride))
        bias = k.element(self.bias, {0: direction})
        for row in k.range(0, rows):
            given = k.element(self.inputs, {0: direction, 1: time, 2: first + row})
            for start, mask in k.vectors(hidden, k.lanes):
                a, b, c = (
                    (part + hidden + start).load(k.lanes, mask)
                    for part in (given, gates + row * stride, bias)
                )
                state = (self._state(k, 0, direction, first + row) + start).load(k.lanes, mask)
                reset = sigmoid(self.clipped(a + (b + c)))
                (after_reset + row * hidden + start).store(reset * state, mask)
        self._multiply(k, direction, (after_reset, hidden), rows, late, (cut // tile.width, panels))
        for row in k.range(0, rows):
            for start, mask in k.vectors(hidden, k.lanes):
                place = row * stride + cut + start
                (gates + place).store((late + place).load(k.lanes, mask), mask)
