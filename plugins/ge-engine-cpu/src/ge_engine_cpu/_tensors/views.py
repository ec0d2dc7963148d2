"""Strided views, with which transposes, slices, broadcasts and windows need no copy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ge.graph import Dim, Dims, DType, dims
from ge_engine_cpu._tensors.buffers import Buffer, Temporary
from ge_engine_cpu._tensors.sizes import typical


@dataclass(frozen=True)
class View:
    """Element `index` lies at `offset + sum(index * strides)` of the buffer."""

    buffer: Buffer
    shape: Dims
    strides: Dims
    offset: Dim = 0

    @classmethod
    def over(cls, buffer: Buffer, shape: Iterable[Dim], order: Sequence[int] | None = None) -> View:
        """All of `buffer`, with its axes lying in memory in `order`, the outermost first."""
        shape = tuple(shape)
        strides: list[Dim] = [0] * len(shape)
        step: Dim = 1
        for axis in reversed(range(len(shape)) if order is None else order):
            strides[axis], step = 0 if shape[axis] == 1 else step, step * shape[axis]
        return cls(buffer, shape, tuple(strides))

    @classmethod
    def temporary(
        cls, dtype: DType, shape: Sequence[Dim], order: Sequence[int] | None = None
    ) -> View:
        return cls.over(Temporary(dtype, dims.product(shape)), shape, order)

    @property
    def dtype(self) -> DType:
        return self.buffer.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return dims.product(self.shape)

    def is_contiguous_along(self, axis: int) -> bool:
        return self.strides[axis] == 1 or self.shape[axis] == 1

    @property
    def order(self) -> list[int]:
        """The axes as they lie in memory, the outermost first."""
        steps = [abs(dims.evaluate(stride, _ALL_LARGE)) for stride in self.strides]
        for axis in reversed(range(self.rank)):  # an axis that takes no steps stays where it is
            steps[axis] = steps[axis] or (steps[axis + 1] if axis + 1 < self.rank else 0)
        return sorted(range(self.rank), key=lambda axis: -steps[axis])

    @property
    def is_whole(self) -> bool:
        """Whether it shows each element of its buffer exactly once."""
        dense = View.over(self.buffer, self.shape, self.order)
        return self.size == self.buffer.size and dense == self._tidied()

    def permuted(self, axes: Iterable[int]) -> View:
        """Axis i of the result is axis `axes[i]`. Axes left out are read at index 0."""
        axes = list(axes)
        shape, strides = (tuple(items[a] for a in axes) for items in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def unpermuted(self, axes: Sequence[int]) -> View:
        return self.permuted(sorted(range(self.rank), key=axes.__getitem__))

    def sliced(self, axis: int, start: Dim, length: Dim, step: Dim = 1) -> View:
        """`length` elements along `axis`, from `start`, `step` apart."""
        stride = self.strides[axis]
        return replace(self, offset=self.offset + start * stride).with_axes(
            axis, (length, stride * step)
        )

    def with_axes(self, axis: int, *axes: tuple[Dim, Dim]) -> View:
        """With `axis` replaced by these, each a size and a stride."""
        shape = (*self.shape[:axis], *(size for size, _ in axes), *self.shape[axis + 1 :])
        strides = (*self.strides[:axis], *(step for _, step in axes), *self.strides[axis + 1 :])
        return replace(self, shape=shape, strides=strides)._tidied()

    def split(self, axis: int, outer: Dim, inner: Dim) -> View:
        """With `axis` as two axes."""
        stride = self.strides[axis]
        return self.with_axes(axis, (outer, stride * inner), (inner, stride))

    def placed(self, axes: Sequence[int], shape: Sequence[Dim]) -> View:
        """Broadcast to `shape`, in which its own axes are `axes`."""
        strides: list[Dim] = [0] * len(shape)
        for axis, size, stride in zip(axes, self.shape, self.strides, strict=True):
            if size == shape[axis] or (isinstance(size, int) and size != 1):
                strides[axis] = stride
            elif size != 1:  # whether this axis stretches is known only at run time
                strides[axis] = stride * dims.minimum(dims.maximum(size - 1, 0), 1)
        return replace(self, shape=tuple(shape), strides=tuple(strides))

    def broadcast(self, shape: Sequence[Dim]) -> View:
        return self.placed(range(len(shape) - self.rank, len(shape)), shape)

    def reshaped(self, shape: Sequence[Dim]) -> View | None:
        """The same elements in row-major order, if strides can say that."""
        runs = [(size, self.strides[axis]) for axis, size in merge_axes(range(self.rank), [self])]
        strides: list[Dim] = []
        covered: Dim = 1
        for size in reversed(shape):
            if size == 1 or not runs:
                strides.append(0)
                continue
            strides.append(runs[-1][1] * covered)
            covered = covered * size
            # The counts are equal, so what is left fits the last run, provably or not.
            if covered == runs[-1][0] and len(runs) > 1:
                runs, covered = runs[:-1], 1
        if len(runs) > 1:
            return None
        return replace(self, shape=tuple(shape), strides=tuple(reversed(strides)))

    def resized(self, shape: Sequence[Dim]) -> View:
        """The same strides under a shape whose sizes are equal, less, or broadcast from 1."""
        return replace(self._tidied(), shape=tuple(shape))

    @property
    def footprint(self) -> Dim:
        """About how many distinct elements it shows."""
        distinct = dims.product(
            n for n, step in zip(self.shape, self.strides, strict=True) if step != 0
        )
        return distinct if typical(distinct) <= typical(self.buffer.size) else self.buffer.size

    def _tidied(self) -> View:
        pairs = zip(self.shape, self.strides, strict=True)
        return replace(self, strides=tuple(0 if size == 1 else stride for size, stride in pairs))


def fullest(views: Iterable[View]) -> View | None:
    """The view whose layout a result should follow: the least broadcast, then a temporary."""
    return max(
        views,
        key=lambda v: (v.rank - v.strides.count(0), isinstance(v.buffer, Temporary)),
        default=None,
    )


def moved_view(view: View, source: View, target: View) -> View | None:
    """Re-index `view` from the shape of `source` to that of `target`.

    Those two are whole views of one buffer, and `view` has the shape of `source`. Where they show
    the same element, `view` and the result do too. None if strides cannot express that.
    """
    if source == target:
        return view
    order = target.order
    moved = view.permuted(source.order).reshaped([target.shape[axis] for axis in order])
    return moved and moved.unpermuted(order)


def merge_axes(axes: Iterable[int], views: Sequence[View]) -> list[tuple[int, Dim]]:
    """The fewest loops that walk `axes` in all `views`: each one's innermost axis and length."""
    loops: list[tuple[int, Dim]] = []
    for axis in axes:
        size = views[0].shape[axis]
        if size == 1:
            continue
        if loops and all(v.strides[loops[-1][0]] == v.strides[axis] * size for v in views):
            size = size * loops.pop()[1]
        loops.append((axis, size))
    return loops


_ALL_LARGE: dict[str, int] = defaultdict(lambda: 4096)
