"""Reductions, searches and sorts."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

from ge.graph import Dim, Value, dims
from ge_torch._builder import AtenBuilder, widened
from ge_torch._rules.table import lowers

_Axes: TypeAlias = int | Sequence[int] | None

_REDUCTIONS = {
    "all all.dim all.dims": "ReduceAll",
    "amax max": "ReduceMax",
    "amin min": "ReduceMin",
    "any any.dim any.dims": "ReduceAny",
    "mean mean.dim": "ReduceMean",
    "prod prod.dim_int": "ReduceProd",
    "sum sum.dim_IntList": "ReduceSum",
}


def _listed(x: Value, axes: _Axes) -> list[int]:
    """No axes mean all of them."""
    given = [axes] if isinstance(axes, int) else axes
    return [axis % x.rank for axis in given or range(x.rank)] if x.rank else []


def _reduce(type: str, b: AtenBuilder, x: Value, axes: _Axes = None, keeps: bool = False) -> Value:
    logical = type in ("ReduceAll", "ReduceAny")
    x = b.cast(x, bool if logical else b.result_dtype)
    if not x.rank or (logical and axes == []):
        return x
    return b.op(type, x, b.integers(_listed(x, axes)), keep_dims=keeps)


for _names, _type in _REDUCTIONS.items():
    lowers(_names)(functools.partial(_reduce, _type))


@lowers("var.correction var_mean.correction")
def _variance(b: AtenBuilder, x: Value, axes: _Axes, correction: Any, keepdim: bool) -> list[Value]:
    dtype, listed = widened(b.result_dtype), _listed(x, axes)
    x = b.cast(x, dtype)
    mean = b.op("ReduceMean", x, b.integers(listed), keep_dims=True)
    squares = b.op("Square", b.op("Sub", x, mean))
    total = b.op("ReduceSum", squares, b.integers(listed), keep_dims=keepdim)
    count = dims.product(x.shape[axis] for axis in listed)
    freedom = b.apply("Sub", dtype, count, 1 if correction is None else correction)
    variance = b.op("RealDiv", total, b.apply("Maximum", dtype, freedom, 0))
    return [variance, b.reshape(mean, b.result_shape)]


def _search(type: str, b: AtenBuilder, x: Value, axis: int | None, keeps: bool) -> Value:
    if axis is None or not x.rank:
        x, axis = b.reshape(x, [dims.product(x.shape)]), 0
    return b.reshape(b.op(type, x, b.integer(axis)), b.result_shape)


lowers("argmax")(functools.partial(_search, "ArgMaxV2"))
lowers("argmin")(functools.partial(_search, "ArgMin"))


@lowers("max.dim")
def _maximum(b: AtenBuilder, x: Value, axis: int, keeps: bool) -> list[Value]:
    return [_reduce("ReduceMax", b, x, axis, keeps), _search("ArgMaxV2", b, x, axis, keeps)]


@lowers("min.dim")
def _minimum(b: AtenBuilder, x: Value, axis: int, keeps: bool) -> list[Value]:
    return [_reduce("ReduceMin", b, x, axis, keeps), _search("ArgMin", b, x, axis, keeps)]


@lowers("cumsum")
def _running_sum(b: AtenBuilder, x: Value, axis: int) -> Value:
    x = b.cast(b.cast(x, b.result_dtype), widened(b.result_dtype))
    return b.op("Cumsum", x, b.integer(axis)) if x.rank else x


@lowers("topk")
def _top(
    b: AtenBuilder, x: Value, k: Dim, axis: int, largest: bool, sorts: bool
) -> Sequence[Value]:
    return b.TopKV2(x, b.integer(k), dim=axis, largest=largest)


@lowers("sort sort.stable")
def _sort(b: AtenBuilder, x: Value, dim: int, descending: bool) -> Sequence[Value]:
    return b.Sort(x, axis=dim, descending=descending, stable=True)
