"""How a product takes its operands: as they are, in bfloat16, or as short integers.

Weights that come as 8-bit integers stay so. The kernel widens them and subtracts their zero points
in registers, and their scales wait for the sum.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ge.graph import Array, Dim, DType, Value, dims
from ge_engine_cpu._codegen.dot_products import dot_product
from ge_engine_cpu._codegen.narrow_floats import BF16, in_registers
from ge_engine_cpu._codegen.values import F32, I8, I16, I32, U8, Narrowed, Val, multiply_add
from ge_engine_cpu._kernels.tiles import group_of
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed
from ge_engine_cpu._lowering.quantized import Quantized, fits, quantized
from ge_engine_cpu._lowering.saturation import seldom_saturates
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.formulas import Formula, Load, Number, apply, cast, stretched
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View

_DEEPEST_EXACT_SUM = 2**31 // 255**2  # products of two centred bytes that an int32 can hold
_DEEPEST_FLOAT_SUM = 2**24 // 255**2  # and that a float32 holds exactly
_MOST_COPIED = 64 * 1024  # bytes of weights that a file may hold twice


class Traits(NamedTuple):
    """What bears on the form that a product of integers takes."""

    depthwise: bool = False
    extensible: bool = False  # groups may lie along the last depth axis: see `Operands.is_extended`
    winograd: bool = False  # it would gain from that algorithm, which needs int16


@dataclass(frozen=True)
class Operands:
    """The product is `((left - zero) @ (weights - weight_zero)) * weight_scale * scale`."""

    left: View
    dtype: DType  # that `left` is converted to
    weights: View
    depth_axes: tuple[int, ...]  # of the weights
    sum_type: DType
    zero: Formula | None = None  # a scalar, as is `scale`
    scale: Formula | None = None
    weight_zero: View | None = None  # over the weights' other axes, as is `weight_scale`
    weight_scale: View | None = None
    is_extended: bool = False  # groups lie along the last depth axis, which zeros may lengthen

    @property
    def padding(self) -> Formula | None:
        return self.zero and cast(self.zero, self.dtype)

    @property
    def is_plain(self) -> bool:
        """Whether the sums are the result."""
        return not (self.zero or self.scale or self.weight_scale)

    def result(self, sums: View, axes: list[int], bias: Formula | None = None) -> Formula:
        """From the kernel's `sums`, which lack `zero`. The weights' other axes are `axes` there."""
        total: Formula = Load(sums)
        if isinstance(self.zero, Number):
            excess = self._column_sums(sums.dtype, times=int(self.zero.value))
            total = apply(Val.__sub__, total, Load(excess.placed(axes, sums.shape)))
        elif self.zero is not None:
            columns = Load(self._column_sums(sums.dtype).placed(axes, sums.shape))
            zero = cast(stretched(self.zero, sums.shape), sums.dtype)
            total = apply(lambda y, zero, column: y - zero * column, total, zero, columns)
        scales: list[Formula] = [stretched(self.scale, sums.shape)] if self.scale else []
        scales += [Load(self.weight_scale.placed(axes, sums.shape))] if self.weight_scale else []
        for scale in scales:
            if bias is not None and scale is scales[-1]:
                return apply(multiply_add, *(cast(x, F32) for x in (total, scale, bias)))
            total = apply(Val.__mul__, cast(total, F32), cast(scale, F32))
        return with_bias(total, bias)

    def _column_sums(self, dtype: DType, times: int = 1) -> View:
        """The sums of the centred weights over the depth, `times` a number."""
        kept = _without_depth(self.weights, self.depth_axes).shape
        depth = dims.product(self.weights.shape[axis] for axis in self.depth_axes)

        def read() -> Array:
            sums = elements(self.weights).sum(self.depth_axes, np.int64)
            zeros = elements(self.weight_zero).astype(np.int64) if self.weight_zero else 0
            return np.asarray((sums - zeros * typical(depth)) * times).astype(dtype)

        return View.over(Fixed(dtype, dims.product(kept), read), kept)


def with_bias(total: Formula, bias: Formula | None) -> Formula:
    return total if bias is None else apply(lambda y, bias: y.to(bias.dtype) + bias, total, bias)


def operands(
    lowering: Lowering,
    left: Value,
    right: Value,
    arrange: Callable[[View], View],
    depth_axes: tuple[int, ...],
    traits: Traits,
) -> Operands:
    """`arrange` makes the weights of a view of `right`.

    Narrow types take the first depth axis in groups, which must be whole.
    """
    weights = arrange(lowering.view(right))
    dtype = in_registers(weights.dtype)
    plain = Operands(lowering.view(left), dtype, weights, depth_axes, dtype)
    given = _with_narrow_weights(lowering, plain, right, arrange) or plain
    if not is_fixed(given.weights):
        return _scaled_on_the_left(lowering, plain, right, arrange)
    x = quantized(lowering, left) if given.weights.dtype.kind in "iu" else None
    if x and x.is_per_tensor and (found := _as_integers(lowering, given, x, traits)):
        return found
    pairs = lowering.bfloat16 and _groups(weights.shape[depth_axes[0]], BF16)
    return replace(plain, dtype=BF16) if pairs and given is plain and dtype == F32 else given


def _with_narrow_weights(
    lowering: Lowering, plain: Operands, right: Value, arrange: Callable[[View], View]
) -> Operands | None:
    """With the 8-bit weights that `right` is dequantised from, if scaling can follow the sum."""
    found = quantized(lowering, right)
    if found is None:
        return None
    found, axes = found.with_views(arrange), plain.depth_axes
    known = is_fixed(found.steps) and (found.zero is None or is_fixed(found.zero))
    if not known or not found.is_uniform_along(axes) or found.steps.size == 0:
        return None
    zero, scale = (view and _without_depth(view, axes) for view in (found.zero, found.scale))
    return replace(plain, weights=found.steps, weight_zero=zero, weight_scale=scale)


def _as_integers(
    lowering: Lowering, given: Operands, x: Quantized, traits: Traits
) -> Operands | None:
    """With the 8-bit activations `x`, in the best form that the target multiplies exactly."""
    weights, target = given.weights, lowering.target
    depth = dims.product(weights.shape[axis] for axis in given.depth_axes)
    if weights.size == 0 or (given.sum_type != I32 and typical(depth) > _DEEPEST_EXACT_SUM):
        return None
    # Depthwise lanes widen each byte as they load it, and float32 has the quicker multiply-add.
    in_floats = traits.depthwise and given.sum_type == F32 and typical(depth) <= _DEEPEST_FLOAT_SUM
    given = replace(given, sum_type=F32 if in_floats else I32)
    given = _with_scale(given, x.scale and x.scale.permuted([]))
    if traits.depthwise:
        return replace(given, left=x.steps, dtype=x.steps.dtype, zero=x.zero_point)

    def in_groups(left: DType, right: DType) -> Operands | None:
        if not _weights_fit(given, right):
            return None
        if _groups(weights.shape[given.depth_axes[0]], left):
            return given
        return _extended(given, group_of(left), right) if traits.extensible else None

    bytewise = dot_product(target, U8) or dot_product(target, I8)
    if not (bytewise or traits.winograd or given.weight_zero):
        bytewise = dot_product(target, U8, I16)
        if bytewise and not seldom_saturates(x, weights, given.depth_axes[0]):
            bytewise = None
    if bytewise and (grouped := in_groups(bytewise.left, bytewise.right)):
        left, zero = _with_sign(lowering, x, bytewise.left)
        return replace(grouped, left=left, dtype=bytewise.left, zero=zero)
    if dot_product(target, I16) and (grouped := in_groups(I16, I16)):
        return replace(grouped, left=_centred(lowering, x), dtype=I16)
    return None


def _extended(given: Operands, group: int, dtype: DType) -> Operands | None:
    """With zeros that make whole groups of the last depth axis, unless they would double it."""
    weights, axis = elements(given.weights), given.depth_axes[-1]
    more = -weights.shape[axis] % group
    if more >= weights.shape[axis] or weights.nbytes > _MOST_COPIED:
        return None
    if given.weight_zero:
        zeros = np.expand_dims(elements(given.weight_zero), given.depth_axes)
        weights = (weights.astype(I16) - zeros).astype(dtype)
    padded = np.pad(weights, [(0, more * (each == axis)) for each in range(weights.ndim)])
    longer = View.over(Fixed(padded.dtype, padded.size, lambda: padded), padded.shape)
    return replace(given, weights=longer, weight_zero=None, is_extended=True)


def _with_scale(given: Operands, scale: View | None) -> Operands:
    """With the activations' scale, which joins those of the weights if all are known."""
    others = given.weight_scale
    if not (scale and others and is_fixed(scale) and is_fixed(others)):
        return replace(given, scale=Load(scale) if scale else None)
    both = Fixed(
        F32, others.size, lambda: elements(others).astype(F32) * elements(scale).astype(F32)
    )
    return replace(given, weight_scale=View.over(both, others.shape))


