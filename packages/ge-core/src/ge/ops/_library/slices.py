"""Operators that cut a box out of a tensor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ge.graph import Array, Dim, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    INTEGERS,
    Attr,
    Input,
    Operator,
    OptionalInput,
    Output,
    axes_of,
    keeps_meaning,
    operator,
)
from ge.ops._library._numerics import integers


class Span(NamedTuple):
    """The places `start`, `start + step`, ... of one axis."""

    start: Dim
    step: int
    length: Dim


class Slices(Operator):
    """The family whose output is a strided box of `x`, perhaps with unit axes added or dropped."""

    moves_values = symbolic = True

    x = Input()
    y = Output(like=x)

    @property
    def spans(self) -> tuple[Span, ...]:
        """One for each axis of `x`."""
        raise NotImplementedError


class _Boxes(Slices):
    def _spans(self, shape: Dims, offsets: Sequence[Dim], sizes: Sequence[Dim]) -> tuple[Span, ...]:
        if not len(shape) == len(offsets) == len(sizes):
            raise ValueError(f"offsets and size must each have {len(shape)} entries")
        spans = []
        for total, start, size in zip(shape, offsets, sizes, strict=True):
            length = total - start if size == -1 else size
            self.at_most(0, start, "an offset is negative")
            self.at_most(start + length, total, "the slice ends outside x")
            spans.append(Span(start, 1, *self.non_negative([length])))
        return tuple(spans)

    @property
    def spans(self) -> tuple[Span, ...]:
        return self._spans(self.x.shape, self.sizes("offsets"), self.sizes("size"))

    def infer(self) -> Dims:
        try:
            return tuple(span.length for span in self.spans)
        except Unknown:
            sizes = self.sizes_or_fresh("size")
            return self.non_negative(dims.fresh() if size == -1 else size for size in sizes)

    @keeps_meaning
    def reference(self, x: Array, offsets: Any, size: Any) -> Array:
        spans = self._spans(x.shape, integers(offsets), integers(size))
        box: Any = (slice(span.start, span.start + span.length) for span in spans)
        return x[*box, ...]


@operator
class Slice(_Boxes):
    """The box of `x` that starts at `offsets` and has the sizes `size`; -1 runs to the end."""

    offsets = Input(INTEGERS)
    size = Input(INTEGERS)


@operator
class SliceD(_Boxes):
    """`Slice`, with its operands as attributes."""

    offsets = Attr(list[int])
    size = Attr(list[int])


def _from_start(index: Dim, total: Dim) -> Dim:
    """An index that may count from the end, even where its sign is not known."""
    return index + total * dims.minimum(dims.maximum(-index, 0), 1)


def _clamped(bound: Dim, total: Dim, low: Dim, high: Dim) -> Dim:
    if dims.is_at_most(dims.MAX_SIZE, bound):
        return high
    if dims.is_at_most(bound, -dims.MAX_SIZE):
        return low
    if dims.is_at_most(0, bound):
        return dims.minimum(bound, high)
    return dims.minimum(dims.maximum(_from_start(bound, total), low), high)


def _span(item: slice, total: Dim, starts_inside: bool) -> Span:
    """What `slice.indices` finds, for symbolic sizes."""
    step = item.step
    low, high = (0, total) if step > 0 else (-1, total - 1)
    first, last = (low, high) if step > 0 else (high, low)
    earliest = dims.minimum(0, high) if starts_inside else low
    start = first if item.start is None else _clamped(item.start, total, earliest, high)
    stop = last if item.stop is None else _clamped(item.stop, total, low, high)
    distance = dims.maximum(stop - start if step > 0 else start - stop, 0)
    if abs(step) >= dims.MAX_SIZE:  # it takes one element at most; keep products with it small
        return Span(start, 1, dims.minimum(distance, 1))
    return Span(start, step, dims.ceil_div(distance, abs(step)))


_WHOLE = slice(None, None, 1)


class _StridedSlices(Slices):
    """A Python index expression, spelled as bounds and bit masks."""

    starts_inside = False
    """A backward slice that begins before the axis takes its first element, as in ONNX."""

    begin_mask: Attr[int]
    end_mask: Attr[int]
    ellipsis_mask: Attr[int]
    new_axis_mask: Attr[int]
    shrink_axis_mask: Attr[int]

    def _index(
        self, rank: int, begin: Sequence[Dim], end: Sequence[Dim], axes: list[int], steps: list[int]
    ) -> list[Any]:
        """A slice or an integer for each axis of `x`, with None for each new axis."""
        steps = steps or [1] * len(begin)
        if not len(begin) == len(end) == len(steps) == len(axes or begin):
            raise ValueError("begin, end, strides and axes must have one length")
        items = [
            self._item(1 << i, *item) for i, item in enumerate(zip(begin, end, steps, strict=True))
        ]
        if axes:
            by_axis = dict(zip(axes_of(axes, rank), items, strict=True))
            items = [by_axis.get(axis, _WHOLE) for axis in range(rank)]
        if ... not in items:
            items.append(...)
        spare = rank - sum(item is not None and item is not ... for item in items)
        if spare < 0 or items.count(...) > 1:
            raise ValueError(f"the index has two ellipses, or more than the {rank} axes of x")
        gap = items.index(...)
        return [*items[:gap], *[_WHOLE] * spare, *items[gap + 1 :]]

    def _item(self, bit: int, begin: Dim, end: Dim, step: int) -> Any:
        if self.ellipsis_mask & bit:
            return ...
        if self.new_axis_mask & bit:
            return None
        if self.shrink_axis_mask & bit:
            return begin
        if step == 0:
            raise ValueError("a stride must not be 0")
        return slice(
            None if self.begin_mask & bit else begin, None if self.end_mask & bit else end, step
        )

    def _span(self, item: Any, total: Dim) -> Span:
        if isinstance(item, slice):
            return _span(item, total, self.starts_inside)
        self.at_most(-total, item, "the index lies before the start of its axis")
        self.at_most(item + 1, total, "the index lies past the end of its axis")
        return Span(_from_start(item, total), 1, 1)

    def _known_index(self) -> list[Any]:
        bounds = self.sizes("begin"), self.sizes("end")
        return self._index(self.x.rank, *bounds, self.ints("axes"), self.ints("strides"))

    @property
    def spans(self) -> tuple[Span, ...]:
        items = (item for item in self._known_index() if item is not None)
        return tuple(map(self._span, items, self.x.shape))

    def infer(self) -> Dims:
        try:
            index, lengths = self._known_index(), [span.length for span in self.spans]
        except Unknown:
            index, lengths = self._vague_index()
        remaining = iter(lengths)
        sizes = [(item, 1 if item is None else next(remaining)) for item in index]
        return tuple(size for item, size in sizes if item is None or isinstance(item, slice))

    def _vague_index(self) -> tuple[list[Any], list[Dim]]:
        """The index and the lengths, where only the run knows the bounds."""
        bounds = self.sizes_or_fresh("begin")
        try:
            axes, shape = self.ints("axes"), self.x.shape
        except Unknown:
            axes, shape = [], tuple(dims.fresh() for _ in self.x.shape)
        index = self._index(len(shape), bounds, bounds, axes, [])
        pairs = zip((item for item in index if item is not None), shape, strict=True)
        return index, [size if item is _WHOLE else dims.fresh() for item, size in pairs]

    @keeps_meaning
    def reference(self, x: Array, begin: Any, end: Any, axes: Any, strides: Any) -> Array:
        bounds = integers(begin), integers(end)
        index = self._index(x.ndim, *bounds, integers(axes), integers(strides))
        places = [place for place, item in enumerate(index) if item is not None]
        for place, total in zip(places, x.shape, strict=True):
            item = index[place]
            if self.starts_inside and isinstance(item, slice) and item.start is not None:
                index[place] = slice(max(item.start, -total), item.stop, item.step)
        return x[(*index, ...)]


class _Masks:
    begin_mask = Attr(int, default=0)
    end_mask = Attr(int, default=0)
    ellipsis_mask = Attr(int, default=0)
    new_axis_mask = Attr(int, default=0)
    shrink_axis_mask = Attr(int, default=0)


class _BoundsAsAttributes:
    begin = Attr(list[int])
    end = Attr(list[int])
    strides = Attr(list[int])


@operator
class StridedSlice(_Masks, _StridedSlices):
    """`x[begin:end:strides, ...]`. Bit i of each mask changes item i of that index expression."""

    begin = Input(INTEGERS)
    end = Input(INTEGERS)
    strides = Input(INTEGERS)


@operator
class StridedSliceD(_Masks, _BoundsAsAttributes, _StridedSlices):
    """`StridedSlice`, with its operands as attributes."""


@operator
class StridedSliceV2(_Masks, _StridedSlices):
    """`x[begin:end:strides]` along each of `axes`, with the bounds clamped as in ONNX."""

    starts_inside = True

    begin = Input(INTEGERS)
    end = Input(INTEGERS)
    axes = OptionalInput(INTEGERS)
    strides = OptionalInput(INTEGERS)
