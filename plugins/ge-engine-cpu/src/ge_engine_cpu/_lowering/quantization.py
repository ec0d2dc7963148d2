"""QuantizeLinear and DequantizeLinear: formulas that fuse into the steps on either side.

Other forms, such as float8 and blocks of activations, are left to the operators' expansions.
"""

import functools

import numpy as np

from ge import ops
from ge.graph import Dim, DType, Value
from ge.ops import library
from ge.ops.families import Concats, Convolutions, MatrixProducts
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32, I32, Narrowed, Val, nearest_integer, select
from ge_engine_cpu._lowering.blocked_weights import BlockedWeights
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.quantized import (
    Quantized,
    is_by_axis,
    known_scalar,
    parameters,
    zero_as,
)
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.formulas import Formula, Load, Number, apply, cast
from ge_engine_cpu._tensors.views import View


@lowers(library.OnnxDequantizeLinear)
def _dequantize(lowering: Lowering, op: library.OnnxDequantizeLinear) -> View:
    if blocked := BlockedWeights.of(op.y):
        return blocked.dequantized()
    if not is_by_axis(op) or op.x.dtype.kind not in "iu" or in_registers(op.y.dtype) != F32:
        raise Unsupported("its kernel takes integers, with parameters for the tensor or an axis")
    real = Quantized(lowering.view(op.x), *parameters(lowering, op)).real()
    return lowering.compute(real, op.y.dtype, op.y.shape)


@lowers(library.OnnxQuantizeLinear)
def _quantize(lowering: Lowering, op: library.OnnxQuantizeLinear) -> View:
    dtype = op.y.dtype
    narrow = dtype.kind in "iu" and dtype.itemsize <= 2
    alike = op.zero_point is None or op.zero_point.dtype == dtype
    if not (is_by_axis(op) and narrow and alike) or op.precision not in ("", "float32"):
        raise Unsupported("its kernel gives short integers, for the tensor or along an axis")
    if op.scale.dtype != F32:
        raise Unsupported("its kernel divides in float32")
    x, (zero, scale) = lowering.view(op.x), parameters(lowering, op)

    def steps(x: View, zero: View | None, scale: View) -> Formula:
        offset, real = zero_as(zero, I32) if zero else Number(0, I32), cast(Load(x), F32)
        if _follows_product(op.x) and (reciprocal := _reciprocal(scale)):
            scaled = apply(Val.__mul__, real, Load(reciprocal))
        else:
            scaled = apply(Val.__truediv__, real, Load(scale))
        return apply(functools.partial(_rounded, dtype), scaled, offset)

    out, joined = View.temporary(dtype, x.shape, x.order), ops.bind(op.x.node)
    if not (isinstance(joined, Concats) and len(op.x.uses) == 1 and _has_parts(lowering, joined)):
        return lowering.write(out, steps(x, zero, scale))
    # Quantise each part where it is made, so that the joined tensor never exists in float32.
    axis = joined.joined_axis
    start: Dim = 0
    for part in map(lowering.view, joined.x):
        place, zeros, scales = (
            view and view.sliced(axis, start, part.shape[axis]) for view in (out, zero, scale)
        )
        assert place is not None and scales is not None
        lowering.write(place, steps(part.resized(place.shape), zeros, scales))
        start += part.shape[axis]
    return out


def _has_parts(lowering: Lowering, joined: Concats) -> bool:
    return all(part in lowering.views for part in joined.x)


def _follows_product(x: Value) -> bool:
    """Whether `x` is a product's result, or an activation of it.

    Its last bits then depend on the order of the sum, so dividing it exactly gains nothing.
    """
    op = ops.bind(x.node)
    if isinstance(op, library.Relu | library.Relu6 | library.ClipByValue):
        op = ops.bind(op.x.node)
    return isinstance(op, Convolutions | MatrixProducts)


def _reciprocal(scale: View) -> View | None:
    """That of a single known scale, unless it would overflow or lose precision."""
    known = known_scalar(scale)
    if known is None or not 1e-30 < known < 1e30:
        return None
    return View.over(Fixed(F32, 1, lambda: 1 / known.ravel()), ()).broadcast(scale.shape)


def _rounded(dtype: DType, steps: Val, zero: Val) -> Val:
    """`steps + zero`, rounded to even and saturated. NaN gives the lowest value."""
    limits = np.iinfo(dtype.name)
    # The quarter rounds away. Without it the limit may be 0, which LLVM makes two instructions.
    low, high = (limits.min - zero).to(F32) - 0.25, (limits.max - zero).to(F32)
    steps = select(steps > low, steps, low)
    steps = select(steps < high, steps, high)
    return Narrowed(nearest_integer(steps) + zero, dtype)
