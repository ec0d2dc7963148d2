"""Operators that move data. Most become views; the rest become copies that fusion often removes."""

import functools

from ge.graph import Dim, Dims, dims
from ge.ops import axes_of, axis_of, library
from ge.ops.families import (
    Broadcasts,
    Concats,
    Fills,
    Identities,
    Pads,
    Reshapes,
    Slices,
    Splits,
    Tiles,
    Transposes,
)
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import Val, maximum, minimum, select
from ge_engine_cpu._kernels.cache import Append
from ge_engine_cpu._lowering.context import Lowering
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.buffers import Boundary
from ge_engine_cpu._tensors.formulas import (
    Load,
    Number,
    Size,
    apply,
    cast,
    look_up,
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


@lowers(library.Unpack)
def _unpack(lowering: Lowering, op: library.Unpack) -> list[View]:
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
    parts = [*map(lowering.view, op.x)]
    if home := lowering.homes.get(op.node.outputs[0]):
        (past, new), axis = parts, op.joined_axis
        return lowering.add(
            Append(out=home, past=past, new=new, kept=Size(past.shape[axis]), axis=axis)
        )
    # A graph input that is extended into a graph output, such as a cache, keeps its layout.
    returned = any(user.type == "NetOutput" for user, _ in op.node.outputs[0].uses)
    given = [part for part in parts if returned and isinstance(part.buffer, Boundary)]
    return _joined(lowering, parts, op.joined_axis, op.node.shape, fullest(given))


@lowers(library.Pack)
def _pack(lowering: Lowering, op: library.Pack) -> View:
    shape, axis = op.y.shape, axis_of(op.axis, op.y.rank)
    others = [other for other in range(len(shape)) if other != axis]
    one = (*shape[:axis], 1, *shape[axis + 1 :])
    return _joined(lowering, [lowering.view(x).placed(others, one) for x in op.x], axis, shape)


def _joined(
    lowering: Lowering, parts: list[View], axis: int, shape: Dims, like: View | None = None
) -> View:
    """Copy the parts into one buffer, laid out `like` a view, or like the parts."""
    model = like or fullest(parts)
    dtype = max((part.dtype for part in parts), key=lambda dtype: dtype.itemsize)
    out = View.temporary(dtype, shape, model.order if model else None)
    start: Dim = 0
    for part in parts:
        place = out.sliced(axis, start, part.shape[axis])
        lowering.write(place, Load(part.resized(place.shape)))
        start += part.shape[axis]
    return out


@lowers(Pads)
def _pad(lowering: Lowering, op: Pads) -> View:
    """Negative amounts crop. Modes that repeat the input take one gather for each axis."""
    x, amounts = lowering.view(op.x), []
    order = x.order
    for axis, pair in enumerate(op.amounts):
        before, after = (dims.maximum(amount, 0) for amount in pair)
        cut_before, cut_after = before - pair[0], after - pair[1]
        kept, total = dims.maximum(x.shape[axis] - cut_before - cut_after, 0), op.y.shape[axis]
        if before + kept + after != total:  # a crop may reach into the other side's padding
            before = dims.minimum(before, total)
            after = total - before - kept
        x = x.sliced(axis, cut_before, kept)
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
            x = lowering.write(out, look_up(x, axis, index, shape))
    return x


def _repeated_index(mode: str, place: Val, before: Val, size: Val) -> Val:
    """The input's index for `place` of the padded axis."""
    index = place - before
    if mode == "edge":
        return minimum(maximum(index, 0), size - 1)
    period = maximum({"wrap": size, "reflect": 2 * size - 2, "symmetric": 2 * size}[mode], 1)
    index = (index % period + period) % period
    return select(index < size, index, period - index - int(mode == "symmetric"))


@lowers(library.Range)
def _range(lowering: Lowering, op: library.Range) -> View:
    shape, dtype = op.y.shape, op.y.dtype
    start, delta = lowering.scalar(op.start, shape), lowering.scalar(op.delta, shape)
    steps = cast(position(shape, 0), in_registers(dtype))
    return lowering.compute(apply(lambda a, n, d: a + n * d, start, steps, delta), dtype, shape)


@lowers(library.ReverseV2)
def _reverse(lowering: Lowering, op: library.ReverseV2) -> View:
    x = lowering.view(op.x)
    for axis in axes_of(op.ints("axis"), x.rank):
        x = x.sliced(axis, x.shape[axis] - 1, x.shape[axis], -1)
    return x


@lowers(library.DepthToSpace, library.SpaceToDepth)
def _blocks(lowering: Lowering, op: library.DepthToSpace | library.SpaceToDepth) -> View:
    """A copy between the two images, each seen as [batch, channel, y, row, x, column]."""
    x, axes, side = lowering.view(op.x), op.data_axes, op.block_size
    y = View.temporary(x.dtype, op.y.shape, [axes[0], *axes[2:], axes[1]])
    spreads = isinstance(op, library.DepthToSpace)
    deep, wide = (v.permuted(axes) for v in (x, y)[:: 1 if spreads else -1])
    channels, height, width = wide.shape[1], *deep.shape[2:]
    wide = wide.split(3, width, side).split(2, height, side)
    if getattr(op, "mode", "DCR") == "DCR":
        deep = (
            deep.split(1, side * side, channels).split(1, side, side).permuted([0, 3, 4, 1, 5, 2])
        )
    else:
        deep = (
            deep.split(1, channels, side * side).split(2, side, side).permuted([0, 1, 4, 2, 5, 3])
        )
    source, target = (deep, wide) if spreads else (wide, deep)
    lowering.write(target, Load(source))
    return y
