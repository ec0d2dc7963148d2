"""Twins: operator types that differ in how they carry their operands, and not in meaning.

A pattern's node and a real twin are compared through their *settings*: the operands, such as axes
or a shape, that say what to do with the tensors. Each family reads them in one normal form.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ge import ops
from ge.graph import Dim, dims
from ge.graph.dims import Unknown
from ge.ops import families

_VARIANT = re.compile(
    r"^(Onnx|Batch(?=MatMul)|Real(?=Div)|Strided(?=Slice))|(V\d+)?(?<!\d)D$|V\d+D?$"
)
_NAMESAKES = {"AddV2": "Add", "RealDiv": "Div", "ClipByValueV2": "ClipByValue"}
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


class Setting(NamedTuple):
    """What a real node has for one operand: a flag, an integer, or a list of sizes."""

    value: Any
    normalize: Callable[[Any, int], Any] = lambda item, place: item
    """Turns the item that a pattern wrote at some place into the form of `value`."""
    default: Any = ()
    """What a pattern means by leaving the operand out."""


Settings = dict[str, Setting | None]
"""By the operand's name in any twin. None for one whose effect the others already cover."""


class NoTwinError(Exception):
    """The real node does something that the pattern's type cannot say."""


def are_twins(a: str, b: str) -> bool:
    """Whether two types are versions of one operator, as `ConcatD` and `ConcatV2` are."""
    named_alike = _VARIANT.sub("", a) == _VARIANT.sub("", b) and ops.find(a) and ops.find(b)
    return a != b and bool(named_alike or stands_for(a, b))


def stands_for(real: str, wanted: str) -> bool:
    """Whether, under twin matching, a node of type `real` can match one of type `wanted`."""
    if real == wanted:
        return True
    theirs, mine = _kinship(real), _kinship(wanted)
    # `Reshape` can say what any of its family does, but not the other way round.
    return theirs == mine or (wanted == "Reshape" and theirs[0] is families.Reshapes)


def settings(real: ops.Operator, wanted: ops.Operator) -> Settings:
    """Raises `Unknown` where only a run can tell, or `NoTwinError`."""
    family = _kinship(real.node.type)[0]
    return _READERS[family](real, wanted) if family in _READERS else {}


@functools.cache
def _kinship(type: str) -> tuple[Any, Hashable]:
    """Equal for twins: the family, and what tells different meanings within it apart."""
    cls = ops.find(type)
    family = next((f for f in _READERS if cls and cls.built_in and issubclass(cls, f)), None)
    if family is None:
        return None, _NAMESAKES.get(type, type)
    if family is families.Reshapes:
        return family, type.removesuffix("V3")
    return family, (getattr(cls, "kind", None), getattr(cls, "logarithmic", None))


def _axes(value: Any, rank: int) -> Setting:
    return Setting(value, lambda axis, _: axis + rank if _is_negative(axis) else axis)


def _is_negative(item: Dim) -> bool:
    return isinstance(item, int) and item < 0


def _product(op: families.MatrixProducts, wanted: ops.Operator) -> Settings:
    first, second = map(Setting, op.transposes)
    return {"adj_x1": first, "transpose_x1": first, "adj_x2": second, "transpose_x2": second}


def _reduction(op: families.Reductions, wanted: ops.Operator) -> Settings:
    axes = _axes(list(op.reduced_axes), op.x.rank)
    as_input = "axes" in wanted.prototype.input_named
    if not wanted.node.attrs.get("noop_with_empty_axes", as_input):
        axes = axes._replace(default=list(range(op.x.rank)))
    return {"axes": axes, "noop_with_empty_axes": None}


def _softmax(op: families.Softmaxes, wanted: ops.Operator) -> Settings:
    return {"axes": _axes(list(op.normalized_axes), op.source.rank)}


def _layer_norm(op: families.LayerNorms, wanted: ops.Operator) -> Settings:
    return {
        "begin_norm_axis": _axes(op.first_axis, op.x.rank),
        "normalized_shape": Setting(list(op.x.shape[op.first_axis :])),
        "begin_params_axis": None,
    }


def _concat(op: families.Concats, wanted: ops.Operator) -> Settings:
    return {"concat_dim": _axes(op.joined_axis, op.x[0].rank), "N": None}


def _split(op: families.Splits, wanted: ops.Operator) -> Settings:
    lengths = [value.shape[op.split_axis] for value in op.node.outputs]
    if not hasattr(wanted, "size_splits") and len(set(lengths)) > 1:
        raise NoTwinError(f"cuts unequal parts, {dims.show(lengths)}")
    return {
        "split_dim": _axes(op.split_axis, op.x.rank),
        "size_splits": Setting(lengths, lambda size, i: lengths[i] if size == -1 else size),
    }


