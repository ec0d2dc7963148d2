"""Conversions to and from narrow integers, and products of them."""

from typing import Any

import numpy as np

from ge.graph import Array, Dims, DType, Value, is_float, is_integer, to_dtype
from ge.ops import (
    FLOATS,
    INTEGERS,
    REALS,
    Attr,
    Elementwise,
    Input,
    Operator,
    OptionalInput,
    Output,
    axis_of,
    operator,
)
from ge.ops._library._layouts import (
    along,
    image_axes,
)
from ge.ops._library._numerics import affine, limits_of
from ge.ops._library.products import product, product_shape

_ROUNDINGS = {"round": np.rint, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}
_ROUND_MODES = (*_ROUNDINGS, *map(str.title, _ROUNDINGS))


def _saturated(x: Array, dtype: DType, mode: str = "round") -> Array:
    """`x` within the range of `dtype`; rounded, and with 0 for NaN, if that holds integers."""
    if is_float(dtype):
        largest = float(limits_of(dtype).max)
        return np.clip(x, -largest, largest)
    limits = limits_of(dtype)
    rounded = _ROUNDINGS[mode.lower()](np.nan_to_num(x).astype(np.float64))
    return np.clip(rounded, limits.min, limits.max).astype(np.int64)


def _by_channel(vector: Array, x: Array, axis: int) -> Array:
    if vector.size == 1:
        return vector.reshape(())
    if vector.ndim == 1:
        vector = along(vector, axis_of(axis, x.ndim), x.ndim)
    return np.broadcast_to(vector, x.shape)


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

    def infer(self) -> Dims:
        return self.x.shape

    def reference(self, x: Array) -> Array:
        scaled = x * self.scale ** (1 + self.sqrt_mode) + self.offset
        return _saturated(scaled, self.y.dtype, self.round_mode)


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

    def infer(self) -> Dims:
        return self.x.shape

    def reference(self, x: Array, scale: Array, offset: Array | None) -> Array:
        x = x * _by_channel(scale, x, self.axis) ** (1 + self.sqrt_mode)
        x = x if offset is None else x + _by_channel(offset, x, self.axis)
        return _saturated(x, self.y.dtype, self.round_mode)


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

    def reference(self, x: Array, deq_scale: Array) -> Array:
        axis = image_axes(self, x.ndim)[1] if x.ndim > 3 else -1
        y = x * _by_channel(deq_scale, x, axis) ** (1 + self.sqrt_mode)
        return np.maximum(y, 0) if self.relu_flag else y


@operator
class AscendAntiQuant(Elementwise):
    """`(x + offset) * scale`. `sqrt_mode` applies the scale twice."""

    x = Input(REALS)
    scale = Attr(float)
    offset = Attr(float)
    dtype = Attr(int, default=0)
    sqrt_mode = Attr(bool, default=False)
    y = Output(dtype=dtype)

    def reference(self, x: Array) -> Array:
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

    def infer(self) -> Dims:
        return self.x.shape

    def reference(self, x: Array, scales: Array, zero_points: Array | None) -> Array:
        steps = x / _by_channel(scales, x, self.axis)
        if zero_points is not None:
            steps = steps if is_float(self.y.dtype) else np.rint(steps)
            steps = steps + _by_channel(zero_points, x, self.axis).astype(np.float64)
        return _saturated(steps, self.y.dtype)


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

    def reference(self, x: Array, smooth_scales: Array | None) -> tuple[Array, Array]:
        x = affine(x, smooth_scales, None)
        largest = float(_saturated(np.array(np.inf), self.y.dtype))
        scale = np.abs(x).max(-1, keepdims=True, initial=0) / largest
        return _saturated(x / np.where(scale == 0, 1, scale), self.y.dtype), scale[..., 0]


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

    def reference(
        self, x1: Array, x2: Array, scale: Array, offset: Any, bias: Any, pertoken_scale: Any
    ) -> Array:
        flags = self.transpose_x1, self.transpose_x2
        y = product(x1.astype(np.float64), x2.astype(np.float64), flags)
        early, late = (bias, None) if bias is not None and is_integer(bias.dtype) else (None, bias)
        rows = None if pertoken_scale is None else pertoken_scale[..., None]
        y = affine(affine(affine(y, None, early) * scale, rows, late), None, offset)
        return y if is_float(self.y.dtype) else _saturated(y, self.y.dtype)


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

    def reference(
        self, x: Array, weight: Array, antiquant_scale: Array, antiquant_offset: Any, bias: Any
    ) -> Array:
        weight = (weight.T if self.transpose_weight else weight).astype(x.dtype)

        def spread(factors: Array) -> Array:
            if not (size := self.antiquant_group_size):
                return factors.ravel()
            return (factors.T if self.transpose_weight else factors).repeat(size, 0)[: len(weight)]

        weight = weight if antiquant_offset is None else weight + spread(antiquant_offset)
        y = product(x, weight * spread(antiquant_scale), (self.transpose_x, False))
        return affine(y, None, bias)
