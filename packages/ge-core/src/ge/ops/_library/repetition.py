"""Operators that repeat a tensor, or make one from a few numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    BOOLS,
    INTEGERS,
    NUMBERS,
    REALS,
    Attr,
    Builder,
    Elementwise,
    Input,
    Operator,
    Output,
    Term,
    keeps_meaning,
    operator,
)
from ge.ops._library._composing import positions
from ge.ops._library._numerics import integers


class Broadcasts(Operator):
    """The family that stretches `x` to the shape of its output."""

    moves_values = symbolic = True

    x = Input()
    shape = Input(INTEGERS)
    y = Output(like=x)


@operator
class Expand(Broadcasts):
    """`x` broadcast with `shape`; either may stretch the other."""

    def infer(self) -> Dims:
        if self.shape.content is not None:
            return self.broadcast([self.x.shape, self.non_negative(self.sizes("shape"))])
        added = len(self.sizes_or_fresh("shape")) - self.x.rank
        sizes = (*[1] * added, *self.x.shape)
        return tuple(size if dims.is_at_most(2, size) else dims.fresh() for size in sizes)

    @keeps_meaning
    def reference(self, x: Array, shape: Array) -> Array:
        return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(integers(shape))))


@operator
class BroadcastTo(Broadcasts):
    """`x` stretched to `shape`, in which -1 keeps a size."""

    @staticmethod
    def _resolved(source: Dims, target: Sequence[Dim]) -> tuple[Any, ...]:
        aligned = (*[-1] * (len(target) - len(source)), *source)
        return tuple(aligned[axis] if size == -1 else size for axis, size in enumerate(target))

    def infer(self) -> Dims:
        if self.shape.content is None:
            return tuple(self.sizes_or_fresh("shape"))
        target = self.non_negative(self._resolved(self.x.shape, self.sizes("shape")))
        return self.stretches(self.x.shape, target, "x does not broadcast to the shape")

    @keeps_meaning
    def reference(self, x: Array, shape: Array) -> Array:
        return np.broadcast_to(x, self._resolved(x.shape, integers(shape)))


class Tiles(Operator):
    """The family that repeats `x` along each axis. The shorter of the two gains leading ones."""

    moves_values = symbolic = True

    x = Input()
    y = Output(like=x)

    def infer(self) -> Dims:
        try:
            counts = self.non_negative(self.sizes("multiples"))
        except Unknown:
            rank = max(self.x.rank, len(self.sizes_or_fresh("multiples")))
            return tuple(dims.fresh() for _ in range(rank))
        extra = len(counts) - self.x.rank
        pairs = zip((*[1] * extra, *self.x.shape), (*[1] * -extra, *counts), strict=True)
        return tuple(size * count for size, count in pairs)

    def reference(self, x: Array, multiples: Any) -> Array:
        return np.tile(x, integers(multiples))


@operator
class Tile(Tiles):
    """`x`, repeated `multiples[i]` times along axis i."""

    multiples = Input(INTEGERS)


@operator
class TileD(Tiles):
    """`Tile`, with `multiples` as an attribute."""

    multiples = Attr(list[int])


class Fills(Operator):
    """The family that gives `value` in every place."""

    symbolic = True

    value: Input

    def infer(self) -> Dims:
        self.scalar(self.value)
        return self.non_negative(self.sizes_or_fresh("shape"))

    def reference(self, shape: Any, value: Array) -> Array:
        return np.full(integers(shape), value.reshape(()))


@operator
class Fill(Fills):
    """A tensor of shape `dims`, full of `value`."""

    shape = Input(INTEGERS, name="dims")
    value = Input()
    y = Output(like=value)


@operator
class FillD(Fills):
    """`Fill`, with `dims` as an attribute."""

    value = Input()
    shape = Attr(list[int], name="dims")
    y = Output(like=value)


@operator
class Empty(Operator):
    """A tensor of the given shape. It holds zeros, whatever `init` says."""

    shape = Input(INTEGERS)
    dtype = Attr(int, default=3)
    init = Attr(bool, default=False)
    y = Output(dtype=dtype)

    def expand(self, op: Builder, shape: Term) -> Term:
        return op.Fill(shape, op.constant(np.zeros((), self.y.dtype)))


@operator
class ZerosLike(Elementwise):
    """Zeros, in the shape and type of `x`."""

    x = Input(NUMBERS | BOOLS)
    y = Output(like=x)

    def infer_content(self) -> Array:
        return np.zeros(integers(self.x.shape))

    def reference(self, x: Array) -> Array:
        return np.zeros_like(x)


@operator
class OnesLike(Elementwise):
    """Ones, in the shape and type of `x`."""

    x = Input(NUMBERS | BOOLS)
    y = Output(like=x)

    def infer_content(self) -> Array:
        return np.ones(integers(self.x.shape))

    def reference(self, x: Array) -> Array:
        return np.ones_like(x)


@operator
class Range(Operator):
    """`start`, `start + delta`, ..., up to but without `limit`."""

    widens = True

    start = Input(REALS)
    limit = Input(like=start)
    delta = Input(like=start)
    y = Output(like=start)

    def _length(self, *operands: Array) -> Any:
        start, limit, delta = (operand.item() for operand in operands)
        if delta == 0:
            raise ValueError("delta must not be 0")
        if any(isinstance(number, float) for number in (start, limit, delta)):
            return max(math.ceil((limit - start) / delta), 0)
        span, step = (limit - start, delta) if delta >= 0 else (start - limit, -delta)
        return dims.maximum(dims.ceil_div(span, step), 0)

    def infer(self) -> Dims:
        operands = self.start, self.limit, self.delta
        self.scalar(*operands)
        dtype = self.element_type("start")
        try:
            known = map(self.known, operands)  # a literal must first take its partners' type
            return (self._length(*(a if a.dtype == object else a.astype(dtype) for a in known)),)
        except Unknown:
            return (dims.fresh(),)

    def reference(self, start: Array, limit: Array, delta: Array) -> Array:
        steps = np.arange(self._length(start, limit, delta)).astype(start.dtype)
        return start.reshape(()) + steps * delta.reshape(())


@operator
class LinSpace(Operator):
    """`num` evenly spaced numbers from `start` through `stop`."""

    start = Input(REALS)
    stop = Input(like=start)
    num = Input(INTEGERS)
    output = Output(like=start)

    def infer(self) -> Dims:
        self.scalar(self.start, self.stop, self.num)
        return self.non_negative(self.sizes_or_fresh("num"))

    def expand(self, op: Builder, start: Term, stop: Term) -> Term:
        (count,) = self.sizes("num")
        start, stop = (end.reshape().astype(np.float64) for end in (start, stop))
        steps = positions(op, count).astype(np.float64)
        evenly = start + steps * ((stop - start) / dims.maximum(count - 1, 1))
        return op.SelectV2(steps == dims.maximum(count - 1, 1), stop, evenly)
