"""The state of a lowering, and the helpers that its rules share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ge.graph import Array, Dim, Dims, DType, Value, dims
from ge.hooks import WeightLayout
from ge_engine_cpu._codegen.narrow_floats import between_operators
from ge_engine_cpu._codegen.values import I64
from ge_engine_cpu._kernels.step import Map, Step
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.buffers import Buffer, Fixed, SizeTable, Weight
from ge_engine_cpu._tensors.formulas import Formula, Load, Number, Size, cast, stretched
from ge_engine_cpu._tensors.views import View, fullest


class Unsupported(Exception):
    """This node is left to another engine. The message tells the user why."""


class Truncated(NamedTuple):
    """A result whose size depends on the data: the first `size` entries of `view` along `axis`."""

    view: View
    axis: int
    size: View  # one int64


class Lowering:
    """The steps made so far for a segment, and the view that holds each value."""

    def __init__(self, target: Target, bfloat16: bool = False) -> None:
        self.target = target
        self.bfloat16 = bfloat16 and target.has("avx512bf16")
        self.steps: list[Step] = []
        self.views: dict[Value, View] = {}
        self.names: list[str] = []  # of the node being lowered
        self.homes: dict[Value, View] = {}  # the caller's arrays, for caches to grow in
        self.shared: dict[Hashable, Any] = {}  # what rules have made, for other nodes to use too
        self._copies: dict[tuple[View, DType, tuple[int, ...]], View] = {}

    def view(self, value: Value) -> View:
        if value not in self.views:
            self.views[value] = self._known(value)
        return self.views[value]

    def formula(self, value: Value, shape: Dims, axes: Sequence[int] | None = None) -> Formula:
        """`value` broadcast to `shape`; or stretched to it, with its own axes at `axes`."""
        if dims.product(value.shape) == 1 and value.content is not None:
            item = value.content.item()
            return (
                cast(Size(item), value.dtype)
                if isinstance(item, dims.Expr)
                else Number(item, value.dtype)
            )
        view = self.view(value)
        return Load(view.broadcast(shape) if axes is None else view.placed(axes, shape))

    def add(self, step: Step) -> View:
        step.nodes = list(self.names)
        if any(view.size != 0 for view in step.writes):
            self.steps.append(step)
        return step.out

    def write(self, out: View, formula: Formula) -> View:
        """Add a `Map` that stores `formula` in `out`."""
        return self.add(Map(out=out, epilogue=formula))

    def compute(self, formula: Formula, dtype: DType, shape: Dims) -> View:
        """A new tensor, laid out like the operands. float16 keeps float32's precision."""
        return self.rounded(formula, between_operators(dtype), shape)

    def rounded(self, formula: Formula, dtype: DType, shape: Dims) -> View:
        """As `compute`, but stored in exactly `dtype`."""
        model = fullest(formula.views)
        out = View.temporary(dtype, shape, model.order if model else None)
        return self.write(out, cast(formula, dtype))

    def copy(
        self, view: View, order: Sequence[int] | None = None, dtype: DType | None = None
    ) -> View:
        """`view` with no gaps and its axes in `order`. A constant is rearranged at compile time."""
        order = range(view.rank) if order is None else order
        dtype = view.dtype if dtype is None else dtype
        key = view, dtype, tuple(order)
        if key not in self._copies:
            if is_fixed(view):
                buffer = rearranged(view.permuted(order), WeightLayout(), dtype)
                self._copies[key] = View.over(buffer, view.shape, order)
            else:
                out = View.temporary(dtype, view.shape, order)
                self._copies[key] = self.write(out, cast(Load(view), dtype))
        return self._copies[key]

    def reshaped(self, view: View, shape: Sequence[Dim]) -> View:
        """A view of that shape, of a copy if strides cannot express it."""
        return view.reshaped(shape) or View.over(self.copy(view).buffer, shape)

    def padded(
        self, view: View, amounts: Sequence[tuple[Dim, Dim]], fill: Formula, order: Sequence[int]
    ) -> View:
        """A copy with `fill` around it. Copying usually fuses into the step that makes `view`."""
        shape = [size + sum(pair) for size, pair in zip(view.shape, amounts, strict=True)]
        out = middle = _staggered(view.dtype, shape, order)
        borders = []
        for axis in order:
            (before, after), size = amounts[axis], view.shape[axis]
            if before == after:  # both sides in one step
                stride = middle.strides[axis]
                borders.append(
                    middle.with_axes(axis, (2, (before + size) * stride), (before, stride))
                )
            else:
                borders += [
                    middle.sliced(axis, 0, before),
                    middle.sliced(axis, before + size, after),
                ]
            middle = middle.sliced(axis, before, size)
        self.write(middle, Load(view))
        for border in borders:
            self.write(border, stretched(fill, border.shape))
        return out

    def scalar(self, value: Value, shape: Dims = ()) -> Formula:
        """A value of one element, whatever its rank, stretched to `shape`."""
        return stretched(self.formula(value, value.shape), shape)

    def _known(self, value: Value) -> View:
        """The view of a value that no step computes: a constant, or a function of the sizes."""
        size = dims.product(value.shape)

        def read() -> Any:
            return value.constant

        if value.is_constant:
            return View.over(
                Weight(value.dtype, size, read, value.node.name, WeightLayout()), value.shape
            )
        if value.constant is not None:
            return View.over(Fixed(value.dtype, size, read), value.shape)
        assert value.content is not None
        table = View.over(SizeTable(I64, size, tuple(value.content.ravel().tolist())), value.shape)
        return table if value.dtype == I64 else self.copy(table, dtype=value.dtype)


