"""The fused cells of TensorFlow 1's recurrent layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.ops import Term
from ge_tensorflow._building import Builder
from ge_tensorflow._control_flow import Operand, loop
from ge_tensorflow._tensor_lists import TensorList
from ge_tensorflow.conversion import Conversion, Results, converter

_LSTM_OUTPUTS = ["i", "cs", "f", "o", "ci", "co", "h"]


def _lstm_step(c: Conversion, b: Builder, inputs: Sequence[Any]) -> list[Term]:
    """One step of the node `c`, added by `b`. The results are those of `_LSTM_OUTPUTS`."""
    x, cell, hidden, weights, *peepholes, bias = map(b.term, inputs)
    is_v2 = c.type.endswith("V2")
    i, candidate, f, o = b.BiasAdd(b.MatMul(b.concat([x, hidden], 1), weights), bias).split(4)
    if is_v2:
        candidate, f = f, candidate
    peeps = c.attrs.get("use_peephole", False)
    if peeps:
        i, f = i + cell * peepholes[0], f + cell * peepholes[1]
    i, candidate = b.Sigmoid(i), b.Tanh(candidate)
    f = b.Sigmoid(f if is_v2 else f + c.attrs.get("forget_bias", 1.0))
    cell = candidate * i + cell * f
    if (limit := c.attrs.get("cell_clip", 0.0 if is_v2 else 3.0)) > 0:
        cell = b.ClipByValue(cell, -limit, limit)
    o, squashed = b.Sigmoid(o + cell * peepholes[2] if peeps else o), b.Tanh(cell)
    return [i, cell, f, o, candidate, squashed, squashed * o]


@converter("LSTMBlockCell", outputs=_LSTM_OUTPUTS)
def lstm_cell(c: Conversion) -> Results:
    return _lstm_step(c, c, c.inputs)


@converter("BlockLSTM", "BlockLSTMV2", outputs=_LSTM_OUTPUTS)
def lstm(c: Conversion) -> Results:
    """The steps from `seq_len_max` on are zeros."""
    steps, x, cell, hidden, *parameters = c.inputs
    empty = TensorList(x.dtype, cell.shape, c.size(x, 0).value)

    def goes_on(b: Builder, state: Sequence[Operand]) -> list[Operand]:
        return [b.Less(state[0], steps).value]

    def step(b: Builder, state: Sequence[Any]) -> list[Operand]:
        time, cell, hidden, *lists = state
        results = _lstm_step(c, b, [b.GatherV2(x, time, 0), cell, hidden, *parameters])
        pairs = zip(lists, results, strict=True)
        lists = [own.with_item(b, b.term(time), result) for own, result in pairs]
        return [b.Add(time, 1).value, results[1].value, results[-1].value, *lists]

    start = [c.constant(0, np.int64).value, cell.value, hidden.value]
    last: list[Any] = loop(c, [*start, *[empty] * len(_LSTM_OUTPUTS)], goes_on, step)
    return [own.stacked(c) for own in last[len(start) :]]


@converter("GRUBlockCell", outputs=["r", "u", "c", "h"])
def gru_cell(c: Conversion) -> Results:
    x, hidden, gate_weights, weights, gate_bias, bias = c.inputs
    gates = c.BiasAdd(c.MatMul(c.concat([x, hidden], 1), gate_weights), gate_bias)
    reset, update = c.Sigmoid(gates).split(2)
    candidate = c.Tanh(c.BiasAdd(c.MatMul(c.concat([x, hidden * reset], 1), weights), bias))
    return reset, update, candidate, update * (hidden - candidate) + candidate
