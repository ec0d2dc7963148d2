"""Views, joins, slices and padding."""

from collections.abc import Sequence
from typing import Any

from ge.graph import Dim, Value, dims
from ge_torch._builder import AtenBuilder, Operand, fixed
from ge_torch._rules.table import lowers


@lowers("view _unsafe_view _reshape_alias squeeze squeeze.dim squeeze.dims")
def _reshape(b: AtenBuilder, x: Value, *how: Any) -> Value:
    return b.reshape(x, b.result_shape)


@lowers("unsqueeze")
def _unsqueeze(b: AtenBuilder, x: Value, axis: int) -> Value:
    return b.op("Unsqueeze", x, axes=[axis % (x.rank + 1)])


@lowers("expand")
def _expand(b: AtenBuilder, x: Value, sizes: Any) -> Value:
    return b.broadcast(x, b.result_shape)


@lowers("repeat")
def _repeat(b: AtenBuilder, x: Value, counts: Sequence[Dim]) -> Value:
    return b.op("Tile", x, b.integers(counts))


@lowers("permute")
def permute(b: AtenBuilder, x: Value, order: Sequence[int]) -> Value:
    return b.op("Transpose", x, b.integers([axis % x.rank for axis in order]))


@lowers("t transpose.int")
def _transpose(b: AtenBuilder, x: Value, first: int = 0, second: int = -1) -> Value:
    if x.rank < 2:
        return x
    order = list(range(x.rank))
    order[first], order[second] = order[second], order[first]
    return permute(b, x, order)


@lowers("flip")
def _flip(b: AtenBuilder, x: Value, axes: Sequence[int]) -> Value:
    return b.op("ReverseV2", x, b.integers(axes)) if x.rank and axes else x


@lowers("cat")
def _concatenate(b: AtenBuilder, tensors: Sequence[Value], axis: int) -> Value:
    # PyTorch passes over an empty vector, whatever the rank of the others.
    parts = [b.cast(x, b.result_dtype) for x in tensors if x.shape != (0,)]
    if not parts:
        return tensors[0]
    return b.op("ConcatV2", parts, b.integer(axis % parts[0].rank), N=len(parts))


@lowers("stack")
def _stack(b: AtenBuilder, tensors: Sequence[Value], axis: int) -> Value:
    return b.op("Pack", [b.cast(x, b.result_dtype) for x in tensors], axis=axis, N=len(tensors))


@lowers("split_with_sizes")
def _split(b: AtenBuilder, x: Value, sizes: Sequence[Dim], axis: int) -> Sequence[Value]:
    operands = x, b.integers(sizes), b.integer(axis)
    return b.node("SplitV", operands, {"num_split": len(sizes)}, outputs=len(sizes)).outputs


@lowers("unbind.int")
def _unbind(b: AtenBuilder, x: Value, axis: int) -> Sequence[Value]:
    (count,) = fixed(x.shape[axis])
    return b.node("Unpack", [x], {"num": count, "axis": axis}, outputs=count).outputs


@lowers("slice.Tensor")
def _slice(b: AtenBuilder, x: Value, *where: Any) -> Value:
    # Its guards tell PyTorch that `x[:n]` has n elements, where GE would go on with min(n, size).
    return b.reshape(_cut(b, x, *where), b.result_shape)


def _cut(
    b: AtenBuilder, x: Value, axis: int, start: Dim | None, end: Dim | None, step: Dim
) -> Value:
    bounds = (0 if start is None else start, dims.MAX_SIZE if end is None else end)
    start, end = (
        max(-dims.MAX_SIZE, min(bound, dims.MAX_SIZE)) if isinstance(bound, int) else bound
        for bound in bounds
    )
    if (start, end, step) == (0, dims.MAX_SIZE, 1):
        return x
    operands = start, end, axis % x.rank, *fixed(step)
    return b.op("StridedSliceV2", x, *(b.integers([operand]) for operand in operands))


