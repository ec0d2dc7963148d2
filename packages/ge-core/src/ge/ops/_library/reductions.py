"""Operators that reduce axes to one value."""

from typing import Any, ClassVar

import numpy as np

from ge.graph import Array, DataType, Dims, DType, dims, is_integer, to_dtype
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    INTEGERS,
    NUMBERS,
    Attr,
    Builder,
    Input,
    Operator,
    Output,
    Term,
    axis_of,
    operator,
)
from ge.ops._library._composing import as_floats
from ge.ops._library._layouts import image_axes
from ge.ops._library._numerics import extremes, integers, mean, summed


class _Reduces(Operator):
    """Shapes and axes, for every operator that reduces."""

    widens = True
    extra_attrs = ("noop_with_empty_axes",)

    x = Input(NUMBERS | BOOLS)
    y = Output(like=x)

    @property
    def keeps_axes(self) -> bool:
        """Whether the reduced axes stay, at length 1."""
        return getattr(self, "keep_dims", False)

    @property
    def reduced_axes(self) -> tuple[int, ...]:
        """In rising order. None at all means that nothing is reduced."""
        return self._resolved(self.ints("axes"), self.x.rank)

    def _resolved(self, axes: list[int], rank: int) -> tuple[int, ...]:
        as_input = "axes" in self.prototype.input_named
        if not axes and not self.node.attrs.get("noop_with_empty_axes", as_input):
            return tuple(range(rank))
        return tuple(sorted({axis_of(axis, rank) for axis in axes}))

    def infer(self) -> Dims:
        shape = self.x.shape
        try:
            axes = self.reduced_axes
        except Unknown:
            dropped = 0 if self.keeps_axes else len(self.sizes_or_fresh("axes"))
            if dropped or self.keeps_axes:
                return tuple(dims.fresh() for _ in shape[dropped:])
            axes = self._resolved([], len(shape))
        if self.keeps_axes:
            return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        return tuple(size for axis, size in enumerate(shape) if axis not in axes)


class Reductions(_Reduces):
    """The family of plain reductions. Over no elements each gives its identity, and a mean NaN."""

    kind: ClassVar[str]
    """One of "sum", "mean", "max", "min", "prod", "all" and "any"."""

    def infer_content(self) -> Array:
        if self.kind not in ("sum", "prod") or not is_integer(self.x.dtype):
            raise Unknown(f"the result of {self.node}")
        return self.reference(self.known(self.x), self.ints("axes"))

    def reference(self, x: Array, axes: Any) -> Array:
        axes = self._resolved(integers(axes), x.ndim)
        y = np.asarray(self.reduce(x, axes))
        return y if self.keeps_axes else y.squeeze(axes)

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Array:
        """`x` reduced over `axes`, which stay at length 1."""
        lowest, highest = extremes(x.dtype)
        match self.kind:
            case "sum":
                return summed(x, axes)
            case "mean":
                return mean(x, axes)
            case "max":
                return x.max(axes, keepdims=True, initial=lowest)
            case "min":
                return x.min(axes, keepdims=True, initial=highest)
        return getattr(x, self.kind)(axes, keepdims=True)


class _AxesAsInput(_Reduces):
    axes = Input(INTEGERS)
    keep_dims = Attr(bool, default=False)


class _AxesAsAttribute(_Reduces):
    axes = Attr(list[int])
    keep_dims = Attr(bool, default=False)


@operator
class ReduceSum(Reductions, _AxesAsInput):
    """The sum over `axes`."""

    kind = "sum"
    noop_with_empty_axes = Attr(bool, default=True)


@operator
class ReduceSumD(Reductions, _AxesAsAttribute):
    """The sum over the attribute `axes`; over all if it is empty."""

    kind = "sum"


@operator
class ReduceMean(Reductions, _AxesAsInput):
    """The mean over `axes`."""

    kind = "mean"
    noop_with_empty_axes = Attr(bool, default=True)


@operator
class ReduceMeanD(Reductions, _AxesAsAttribute):
    """The mean over the attribute `axes`."""

    kind = "mean"
    noop_with_empty_axes = Attr(bool, default=False)


@operator
class ReduceMax(Reductions, _AxesAsInput):
    """The maximum over `axes`; NaN if any element is."""

    kind = "max"


@operator
class ReduceMaxD(Reductions, _AxesAsAttribute):
    """The maximum over the attribute `axes`; over all if it is empty."""

    kind = "max"


@operator
class ReduceMin(Reductions, _AxesAsInput):
    """The minimum over `axes`; NaN if any element is."""

    kind = "min"


