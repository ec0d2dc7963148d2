"""Operators that join tensors, or split one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    INTEGERS,
    Attr,
    DynamicInput,
    DynamicOutput,
    Input,
    Operator,
    Output,
    axis_of,
    operator,
)
from ge.ops._library._numerics import integers


def _with_size(shape: Dims, axis: int, size: Dim) -> Dims:
    return (*shape[:axis], size, *shape[axis + 1 :])


class Concats(Operator):
    """The family that joins the tensors `x` along an axis that they have."""

    moves_values = symbolic = True

    x: DynamicInput

    @property
    def joined_axis(self) -> int:
        """The axis along which the inputs are joined, counted from the front."""
        return axis_of(self.integer("concat_dim"), self.x[0].rank)

    def infer(self) -> Dims:
        try:
            axis = self.joined_axis
        except Unknown:
            return tuple(dims.fresh() for _ in self.x[0].shape)
        shape = self.x[0].shape
        for value in self.x[1:]:
            if value.rank != len(shape):
                raise ValueError(f"the inputs have ranks {len(shape)} and {value.rank}")
            total = shape[axis] + value.shape[axis]
            shape = self.same_shape(
                _with_size(shape, axis, total),
                _with_size(value.shape, axis, total),
                f"the inputs may differ only along axis {axis}",
            )
        return shape

    def reference(self, x: list[Array], concat_dim: Any) -> Array:
        return np.concatenate(x, axis_of(concat_dim, x[0].ndim))


@operator
class Concat(Concats):
    """Joins `x` along the axis `concat_dim`, which is the first input."""

    concat_dim = Input(INTEGERS)
    x = DynamicInput()
    N = Attr(int, default=1)
    y = Output(like=x)


@operator
class ConcatV2(Concats):
    """Joins `x` along the axis `concat_dim`, which is the last input."""

    x = DynamicInput()
    concat_dim = Input(INTEGERS)
    N = Attr(int, default=1)
    y = Output(like=x)


@operator
class ConcatD(Concats):
    """Joins `x` along the axis `concat_dim`, which is an attribute."""

    x = DynamicInput()
    concat_dim = Attr(int)
    N = Attr(int, default=1)
    y = Output(like=x)


@operator
class ConcatV2D(ConcatD):
    """Joins `x` along the axis `concat_dim`, which is an attribute."""


@operator
class Pack(Operator):
    """Stacks `x` along a new axis."""

    moves_values = symbolic = True

    x = DynamicInput()
    axis = Attr(int, default=0)
    N = Attr(int, default=1)
    y = Output(like=x)

    def infer(self) -> Dims:
        shape = self.x[0].shape
        for value in self.x[1:]:
            shape = self.same_shape(shape, value.shape, "the inputs must have one shape")
        axis = axis_of(self.axis, len(shape) + 1)
        return (*shape[:axis], len(self.x), *shape[axis:])

    def reference(self, x: list[Array]) -> Array:
        return np.stack(x, self.axis)


@operator
class Unpack(Operator):
    """The `num` slices of `x` along `axis`, each without that axis."""

    moves_values = symbolic = True

    x = Input()
    num = Attr(int)
    axis = Attr(int, default=0)
    y = DynamicOutput(like=x)

    def infer(self) -> list[Dims]:
        shape, axis = self.x.shape, axis_of(self.axis, self.x.rank)
        self.same(shape[axis], self.num, f"axis {axis} must have length num")
        return [(*shape[:axis], *shape[axis + 1 :])] * self.num

    def reference(self, x: Array) -> tuple[Array, ...]:
        return tuple(np.moveaxis(x, self.axis, 0))


class Splits(Operator):
    """The family that cuts `x` along an axis, into consecutive parts."""

    moves_values = symbolic = True

    x: Input
    num_split: Attr[int]

    @property
    def split_axis(self) -> int:
        """The axis along which `x` is cut, counted from the front."""
        return axis_of(self.integer("split_dim"), self.x.rank)

    def _lengths(self, total: Dim, given: Sequence[Dim]) -> tuple[Any, ...]:
        if self.num_split < 1:
            raise ValueError(f"num_split must be positive, not {self.num_split}")
        lengths = list(given) or [total // self.num_split] * self.num_split
        if len(lengths) != self.num_split:
            raise ValueError(f"num_split is {self.num_split}, but there are {len(lengths)} sizes")
        if lengths.count(-1) == 1:
            lengths[lengths.index(-1)] = total - sum(lengths) - 1
        self.same(sum(lengths), total, "the parts must add up to the axis")
        return self.non_negative(lengths)

    def infer(self) -> list[Dims]:
        shape, parts = self.x.shape, range(self.num_split)
        try:
            axis = self.split_axis
        except Unknown:
            return [tuple(dims.fresh() for _ in shape) for _ in parts]
        try:
            lengths = self._lengths(shape[axis], self.sizes("size_splits"))
        except Unknown:
            lengths = tuple(dims.fresh() for _ in parts)
        return [_with_size(shape, axis, length) for length in lengths]

    def reference(self, x: Array, size_splits: Any, split_dim: Any) -> tuple[Array, ...]:
        axis = axis_of(split_dim, x.ndim)
        lengths = self._lengths(x.shape[axis], integers(size_splits))
        return tuple(np.split(x, np.cumsum(lengths[:-1], dtype=int), axis))


@operator
class Split(Splits):
    """Cuts `x` into `num_split` equal parts along `split_dim`, which is the first input."""

    split_dim = Input(INTEGERS)
    x = Input()
    num_split = Attr(int)
    y = DynamicOutput(like=x)


@operator
class SplitD(Splits):
    """`Split`, with `split_dim` as an attribute."""

    x = Input()
    split_dim = Attr(int)
    num_split = Attr(int)
    y = DynamicOutput(like=x)


@operator
class SplitV(Splits):
    """Cuts `x` into parts of the lengths `size_splits`, of which one may be -1 for the rest."""

    x = Input()
    size_splits = Input(INTEGERS)
    split_dim = Input(INTEGERS)
    num_split = Attr(int)
    y = DynamicOutput(like=x)


@operator
class SplitVD(Splits):
    """`SplitV`, with the lengths and the axis as attributes."""

    x = Input()
    size_splits = Attr(list[int])
    split_dim = Attr(int)
    num_split = Attr(int)
    y = DynamicOutput(like=x)