@lowers("slice_scatter")
def _slice_scatter(
    b: AtenBuilder, x: Value, part: Value, axis: int, start: Dim | None, end: Dim | None, step: Dim
) -> Value:
    part, size, length = b.cast(part, b.result_dtype), b.result_shape[axis], part.shape[axis]
    if length == 0:
        return x
    start = 0 if start is None else start
    start = dims.minimum(start, size) if start >= 0 else dims.maximum(start + size, 0)
    if step == 1:
        before = [] if start == 0 else [_cut(b, x, axis, 0, start, 1)]
        after = [] if start + length == size else [_cut(b, x, axis, start + length, None, 1)]
        return _concatenate(b, [*before, part, *after], axis)
    # Each place takes its element from `x`, or from `part`, which is appended to it.
    places, dtype = b.positions(size), b.integer(0).dtype
    offset = b.apply("Sub", dtype, places, start)
    number = b.apply("FloorDiv", dtype, offset, step)
    nearest = b.apply("ClipByValueV2", dtype, number, 0, length - 1)
    hit = b.op("Equal", b.apply("Mul", dtype, nearest, step), offset)
    index = b.select(hit, b.apply("Add", dtype, nearest, size), places, dtype)
    return b.op("GatherV2", _concatenate(b, [x, part], axis), index, b.integer(axis))


@lowers("constant_pad_nd")
def _pad(b: AtenBuilder, x: Value, amounts: Sequence[Dim], value: Operand) -> Value:
    return b.op("PadV3", x, _paddings(b, x, amounts), b.cast(value, b.result_dtype))


@lowers("reflection_pad1d reflection_pad2d reflection_pad3d")
def _reflect(b: AtenBuilder, x: Value, amounts: Sequence[Dim]) -> Value:
    return _pad_from_inside(b, x, amounts, "reflect")


@lowers("replication_pad1d replication_pad2d replication_pad3d")
def _replicate(b: AtenBuilder, x: Value, amounts: Sequence[Dim]) -> Value:
    return _pad_from_inside(b, x, amounts, "edge")


def _pad_from_inside(b: AtenBuilder, x: Value, amounts: Sequence[Dim], mode: str) -> Value:
    """A negative amount cuts afterwards: what it removes may still be mirrored at the other end."""
    added = [dims.maximum(amount, 0) for amount in amounts]
    y = b.op("PadV3", x, _paddings(b, x, added), mode=mode)
    cuts = [dims.minimum(amount, 0) for amount in amounts]
    return y if all(cut == 0 for cut in cuts) else _pad(b, y, cuts, 0)


def _paddings(b: AtenBuilder, x: Value, amounts: Sequence[Dim]) -> Value:
    """PyTorch's pairs start from the last axis, and GE's from the first."""
    pairs = [*zip(amounts[::2], amounts[1::2], strict=True)]
    pairs += [(0, 0)] * (x.rank - len(pairs))
    return b.integers([amount for pair in reversed(pairs) for amount in pair])


@lowers("tril")
def _lower_triangle(b: AtenBuilder, x: Value, diagonal: Dim) -> Value:
    return _triangle(b, x, diagonal, "Tril", "LessEqual")


@lowers("triu")
def _upper_triangle(b: AtenBuilder, x: Value, diagonal: Dim) -> Value:
    return _triangle(b, x, diagonal, "Triu", "GreaterEqual")


def _triangle(b: AtenBuilder, x: Value, diagonal: Dim, type: str, comparison: str) -> Value:
    if isinstance(diagonal, int):
        return b.op(type, x, diagonal=diagonal)
    kept = b.op(comparison, diagonals(b, *b.result_shape[-2:]), b.integer(diagonal))
    return b.select(kept, x, 0, b.result_dtype)


def diagonals(b: AtenBuilder, rows: Dim, columns: Dim) -> Value:
    """For each place of a matrix, its column less its row."""
    return b.op("Sub", b.positions(columns), b.op("Unsqueeze", b.positions(rows), axes=[1]))
