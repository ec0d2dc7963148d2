"""Conversions to and from narrow integers, and products of them."""

import numpy as np

from ge.graph import Dims, DType, Value, is_float, is_integer, limits_of, to_dtype
from ge.ops import (
    FLOATS,
    INTEGERS,
    REALS,
    Attr,
    Builder,
    Elementwise,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    operator,
)
from ge.ops._library._composing import affine, along, positions
from ge.ops._library._layouts import image_axes
from ge.ops._library.products import product_shape

_ROUNDINGS = {"round": "Rint", "floor": "Floor", "ceil": "Ceil", "trunc": "Trunc"}
_ROUND_MODES = (*_ROUNDINGS, *map(str.title, _ROUNDINGS))


def _saturated(op: Builder, x: Term, dtype: DType, mode: str = "round") -> Term:
    """`x` within the range of `dtype`; rounded, and with 0 for NaN, if that holds integers."""
    limits = limits_of(dtype)
    if is_float(dtype):
        return op.ClipByValue(x, -float(limits.max), float(limits.max))
    x = x.astype(np.float64) if dtype.itemsize > 2 else x  # which holds the limits exactly
    rounded = op.op(_ROUNDINGS[mode.lower()], op.SelectV2(op.IsNan(x), 0, x))
    clipped = op.ClipByValue(rounded, float(limits.min), float(limits.max))
    return clipped.astype(dtype if dtype.kind in "iu" else np.int8)


def _by_channel(vector: Term, x: Term, axis: int) -> Term:
    """`vector` in the type of `x`, and shaped to broadcast to it."""
    vector = vector.astype(x.dtype)
    if vector.size == 1:
        return vector.reshape()
    aligned = along(vector, axis_of(axis, x.rank), x.rank) if vector.rank == 1 else vector
    return aligned.broadcast_to(*x.shape)


def _packed(*scales: Value | None) -> str | None:
    if any(scale is not None and not is_float(scale.dtype) for scale in scales):
        return "a scale packed into an integer has a meaning only on the device"
    return None


@operator
class AscendQuant(Operator):
    """`x * scale + offset`, rounded and saturated. `sqrt_mode` applies the scale twice."""

    widens = keeps_format = True

    x = Input(FLOATS)
    scale = Attr(float)
    offset = Attr(float)
    sqrt_mode = Attr(bool, default=False)
    round_mode = Attr(str, default="Round", choices=_ROUND_MODES)
    dst_type = Attr(int, default=2)
    y = Output(dtype=dst_type)

    def expand(self, op: Builder, x: Term) -> Term:
        scaled = x * self.scale ** (1 + self.sqrt_mode) + self.offset
        return _saturated(op, scaled, self.y.dtype, self.round_mode)


@operator
class AscendQuantV2(Operator):
    """`AscendQuant`, with a scale and an offset for each place along `axis`."""

    widens = keeps_format = True

    x = Input(FLOATS)
    scale = Input(FLOATS)
    offset = OptionalInput(FLOATS)
    sqrt_mode = Attr(bool, default=False)
    round_mode = Attr(str, default="round", choices=_ROUND_MODES)
    dst_type = Attr(int, default=2)
    axis = Attr(int, default=-1)
    y = Output(dtype=dst_type)

    def expand(self, op: Builder, x: Term, scale: Term, offset: Term | None) -> Term:
        x = x * _by_channel(op.Square(scale) if self.sqrt_mode else scale, x, self.axis)
        x = x if offset is None else x + _by_channel(offset, x, self.axis)
        return _saturated(op, x, self.y.dtype, self.round_mode)


@operator
class AscendDequant(Operator):
    """`x * deq_scale` by channel, and then ReLU if `relu_flag`."""

    widens = keeps_format = True

    x = Input(INTEGERS)
    deq_scale = Input(REALS)
    sqrt_mode = Attr(bool, default=False)
    relu_flag = Attr(bool, default=False)
    dtype = Attr(int, default=0)
    y = Output(dtype=dtype)

    def refusal(self) -> str | None:
        return _packed(self.deq_scale)

    def infer(self) -> Dims:
        return self.x.shape

    def expand(self, op: Builder, x: Term, deq_scale: Term) -> Term:
        x, axis = x.astype(deq_scale.dtype), image_axes(self, x.rank)[1] if x.rank > 3 else -1
        y = x * _by_channel(op.Square(deq_scale) if self.sqrt_mode else deq_scale, x, axis)
        return op.Relu(y) if self.relu_flag else y


@operator
class AscendAntiQuant(Elementwise):
    """`(x + offset) * scale`. `sqrt_mode` applies the scale twice."""

    x = Input(REALS)
    scale = Attr(float)
    offset = Attr(float)
    dtype = Attr(int, default=0)
    sqrt_mode = Attr(bool, default=False)
    y = Output(dtype=dtype)

    def expand(self, op: Builder, x: Term) -> Term:
        return (x.astype(np.float32) + self.offset) * self.scale ** (1 + self.sqrt_mode)


@operator
class Quantize(Operator):
    """`round(x / scales) + zero_points` along `axis`, in a `dtype` such as "torch.qint8"."""

    widens = keeps_format = True

    x = Input(FLOATS)
    scales = Input(FLOATS)
    zero_points = OptionalInput(REALS)
    dtype = Attr(str)
    axis = Attr(int, default=1)
    y = Output()

    def infer_dtypes(self) -> list[DType]:
        return [np.dtype(self.dtype.removeprefix("torch.").removeprefix("q"))]

    def expand(self, op: Builder, x: Term, scales: Term, zero_points: Term | None) -> Term:
        steps = x / _by_channel(scales, x, self.axis)
        if zero_points is not None:
            steps = steps if is_float(self.y.dtype) else op.Rint(steps)
            steps = steps.astype(np.float64) if self.y.dtype.itemsize > 2 else steps
            steps = steps + _by_channel(zero_points, steps, self.axis)
        return _saturated(op, steps, self.y.dtype)


