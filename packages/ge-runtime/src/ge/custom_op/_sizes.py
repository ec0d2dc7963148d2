"""Following named sizes through an inference function that knows them only as -1."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from ge.graph import UNKNOWN_DIM, UNKNOWN_DIM_NUM, Dim, Dims, dims


class SizeTracer:
    """Hands out -1s that remember what they stand for, so `[n, 2 * m]` comes back as that.

    A function that decides by such a size, as `min(n, 100)` does, has answered only for -1. Then
    none of the sizes that it gave is believed, and each is left for the run to find.
    """

    def __init__(self) -> None:
        self.is_faithful = True

    def public(self, shape: Dims | None) -> list[int]:
        if shape is None:
            return [UNKNOWN_DIM_NUM]
        return [self.size(dim) for dim in shape]

    def size(self, dim: Dim) -> int:
        return dim if isinstance(dim, int) else _Varying(dim, self)

    def symbolic(self, sizes: Sequence[int]) -> Dims | None:
        if [*map(int, sizes)] == [UNKNOWN_DIM_NUM]:
            return None
        found = [*map(_dim, sizes)]
        return tuple(
            dim if self.is_faithful and not (isinstance(dim, int) and dim < 0) else dims.fresh()
            for dim in found
        )


def _dim(size: int) -> Dim:
    return size.dim if isinstance(size, _Varying) else size


def _followed(operation: Callable[[Any, Any], Any], *, reflected: bool = False) -> Any:
    def method(self: _Varying, other: object) -> Any:
        if not isinstance(other, int):
            self.tracer.is_faithful = False
            return NotImplemented
        pair = (self.dim, _dim(other))
        return self.tracer.size(operation(*(pair[::-1] if reflected else pair)))

    return method


def _compared(name: str) -> Any:
    def method(self: _Varying, other: object) -> Any:
        asks_if_known = type(other) is int and (other < 0 or (other == 0 and name != "__eq__"))
        same = isinstance(other, _Varying) and other.dim == self.dim
        self.tracer.is_faithful &= asks_if_known or same
        return getattr(int, name)(self, other)

    return method


def _lost(name: str) -> Any:
    def method(self: _Varying, *operands: object) -> Any:
        self.tracer.is_faithful = False
        return getattr(int, name)(self, *operands)

    return method


class _Varying(int):
    dim: Dim
    tracer: SizeTracer

    def __new__(cls, dim: Dim, tracer: SizeTracer) -> _Varying:
        size = super().__new__(cls, UNKNOWN_DIM)
        size.dim, size.tracer = dim, tracer
        return size

    def __deepcopy__(self, memo: object) -> _Varying:
        return self

    __hash__ = int.__hash__
    __add__ = __radd__ = _followed(operator.add)
    __mul__ = __rmul__ = _followed(operator.mul)
    __sub__, __rsub__ = _followed(operator.sub), _followed(operator.sub, reflected=True)
    __floordiv__ = _followed(operator.floordiv)
    __rfloordiv__ = _followed(operator.floordiv, reflected=True)


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Varying, f"__{_name}__", _compared(f"__{_name}__"))
for _name in "neg abs truediv rtruediv mod rmod divmod pow rpow lshift rshift and or".split():  # noqa: SIM905
    setattr(_Varying, f"__{_name}__", _lost(f"__{_name}__"))
