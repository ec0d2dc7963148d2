"""Operators that make tensors, or move and select their elements."""

import itertools

import numpy as np
from onnx import numpy_helper

from ge.graph import dims
from ge.onnx_plugin._export.rules import export_rule
from ge.onnx_plugin._export.writer import Writer, fixed
from ge.onnx_plugin._types import element_number
from ge.ops import axes_of, axis_of, families, library

_FIRST, _LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@export_rule(library.Shape, library.Size, library.Rank)
def measure(w: Writer, op: library.Shape | library.Size | library.Rank) -> str:
    type = op.node.type
    y = w.Size(w.Shape(op.x)) if type == "Rank" else w.node(type, [op.x])[0]
    return w.cast(y, op.y.dtype)


@export_rule(library.Reshape)
def reshape(w: Writer, op: library.Reshape) -> str:
    if (op.axis, op.num_axes) != (0, -1) or 0 in (getattr(op.y.type, "shape", None) or ()):
        raise NotImplementedError("the rule of its family writes this form")
    # A 0 that would copy a 0 means the same either way, and old opsets have only that reading.
    pairs = itertools.zip_longest(w.shape_of(op.x) or (), getattr(op.y.type, "shape", None) or ())
    same = op.shape.content is not None and all(
        new is None or new == old or dims.is_at_most(1, new) for old, new in pairs
    )
    return w.Reshape(op.x, w.vector(op.shape), allowzero=None if op.copies_zeros or same else 1)


@export_rule(library.Flatten)
def flatten(w: Writer, op: library.Flatten) -> str:
    return w.Flatten(op.x, axis=op.axis)


@export_rule(library.Squeeze, library.SqueezeV3)
def squeeze(w: Writer, op: library.Squeeze | library.SqueezeV3) -> str:
    return w.Squeeze(op.x, w.vector(op.axes or None))


@export_rule(library.Unsqueeze, library.UnsqueezeV3, library.ExpandDims)
def unsqueeze(w: Writer, op: library.Unsqueeze | library.UnsqueezeV3 | library.ExpandDims) -> str:
    return w.Unsqueeze(op.x, w.vector(op.axes))


@export_rule(families.Reshapes)
def to_inferred_shape(w: Writer, op: families.Reshapes) -> str:
    """Each size is a number or a size of `x`, but for one, which is solved for."""
    if not dims.symbols(op.y.shape):
        return w.Reshape(op.x, fixed(op.y.shape), allowzero=int(0 in op.y.shape))
    old, parts, solved = op.x.shape, [], False
    for size in op.y.shape:
        if size in old and not isinstance(size, int):
            parts.append(w.Shape(op.x, start=old.index(size), end=old.index(size) + 1))
        elif isinstance(size, int) or solved:
            parts.append(w.tensor(fixed([size])))
        else:
            parts.append(w.tensor([-1]))
            solved = True
    return w.Reshape(op.x, w.Concat(*parts, axis=0), allowzero=int(not solved))


@export_rule(families.Transposes)
def transpose(w: Writer, op: families.Transposes) -> str:
    perm = op.ints("perm") or op.permutation  # the first needs no rank
    return w.transposed(op.x, axes_of(perm, len(perm)))


@export_rule(families.Broadcasts)
def expand(w: Writer, op: families.Broadcasts) -> str:
    shape = w.vector(op.shape)
    return w.Expand(op.x, w.Abs(shape) if op.node.type == "BroadcastTo" else shape)  # -1 keeps


@export_rule(families.Tiles)
def tile(w: Writer, op: families.Tiles) -> str:
    x, multiples = w.tensor(op.x), w.vector(op.multiples)  # type: ignore[attr-defined]
    if (spare := len(op.sizes_or_fresh("multiples")) - op.x.rank) > 0:
        x = w.Unsqueeze(x, list(range(spare)))
    return w.Tile(x, w.Concat([1] * -spare, multiples, axis=0) if spare < 0 else multiples)


@export_rule(families.Fills)
def fill(w: Writer, op: families.Fills) -> str:
    shape = w.vector(op.shape)  # type: ignore[attr-defined]
    if op.value.constant is None or op.value.dtype.kind in "Oc":
        return w.Expand(w.shaped(op.value, []), shape)
    value = numpy_helper.from_array(op.value.constant.reshape(1))
    return w.ConstantOfShape(shape, value=value)