@operator
class ReduceMinD(Reductions, _AxesAsAttribute):
    """The minimum over the attribute `axes`; over all if it is empty."""

    kind = "min"


@operator
class ReduceProd(Reductions, _AxesAsInput):
    """The product over `axes`."""

    kind = "prod"


@operator
class ReduceProdD(Reductions, _AxesAsAttribute):
    """The product over the attribute `axes`; over all if it is empty."""

    kind = "prod"


@operator
class ReduceAll(Reductions, _AxesAsInput):
    """Whether every element along `axes` is true."""

    kind = "all"


@operator
class ReduceAny(Reductions, _AxesAsInput):
    """Whether some element along `axes` is true."""

    kind = "any"


@operator
class GlobalAveragePool(Reductions):
    """The mean over the spatial axes, which stay at length 1."""

    kind = "mean"
    keeps_format = keep_dims = True

    def _resolved(self, axes: list[int], rank: int) -> tuple[int, ...]:
        return image_axes(self, rank)[2:]


@operator
class ReduceMeanWithCast(_AxesAsInput):
    """The mean over `axes` of `x`, first cast to `dtype` unless that is undefined."""

    noop_with_empty_axes = Attr(bool, default=True)
    dtype = Attr(DataType, default=DataType.DT_UNDEFINED)

    def infer_dtypes(self) -> list[DType]:
        return [self.x.dtype if self.dtype == DataType.DT_UNDEFINED else to_dtype(self.dtype)]

    def expand(self, op: Builder, x: Term) -> Term:
        return op.widened(x.astype(self.y.dtype)).mean(self.reduced_axes, self.keeps_axes)


@operator
class ReduceLogSum(_AxesAsInput):
    """The logarithm of the sum over `axes`."""

    def expand(self, op: Builder, x: Term) -> Term:
        return op.Log(as_floats(x.sum(self.reduced_axes, self.keeps_axes)))


@operator
class ReduceLogSumExp(_AxesAsInput):
    """`log(sum(exp(x)))` over `axes`, without overflow."""

    def expand(self, op: Builder, x: Term) -> Term:
        x, axes = as_floats(x), self.reduced_axes
        peak = x.max(axes, keepdims=True)
        peak = op.SelectV2(op.IsFinite(peak), peak, 0)
        return (peak + op.Log(op.Exp(x - peak).sum(axes, keepdims=True))).reshape(*self.y.shape)


class _Norms(_Reduces):
    p: Attr[Any]

    def expand(self, op: Builder, x: Term) -> Term:
        sizes = op.ComplexAbs(x) if x.dtype.kind == "c" else abs(as_floats(x))
        over = self.reduced_axes, self.keeps_axes
        if self.p >= dims.MAX_SIZE:
            return op.Relu(sizes.max(*over))
        if self.p <= -dims.MAX_SIZE:
            return sizes.min(*over)
        if self.p == 0:
            return (sizes != 0).astype(np.int64).sum(*over)
        return (sizes.astype(np.float64) ** self.p).sum(*over) ** (
            1 / self.p
        )  # lest powers overflow


@operator
class LpNorm(_Norms):
    """The `p`-norm over `axes`, or over all. The extremes of int32 stand for the infinities."""

    p = Attr(int, default=2)
    axes = Attr(list[int], default=[])
    keep_dims = Attr(bool, default=False, name="keepdim")
    epsilon = Attr(float, default=1e-12)


@operator
class LpNormV2(LpNorm):
    """`LpNorm`, with any real `p`."""

    p: Attr[Any] = Attr(float, default=2.0)


@operator
class ReduceStdWithMean(_Reduces):
    """The standard deviation about `mean` over `dim`; if `invert`, `rsqrt(variance + epsilon)`."""

    mean = Input(like=_Reduces.x)
    axes = Attr(list[int], default=[], name="dim")
    unbiased = Attr(bool, default=True)
    keep_dims = Attr(bool, default=False, name="keepdim")
    invert = Attr(bool, default=False)
    epsilon = Attr(float, default=0.001)
    correction = Attr(int, default=1)

    def infer(self) -> Dims:
        self.stretches(self.mean.shape, self.x.shape, "mean must broadcast to x")
        return super().infer()

    def expand(self, op: Builder, x: Term, mean: Term) -> Term:
        axes = self.reduced_axes
        count = dims.product(x.shape[axis] for axis in axes) - self.unbiased * self.correction
        variance = op.Square(as_floats(x - mean)).sum(axes, self.keeps_axes) / dims.maximum(
            count, 0
        )
        return op.Rsqrt(variance + self.epsilon) if self.invert else op.Sqrt(variance)
