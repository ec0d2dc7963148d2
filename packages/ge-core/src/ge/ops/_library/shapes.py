"""Operators that read a shape, or change it and keep the elements in order."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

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
    axis_of,
    keeps_meaning,
    operator,
)
from ge.ops._library._numerics import integers


@operator
class Shape(Operator):
    """The sizes of `x`."""

    x = Input()
    dtype = Attr(int, default=3)
    y = Output(dtype=dtype)

    def infer(self) -> Dims:
        try:
            return (self.x.rank,)
        except Unknown:
            return (dims.fresh(),)

    def infer_content(self) -> Array:
        return np.array(self.x.shape, object)

    def reference(self, x: Array) -> Array:
        return np.array(x.shape, np.int64)


@operator
class Size(Operator):
    """The number of elements of `x`."""

    x = Input()
    dtype = Attr(int, default=3)
    y = Output(dtype=dtype)

    def infer(self) -> Dims:
        return ()

    def infer_content(self) -> Dim:
        return dims.product(self.x.shape)

    def reference(self, x: Array) -> int:
        return x.size


@operator
class Rank(Operator):
    """The number of axes of `x`."""

    x = Input()
    y = Output(dtype=np.int32)

    def infer(self) -> Dims:
        return ()

    def infer_content(self) -> int:
        return self.x.rank

    def reference(self, x: Array) -> int:
        return x.ndim


class Reshapes(Operator):
    """The family that keeps the elements of `x` in row-major order."""

    moves_values = symbolic = True

    x = Input()
    y = Output(like=x)


@operator
class Reshape(Reshapes):
    """`x` in another shape: -1 is solved for and 0 copies a size. `axis`, `num_axes` confine it."""

    extra_attrs = ("allowzero",)

    shape = Input(INTEGERS)
    axis = Attr(int, default=0)
    num_axes = Attr(int, default=-1)

    @property
    def copies_zeros(self) -> bool:
        """False on a node with the undeclared attribute `allowzero`, where 0 is a size."""
        return not self.node.attrs.get("allowzero")

    def _parts(self, shape: Dims) -> tuple[Dims, Dims, Dims]:
        """The sizes before, within and after the run of axes that is reshaped."""
        start = self.axis if self.axis >= 0 else self.axis + len(shape) + 1
        stop = len(shape) if self.num_axes == -1 else start + self.num_axes
        if not 0 <= start <= stop <= len(shape):
            raise ValueError(f"axis and num_axes do not fit rank {len(shape)}")
        return shape[:start], shape[start:stop], shape[stop:]

    def _resolved(self, source: Dims, target: Sequence[Dim]) -> list[Dim]:
        sizes = list(target)
        if self.copies_zeros:
            if 0 in sizes[len(source) :]:
                raise ValueError(f"a 0 in {dims.show(target)} has no size to copy")
            sizes = [source[axis] if size == 0 else size for axis, size in enumerate(sizes)]
        if sizes.count(-1) > 1:
            raise ValueError(f"{dims.show(target)} has more than one -1")
        if -1 in sizes:
            # Equal sizes cancel first, so that an empty batch keeps its other sizes.
            stated = Counter(size for size in sizes if size != -1)
            given = dims.product((Counter(source) - stated).elements())
            taken = dims.product((stated - Counter(source)).elements())
            sizes[sizes.index(-1)] = 0 if taken == 0 else given // taken
        return sizes

    def infer(self) -> Dims:
        try:
            before, source, after = self._parts(self.x.shape)
        except Unknown:
            if (self.axis, self.num_axes) != (0, -1):
                raise
            open_sizes = (-1, 0) if self.copies_zeros else (-1,)
            target = self.sizes_or_fresh("shape")
            return self.non_negative(dims.fresh() if s in open_sizes else s for s in target)
        if self.shape.content is None:
            return (*before, *self.sizes_or_fresh("shape"), *after)
        target = self.sizes("shape")
        sizes = self.non_negative(self._resolved(source, target))
        what = f"{dims.show(source)} cannot be reshaped to {dims.show(target)}"
        self.same(dims.product(source), dims.product(sizes), what)
        return (*before, *sizes, *after)

    @keeps_meaning
    def reference(self, x: Array, shape: Array) -> Array:
        before, source, after = self._parts(x.shape)
        sizes = self.non_negative(self._resolved(source, integers(shape)))
        return x.reshape(integers((*before, *sizes, *after)))


class _Flattens(Reshapes):
    axis = Attr(int, default=1)

    def flattened(self, shape: Dims) -> tuple[Any, ...]:
        raise NotImplementedError

    @keeps_meaning
    def reference(self, x: Array) -> Array:
        return x.reshape(self.flattened(x.shape))


@operator
class Flatten(_Flattens):
    """A matrix: the axes before `axis` make its rows, and the rest its columns."""

    def flattened(self, shape: Dims) -> Dims:
        axis = self.axis if self.axis == len(shape) else axis_of(self.axis, len(shape))
        return dims.product(shape[:axis]), dims.product(shape[axis:])

    def infer(self) -> Dims:
        try:
            return self.flattened(self.x.shape)
        except Unknown:
            return dims.fresh(), dims.fresh()


@operator
class FlattenV2(_Flattens):
    """Merges the axes from `axis` through `end_axis`."""

    end_axis = Attr(int, default=-1)

    def flattened(self, shape: Dims) -> Dims:
        first, last = (axis_of(axis, len(shape) or 1) for axis in (self.axis, self.end_axis))
        if first > last:
            raise ValueError(f"axis {self.axis} comes after end_axis {self.end_axis}")
        return (*shape[:first], dims.product(shape[first : last + 1]), *shape[last + 1 :])

    def infer(self) -> Dims:
        return self.flattened(self.x.shape)


class _Squeezes(Reshapes):
    def infer(self) -> Dims:
        shape = self.x.shape
        try:
            axes = axes_of(self.ints("axes"), len(shape))
        except Unknown:
            if not (count := len(self.sizes_or_fresh("axes"))):
                raise
            return tuple(dims.fresh() for _ in shape[count:])
        if not axes:
            return tuple(size for size in shape if size - 1)  # Unknown if one may or may not be 1
        for axis in axes:
            self.same(shape[axis], 1, f"axis {axis} cannot be squeezed")
        return tuple(size for axis, size in enumerate(shape) if axis not in axes)

    @keeps_meaning
    def reference(self, x: Array, axes: Any) -> Array:
        return x.squeeze(axes_of(integers(axes), x.ndim) or None)


@operator
class Squeeze(_Squeezes):
    """Drops the unit axes in `axis`; all of them if it is empty."""

    axes = Attr(list[int], default=[], name="axis")


@operator
class SqueezeV3(_Squeezes):
    """`Squeeze`, with the axes as an input."""

    axes = OptionalInput(INTEGERS)


class _Unsqueezes(Reshapes):
    def infer(self) -> Dims:
        rank = self.x.rank + len(self.sizes_or_fresh("axes"))
        try:
            axes = axes_of(self.ints("axes"), rank)
        except Unknown:
            return tuple(dims.fresh() for _ in range(rank))
        sizes = iter(self.x.shape)
        return tuple(1 if axis in axes else next(sizes) for axis in range(rank))

    @keeps_meaning
    def reference(self, x: Array, axes: Any) -> Array:
        return np.expand_dims(x, integers(axes))


@operator
class Unsqueeze(_Unsqueezes):
    """Adds unit axes, at the positions `axes` of the output."""

    axes = Attr(list[int], default=[])


@operator
class UnsqueezeV3(_Unsqueezes):
    """`Unsqueeze`, with the axes as an input."""

    axes = Input(INTEGERS)


@operator
class ExpandDims(_Unsqueezes):
    """Adds a unit axis, at the position `axis` of the output."""

    axes = Input(INTEGERS, name="axis")