def _weights_fit(given: Operands, dtype: DType) -> bool:
    """Whether the weights less their zero points are values of `dtype`."""
    stored = given.weights.dtype
    if stored.itemsize < dtype.itemsize or (stored == dtype and given.weight_zero is None):
        return True
    weights = elements(given.weights)
    extremes = np.array([weights.min(given.depth_axes), weights.max(given.depth_axes)], np.int64)
    zeros = elements(given.weight_zero).astype(np.int64) if given.weight_zero else 0
    return fits(extremes - zeros, dtype)


def _with_sign(lowering: Lowering, x: Quantized, dtype: DType) -> tuple[View, Formula | None]:
    """The steps and the zero point as signed or unsigned bytes: both move by 128."""
    if x.steps.dtype == dtype:
        return x.steps, x.zero_point

    def flipped(formula: Formula) -> Formula:
        return apply(lambda byte: (byte ^ -128).bits_as(dtype), formula)

    key = ("flipped", x.steps)
    if key not in lowering.shared:
        lowering.shared[key] = lowering.compute(flipped(Load(x.steps)), dtype, x.steps.shape)
    zero = x.zero_point or Number(0, x.steps.dtype)
    if isinstance(zero, Number):
        return lowering.shared[key], Number(zero.value + (128 if dtype == U8 else -128), dtype)
    return lowering.shared[key], flipped(zero)


def _centred(lowering: Lowering, x: Quantized) -> View:
    """`steps - zero` in int16. It usually fuses into the step that makes the steps."""
    key = ("centred", x.steps, x.zero)
    if key not in lowering.shared:
        y = apply(lambda wide: Narrowed(wide, I16), x.centred())
        lowering.shared[key] = lowering.compute(y, I16, x.steps.shape)
    centred: View = lowering.shared[key]
    return centred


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


def _factors(value: Value) -> tuple[Value, Array | None]:
    """As a tensor of its shape times a finite constant, if it is one."""
    if value.node.type == "Mul":
        steps, step = value.node.inputs
        if steps and step and steps.type == value.type and step.constant is not None:
            return steps, step.constant.astype(F32) if np.isfinite(step.constant).all() else None
    return value, None


def _groups(run: Dim, narrow: DType) -> bool:
    return isinstance(run, int) and run % group_of(narrow) == 0 and run >= 8


def _without_depth(weights: View, depth_axes: tuple[int, ...]) -> View:
    return weights.permuted(axis for axis in range(weights.rank) if axis not in depth_axes)
