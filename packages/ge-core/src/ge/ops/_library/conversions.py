"""Clipping, rounding and changes of element type."""

from typing import Any

import numpy as np

from ge.graph import Array, DataType, Dims, dims, is_integer, to_dtype
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    NUMBERS,
    REALS,
    Attr,
    Builder,
    Elementwise,
    Input,
    Operator,
    Output,
    Term,
    operator,
)
from ge.ops._library._elementwise import RealUnary
from ge.ops._library._numerics import over_sizes


@operator
class ClipByValue(Elementwise):
    """`min(max(x, clip_value_min), clip_value_max)`. NaN stays NaN."""

    x = Input(REALS)
    clip_value_min = Input(like=x)
    clip_value_max = Input(like=x)
    y = Output(like=x)

    def reference(self, x: Array, clip_value_min: Array, clip_value_max: Array) -> Array:
        return np.minimum(np.maximum(x, clip_value_min), clip_value_max)

    def infer_content(self) -> Array:
        raised = over_sizes(dims.maximum, self.known(self.x), self.known(self.clip_value_min))
        return over_sizes(dims.minimum, raised, self.known(self.clip_value_max))


@operator
class ClipByValueV2(ClipByValue):
    """`min(max(x, clip_value_min), clip_value_max)`. NaN stays NaN."""


@operator
class Floor(RealUnary):
    """Rounds down."""

    def reference(self, x: Array) -> Array:
        return x if is_integer(x.dtype) else np.floor(x)


@operator
class Ceil(RealUnary):
    """Rounds up."""

    def reference(self, x: Array) -> Array:
        return x if is_integer(x.dtype) else np.ceil(x)


@operator
class Rint(RealUnary):
    """Rounds to the nearest integer; ties go to even."""

    def reference(self, x: Array) -> Array:
        return x if is_integer(x.dtype) else np.rint(x)


@operator
class Round(RealUnary):
    """Rounds to `decimals` places; ties go to even."""

    decimals = Attr(int, default=0)

    def reference(self, x: Array) -> Array:
        return np.round(x, self.decimals)


@operator
class Trunc(Elementwise):
    """Rounds toward zero."""

    input_x = Input(REALS)
    output_y = Output(like=input_x)

    def reference(self, input_x: Array) -> Array:
        return input_x if is_integer(input_x.dtype) else np.trunc(input_x)


@operator
class NanToNum(RealUnary):
    """`x`, with NaN and the infinities replaced."""

    nan = Attr(float)
    posinf = Attr(float)
    neginf = Attr(float)

    def expand(self, op: Builder, x: Term) -> Term:
        if is_integer(x.dtype):
            return x
        finite = op.SelectV2(x == np.inf, self.posinf, op.SelectV2(x == -np.inf, self.neginf, x))
        return op.SelectV2(op.IsNan(x), self.nan, finite)


class Casts(Elementwise):
    """The family that gives `x` in another element type. Floats become integers toward zero."""

    moves_values = True

    x = Input()
    y: Output

    def infer(self) -> Dims:
        return self.x.shape

    def infer_content(self) -> Array:
        content = self.known(self.x)
        if self.y.dtype == bool and is_integer(self.x.dtype):
            return content.astype(bool)
        if self.y.dtype not in (np.int32, np.int64) or not is_integer(self.x.dtype):
            raise Unknown(f"whether {self.x} fits {self.y.dtype}")
        return content

    def reference(self, x: Array) -> Array:
        if is_integer(x.dtype) and x.dtype.kind not in "iu":
            x = x.astype(np.int8)  # the narrow types do not all convert to one another
        return x.real if x.dtype.kind == "c" and self.y.dtype.kind not in "cb" else x


@operator
class Cast(Casts):
    """`x` in the element type whose `DataType` number is `dst_type`."""

    dst_type = Attr(int)
    y = Output(dtype=dst_type)


@operator
class CastLike(Casts):
    """`x` in the element type of `target`."""

    target = Input()
    y = Output(like=target)


@operator
class Bitcast(Operator):
    """The bytes of `x` as another type. The last axis absorbs a difference in width."""

    x = Input(NUMBERS | BOOLS)
    type = Attr(DataType)
    keep_dim = Attr(bool, default=False)
    y = Output(dtype=type)

    def _shape(self, shape: Dims) -> tuple[Any, ...]:
        old, new = self.x.dtype.itemsize, to_dtype(self.type).itemsize
        if old == new:
            return shape
        if self.keep_dim:
            return (*shape[:-1], shape[-1] * old // new)
        return (*shape, old // new) if old > new else shape[:-1]

    def infer(self) -> Dims:
        shape = self._shape(self.x.shape)
        given = dims.product(self.x.shape) * self.x.dtype.itemsize
        self.same(given, dims.product(shape) * to_dtype(self.type).itemsize, "the bytes differ")
        return shape

    def reference(self, x: Array) -> Array:
        return x.ravel().view(self.y.dtype).reshape(self._shape(x.shape))