@operator
class DynamicQuant(Operator):
    """Each row of `x * smooth_scales` spread over the range of `dst_type`, and its scale."""

    widens = True
    device_only = ("group_index",)

    x = Input(FLOATS)
    smooth_scales = OptionalInput(FLOATS)
    group_index = OptionalInput()
    dst_type = Attr(int, default=2)
    y = Output(dtype=dst_type)
    scale = Output(dtype=np.float32)

    def infer(self) -> list[Dims]:
        return [self.x.shape, self.x.shape[:-1]]

    def expand(self, op: Builder, x: Term, smooth_scales: Term | None) -> tuple[Term, ...]:
        x = affine(x, smooth_scales, None)
        scale = op.Relu(abs(x).max(-1, keepdims=True)) / float(limits_of(self.y.dtype).max)
        return _saturated(op, x / op.SelectV2(scale == 0, 1, scale), self.y.dtype), scale[..., 0]


@operator
class QuantBatchMatmulV3(Operator):
    """`(x1 @ x2 + bias) * scale * pertoken_scale + offset`. A float bias is added after scaling."""

    widens = True

    x1 = Input(REALS)
    x2 = Input(REALS)
    scale = Input(REALS)
    offset = OptionalInput(FLOATS)
    bias = OptionalInput(REALS)
    pertoken_scale = OptionalInput(FLOATS)
    dtype = Attr(int)
    transpose_x1 = Attr(bool, default=False)
    transpose_x2 = Attr(bool, default=False)
    y = Output(dtype=dtype)

    def refusal(self) -> str | None:
        return _packed(self.scale)

    def infer(self) -> Dims:
        flags = self.transpose_x1, self.transpose_x2
        return product_shape(self, self.x1.shape, self.x2.shape, flags)

    def expand(
        self,
        op: Builder,
        x1: Term,
        x2: Term,
        scale: Term,
        offset: Term | None,
        bias: Term | None,
        pertoken_scale: Term | None,
    ) -> Term:
        are_bytes = all(is_integer(x.dtype) and x.dtype.itemsize == 1 for x in (x1, x2))
        x1, x2 = (x.astype(np.int32 if are_bytes else np.float64) for x in (x1, x2))
        y = op.BatchMatMul(x1, x2, adj_x1=self.transpose_x1, adj_x2=self.transpose_x2)
        early, late = (bias, None) if bias is not None and is_integer(bias.dtype) else (None, bias)
        y = affine(y, None, early).astype(np.float32 if is_float(self.y.dtype) else np.float64)
        rows = None if pertoken_scale is None else pertoken_scale[..., None]
        y = affine(affine(affine(y, scale, None), rows, late), None, offset)
        return y if is_float(self.y.dtype) else _saturated(op, y, self.y.dtype)


@operator
class WeightQuantBatchMatmulV2(Operator):
    """`x @ ((weight + antiquant_offset) * antiquant_scale) + bias`, by column or group."""

    widens = True
    device_only = ("quant_scale", "quant_offset")

    x = Input(FLOATS)
    weight = Input(REALS)
    antiquant_scale = Input(REALS)
    antiquant_offset = OptionalInput(REALS)
    quant_scale = OptionalInput()
    quant_offset = OptionalInput()
    bias = OptionalInput(FLOATS)
    transpose_x = Attr(bool, default=False)
    transpose_weight = Attr(bool, default=False)
    antiquant_group_size = Attr(int, default=0)
    dtype = Attr(int, default=-1)
    inner_precise = Attr(int, default=0)
    y = Output()

    def refusal(self) -> str | None:
        return _packed(self.antiquant_scale) or super().refusal()

    def infer_dtypes(self) -> list[DType]:
        return [self.x.dtype if self.dtype == -1 else to_dtype(self.dtype)]

    def infer(self) -> Dims:
        flags = self.transpose_x, self.transpose_weight
        return product_shape(self, self.x.shape, self.shape_at_rank(self.weight, 2), flags)

    def expand(
        self,
        op: Builder,
        x: Term,
        weight: Term,
        antiquant_scale: Term,
        antiquant_offset: Term | None,
        bias: Term | None,
    ) -> Term:
        order = (1, 0) if self.transpose_weight else (0, 1)
        weight, size = weight.astype(x.dtype).transpose(*order), self.antiquant_group_size
        depth, columns = weight.shape
        has_whole_groups = size > 0 and depth % size == 0

        def spread(factors: Term) -> Term:
            factors = factors.astype(x.dtype)
            if not size:
                return factors.reshape(factors.size)
            if has_whole_groups:
                return factors.transpose(*order)[:, None]
            return op.GatherV2(factors.transpose(*order), positions(op, depth) // size, 0)

        weight = weight.reshape(depth // size, size, columns) if has_whole_groups else weight
        weight = weight if antiquant_offset is None else weight + spread(antiquant_offset)
        weight = (weight * spread(antiquant_scale)).reshape(depth, columns)
        return affine(op.BatchMatMul(x, weight, adj_x1=self.transpose_x), None, bias)