def _transpose(op: families.Transposes, wanted: ops.Operator) -> Settings:
    order = _axes(list(op.permutation), op.x.rank)
    return {"perm": order, "order": order}


def _gather(op: families.Gathers, wanted: ops.Operator) -> Settings:
    if not hasattr(wanted, "axis") and op.gathered_axis != op.batch_axes:
        raise NoTwinError(f"gathers along axis {op.gathered_axis}")
    axis = _axes(op.gathered_axis, op.x.rank)
    return {"axis": axis, "validate_indices": None, "is_preprocessed": None}


def _tile(op: families.Tiles, wanted: ops.Operator) -> Settings:
    return {"multiples": Setting(op.sizes("multiples"))}


def _broadcast(op: families.Broadcasts, wanted: ops.Operator) -> Settings:
    shape = op.node.shape
    stretches = wanted.node.type == "Expand"  # whose 1 leaves an axis as it is
    kept = (1,) * (len(shape) - op.x.rank) + op.x.shape
    return {"shape": Setting(list(shape), lambda n, i: kept[i] if stretches and n == 1 else n)}


def _reshape(op: families.Reshapes, wanted: ops.Operator) -> Settings:
    before, after = op.x.shape, op.node.shape
    if wanted.node.type != "Reshape":
        if not hasattr(op, "axes"):
            return {}
        rank = max(len(before), len(after))
        return {"axes": _axes([axis % rank for axis in op.ints("axes")], rank)}

    def normalize(size: Dim, axis: int) -> Dim:
        copied = size == 0 and axis < len(before)
        return before[axis] if copied else after[axis] if size == -1 else size

    covered = dict.fromkeys(["axis", "axes", "num_axes", "end_axis"])
    return {"shape": Setting(list(after), normalize), **covered}


def _slice(op: families.Slices, wanted: ops.Operator) -> Settings:
    spans, shape = op.spans, op.x.shape
    if any(getattr(wanted, mask, 0) for mask in _MASKS) or any(s.step < 0 for s in spans):
        raise Unknown("a slice with masks, or one that goes backwards")
    if op.node.shape != tuple(span.length for span in spans):
        raise NoTwinError("also adds or drops axes")
    cut = [i for i, span in enumerate(spans) if span != families.Span(0, 1, shape[i])]
    axes = _sliced_axes(wanted, cut, len(shape))
    if not set(cut) <= set(axes) <= set(range(len(shape))):
        raise NoTwinError(f"slices the axes {cut}, not {list(axes)}")
    starts, steps, lengths = ([spans[axis][part] for axis in axes] for part in range(3))
    if not wanted.node.type.startswith("Strided") and set(steps) - {1}:
        raise NoTwinError(f"has the strides {steps}")

    def bound(index: Dim, place: int) -> Dim:
        size = shape[axes[place]]
        if not isinstance(index, int):
            return index
        if index >= dims.MAX_SIZE:
            return size
        return dims.maximum(size + index, 0) if index < 0 else dims.minimum(index, size)

    def length(size: Dim, place: int) -> Dim:
        return shape[axes[place]] - starts[place] if size == -1 else size

    def end(index: Dim, place: int) -> Dim:
        """With a stride, several ends take the same elements."""
        if not isinstance(index, int):
            return index
        count = dims.ceil_div(bound(index, place) - starts[place], steps[place])
        return ends[place] if count == lengths[place] else bound(index, place)

    ends = [
        dims.minimum(start + count * step, shape[axis])
        for axis, start, step, count in zip(axes, starts, steps, lengths, strict=True)
    ]
    return {
        "begin": Setting(starts, bound),
        "end": Setting(ends, end),
        "strides": Setting(steps, default=[1] * len(axes)),
        "axes": _axes(list(axes), len(shape))._replace(default=list(axes)),
        "offsets": Setting(starts),
        "size": Setting(lengths, length),
        **dict.fromkeys(_MASKS),
    }


def _sliced_axes(wanted: ops.Operator, cut: Sequence[int], rank: int) -> Sequence[int]:
    """The axes for which the pattern's slice gives bounds."""
    if (axes := getattr(wanted, "axes", None)) is not None:
        if axes.constant is None:
            return cut
        return [axis + rank if axis < 0 else axis for axis in wanted.ints("axes")]
    try:
        return range(len(wanted.sizes("begin")) or rank)
    except Unknown:
        return range(rank)


_READERS: dict[type, Callable[[Any, ops.Operator], Settings]] = {
    families.Broadcasts: _broadcast,
    families.Concats: _concat,
    families.Gathers: _gather,
    families.LayerNorms: _layer_norm,
    families.MatrixProducts: _product,
    families.Reductions: _reduction,
    families.Reshapes: _reshape,
    families.Slices: _slice,
    families.Softmaxes: _softmax,
    families.Splits: _split,
    families.Tiles: _tile,
    families.Transposes: _transpose,
}
