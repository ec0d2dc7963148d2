"""Operators that read shapes, make tensors of them, or move elements about."""

import functools
import math
import operator
from typing import Any

import numpy as np

from ge.graph import limits
from ge.ops import Term, axis_of
from ge_tensorflow._converters._common import (
    data_format,
    data_type,
    direct,
    main_outputs,
    port_format,
    positions,
    reshaped,
)
from ge_tensorflow.conversion import Conversion, Results, converter

direct("Rank ExpandDims Transpose ReverseV2 Tile BroadcastTo Slice Pad PadV2")
direct("Fill Range LinSpace ZerosLike OnesLike")
direct("Shape Size", dtype="out_type")
direct("Empty", "dtype")
direct("Squeeze", axis="squeeze_dims")
direct("MirrorPad", "mode")
direct("ReverseSequence", "seq_dim", "batch_dim")
direct(
    "StridedSlice", "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"
)


@converter("ShapeN", outputs=["output"])
def shapes(c: Conversion) -> Results:
    return [c.Shape(x, dtype=data_type(c, "out_type", np.int32)) for x in c.inputs]


@converter("Reshape")
def reshape(c: Conversion) -> Term:
    shape = c.input(1)
    known = shape.value.constant
    if known is not None and {0, -1} <= {*known.flat} and c.is_static(c.x) and c.x.size == 0:
        # Any size would do for -1. TensorFlow finds it from the sizes that are not 0.
        own, stated = (math.prod(n for n in sizes if n != 0) for sizes in (c.x.shape, known))
        shape = c.term([own // -stated if n == -1 else n for n in known], known.dtype)
    literal_zeros = {} if known is not None and known.all() else {"allowzero": 1}
    return c.main("Reshape", c.x, shape, **literal_zeros)


@converter("EnsureShape")
def ensure_shape(c: Conversion) -> Term:
    """Later nodes may need the sizes that this one states."""
    x, stated = c.x, c.attrs["shape"]
    if stated is None:
        return x
    own = x.shape if c.has_rank(x) else [None] * len(stated)
    pairs = [(a, b) for a, b in zip(own, stated, strict=False) if b >= 0 and a != b]
    if len(own) != len(stated) or any(isinstance(size, int) for size, _ in pairs):
        raise ValueError(f"its input is {x.type}, not of the shape {list(stated)}")
    if c.has_rank(x) and not pairs:
        return x
    return reshaped(c, x, [c.size(x, axis) if n < 0 else n for axis, n in enumerate(stated)])


@converter("BroadcastArgs")
def broadcast_shapes(c: Conversion) -> Term:
    a, b = c.inputs
    rank = max(len(c.sizes(a)), len(c.sizes(b)))
    a, b = (c.term([1] * (rank - len(c.sizes(x))) + c.sizes(x), x.dtype) for x in (a, b))
    return c.SelectV2(a == 1, b, a)


@converter("ConcatV2")
def concat(c: Conversion) -> Term:
    *parts, axis = c.inputs
    return c.main("ConcatV2", parts, axis, N=len(parts))


@converter("Concat")
def concat_with_axis_first(c: Conversion) -> Term:
    axis, *parts = c.inputs
    return c.main("Concat", axis, parts, N=len(parts))


@converter("ParallelConcat")
def concat_rows(c: Conversion) -> Term:
    return c.concat(c.inputs)


@converter("Pack")
def pack(c: Conversion) -> Term:
    return c.main("Pack", c.inputs, axis=c.attrs.get("axis", 0), N=len(c.inputs))


def _part_count(c: Conversion, name: str) -> int:
    limits.check_count(c.attrs[name], limits.MAX_PORTS, "it", "outputs")
    return c.attrs[name]


@converter("Unpack", outputs=["output"])
def unpack(c: Conversion) -> Results:
    count, axis = _part_count(c, "num"), c.attrs.get("axis", 0)
    return main_outputs(c, "Unpack", c.inputs, num=count, axis=axis, outputs=count)


@converter("Split", "SplitV", outputs=["output"])
def split(c: Conversion) -> Results:
    count = _part_count(c, "num_split")
    return main_outputs(c, c.type, c.inputs, num_split=count, outputs=count)


@converter("Reverse")
def reverse_by_mask(c: Conversion) -> Term:
    return c.main("ReverseV2", c.x, np.flatnonzero(c.known(c.input(1))))


@converter("Roll")
def roll(c: Conversion) -> Term:
    """Shifts along one axis add up."""
    x, shifts, axes = c.inputs
    if shifts.value.constant is not None and axes.value.constant is not None:
        totals = [0] * x.rank
        for shift, axis in zip(c.sizes(shifts), c.sizes(axes), strict=True):
            totals[axis_of(axis, x.rank)] += shift
        moved = [axis for axis, total in enumerate(totals) if total]
        return c.main("Roll", x, shifts=[totals[a] for a in moved], dims=moved) if moved else x
    known = axes.value.constant
    candidates = range(x.rank) if known is None else {axis_of(int(a), x.rank) for a in known.flat}
    axes = c.GatherV2(np.arange(x.rank), axes, 0, negative_index_support=True)  # checks them too
    for axis in candidates:
        total, length = c.SelectV2(axes == axis, shifts.astype(np.int64), 0).sum(), x.shape[axis]
        x = c.GatherV2(x, (positions(c, length) - total) % length, axis)
    return x


@converter("DepthToSpace", "SpaceToDepth")
def move_blocks(c: Conversion) -> Term:
    layout, size = data_format(c), c.attrs["block_size"]
    formats = {0: port_format(layout)}
    return main_outputs(c, c.type, [c.x], block_size=size, data_format=layout, formats=formats)[0]


def _blocks_and_margins(c: Conversion) -> tuple[list[Any], list[Any]]:
    """The size of a block along each spatial axis, and the pads or crops as a flat list."""
    if c.type.endswith("ND"):
        return c.sizes(c.input(1)), c.sizes(c.input(2))
    return [c.attrs["block_size"]] * 2, c.sizes(c.input(1))


def _sizes_of(c: Conversion, x: Term) -> list[Any]:
    return [size if isinstance(size, int) else c.size(x, i) for i, size in enumerate(x.shape)]


@converter("SpaceToBatchND", "SpaceToBatch")
def space_to_batch(c: Conversion) -> Term:
    blocks, pads = _blocks_and_margins(c)
    count, others = len(blocks), c.x.rank - len(blocks) - 1
    amounts = c.term([0, 0, *pads, *[0, 0] * others]).reshape(c.x.rank, 2)
    x = c.Pad(c.x, amounts)
    batch, *sizes = _sizes_of(c, x)
    places, rest = (
        [size // block for size, block in zip(sizes, blocks, strict=False)],
        sizes[count:],
    )
    pairs = [size for pair in zip(places, blocks, strict=True) for size in pair]
    x = reshaped(c, x, [batch, *pairs, *rest])
    end = 2 * count + 1
    x = x.transpose(*range(2, end, 2), 0, *range(1, end, 2), *range(end, end + others))
    return reshaped(c, x, [functools.reduce(operator.mul, blocks, batch), *places, *rest])


@converter("BatchToSpaceND", "BatchToSpace")
def batch_to_space(c: Conversion) -> Term:
    blocks, crops = _blocks_and_margins(c)
    count, (stacked, *sizes) = len(blocks), _sizes_of(c, c.x)
    batch, rest = stacked // functools.reduce(operator.mul, blocks, 1), sizes[count:]
    x = reshaped(c, c.x, [*blocks, batch, *sizes])
    pairs = [axis for block in range(count) for axis in (count + 1 + block, block)]
    x = x.transpose(count, *pairs, *range(2 * count + 1, x.rank))
    whole = [size * block for size, block in zip(sizes, blocks, strict=False)]
    kept = [size - a - b for size, a, b in zip(whole, crops[::2], crops[1::2], strict=True)]
    x = reshaped(c, x, [batch, *whole, *rest])
    return c.Slice(x, [0, *crops[::2], *[0] * len(rest)], [batch, *kept, *rest])
