"""Steps in which each element depends on the one before."""

from dataclasses import dataclass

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
    """Along the last axis."""

    x: View
    exclusive: bool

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
            total = Variable(k.constant(0, in_registers(self.x.dtype)))
            for place in k.range(0, k.size(self.x.shape[last])):
                site, before = Site(k, {**task, last: place}), total.value
                total.value = before + site.load(self.x)
                site.store(self.out, before if self.exclusive else total.value)


@dataclass(eq=False, kw_only=True)
class Lstm(Step):
    """`out` is [time + 2, direction, batch, hidden]: each step's h, then the last h and c.

    `inputs` is [direction, time, batch, 4 * hidden], for the gates i, o, f and the candidate. The
    three formulas are over [direction, batch, hidden]. A task is one direction of a few sequences.
    """

    inputs: View
    weights: View  # panels of the recurrent weights
    tile: Tile
    first_h: Formula
    first_c: Formula
    ends: Formula
    first_is_backward: bool
    clip: float

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [
            self.inputs,
            self.weights,
            *self.first_h.views,
            *self.first_c.views,
            *self.ends.views,
        ]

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
        """The running h (0) or c (1), which ends as the last."""
        return k.element(
            self.out, {0: k.size(self.inputs.shape[1] + which), 1: direction, 2: sequence}
        )

    def _begin(self, k: Kernel, direction: Index, sequence: Index) -> None:
        for start, mask in k.vectors(k.size(self.out.shape[3]), k.lanes):
            site = Site(k, {0: direction, 1: sequence, 2: start}, 2, mask)
            for which, first in enumerate((self.first_h, self.first_c)):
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
        h, c = (self._state(k, which, direction, sequence) for which in range(2))
        running = time < Site(k, {0: direction, 1: sequence}).evaluate(self.ends)
        for start, mask in k.vectors(hidden, k.lanes):
            places = [start + gate * hidden for gate in range(4)]
            sums = [
                (given + p).load(k.lanes, mask) + (gates + p).load(k.lanes, mask) for p in places
            ]
            i, o, f, candidate = (
                minimum(maximum(x, -self.clip), self.clip) if self.clip > 0 else x for x in sums
            )
            new_c = sigmoid(f) * (c + start).load(k.lanes, mask) + sigmoid(i) * tanh(candidate)
            new_h = sigmoid(o) * tanh(new_c)
            (y + start).store(select(running, new_h, 0.0), mask)
            with k.when(running):
                (h + start).store(new_h, mask)
                (c + start).store(new_c, mask)
