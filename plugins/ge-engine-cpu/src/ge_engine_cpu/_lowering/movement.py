"""Operators that move data. Most become views; the rest become copies that fusion often removes."""

import functools
from typing import Any

from ge.graph import Dim, Dims, Value, dims
from ge.ops import Operator, axis_of
from ge.ops.families import (
    Broadcasts,
    Concats,
    Fills,
    Gathers,
    Identities,
    Pads,
    Reshapes,
    Slices,
    Splits,
    Tiles,
    Transposes,
)
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import I64, Val, maximum, minimum, select
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import (
    Formula,
    Load,
    Lookup,
    Number,
    Size,
    apply,
    cast,
    position,
)
from ge_engine_cpu._tensors.views import View, fullest


@lowers(Reshapes, Identities)
def _reshape(lowering: Lowering, op: Reshapes | Identities) -> View:
    return lowering.reshaped(lowering.view(op.x), op.node.shape)


@lowers(Transposes)
def _transpose(lowering: Lowering, op: Transposes) -> View:
    return lowering.view(op.x).permuted(op.permutation)


@lowers(Broadcasts)
def _broadcast(lowering: Lowering, op: Broadcasts) -> View:
    return lowering.view(op.x).broadcast(op.y.shape)


@lowers(Fills)
def _fill(lowering: Lowering, op: Fills) -> View:
    return lowering.view(op.value).permuted([]).broadcast(op.node.shape)


@lowers(Slices)
def _slice(lowering: Lowering, op: Slices) -> View:
    view = lowering.view(op.x)
    for axis, span in enumerate(op.spans):
        view = view.sliced(axis, span.start, span.length, span.step)
    return lowering.reshaped(view, op.y.shape)


@lowers(Splits)
def _split(lowering: Lowering, op: Splits) -> list[View]:
    x, axis, parts = lowering.view(op.x), op.split_axis, []
    start: Dim = 0
    for value in op.node.outputs:
        parts.append(x.sliced(axis, start, value.shape[axis]))
        start += value.shape[axis]
    return parts


@lowers("Unpack")
def _unpack(lowering: Lowering, op: Any) -> list[View]:
    x, axis = lowering.view(op.x), axis_of(op.axis, op.x.rank)
    return [x.sliced(axis, number, 1).with_axes(axis) for number in range(op.num)]


@lowers(Tiles)
def _tile(lowering: Lowering, op: Tiles) -> View:
    rank, counts = op.y.rank, op.sizes("multiples")
    x = lowering.reshaped(lowering.view(op.x), (1,) * (rank - op.x.rank) + op.x.shape)
    for axis, count in zip(range(rank - 1, -1, -1), reversed(counts), strict=False):
        x = x.with_axes(axis, (count, 0), (x.shape[axis], x.strides[axis]))
    return lowering.reshaped(x, op.y.shape)


@lowers(Concats)
def _concat(lowering: Lowering, op: Concats) -> View:
    return _joined(lowering, [*map(lowering.view, op.x)], op.joined_axis, op.node.shape)


@lowers("Pack")
def _pack(lowering: Lowering, op: Any) -> View:
    shape, axis = op.y.shape, axis_of(op.axis, op.y.rank)
    others = [other for other in range(len(shape)) if other != axis]
    one = (*shape[:axis], 1, *shape[axis + 1 :])
    return _joined(lowering, [lowering.view(x).placed(others, one) for x in op.x], axis, shape)


def _joined(lowering: Lowering, parts: list[View], axis: int, shape: Dims) -> View:
    model = fullest(parts)
    out = View.temporary(parts[0].dtype, shape, model.order if model else None)
    start: Dim = 0
    for part in parts:
        place = out.sliced(axis, start, part.shape[axis])
        lowering.write(place, Load(part.resized(place.shape)))
        start += part.shape[axis]
    return out