@export_rule(library.Range)
def arange(w: Writer, op: library.Range) -> str:
    work = np.float32 if op.y.dtype.itemsize == 2 and op.y.dtype.kind != "i" else op.y.dtype
    return w.cast(w.Range(*(w.shaped(x, [], work) for x in op.node.inputs)), op.y.dtype)


@export_rule(families.Concats)
def concat(w: Writer, op: families.Concats) -> str:
    return w.Concat(*op.x, axis=op.integer("concat_dim"))


@export_rule(library.Pack)
def stack(w: Writer, op: library.Pack) -> str:
    return w.Concat(*(w.Unsqueeze(x, [op.axis]) for x in op.x), axis=op.axis)


@export_rule(library.Unpack)
def unstack(w: Writer, op: library.Unpack) -> list[str]:
    return [w.Gather(op.x, np.int64(index), axis=op.axis) for index in range(op.num)]


@export_rule(families.Splits)
def split(w: Writer, op: families.Splits) -> list[str]:
    axis, count = op.integer("split_dim"), len(op.node.outputs)
    if not hasattr(op, "size_splits"):
        return w.node("Split", [op.x], count, axis=axis, num_outputs=count)
    sizes, known = w.vector(op.size_splits), getattr(op.size_splits, "constant", op.size_splits)
    if known is None or min(known) < 0:  # -1 stands for the rest
        rest = w.Sub(w.Gather(w.Shape(op.x), [axis]), w.Add(w.ReduceSum(sizes), [1]))
        sizes = w.Where(w.Less(sizes, [0]), rest, sizes)
    return w.node("Split", [op.x, sizes], count, axis=axis)


@export_rule(library.Slice, library.SliceD)
def box(w: Writer, op: library.Slice | library.SliceD) -> str:
    starts, sizes = w.vector(op.offsets), w.vector(op.size)
    return w.Slice(op.x, starts, w.Where(w.Less(sizes, [0]), [_LAST], w.Add(starts, sizes)))


@export_rule(library.StridedSlice, library.StridedSliceD, library.StridedSliceV2)
def strided_slice(
    w: Writer, op: library.StridedSlice | library.StridedSliceD | library.StridedSliceV2
) -> str:
    if not any(getattr(op, mask) for mask in _MASKS):
        operands = (op.begin, op.end, getattr(op, "axes", None), op.strides)
        vectors = [*map(w.vector, operands)]
        first, last = map(w.constant_of, vectors[:2])
        is_of_shape = op.x.node.type == "Shape" and op.x.dtype == np.int64 and not vectors[3]
        if is_of_shape and first is not None and last is not None and first.size == 1:
            return w.Shape(op.x.node.inputs[0], start=first.item(), end=last.item())
        return _slice(w, op, *vectors)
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
    y = _slice(w, op, *map(w.vector, zip(*rows, strict=True))) if rows else w.tensor(op.x)
    y = w.Squeeze(y, dropped) if dropped else y
    return w.Unsqueeze(y, added) if added else y


def _slice(w: Writer, op: families.Slices, starts: str, ends: str, axes: str, steps: str) -> str:
    """Going backwards from before the first element gives nothing in Python, but that in ONNX."""
    x, first, stride = op.x, w.constant_of(starts), w.constant_of(steps)
    is_onnxs = isinstance(op, library.StridedSliceV2)
    goes_forwards = not steps or (stride is not None and stride.min(initial=1) > 0)
    if not (is_onnxs or goes_forwards) and (first is None or first.min(initial=0) < -1):
        sizes = w.Gather(w.Shape(x), axes) if axes else w.Slice(w.Shape(x), [0], w.Shape(starts))
        is_empty = w.And(w.Less(starts, w.Neg(sizes)), w.Less(steps, [0]))
        ends = w.Where(is_empty, [0], ends)
    return w.Slice(x, starts, ends, axes, steps)


@export_rule(library.ReverseV2)
def reverse(w: Writer, op: library.ReverseV2) -> str:
    count = len(op.sizes_or_fresh("axis"))
    return w.Slice(op.x, [-1] * count, [_FIRST] * count, w.vector(op.axis), [-1] * count)


