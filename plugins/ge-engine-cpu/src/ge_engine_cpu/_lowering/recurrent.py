"""The LSTM: one product for all the inputs, then a kernel that walks through time."""

from typing import Any

from ge_engine_cpu._codegen.values import F32, I64
from ge_engine_cpu._kernels.sequences import Lstm
from ge_engine_cpu._kernels.tiles import Tile
from ge_engine_cpu._lowering.context import Lowering, Unsupported, is_fixed
from ge_engine_cpu._lowering.products import panels, product
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import Checked, Load, Number, Size, apply, cast
from ge_engine_cpu._tensors.views import View


@lowers("CommonLSTM")
def _lstm(lowering: Lowering, op: Any) -> list[View]:
    usual = list(op.usual_activations * op.directions)
    plain = [name.lower() for name in op.activations] in ([], usual) and not op.input_forget
    x, w, r = map(lowering.view, (op.x, op.w, op.r))
    if not plain or op.p is not None or x.dtype != F32 or not is_fixed(r):
        raise Unsupported
    steps, *state = op.y.shape
    directions, batch, hidden = state
    shape = (directions, steps, batch, 4 * hidden)
    a = x.resized((steps, batch, w.shape[2])).broadcast((*shape[:3], w.shape[2]))
    inputs = product(lowering, a, w.permuted([0, 2, 1]), View.temporary(F32, shape), 1)
    if op.b is not None:
        halves = (lowering.view(op.b).sliced(1, n * 4 * hidden, 4 * hidden) for n in range(2))
        biases = (Load(half.placed([0, 3], shape)) for half in halves)
        inputs = lowering.compute(
            apply(lambda y, a, b: y + (a + b), Load(inputs), *biases), F32, shape
        )
    ends: Any = Size(steps)
    if op.sequence_lens is not None:
        lengths = cast(lowering.formula(op.sequence_lens, tuple(state), [1]), I64)
        ends = Checked(lengths, steps + 1, str(op.node), False)
    first_h, first_c = (
        Number(0, F32) if value is None else lowering.formula(value, tuple(state))
        for value in (op.initial_h, op.initial_c)
    )
    tile = Tile.choose(lowering.target, 4 * hidden)
    out = lowering.add(
        Lstm(
            out=View.temporary(F32, (steps + 2, *state)),
            inputs=inputs,
            weights=panels(r.permuted([0, 2, 1]), 1, tile, F32),
            tile=tile,
            first_h=first_h,
            first_c=first_c,
            ends=ends,
            first_is_backward=op.direction == "reverse",
            clip=op.clip,
        )
    )
    return [out.sliced(0, 0, steps), *(out.sliced(0, steps + n, 1).with_axes(0) for n in range(2))]
