"""Recurrent layers that give every gate of every step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Dims
from ge.graph.dims import Unknown
from ge.ops import (
    FLOATS,
    INTEGERS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)
from ge.ops._library._composing import affine, positions
from ge.ops._library._numerics import sigmoid
from ge.ops._library.recurrent import Step, gru_cell, unrolled


class _Dynamic(Operator):
    """One direction of one layer. Every output has a row for each step."""

    widens = True

    x: Input
    direction: Attr[str]
    time_major: Attr[bool]

    def shapes(self, hidden: Dim) -> Dims:
        return (*self.shape_at_rank(self.x, 3)[:2], hidden)

    def run(
        self,
        step: Step,
        x: Array,
        initial: Sequence[Array | None],
        hidden: int,
        lengths: Array | None,
    ) -> tuple[Array, ...]:
        """The output, then all that `step` gives."""
        x = x if self.time_major else x.swapaxes(0, 1)
        zeros = np.zeros((x.shape[1], hidden), x.dtype)
        state = [zeros if given is None else given.reshape(zeros.shape) for given in initial]
        backward = self.direction == "REDIRECTIONAL"
        history, _ = unrolled(step, x, state, lengths, backward, len(self.node.outputs) - 1)
        history = history if self.time_major else history.swapaxes(1, 2)
        return history[0], *history


_DIRECTIONS = ("UNIDIRECTIONAL", "REDIRECTIONAL")


@operator
class DynamicRNN(_Dynamic):
    """An LSTM. `w` stacks the input's rows on the state's; its columns follow `gate_order`."""

    why_not_native = "The LSTM kernel does not keep the cell state of every step."

    device_only = (
        "wci",
        "wcf",
        "wco",
        "mask",
        "cell_type",
        "cell_depth",
        "use_peephole",
        "keep_prob",
        "num_proj",
        "activation",
    )

    x = Input(FLOATS)
    w = Input(like=x)
    b = Input(FLOATS)
    seq_length = OptionalInput(INTEGERS)
    init_h = OptionalInput(FLOATS)
    init_c = OptionalInput(FLOATS)
    wci = OptionalInput()
    wcf = OptionalInput()
    wco = OptionalInput()
    mask = OptionalInput()
    cell_type = Attr(str, default="LSTM")
    direction = Attr(str, default="UNIDIRECTIONAL", choices=_DIRECTIONS)
    cell_depth = Attr(int, default=1)
    use_peephole = Attr(bool, default=False)
    keep_prob = Attr(float, default=1.0)
    cell_clip = Attr(float, default=-1.0)
    num_proj = Attr(int, default=0)
    time_major = Attr(bool, default=True)
    activation = Attr(str, default="tanh")
    forget_bias = Attr(float, default=0.0)
    gate_order = Attr(str, default="ijfo", choices=("ijfo", "ifjo"))
    is_training = Attr(bool, default=True)
    y = Output(like=x)
    output_h = Output(like=x)
    output_c = Output(like=x)
    i = Output(like=x)
    j = Output(like=x)
    f = Output(like=x)
    o = Output(like=x)
    tanhc = Output(like=x)

    def infer(self) -> Dims:
        shape = self.shapes(hidden := self.shape_at_rank(self.w, 2)[1] // 4)
        self.same_shape(self.w.shape, (self.x.shape[2] + hidden, 4 * hidden), "w does not fit x")
        return shape

    def reference(
        self, x: Array, w: Array, b: Array, seq_length: Any, init_h: Any, init_c: Any
    ) -> tuple[Array, ...]:
        w, r = np.split(w, [x.shape[2]])

        def step(row: Array, state: Sequence[Array]) -> Sequence[Array]:
            gates = dict(zip(self.gate_order, np.split(row + state[0] @ r, 4, 1), strict=True))
            i, j, o = sigmoid(gates["i"]), np.tanh(gates["j"]), sigmoid(gates["o"])
            f = sigmoid(gates["f"] + self.forget_bias)
            c = f * state[1] + i * j
            c = np.clip(c, -self.cell_clip, self.cell_clip) if self.cell_clip > 0 else c
            return o * np.tanh(c), c, i, j, f, o, np.tanh(c)

        return self.run(step, x @ w + b, [init_h, init_c], len(r), seq_length)


@operator
class DynamicGRUV2(_Dynamic):
    """A GRU. The columns of both weights follow `gate_order`."""

    device_only = ("cell_depth", "keep_prob", "cell_clip", "num_proj", "activation")

    x = Input(FLOATS)
    weight_input = Input(like=x)
    weight_hidden = Input(like=x)
    bias_input = OptionalInput(FLOATS)
    bias_hidden = OptionalInput(FLOATS)
    seq_length = OptionalInput(INTEGERS)
    init_h = OptionalInput(FLOATS)
    direction = Attr(str, default="UNIDIRECTIONAL", choices=_DIRECTIONS)
    cell_depth = Attr(int, default=1)
    keep_prob = Attr(float, default=1.0)
    cell_clip = Attr(float, default=-1.0)
    num_proj = Attr(int, default=0)
    time_major = Attr(bool, default=True)
    activation = Attr(str, default="tanh")
    gate_order = Attr(str, default="zrh", choices=("zrh", "rzh"))
    reset_after = Attr(bool, default=True)
    is_training = Attr(bool, default=True)
    y = Output(like=x)
    output_h = Output(like=x)
    update = Output(like=x)
    reset = Output(like=x)
    new = Output(like=x)
    hidden_new = Output(like=x)

    def infer(self) -> Dims:
        shape = self.shapes(hidden := self.shape_at_rank(self.weight_hidden, 2)[0])
        for weight, rows in ((self.weight_input, self.x.shape[2]), (self.weight_hidden, hidden)):
            self.same_shape(weight.shape, (rows, 3 * hidden), f"{weight} does not fit")
        return shape

    def reference(
        self,
        x: Array,
        weight_input: Array,
        weight_hidden: Array,
        bias_input: Any,
        bias_hidden: Any,
        seq_length: Any,
        init_h: Any,
    ) -> tuple[Array, ...]:
        bias = np.zeros(weight_hidden.shape[1], x.dtype) if bias_hidden is None else bias_hidden
        order = 1 if self.gate_order == "zrh" else -1
        step = gru_cell(weight_hidden, bias, sigmoid, np.tanh, self.reset_after, order)
        rows = affine(x @ weight_input, None, bias_input)
        return self.run(step, rows, [init_h], len(weight_hidden), seq_length)

    def expand(
        self,
        op: Builder,
        x: Term,
        weight_input: Term,
        weight_hidden: Term,
        bias_input: Term | None,
        bias_hidden: Term | None,
        seq_length: Term | None,
        init_h: Term | None,
    ) -> tuple[Term, ...]:
        """`CommonGRU` finds the states, from which the gates of all steps follow at once."""
        if not self.reset_after or not isinstance(weight_hidden.shape[0], int):
            raise Unknown("a GRU of a fixed size that resets after the recurrent product")
        x = x if self.time_major else x.moveaxis(0, 1)
        (steps, batch, _), hidden = x.shape, weight_hidden.shape[0]
        is_backward, zero = self.direction == "REDIRECTIONAL", op.term(0, x.dtype)

        def by_gate(columns: Term | None) -> Term:
            columns = zero.broadcast_to(3 * hidden) if columns is None else columns.astype(x.dtype)
            gates = dict(zip(self.gate_order, columns.split(3), strict=True))
            return op.concat([gates[name] for name in "zrh"], -1)

        w, r, bias, recurrent_bias = map(
            by_gate, (weight_input, weight_hidden, bias_input, bias_hidden)
        )
        first = (
            zero.broadcast_to(1, batch, hidden)
            if init_h is None
            else init_h.astype(x.dtype).reshape(1, batch, hidden)
        )
        y = op.CommonGRU(
            x,
            w.moveaxis(0, 1)[None],
            r.moveaxis(0, 1)[None],
            op.concat([bias, recurrent_bias])[None],
            seq_length,
            first,
            direction="reverse" if is_backward else "forward",
            hidden_size=hidden,
            linear_before_reset=1,
        )[0][:, 0]
        time = positions(op, steps)[:, None, None]
        ends = op.term(steps) if seq_length is None else seq_length.astype(np.int64)[:, None]
        if is_backward:
            before = op.SelectV2(time + 1 < ends, op.concat([y, first])[1:], first)
        else:
            before = op.concat([first, y])[:steps]
        given, recalled = (x @ w + bias).split(3), (before @ r + recurrent_bias).split(3)
        update, reset = (op.Sigmoid(given[n] + recalled[n]) for n in range(2))
        gates = update, reset, op.Tanh(given[2] + reset * recalled[2]), recalled[2]
        results = y, y, *(op.SelectV2(time < ends, gate, 0) for gate in gates)
        return results if self.time_major else tuple(result.moveaxis(0, 1) for result in results)