@lowers(Pads)
def _pad(lowering: Lowering, op: Pads) -> View:
    x, amounts = lowering.view(op.x), []
    order = x.order
    for axis, pair in enumerate(op.amounts):
        before, after = (dims.maximum(amount, 0) for amount in pair)
        cut_before, cut_after = before - pair[0], after - pair[1]
        if not dims.is_at_most(cut_before + cut_after, x.shape[axis]):
            raise Unsupported
        x = x.sliced(axis, cut_before, x.shape[axis] - cut_before - cut_after)
        amounts.append((before, after))
    if op.pad_mode == "constant":
        fill = Number(0, x.dtype) if op.fill is None else lowering.scalar(op.fill)
        return lowering.padded(x, amounts, fill, order)
    for axis, (before, after) in enumerate(amounts):
        if (before, after) != (0, 0):
            size = x.shape[axis]
            shape = (*x.shape[:axis], size + before + after, *x.shape[axis + 1 :])
            repeat = functools.partial(_repeated_index, op.pad_mode)
            index = apply(repeat, position(shape, axis), Size(before), Size(size))
            out = View.temporary(x.dtype, shape, order)
            x = lowering.write(out, look_up(op, x, axis, index, shape))
    return x


def _repeated_index(mode: str, place: Val, before: Val, size: Val) -> Val:
    index = place - before
    if mode == "edge":
        return minimum(maximum(index, 0), size - 1)
    period = maximum({"wrap": size, "reflect": 2 * size - 2, "symmetric": 2 * size}[mode], 1)
    index = (index % period + period) % period
    return select(index < size, index, period - index - int(mode == "symmetric"))


def look_up(
    op: Operator, x: View, axis: int, index: Formula, shape: Dims, counts_back: bool = False
) -> Formula:
    """`x` with `index` in place of its position along `axis`; `shape` has the rank of `x`."""
    rest = x.with_axes(axis, (shape[axis], 0)).resized(shape)
    return Lookup(rest, index, x.shape[axis], x.strides[axis], str(op.node), counts_back)


def _index(lowering: Lowering, value: Value, shape: Dims, axes: list[int]) -> Formula:
    return cast(lowering.formula(value, shape, axes), I64)


@lowers(Gathers)
def _gather(lowering: Lowering, op: Gathers) -> View:
    x, shape, axis, batch = lowering.view(op.x), op.y.shape, op.gathered_axis, op.batch_axes
    size, added = x.shape[axis], op.indices.rank - batch
    if dims.product(op.indices.shape) == 1 and op.indices.content is not None and not batch:
        place = op.integer("indices") if op.indices.constant is not None else -size - 1
        place += size if op.allows_negative and not dims.is_at_most(0, place) else 0
        if dims.is_at_most(0, place) and dims.is_at_most(place + 1, size):
            return x.sliced(axis, place, 1).with_axes(axis, *[(1, 0)] * added)
    index = _index(lowering, op.indices, shape, [*range(batch), *range(axis, axis + added)])
    rest = x.with_axes(axis, *((length, 0) for length in shape[axis : axis + added]))
    found = Lookup(
        rest.resized(shape), index, size, x.strides[axis], str(op.node), op.allows_negative
    )
    return lowering.write(View.temporary(x.dtype, shape, x.order if added == 1 else None), found)


@lowers("GatherElements")
def _gather_elements(lowering: Lowering, op: Any) -> View:
    x, shape = lowering.view(op.x), op.y.shape
    index = _index(lowering, op.index, shape, list(range(len(shape))))
    found = look_up(op, x, axis_of(op.dim, x.rank), index, shape, counts_back=True)
    return lowering.write(View.temporary(x.dtype, shape), found)


@lowers("Range")
def _range(lowering: Lowering, op: Any) -> View:
    shape, dtype = op.y.shape, op.y.dtype
    start, delta = (
        lowering.scalar(v).with_views(lambda w: w.broadcast(shape)) for v in (op.start, op.delta)
    )
    steps = cast(position(shape, 0), in_registers(dtype))
    return lowering.compute(apply(lambda a, n, d: a + n * d, start, steps, delta), dtype, shape)


@lowers("Tril", "Triu")
def _triangle(lowering: Lowering, op: Any) -> View:
    shape, sign = op.y.shape, 1 if op.node.type == "Triu" else -1

    def keep(x: Val, row: Val, column: Val) -> Val:
        return select((column - row) * sign >= op.diagonal * sign, x, 0)

    places = (position(shape, len(shape) - back) for back in (2, 1))
    return lowering.compute(apply(keep, lowering.formula(op.x, shape), *places), op.y.dtype, shape)
