"""Tensors as a plugin sees them: views while it plans, and elements while a kernel is written."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Protocol, TypeAlias

from ge.graph import Dim, Dims, DType, dims
from ge_engine_cpu._codegen.values import Operand, Val, select
from ge_engine_cpu._lowering.context import Lowering, Truncated
from ge_engine_cpu._tensors.views import View


@dataclass(frozen=True)
class Lanes:
    """An index that stands for one vector's worth of neighbouring indexes, from `start` on.

    `Kernel.vectors` gives these. Adding an integer shifts them. In the last vector of a loop some
    lanes are dead: they are not stored, and what is loaded for them is unspecified.
    """

    start: Val
    _mask: Val | None

    def __add__(self, shift: Val | int) -> Lanes:
        return replace(self, start=self.start + shift)

    __radd__ = __add__

    def live(self, vector: Val, otherwise: Operand) -> Val:
        """`vector`, with `otherwise` in its dead lanes. Use it before combining lanes."""
        return vector if self._mask is None else select(self._mask, vector, otherwise)


Place: TypeAlias = Val | Lanes | Dim
"""An index along one axis."""


class Accesses(Protocol):
    """What indexing a tensor does in the kernel that is being written."""

    def load(self, view: View, index: Sequence[Place]) -> Val: ...

    def store(self, view: View, index: Sequence[Place], value: Operand) -> None: ...


current_accesses: ContextVar[Accesses] = ContextVar("the kernel that is being written")


class Tensor:
    """An operand, a result or a temporary of a node.

    In a kernel, `x[i, j]` loads an element and `y[i, j] = value` stores one. With `Lanes` as one of
    the indexes they move a vector, which is fastest along the axis that is innermost in memory.
    float16 and bfloat16 load as float32, and a store converts to the tensor's type. Indexes are not
    checked: see `Kernel.checked` and `GE_CHECK_MEMORY`.
    """

    def __init__(self, view: View, lowering: Lowering) -> None:
        self._view, self._lowering = view, lowering
        self._truncated: Truncated | None = None

    @property
    def shape(self) -> Dims:
        """Integers, or expressions of the sizes that vary; `Kernel.size` gives their values."""
        return self._view.shape

    @property
    def size(self) -> Dim:
        """The number of elements."""
        return self._view.size

    @property
    def dtype(self) -> DType:
        """The type in memory. For a float16 value of the graph it may be float32."""
        return self._view.dtype

    def transposed(self, axes: Sequence[int]) -> Tensor:
        """The same memory, with axis `axes[i]` as axis i."""
        if sorted(axis % len(self.shape) for axis in axes) != [*range(len(self.shape))]:
            raise ValueError(f"{list(axes)} is not an order of {len(self.shape)} axes")
        return Tensor(self._view.permuted(axes), self._lowering)

    def broadcast(self, shape: Sequence[Dim]) -> Tensor:
        """The same memory, stretched to `shape` as in NumPy."""
        return Tensor(self._view.broadcast(shape), self._lowering)

    def leading(self, shape: Sequence[Dim]) -> Tensor:
        """The same memory, cut to the first `shape[axis]` entries along each axis."""
        return Tensor(self._view.resized(shape), self._lowering)

    def reshaped(self, shape: Sequence[Dim]) -> Tensor:
        """The elements in row-major order under `shape`: the same memory if possible, or a copy."""
        return Tensor(self._lowering.reshaped(self._view, shape), self._lowering)

    def truncated(self, axis: int, count: Tensor) -> Tensor:
        """A result whose size depends on the data: the first `count` entries along `axis`.

        `count` is an int64 tensor of one element that a kernel writes. The result can only be
        returned from the planning function.
        """
        result = Tensor(self._view, self._lowering)
        result._truncated = Truncated(self._view, axis % len(self.shape), count._view.permuted([]))
        return result

    def __getitem__(self, index: Place | tuple[Place, ...]) -> Val:
        return _accesses().load(self._view, self._places(index))

    def __setitem__(self, index: Place | tuple[Place, ...], value: Operand) -> None:
        _accesses().store(self._view, self._places(index), value)

    def __repr__(self) -> str:
        return f"Tensor({self.dtype}{dims.show(self.shape)})"

    def _places(self, index: Place | tuple[Place, ...]) -> tuple[Place, ...]:
        places = index if isinstance(index, tuple) else (index,)
        if len(places) != len(self.shape):
            raise IndexError(f"{self} needs {len(self.shape)} indexes, not {len(places)}")
        for place in places:
            if not isinstance(place, Val | Lanes | dims.Expr | Integral):
                hint = "; write `for (i,) in k.parallel(n)`" * isinstance(place, tuple)
                raise TypeError(f"an index cannot be a {type(place).__name__}{hint}")
            if isinstance(place, int) and place < 0:
                raise IndexError(f"the index {place} does not count from the end; use `shape`")
        return places


def _accesses() -> Accesses:
    if (accesses := current_accesses.get(None)) is None:
        raise TypeError("a tensor has elements only inside a function that `plan.kernel` decorates")
    return accesses
