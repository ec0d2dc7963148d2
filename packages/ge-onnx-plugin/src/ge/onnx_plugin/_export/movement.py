"""Operators that make tensors, or move and select their elements."""

from typing import Any

import numpy as np
from onnx import numpy_helper

from ge.onnx_plugin._export.rules import exports
from ge.onnx_plugin._export.writer import Writer, fixed
from ge.onnx_plugin._types import element_number
from ge.ops import axes_of, axis_of, families

_FIRST, _LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@exports("Shape", "Size", "Rank")
def measure(w: Writer, op: Any) -> str:
    type = op.node.type
    y = w.Size(w.Shape(op.x)) if type == "Rank" else w.node(type, [op.x])[0]
    return w.cast(y, op.y.dtype, np.int64)


@exports("Reshape")
def reshape(w: Writer, op: Any) -> str:
    if (op.axis, op.num_axes) != (0, -1):
        return to_inferred_shape(w, op)
    return w.Reshape(op.x, w.vector(op.shape), allowzero=None if op.copies_zeros else 1)


@exports("Flatten")
def flatten(w: Writer, op: Any) -> str:
    return w.Flatten(op.x, axis=op.axis)


@exports("Squeeze", "SqueezeV3")
def squeeze(w: Writer, op: Any) -> str:
    return w.Squeeze(op.x, w.vector(op.axes or None))


@exports("Unsqueeze", "UnsqueezeV3", "ExpandDims")
def unsqueeze(w: Writer, op: Any) -> str:
    return w.Unsqueeze(op.x, w.vector(op.axes))


@exports(families.Reshapes)
def to_inferred_shape(w: Writer, op: Any) -> str:
    """Each size is a number or a size of `x`, but for one, which is solved for."""
    old, parts, solved = op.x.shape, [], False
    for size in op.y.shape:
        if size in old and not isinstance(size, int):
            parts.append(w.Shape(op.x, start=old.index(size), end=old.index(size) + 1))
        elif isinstance(size, int) or solved:
            parts.append(w.tensor(fixed([size])))
        else:
            parts.append(w.tensor([-1]))
            solved = True
    return w.Reshape(op.x, w.Concat(*parts, axis=0) if parts else [], allowzero=int(not solved))


@exports(families.Transposes)
def transpose(w: Writer, op: Any) -> str:
    perm = op.ints("perm") or op.permutation  # the first needs no rank
    return w.transposed(op.x, axes_of(perm, len(perm)))


@exports(families.Broadcasts)
def expand(w: Writer, op: Any) -> str:
    shape = w.vector(op.shape)
    return w.Expand(op.x, w.Abs(shape) if op.node.type == "BroadcastTo" else shape)  # -1 keeps


@exports(families.Tiles)
def tile(w: Writer, op: Any) -> str:
    x, multiples = op.x, w.vector(op.multiples)
    if (spare := len(op.sizes_or_fresh("multiples")) - x.rank) > 0:
        x = w.Unsqueeze(x, list(range(spare)))
    return w.Tile(x, w.Concat([1] * -spare, multiples, axis=0) if spare < 0 else multiples)


@exports(families.Fills)
def fill(w: Writer, op: Any) -> str:
    if op.value.constant is None or op.value.dtype.kind in "Oc":
        return w.Expand(w.shaped(op.value, []), w.vector(op.shape))
    value = numpy_helper.from_array(op.value.constant.reshape(1))
    return w.ConstantOfShape(w.vector(op.shape), value=value)


@exports("Range")
def arange(w: Writer, op: Any) -> str:
    work = np.float32 if op.y.dtype.itemsize == 2 and op.y.dtype.kind != "i" else op.y.dtype
    return w.cast(w.Range(*(w.shaped(x, [], work) for x in op.node.inputs)), op.y.dtype, work)


@exports(families.Concats)
def concat(w: Writer, op: Any) -> str:
    return w.Concat(*op.x, axis=op.integer("concat_dim"))


@exports("Pack")
def stack(w: Writer, op: Any) -> str:
    return w.Concat(*(w.Unsqueeze(x, [op.axis]) for x in op.x), axis=op.axis)


@exports("Unpack")
def unstack(w: Writer, op: Any) -> list[str]:
    return [w.Gather(op.x, np.int64(index), axis=op.axis) for index in range(op.num)]


@exports(families.Splits)
def split(w: Writer, op: Any) -> list[str]:
    axis, count = op.integer("split_dim"), len(op.node.outputs)
    if not hasattr(op, "size_splits"):
        return w.node("Split", [op.x], count, axis=axis, num_outputs=count)
    sizes, known = w.vector(op.size_splits), getattr(op.size_splits, "constant", op.size_splits)
    if known is None or min(known) < 0:  # -1 stands for the rest
        rest = w.Sub(w.Gather(w.Shape(op.x), [axis]), w.Add(w.ReduceSum(sizes), [1]))
        sizes = w.Where(w.Less(sizes, [0]), rest, sizes)
    return w.node("Split", [op.x, sizes], count, axis=axis)


@exports("Slice", "SliceD")
def box(w: Writer, op: Any) -> str:
    starts, sizes = w.vector(op.offsets), w.vector(op.size)
    return w.Slice(op.x, starts, w.Where(w.Less(sizes, [0]), [_LAST], w.Add(starts, sizes)))


