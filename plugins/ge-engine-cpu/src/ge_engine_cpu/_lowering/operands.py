"""How a product takes its operands: as they are, in bfloat16, or as short integers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ge import ops
from ge.graph import Array, Dim, DType, Value, dims
from ge.ops.families import Casts
from ge_engine_cpu._codegen.narrow_floats import BF16, in_registers
from ge_engine_cpu._codegen.values import F32, I16, I32, U8
from ge_engine_cpu._kernels.tiles import group_of
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.formulas import Formula, Load, Number, apply, cast, stretched
from ge_engine_cpu._tensors.views import View


@dataclass(frozen=True)
class Activations:
    """A product's left operand is `view`, converted to `dtype`, less `zero`."""

    view: View
    dtype: DType
    zero: Formula | None = None

    @property
    def padding(self) -> Formula | None:
        return self.zero and cast(self.zero, self.dtype)

    def corrected(
        self, y: View, weights: View, depth_axes: tuple[int, ...], axes: list[int]
    ) -> Formula:
        """The product `y`, less what `zero` added. The weights' other axes are `axes` of `y`."""
        if self.zero is None:
            return Load(y)
        kept = [size for axis, size in enumerate(weights.shape) if axis not in depth_axes]

        def read() -> Array:
            return elements(weights).sum(depth_axes, np.int32)

        sums = View.over(Fixed(I32, dims.product(kept), read), kept).placed(axes, y.shape)
        zero = stretched(self.zero, y.shape)
        return apply(lambda y, zero, sums: y - zero * sums, Load(y), zero, Load(sums))


def activations(lowering: Lowering, value: Value, weights: View, run: Dim) -> Activations:
    """`run` is the length of the depth's innermost axis, which narrow types take in groups."""
    view, dtype = lowering.view(value), in_registers(weights.dtype)

    def suits(narrow: DType) -> bool:
        return (
            is_fixed(weights) and isinstance(run, int) and run % group_of(narrow) == 0 and run >= 8
        )

    if dtype == F32 and lowering.bfloat16 and suits(BF16):
        return Activations(view, BF16)
    is_quantised = dtype == I32 and lowering.target.is_x86 and suits(I16)
    if is_quantised and (found := _eight_bits(lowering, value)):
        whole = elements(weights)
        if lowering.target.has("avx512vnni") and suits(U8) and _fits(whole, np.dtype(np.int8)):
            return _unsigned(lowering, found)
        if _fits(whole, I16):  # AVX2's product of bytes saturates, and that of pairs is exact
            return replace(found, dtype=I16)
    return Activations(view, dtype)


def _eight_bits(lowering: Lowering, value: Value) -> Activations | None:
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
    return Activations(lowering.view(narrow), narrow.dtype, zero and lowering.scalar(zero))


def _unsigned(lowering: Lowering, x: Activations) -> Activations:
    """VNNI wants one side unsigned."""
    if x.dtype == U8:
        return x
    shifted = lowering.compute(apply(lambda x: x ^ -128, Load(x.view)), U8, x.view.shape)
    return Activations(shifted, U8, apply(lambda zero: zero + 128, x.zero or Number(0, I32)))


def _fits(array: Array, dtype: DType) -> bool:
    return np.array_equal(array.astype(dtype), array)


def _before_widening(value: Value) -> Value | None:
    op = ops.bind(value.node)
    return op.x if isinstance(op, Casts) and op.x.dtype in (np.int8, np.uint8) else None


def _has_type(zero: Value, dtype: DType) -> bool:
    """Whether `zero` is a value of `dtype`, as it must be to stand in the padding."""
    if zero.constant is not None:
        return _fits(zero.constant, dtype)
    narrow = _before_widening(zero)
    return narrow is not None and narrow.dtype == dtype
