"""LSTM and GRU: one product for all the inputs, then a kernel that walks through time."""

from typing import Any

from ge.graph import Value, dims
from ge.ops import library
from ge_engine_cpu._codegen.narrow_floats import between_operators, in_registers
from ge_engine_cpu._codegen.values import F32, I64, Val
from ge_engine_cpu._kernels.recurrences import Gru, Lstm, Recurrence, ResetFirstGru, Rnn
from ge_engine_cpu._kernels.tiles import Tile
from ge_engine_cpu._lowering.context import Lowering, Unsupported, is_fixed
from ge_engine_cpu._lowering.products import panels, product
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import Checked, Load, Number, Size, apply, cast
from ge_engine_cpu._tensors.views import View


@lowers(library.OnnxRNN)
def _rnn(lowering: Lowering, op: library.OnnxRNN) -> list[View]:
    return _recurrence(lowering, op, Rnn, [op.initial_h])


@lowers(library.CommonLSTM)
def _lstm(lowering: Lowering, op: library.CommonLSTM) -> list[View]:
    peepholes = None if op.p is None else lowering.copy(lowering.view(op.p))
    fields = {"peepholes": peepholes, "input_forget": bool(op.input_forget)}
    return _recurrence(lowering, op, Lstm, [op.initial_h, op.initial_c], **fields)


@lowers(library.CommonGRU)
def _gru(lowering: Lowering, op: library.CommonGRU) -> list[View]:
    kind = Gru if op.linear_before_reset else ResetFirstGru
    return _recurrence(lowering, op, kind, [op.initial_h])


def _recurrence(
    lowering: Lowering,
    op: library.CommonLSTM | library.CommonGRU | library.OnnxRNN,
    kind: type[Recurrence],
    initial: list[Value | None],
    **fields: Any,
) -> list[View]:
    usual = op.usual_activations * op.directions
    plain = all(name.lower() == wanted for name, wanted in zip(op.activations, usual, strict=False))
    x, w, r = map(lowering.view, (op.x, op.w, op.r))
    if not plain or in_registers(x.dtype) != F32:
        raise Unsupported("its kernel computes in float32, with the default activations")
    x = x if x.dtype == F32 else lowering.copy(x, dtype=F32)
    w = w if w.dtype == F32 or is_fixed(w) else lowering.copy(w, dtype=F32)
    steps, *state = op.y.shape
    directions, batch, hidden = state
    width = kind.gates * hidden
    shape = (directions, steps, batch, width)
    a = x.resized((steps, batch, w.shape[2])).broadcast((*shape[:3], w.shape[2]))
    inputs = product(lowering, a, w.permuted([0, 2, 1]), View.temporary(F32, shape), 1)
    if op.b is None:
        bias = lowering.write(View.temporary(F32, (directions, width)), Number(0, F32))
    else:
        early, late = (lowering.view(op.b).sliced(1, n * width, width) for n in range(2))
        bias, added = lowering.copy(late), Load(early.placed([0, 3], shape))
        inputs = lowering.compute(apply(Val.__add__, Load(inputs), added), F32, shape)
    ends: Any = Size(steps)
    if op.sequence_lens is not None:
        lengths = cast(lowering.formula(op.sequence_lens, tuple(state), [1]), I64)
        ends = Checked(lengths, steps + 1, str(op.node), False)
    firsts = [Number(0, F32) if v is None else lowering.formula(v, tuple(state)) for v in initial]
    tile = Tile.choose(lowering.target, width)
    out = lowering.add(
        kind(
            out=View.temporary(F32, (steps + len(initial), *state)),
            inputs=inputs,
            weights=_packed(lowering, r.permuted([0, 2, 1]), tile),
            tile=tile,
            bias=bias,
            first_states=firsts,
            ends=ends,
            first_is_backward=op.direction == "reverse",
            clip=op.clip,
            **fields,
        )
    )
    if between_operators(op.y.dtype) != F32:
        out = lowering.copy(out, dtype=op.y.dtype)
    lasts = (out.sliced(0, steps + n, 1).with_axes(0) for n in range(len(initial)))
    return [out.sliced(0, 0, steps), *lasts]


def _packed(lowering: Lowering, weights: View, tile: Tile) -> View:
    """[direction, depth, column] as panels: at compile time if they are known, else in each run."""
    if is_fixed(weights):
        return panels(weights, 1, tile, F32)
    count = dims.ceil_div(weights.shape[2], tile.width)
    border = [(0, 0), (0, 0), (0, count * tile.width - weights.shape[2])]
    padded = lowering.padded(weights, border, Number(0, F32), range(3))
    return lowering.copy(padded.split(2, count, tile.width).permuted([0, 2, 1, 3]), dtype=F32)
