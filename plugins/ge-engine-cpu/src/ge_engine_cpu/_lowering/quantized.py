"""Finding the 8-bit integers that a value is dequantised from, so that a kernel can read those."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ge import ops
from ge.graph import Array, Dims, DType, Value
from ge.ops import axis_of, library
from ge.ops.families import Casts
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32, I8, I32, U8, Val
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed
from ge_engine_cpu._tensors.formulas import Formula, Load, Number, apply, cast, stretched
from ge_engine_cpu._tensors.views import View, moved_view

Linear = library.OnnxQuantizeLinear | library.OnnxDequantizeLinear


@dataclass(frozen=True)
class Quantized:
    """`(steps - zero) * scale`. The views have one shape, and `zero` fits the type of `steps`."""

    steps: View
    zero: View | None = None
    scale: View | None = None

    def is_uniform_along(self, axes: tuple[int, ...] | range) -> bool:
        parameters = filter(None, (self.zero, self.scale))
        return all(view.strides[axis] == 0 for view in parameters for axis in axes)

    @property
    def is_per_tensor(self) -> bool:
        return self.is_uniform_along(range(self.steps.rank))

    def with_views(self, change: Callable[[View], View]) -> Quantized:
        zero, scale = (view and change(view) for view in (self.zero, self.scale))
        return Quantized(change(self.steps), zero, scale)

    def with_steps(self, steps: View) -> Quantized:
        """Other integers, of any shape, with the parameters of a tensor that `is_per_tensor`."""
        stretched = self.with_views(lambda view: view.permuted([]).broadcast(steps.shape))
        return replace(stretched, steps=steps)

    @property
    def zero_point(self) -> Formula | None:
        """That of a tensor that `is_per_tensor`, as a scalar in the type of `steps`."""
        return stretched(zero_as(self.zero, self.steps.dtype), ()) if self.zero else None

    def centred(self, read: Callable[[View], Formula] = Load) -> Formula:
        """`steps - zero` in int32. `read` says how each view is indexed."""
        steps = cast(read(self.steps), I32)
        return apply(Val.__sub__, steps, zero_as(self.zero, I32, read)) if self.zero else steps

    def real(self, read: Callable[[View], Formula] = Load) -> Formula:
        """The elements in float32."""
        y = cast(self.centred(read) if self.zero else read(self.steps), F32)
        return apply(Val.__mul__, y, cast(read(self.scale), F32)) if self.scale else y


def quantized(lowering: Lowering, value: Value) -> Quantized | None:
    """What `value` is made from, if it is a dequantised tensor, perhaps reshaped or transposed."""
    seen = lowering.view(value)
    while (found := _dequantized(lowering, value)) is None:
        source = next(iter(value.node.inputs), None)
        if source not in lowering.views or lowering.views[source].buffer is not seen.buffer:
            return None
        value = source
    made = lowering.view(value)
    if made == seen:
        return found
    views = [*filter(None, (found.steps, found.zero, found.scale))]
    if not (
        made.is_whole and seen.is_whole and all(moved_view(view, made, seen) for view in views)
    ):
        return None
    return found.with_views(lambda view: moved_view(view, made, seen) or view)


def parameters(lowering: Lowering, op: Linear) -> tuple[View | None, View]:
    """The zero point, unless it is known to be 0, and the scale; both in the shape of `x`."""

    def spread(value: Value) -> View:
        view, shape = lowering.view(value), op.x.shape
        if view.size == 1:
            return view.permuted([]).broadcast(shape)
        return view.placed([axis_of(op.axis, len(shape))], shape)

    return _unless_zero(spread(op.zero_point)) if op.zero_point else None, spread(op.scale)


def is_by_axis(op: Linear) -> bool:
    """Whether each parameter is one number or a vector along `axis`, and not given by blocks."""
    shapes: list[Dims] = [(), (1,)]
    if -op.x.rank <= op.axis < op.x.rank and isinstance(length := op.x.shape[op.axis], int):
        shapes.append((length,))
    given = filter(None, (op.scale, op.zero_point))
    return not op.block_size and all(value.shape in shapes for value in given)


def zero_as(zero: View, dtype: DType, read: Callable[[View], Formula] = Load) -> Formula:
    """Zero points as `dtype`. A single known one is a literal, which no loop has to load."""
    known = known_scalar(zero)
    return cast(read(zero), dtype) if known is None else Number(known.astype(dtype).item(), dtype)


def known_scalar(view: View) -> Array | None:
    """The one number that `view` shows everywhere, if it is known at compile time."""
    one = view.permuted([])
    return elements(one) if all(stride == 0 for stride in view.strides) and is_fixed(one) else None


def fits(array: Array, dtype: DType) -> bool:
    with np.errstate(invalid="ignore"):
        return np.array_equal(array.astype(dtype), array)


def _dequantized(lowering: Lowering, value: Value) -> Quantized | None:
    """Besides the operator, this knows `Cast(x) - zero`, which is how integer products begin."""
    operands = [*filter(None, value.node.inputs)]
    if not operands or not all(v in lowering.views or v.constant is not None for v in operands):
        return None  # they belong to another segment
    first, op = operands[0], ops.bind(value.node)
    if in_registers(value.dtype) not in (F32, I32):
        return None
    if isinstance(op, library.OnnxDequantizeLinear):
        alike = op.zero_point is None or op.zero_point.dtype == first.dtype
        if first.dtype in (I8, U8) and alike and is_by_axis(op) and value.dtype != I32:
            return Quantized(lowering.view(first), *parameters(lowering, op))
    elif isinstance(op, Casts):
        return Quantized(lowering.view(first)) if first.dtype in (I8, U8) else None
    elif isinstance(op, library.Sub | library.Mul) and first.type == value.type:
        return _continued(lowering, op, first, operands[1])
    return None


def _continued(
    lowering: Lowering, op: library.Sub | library.Mul, first: Value, second: Value
) -> Quantized | None:
    """`Cast(x) - zero`, `Cast(x) * scale` or `(Cast(x) - zero) * scale`."""
    allowed = Casts | library.Sub if isinstance(op, library.Mul) else Casts
    found = _dequantized(lowering, first) if isinstance(ops.bind(first.node), allowed) else None
    if found is None:
        return None
    view, known = lowering.view(second).broadcast(first.shape), second.constant
    if isinstance(op, library.Mul):
        finite = first.dtype != I32 and known is not None and np.isfinite(known).all()
        return replace(found, scale=view) if finite else None
    if known is not None:
        return replace(found, zero=_unless_zero(view)) if fits(known, found.steps.dtype) else None
    zero = _dequantized(lowering, second) if isinstance(ops.bind(second.node), Casts) else None
    if zero is None or zero.steps.dtype != found.steps.dtype:
        return None
    return replace(found, zero=zero.steps.broadcast(first.shape))


def _unless_zero(view: View) -> View | None:
    distinct = view.permuted(axis for axis in range(view.rank) if view.strides[axis] != 0)
    return None if is_fixed(distinct) and not elements(distinct).any() else view