def _staggered(dtype: DType, shape: Sequence[Dim], order: Sequence[int]) -> View:
    """A temporary image. If its pixels would fall into few cache sets, each gets a spare line."""
    roomy, inner = list(shape), order[-1]
    if len(shape) > 3 and shape[inner] != 0 and shape[inner] * dtype.itemsize % 1024 == 0:
        roomy[inner] += 64 // dtype.itemsize
    return View.temporary(dtype, roomy, order).resized(shape)


def stored_as(value: Value) -> tuple[DType, Dims]:
    """The type and shape of a value's view. Complex numbers are pairs along a last axis."""
    if value.dtype.kind == "c":
        return np.dtype(f"f{value.dtype.itemsize // 2}"), (*value.shape, 2)
    return value.dtype, value.shape


def is_fixed(view: View) -> bool:
    """Whether its elements are known at compile time."""
    return isinstance(view.buffer, Fixed) and not dims.symbols(
        [view.offset, *view.shape, *view.strides]
    )


def elements(view: View) -> Array:
    """Those of a view that `is_fixed`."""
    assert isinstance(view.buffer, Fixed)
    static: Any = view
    flat = view.buffer.read().ravel()
    strides = [stride * flat.itemsize for stride in static.strides]
    if view.size == 0:
        return np.empty(static.shape, flat.dtype)
    return np.ndarray(
        static.shape, flat.dtype, flat.view(np.uint8), static.offset * flat.itemsize, strides
    )


def rearranged(view: View, layout: WeightLayout, dtype: DType) -> Buffer:
    """A fixed view in `layout`. Where that loses nothing, the file keeps only this copy."""
    static: Any = view
    buffer, size = view.buffer, dims.product(layout.shapes(static.shape)[-1])

    def read() -> Array:
        return layout.apply(elements(view)).astype(dtype)

    if not (isinstance(buffer, Weight) and view.is_whole and dtype == view.dtype):
        return Fixed(dtype, size, read)
    order = view.order
    seen = buffer.layout.reshape(*static.permuted(order).shape).transpose(
        *np.argsort(order).tolist()
    )
    return Weight(dtype, size, read, buffer.name, WeightLayout(seen.steps + layout.steps))
