"""ONNX's linear quantisation, which stays visible so that export can write it back."""

from typing import Any

import numpy as np

from ge.graph import Dims, DType, dtype_named, is_float, limits_of
from ge.ops import Attr, Builder, Input, Operator, OptionalInput, Output, Term, axis_of, operator

_FLOAT32 = np.dtype(np.float32)


class _Linear(Operator):
    """`scale` and `zero_point` are for the tensor, for each place along `axis`, or for blocks."""

    keeps_format = True

    x = Input()
    scale = Input()
    zero_point = OptionalInput()
    to = Attr(str)
    axis = Attr(int, default=1)
    block_size = Attr(int, default=0)
    y = Output()

    def infer_dtypes(self) -> list[DType]:
        return [dtype_named(self.to)]

    def infer(self) -> Dims:
        return self.x.shape

    def _spread(self, op: Builder, parameter: Term, x: Term) -> Term:
        """A scale or a zero point, made to broadcast with `x`."""
        if op.has_rank(parameter) and parameter.shape in ((), (1,)):
            return parameter.reshape()
        if self.block_size:
            blocks = op.op("Range", 0, op.size(x, self.axis), 1) // self.block_size
            return op.op("GatherV2", parameter, blocks, self.axis)
        if op.has_rank(x):
            return parameter.reshape(-1, *[1] * (x.rank - axis_of(self.axis, x.rank) - 1))
        rank = op.size(op.shape(x), 0)
        is_axis = op.Range(0, rank, 1) == (self.axis if self.axis >= 0 else rank + self.axis)
        return op.op("Reshape", parameter, op.SelectV2(is_axis, -1, 1))

    def _offset(self, op: Builder, zero_point: Term | None, x: Term) -> Term | None:
        """The zero point in float32; None if it is known to be 0."""
        known = self.zero_point.constant if self.zero_point else None
        if zero_point is None or (known is not None and not known.astype(_FLOAT32).any()):
            return None
        return self._spread(op, zero_point.astype(_FLOAT32), x)


@operator
class OnnxQuantizeLinear(_Linear):
    """`x / scale + zero_point`, rounded to even and saturated. It divides in `precision`."""

    precision = Attr(str, default="")
    saturate = Attr(bool, default=True)

    def expand(self, op: Builder, x: Term, scale: Term, zero_point: Term | None) -> Any:
        dtype, work = dtype_named(self.to), dtype_named(self.precision or scale.dtype.name)
        work = work if is_float(work) and work.itemsize > 1 else _FLOAT32
        steps = (x.astype(work) / self._spread(op, scale.astype(work), x)).astype(_FLOAT32)
        steps = steps if is_float(dtype) else op.Rint(steps)
        if (offset := self._offset(op, zero_point, x)) is not None:
            steps += offset
        if is_float(dtype):
            return op.OnnxCast(steps, to=self.to, saturate=self.saturate)

        limits = limits_of(dtype)
        return op.ClipByValue(steps, limits.min, limits.max)


@operator
class OnnxDequantizeLinear(_Linear):
    """`(x - zero_point) * scale`, computed in float32."""

    folds = False  # quantised weights must stay quantised, however small they are

    def expand(self, op: Builder, x: Term, scale: Term, zero_point: Term | None) -> Term:
        steps = x.astype(_FLOAT32)
        if (offset := self._offset(op, zero_point, x)) is not None:
            steps -= offset
        return steps * self._spread(op, scale.astype(_FLOAT32), x)
