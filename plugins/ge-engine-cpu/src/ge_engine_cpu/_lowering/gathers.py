"""Reading at indexes that come from the data, each of which is checked."""

import functools
from dataclasses import replace

from ge.graph import dims
from ge.hooks import WeightLayout
from ge.ops import Operator, axis_of, library
from ge.ops.families import Gathers
from ge_engine_cpu._codegen.nibbles import NIBBLES, low_nibble
from ge_engine_cpu._codegen.values import F32, I64, U8, Val
from ge_engine_cpu._lowering.context import Lowering, Unsupported, rearranged
from ge_engine_cpu._lowering.quantized import quantized
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.buffers import Weight
from ge_engine_cpu._tensors.formulas import (
    NO_BUFFER,
    Checked,
    Formula,
    Load,
    Lookup,
    Position,
    Size,
    apply,
    cast,
    look_up,
)
from ge_engine_cpu._tensors.views import View


@lowers(Gathers)
def _gather(lowering: Lowering, op: Gathers) -> View:
    x, shape, axis, batch = lowering.view(op.x), op.y.shape, op.gathered_axis, op.batch_axes
    size, added = x.shape[axis], op.indices.rank - batch
    if dims.product(op.indices.shape) == 1 and op.indices.content is not None and not batch:
        (place,) = op.sizes("indices")
        place += size if op.allows_negative and dims.is_at_most(place, -1) else 0
        if dims.is_at_most(0, place) and dims.is_at_most(place + 1, size):
            return x.sliced(axis, place, 1).with_axes(axis, *[(1, 0)] * added)
    index = lowering.formula(op.indices, shape, [*range(batch), *range(axis, axis + added)])

    def read(table: View) -> Formula:
        rest = table.with_axes(axis, *((length, 0) for length in shape[axis : axis + added]))
        return Lookup(rest.resized(shape), _offset(op, index, table, axis, op.allows_negative))

    # Of a quantised table, only the entries that are looked up are dequantised.
    narrow = quantized(lowering, op.x) if x.dtype == F32 else None
    found = narrow.real(read) if narrow else read(x)
    if isinstance(found, Lookup) and x.dtype in NIBBLES and isinstance(x.buffer, Weight):
        found = _from_packed(found)
    return lowering.write(View.temporary(x.dtype, shape, x.order if added == 1 else None), found)


def _from_packed(lookup: Lookup) -> Formula:
    """The same look-up in a 4-bit weight, which then lies two to a byte."""
    view, count = lookup.view, lookup.view.buffer.size
    assert isinstance(count, int)
    layout = WeightLayout().pad(count + count % 2).pack()
    table = replace(rearranged(View.over(view.buffer, [count]), layout, view.dtype), dtype=U8)
    place = apply(Val.__add__, Position(replace(view, buffer=NO_BUFFER)), lookup.operand)
    byte = Lookup(View(table, view.shape, (0,) * view.rank), apply(lambda n: n >> 1, place))
    return apply(lambda x, n: low_nibble(x >> (n.to(U8) & 1) * 4, view.dtype), byte, place)


@lowers(library.GatherElements)
def _gather_elements(lowering: Lowering, op: library.GatherElements) -> View:
    x, shape, axis = lowering.view(op.x), op.y.shape, axis_of(op.dim, op.x.rank)
    index = Checked(cast(lowering.formula(op.index, shape), I64), x.shape[axis], str(op.node), True)
    return lowering.write(View.temporary(x.dtype, shape), look_up(x, axis, index, shape))


@lowers(library.GatherNd)
def _gather_by_coordinates(lowering: Lowering, op: library.GatherNd) -> View:
    x, indices, shape = lowering.view(op.x), lowering.view(op.indices), op.y.shape
    last, depth = indices.rank - 1, indices.shape[-1]
    if not isinstance(depth, int) or depth == 0:
        raise Unsupported
    offsets = []
    for axis in range(depth):
        column = indices.sliced(last, axis, 1).with_axes(last).placed(range(last), shape)
        offsets.append(_offset(op, Load(column), x, axis, op.negative_index_support))
    return _read_at(lowering, x.permuted(range(depth, x.rank)).broadcast(shape), offsets)


@lowers(library.IndexByTensor)
def _index(lowering: Lowering, op: library.IndexByTensor) -> View:
    x, shape = lowering.view(op.x), op.y.shape
    taken = [axis for axis, flag in enumerate(op.indices_mask or [1] * len(op.indices)) if flag]
    if len(taken) != len(op.indices) or not taken or any(v.dtype == bool for v in op.indices):
        raise Unsupported
    # As in NumPy, the indexes' axes stand where they were if those are neighbours, else first.
    start = taken[0] if taken[-1] - taken[0] < len(taken) else 0
    end = start + len(shape) - (x.rank - len(taken))
    offsets = [
        _offset(op, lowering.formula(value, shape, range(end - value.rank, end)), x, axis, True)
        for axis, value in zip(taken, op.indices, strict=True)
    ]
    rest = x.permuted(axis for axis in range(x.rank) if axis not in taken)
    return _read_at(lowering, rest.placed([*range(start), *range(end, len(shape))], shape), offsets)


def _read_at(lowering: Lowering, rest: View, offsets: list[Formula]) -> View:
    total = apply(lambda *terms: functools.reduce(Val.__add__, terms), *offsets)
    return lowering.write(View.temporary(rest.dtype, rest.shape), Lookup(rest, total))


def _offset(op: Operator, index: Formula, x: View, axis: int, counts_back: bool) -> Formula:
    checked = Checked(cast(index, I64), x.shape[axis], str(op.node), counts_back)
    return apply(Val.__mul__, checked, Size(x.strides[axis]))