@export_rule(library.ReverseSequence)
def reverse_sequence(w: Writer, op: library.ReverseSequence) -> str:
    leading = [axis_of(axis, op.x.rank) for axis in (op.seq_dim, op.batch_dim)]
    order = leading + [axis for axis in range(op.x.rank) if axis not in leading]
    y = w.ReverseSequence(w.transposed(op.x, order), w.vector(op.seq_lengths))
    return w.transposed(y, np.argsort(order).tolist())


@export_rule(families.Pads)
def pad(w: Writer, op: families.Pads) -> str:
    if op.pad_mode == "symmetric":
        return _mirrored(w, op)
    pads = w.vector(op.paddings)  # type: ignore[attr-defined]
    if getattr(op, "paddings_contiguous", True) and (known := w.constant_of(pads)) is not None:
        pads = w.vector(known.reshape(-1, 2).T)
    elif getattr(op, "paddings_contiguous", True):
        pads = w.Reshape(w.Transpose(w.Reshape(pads, [-1, 2])), [-1])
    return w.Pad(op.x, pads, w.shaped(op.fill, []), mode=op.pad_mode)


def _mirrored(w: Writer, op: families.Pads) -> str:
    """Padding that repeats the edge, which ONNX has no mode for."""
    amounts, y = np.array(op.ints("paddings")), w.tensor(op.x)
    is_paired = getattr(op, "paddings_contiguous", True)
    pairs = amounts.reshape(-1, 2) if is_paired else amounts.reshape(2, -1).T
    if amounts.min(initial=0) < 0:
        raise NotImplementedError("symmetric padding that crops")
    for axis, (before, after) in enumerate(pairs.tolist()):
        head = [w.Slice(y, [before - 1], [_FIRST], [axis], [-1])] if before else []
        tail = [w.Slice(y, [-1], [-after - 1], [axis], [-1])] if after else []
        y = w.Concat(*head, y, *tail, axis=axis) if head or tail else y
    return y


@export_rule(library.Tril, library.Triu)
def triangle(w: Writer, op: library.Tril | library.Triu) -> str:
    return w.Trilu(op.x, np.int64(op.diagonal), upper=op.node.type == "Triu")


@export_rule(families.Gathers)
def gather(w: Writer, op: families.Gathers) -> str:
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


@export_rule(library.GatherElements)
def gather_elements(w: Writer, op: library.GatherElements) -> str:
    return w.GatherElements(op.x, op.index, axis=op.dim)


@export_rule(library.GatherNd)
def gather_nd(w: Writer, op: library.GatherNd) -> str:
    return w.GatherND(op.x, w.cast(op.indices, np.int64))


@export_rule(library.ScatterElements)
def scatter_elements(w: Writer, op: library.ScatterElements) -> str:
    return w.ScatterElements(*op.node.inputs, axis=op.axis, reduction=op.reduction)


@export_rule(library.TensorScatterUpdate, library.ScatterNdUpdate, library.OnnxScatterND)
def scatter_nd(
    w: Writer, op: library.TensorScatterUpdate | library.ScatterNdUpdate | library.OnnxScatterND
) -> str:
    operands = (op.node.inputs[0], w.cast(op.indices, np.int64), op.updates)
    return w.ScatterND(*operands, reduction=getattr(op, "reduction", None))


@export_rule(library.OneHot)
def one_hot(w: Writer, op: library.OneHot) -> str:
    """By comparison: ONNX's would count a negative index from the end.

    The expansion does the same, but needs to know the depth.
    """
    axis = axis_of(op.axis, op.y.rank) - op.y.rank
    numbers = w.Range(np.int64(0), w.shaped(op.depth, [], np.int64), np.int64(1))
    numbers = w.Reshape(numbers, [-1] + [1] * (-axis - 1))
    hits = w.Equal(w.Unsqueeze(w.cast(op.x, np.int64), [axis]), numbers)
    return w.Where(hits, w.shaped(op.on_value, []), w.shaped(op.off_value, []))


@export_rule(library.NonZero)
def non_zero(w: Writer, op: library.NonZero) -> str:
    y = w.NonZero(op.x)
    y = w.Transpose(y) if op.transpose else y
    return w.cast(y, op.y.dtype)


@export_rule(library.RandomStandardNormal)
def random_normal(w: Writer, op: library.RandomStandardNormal) -> str:
    seed = float((op.seed + op.seed2) % 2**24) if op.seed or op.seed2 else None
    like = w.ConstantOfShape(w.vector(op.shape))
    return w.RandomNormalLike(like, dtype=element_number(op.y.dtype), seed=seed)
