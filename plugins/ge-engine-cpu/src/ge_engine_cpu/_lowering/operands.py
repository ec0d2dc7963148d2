"""How a product takes its operands: as they are, in bfloat16, or as short integers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ge import ops
from ge.graph import Array, Dim, DType, Value, dims
from ge.ops.families import Casts
from ge_engine_cpu._codegen.dot_products import dot_product
from ge_engine_cpu._codegen.narrow_floats import BF16, in_registers
from ge_engine_cpu._codegen.values import F32, I8, I16, I32, U8, Val
from ge_engine_cpu._kernels.tiles import group_of
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.formulas import Formula, Load, Number, apply, cast, stretched
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View


@dataclass(frozen=True)
class Operands:
    """The product is `scale * ((left - zero) @ weights)`, with `left` converted to `dtype`."""

    left: View
    dtype: DType
    weights: View
    depth_axes: tuple[int, ...]  # of the weights
    zero: Formula | None = None
    scale: View | None = None  # over the weights' other axes

    @property
    def sum_type(self) -> DType:
        return in_registers(self.weights.dtype) if self.scale is None else I32

    @property
    def padding(self) -> Formula | None:
        return self.zero and cast(self.zero, self.dtype)

    def result(self, sums: View, axes: list[int]) -> Formula:
        """From the `sums` of `left @ weights`. The weights' other axes are `axes` of those."""
        total: Formula = Load(sums)
        if self.zero is not None:
            kept = _without_depth(self.weights, self.depth_axes).shape

            def read() -> Array:
                return elements(self.weights).sum(self.depth_axes, np.int32)

            columns = View.over(Fixed(I32, dims.product(kept), read), kept).placed(axes, sums.shape)
            zero = stretched(self.zero, sums.shape)
            total = apply(lambda y, zero, column: y - zero * column, total, zero, Load(columns))
        if self.scale is not None:
            total = apply(Val.__mul__, cast(total, F32), Load(self.scale.placed(axes, sums.shape)))
        return total


def operands(
    lowering: Lowering,
    left: Value,
    right: Value,
    arrange: Callable[[View], View],
    depth_axes: tuple[int, ...],
) -> Operands:
    """`arrange` makes the weights of a view of `right`. Narrow types group the first depth axis."""
    weights = arrange(lowering.view(right))
    plain = Operands(lowering.view(left), in_registers(weights.dtype), weights, depth_axes)
    run = weights.shape[depth_axes[0]]
    if not is_fixed(weights):
        return _scaled_on_the_left(lowering, plain, right, arrange)
    if not _groups(run, I16):
        return plain
    if plain.dtype == I32 and (found := _as_integers(lowering, left, weights, depth_axes)):
        return found
    if weights.dtype == F32 and (found := _dequantised(lowering, left, right, arrange, depth_axes)):
        return found
    return replace(plain, dtype=BF16) if plain.dtype == F32 and lowering.bfloat16 else plain


def _scaled_on_the_left(
    lowering: Lowering, plain: Operands, right: Value, arrange: Callable[[View], View]
) -> Operands:
    """Exporters scale attention's keys, which with a cache are far more than its queries."""
    x, (unscaled, factor) = plain.left, _factors(right)
    if factor is None or factor.size != 1 or not 0 < abs(factor.item()) <= 1:
        return plain  # a larger factor might overflow
    if (
        x.dtype != F32
        or unscaled not in lowering.views
        or typical(x.size) >= typical(plain.weights.size)
    ):
        return plain
    x = lowering.compute(apply(Val.__mul__, Load(x), Number(factor.item(), F32)), F32, x.shape)
    return replace(plain, left=x, weights=arrange(lowering.view(unscaled)))


def _dequantised(
    lowering: Lowering,
    left: Value,
    right: Value,
    arrange: Callable[[View], View],
    depth_axes: tuple[int, ...],
) -> Operands | None:
    """A QDQ model multiplies floats that are integers times scales. Those can wait for the sum."""
    (steps, step), (weight_steps, weight_step) = _factors(left), _factors(right)
    if step is None or weight_step is None or step.size != 1 or weight_steps not in lowering.views:
        return None
    weights = arrange(lowering.view(weight_steps))
    scales = weight_step * step.item()
    scale = View.over(Fixed(F32, scales.size, lambda: scales), scales.shape)
    scale = arrange(scale.broadcast(right.shape))
    if not is_fixed(weights) or any(scale.strides[axis] for axis in depth_axes):
        return None
    found = _as_integers(lowering, steps, weights, depth_axes)
    if found is None or np.abs(elements(weights)).sum(depth_axes).max(initial=0) * 256 >= 2**31:
        return None
    return replace(found, scale=_without_depth(scale, depth_axes))


def _factors(value: Value) -> tuple[Value, Array | None]:
    """As a tensor of its shape times a finite constant, if it is one."""
    if value.node.type == "Mul":
        steps, step = value.node.inputs
        if steps and step and steps.type == value.type and step.constant is not None:
            return steps, step.constant.astype(F32) if np.isfinite(step.constant).all() else None
    return value, None


def _as_integers(
    lowering: Lowering, left: Value, weights: View, depth_axes: tuple[int, ...]
) -> Operands | None:
    found = _eight_bits(lowering, left) if lowering.target.is_x86 else None
    if found is None:
        return None
    (x, zero), whole, run = found, elements(weights), weights.shape[depth_axes[0]]
    if dot_product(lowering.target, U8) and _groups(run, U8) and _fits(whole, I8):
        if x.dtype != U8:  # the instruction wants one side unsigned
            x = lowering.compute(apply(lambda x: x ^ -128, Load(x)), U8, x.shape)
            zero = apply(lambda zero: zero + 128, zero or Number(0, I32))
        return Operands(x, U8, weights, depth_axes, zero)
    # AVX2's product of bytes saturates, and that of pairs of int16 is exact.
    return Operands(x, I16, weights, depth_axes, zero) if _fits(whole, I16) else None


def _eight_bits(lowering: Lowering, value: Value) -> tuple[View, Formula | None] | None:
    """See through `Cast(x) - Cast(zero)`, which is how the graph spells a quantised operand."""
    zero: Any = None
    if value.node.type == "Sub":
        value, zero = value.node.inputs  # type: ignore[assignment]
    narrow = _before_widening(value)
    if narrow is None or narrow not in lowering.views:
        return None
    if zero is not None:
        if dims.product(zero.shape) != 1 or zero.rank > value.rank:
            return None
        if not _has_type(zero, narrow.dtype) or (
            zero.content is None and zero not in lowering.views
        ):
            return None
    return lowering.view(narrow), zero and cast(lowering.scalar(zero), I32)


def _before_widening(value: Value) -> Value | None:
    op = ops.bind(value.node)
    return op.x if isinstance(op, Casts) and op.x.dtype in (I8, U8) else None


def _has_type(zero: Value, dtype: DType) -> bool:
    """Whether `zero` is a value of `dtype`, as it must be to stand in the padding."""
    if zero.constant is not None:
        return _fits(zero.constant, dtype)
    narrow = _before_widening(zero)
    return narrow is not None and narrow.dtype == dtype


def _fits(array: Array, dtype: DType) -> bool:
    with np.errstate(invalid="ignore"):
        return np.array_equal(array.astype(dtype), array)


def _groups(run: Dim, narrow: DType) -> bool:
    return isinstance(run, int) and run % group_of(narrow) == 0 and run >= 8


def _without_depth(weights: View, depth_axes: tuple[int, ...]) -> View:
    return weights.permuted(axis for axis in range(weights.rank) if axis not in depth_axes)