@exports("StridedSlice", "StridedSliceD", "StridedSliceV2")
def strided_slice(w: Writer, op: Any) -> str:
    if not any(getattr(op, mask) for mask in _MASKS):
        operands = (op.begin, op.end, getattr(op, "axes", None), op.strides)
        return w.Slice(op.x, *map(w.vector, operands))
    begins, ends = op.ints("begin"), op.ints("end")
    steps, named = op.ints("strides") or [1] * len(begins), op.ints("axes")
    rows, axis = [], 0
    dropped: list[int] = []
    added: list[int] = []
    for item, (begin, end, step) in enumerate(zip(begins, ends, steps, strict=True)):
        no_begin, no_end, ellipsis, new, shrink = (getattr(op, m) >> item & 1 for m in _MASKS)
        axis = axis_of(named[item], op.x.rank) if named else axis
        if ellipsis:
            later = range(item + 1, len(begins))
            axis = op.x.rank - sum(not op.new_axis_mask >> other & 1 for other in later)
        elif new:
            added.append(axis - len(dropped) + len(added))
        else:
            start, stop = (0, _LAST) if step > 0 else (_LAST, _FIRST)
            bounds = (start if no_begin else begin, stop if no_end else end, axis, step)
            rows.append((begin, begin + 1 or _LAST, axis, 1) if shrink else bounds)
            dropped += [axis] * shrink
            axis += 1
    y = w.Slice(op.x, *zip(*rows, strict=True)) if rows else w.tensor(op.x)
    y = w.Squeeze(y, dropped) if dropped else y
    return w.Unsqueeze(y, added) if added else y


@exports("ReverseV2")
def reverse(w: Writer, op: Any) -> str:
    count = len(op.sizes_or_fresh("axis"))
    return w.Slice(op.x, [-1] * count, [_FIRST] * count, w.vector(op.axis), [-1] * count)


@exports("ReverseSequence")
def reverse_sequence(w: Writer, op: Any) -> str:
    leading = [axis_of(axis, op.x.rank) for axis in (op.seq_dim, op.batch_dim)]
    order = leading + [axis for axis in range(op.x.rank) if axis not in leading]
    y = w.ReverseSequence(w.transposed(op.x, order), w.vector(op.seq_lengths))
    return w.transposed(y, np.argsort(order).tolist())


@exports(families.Pads)
def pad(w: Writer, op: Any) -> str:
    if op.pad_mode == "symmetric":
        raise NotImplementedError("ONNX has no symmetric padding")
    pads = w.vector(op.paddings)
    if getattr(op, "paddings_contiguous", True):
        pads = w.Reshape(w.Transpose(w.Reshape(pads, [-1, 2])), [-1])
    return w.Pad(op.x, pads, w.shaped(op.fill, []), mode=op.pad_mode)


@exports("Tril", "Triu")
def triangle(w: Writer, op: Any) -> str:
    return w.Trilu(op.x, np.int64(op.diagonal), upper=op.node.type == "Triu")


@exports(families.Gathers)
def gather(w: Writer, op: Any) -> str:
    indices, batch = w.cast(op.indices, np.int64), op.batch_axes
    if not batch:
        return w.Gather(op.x, indices, axis=op.integer("axis") if hasattr(op, "axis") else 0)
    # GatherND takes the axis that follows the batch axes, so bring this one there and back.
    axis, rank = op.gathered_axis, op.x.rank
    x = w.transposed(op.x, [*range(batch), axis, *range(batch, axis), *range(axis + 1, rank)])
    y = w.GatherND(x, w.Unsqueeze(indices, [-1]), batch_dims=batch)
    places, after = range(batch, op.indices.rank), op.indices.rank + axis - batch
    order = [*range(batch), *range(op.indices.rank, after), *places, *range(after, op.y.rank)]
    return w.transposed(y, order)


@exports("GatherElements")
def gather_elements(w: Writer, op: Any) -> str:
    return w.GatherElements(op.x, op.index, axis=op.dim)


@exports("GatherNd")
def gather_nd(w: Writer, op: Any) -> str:
    return w.GatherND(op.x, w.cast(op.indices, np.int64))


@exports("ScatterElements")
def scatter_elements(w: Writer, op: Any) -> str:
    return w.ScatterElements(*op.node.inputs, axis=op.axis, reduction=op.reduction)


@exports("TensorScatterUpdate", "ScatterNdUpdate", "OnnxScatterND")
def scatter_nd(w: Writer, op: Any) -> str:
    operands = (op.node.inputs[0], w.cast(op.indices, np.int64), op.updates)
    return w.ScatterND(*operands, reduction=getattr(op, "reduction", None))


@exports("OneHot")
def one_hot(w: Writer, op: Any) -> str:
    """By comparison: ONNX's would count a negative index from the end."""
    axis = axis_of(op.axis, op.y.rank) - op.y.rank
    numbers = w.Range(np.int64(0), w.shaped(op.depth, [], np.int64), np.int64(1))
    numbers = w.Reshape(numbers, [-1] + [1] * (-axis - 1))
    hits = w.Equal(w.Unsqueeze(w.cast(op.x, np.int64), [axis]), numbers)
    return w.Where(hits, w.shaped(op.on_value, []), w.shaped(op.off_value, []))


@exports("NonZero", "Where")
def non_zero(w: Writer, op: Any) -> str:
    y = w.NonZero(op.x)
    y = w.Transpose(y) if getattr(op, "transpose", True) else y
    return w.cast(y, op.y.dtype, np.int64)


@exports("RandomStandardNormal")
def random_normal(w: Writer, op: Any) -> str:
    seed = float((op.seed + op.seed2) % 2**24) if op.seed or op.seed2 else None
    like = w.ConstantOfShape(w.vector(op.shape))
    return w.RandomNormalLike(like, dtype=element_number(op.y.dtype), seed=seed)
