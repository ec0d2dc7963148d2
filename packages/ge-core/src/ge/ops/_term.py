"""A term: a value with NumPy's operators and methods, each of which adds nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
import numpy.typing as npt

from ge.graph import Dim, Dims, DType, Value, ValueType, dims
from ge.ops._axes import axes_of, axis_of

if TYPE_CHECKING:
    from ge.ops._builder import BaseBuilder

Axes: TypeAlias = int | Iterable[int] | None


def _binary(type: str, reflected: bool = False) -> Callable[[Term, Any], Term]:
    def apply(self: Term, other: Any) -> Term:
        return self._apply(type, other, self) if reflected else self._apply(type, self, other)

    return apply


class Term:
    """A value of a graph that `builder` is writing.

    Python's operators add nodes: arithmetic, `@`, comparisons, `&`, `|`, `~` and basic indexing.
    As in the operators that they stand for, types are not promoted, and `/` of integers truncates.
    """

    __slots__ = ("builder", "value")
    __array_ufunc__ = None  # so that `array + term` comes to `__radd__`

    def __init__(self, builder: BaseBuilder[Any], value: Value) -> None:
        self.builder, self.value = builder, value

    @property
    def type(self) -> ValueType:
        """The value's inferred type."""
        return self.value.type

    @property
    def dtype(self) -> DType:
        """The element type."""
        return self.value.dtype

    @property
    def shape(self) -> Dims:
        """The sizes, which may be symbolic. Raises `Unknown` if the rank is."""
        return self.value.shape

    @property
    def rank(self) -> int:
        """The number of axes. Raises `Unknown` if that is not known."""
        return self.value.rank

    @property
    def size(self) -> Dim:
        """The number of elements, which may be symbolic."""
        return dims.product(self.shape)

    __add__, __radd__ = _binary("Add"), _binary("Add", True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", True)
    __truediv__, __rtruediv__ = _binary("RealDiv"), _binary("RealDiv", True)
    __floordiv__, __rfloordiv__ = _binary("FloorDiv"), _binary("FloorDiv", True)
    __mod__, __rmod__ = _binary("FloorMod"), _binary("FloorMod", True)
    __pow__, __rpow__ = _binary("Pow"), _binary("Pow", True)
    __matmul__, __rmatmul__ = _binary("BatchMatMul"), _binary("BatchMatMul", True)
    __lt__, __le__ = _binary("Less"), _binary("LessEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterEqual")

    def __eq__(self, other: object) -> Term:  # type: ignore[override]
        return self._apply("Equal", self, other)

    def __ne__(self, other: object) -> Term:  # type: ignore[override]
        return self._apply("NotEqual", self, other)

    def __and__(self, other: Any) -> Term:
        return self._apply("LogicalAnd" if self.dtype == bool else "BitwiseAnd", self, other)

    def __or__(self, other: Any) -> Term:
        return self._apply("LogicalOr" if self.dtype == bool else "BitwiseOr", self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Term:
        return self._apply("LogicalNot" if self.dtype == bool else "Invert", self)

    def __neg__(self) -> Term:
        return self._apply("Neg", self)

    def __abs__(self) -> Term:
        return self._apply("Abs", self)

    def __bool__(self) -> bool:
        raise TypeError(
            f"{self.value} has no elements until the model runs. Choose between values with "
            "SelectV2, and test an optional input with `is None`"
        )

    def __array__(self, *args: object, **keywords: object) -> NoReturn:
        raise TypeError(f"NumPy cannot compute with {self.value}; use the builder's operators")

    __iter__ = None  # or Python would iterate by indexing, without end

    def __getitem__(self, index: Any) -> Term:
        """NumPy's basic indexing, without steps. Where sizes vary, bounds must lie inside."""
        items = list(index) if isinstance(index, tuple) else [index]
        if any(isinstance(item, Term | Value | list | np.ndarray) for item in items):
            raise TypeError("a term is indexed by numbers and slices; use GatherV2 for a tensor")
        items += [...] * (... not in items)
        spare = self.rank - sum(item is not None and item is not ... for item in items)
        if spare < 0:
            raise ValueError(f"the index has more than the {self.rank} axes of {self.value}")
        items[items.index(...) : items.index(...) + 1] = [slice(None)] * spare
        totals, starts, lengths, shape = iter(self.shape), list[Dim](), list[Dim](), list[Dim]()
        for item in items:
            if item is None:
                shape.append(1)
                continue
            total = next(totals)
            if not isinstance(item, slice):
                starts.append(_from_start(item, total))
                lengths.append(1)
            elif item.step is None:
                start, stop = _bounds(item, total)
                starts.append(start)
                lengths.append(stop - start)
                shape.append(lengths[-1])
            else:
                raise ValueError("a term takes no slice with a step; use StridedSlice")
        whole = tuple(lengths) == self.shape and not any(start != 0 for start in starts)
        return (self if whole else self._apply("Slice", self, starts, lengths)).reshape(*shape)

    def astype(self, dtype: npt.DTypeLike) -> Term:
        """The elements as `dtype`."""
        return self.builder.term(self, dtype)

    def reshape(self, *shape: Dim | Sequence[Dim]) -> Term:
        """The same elements in this shape. One size may be -1, and 0 is a size like any other."""
        sizes = _listed(shape)
        if self.builder.has_rank(self) and self.shape == sizes:
            return self
        literal_zeros = {"allowzero": 1} if 0 in sizes or dims.symbols(sizes) else {}
        return self._apply("Reshape", self, list(sizes), **literal_zeros)

    def transpose(self, *axes: int | Sequence[int]) -> Term:
        """Axis i of the result is axis `axes[i]`. With no axes, their order is reversed."""
        order = axes_of(_listed(axes) or reversed(range(self.rank)), self.rank)
        is_identity = order == tuple(range(self.rank))
        return self if is_identity else self._apply("TransposeD", self, perm=list(order))

    def moveaxis(self, source: int, destination: int) -> Term:
        """With one axis moved, and the others in their order."""
        order = list(range(self.rank))
        order.insert(axis_of(destination, self.rank), order.pop(axis_of(source, self.rank)))
        return self.transpose(*order)

    def broadcast_to(self, *shape: Dim | Sequence[Dim]) -> Term:
        """Broadcast to this shape."""
        sizes = _listed(shape)
        return self if self.shape == sizes else self._apply("BroadcastTo", self, list(sizes))

    def split(self, parts: int, axis: int = -1) -> list[Term]:
        """So many equal parts along `axis`."""
        attrs = {"split_dim": axis, "num_split": parts}
        node = self.builder.node("SplitD", [self], attrs, outputs=parts)
        return [Term(self.builder, value) for value in node.outputs]

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Term:
        """The sum over `axis`, or over all."""
        return self._reduced("ReduceSum", axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Term:
        """The mean over `axis`, or over all."""
        return self._reduced("ReduceMean", axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Term:
        """The maximum over `axis`, or over all: the type's lowest value if there is no element."""
        return self._reduced("ReduceMax", axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Term:
        """The minimum over `axis`, or over all: the type's highest value if there is no element."""
        return self._reduced("ReduceMin", axis, keepdims)

    def __repr__(self) -> str:
        return f"<Term {self.value} {self.type}>"

    def _reduced(self, type: str, axes: Axes, keepdims: bool) -> Term:
        listed = list(
            range(self.rank) if axes is None else [axes] if isinstance(axes, int) else axes
        )
        return self._apply(type, self, listed, keep_dims=keepdims) if listed else self

    def _apply(self, type: str, /, *operands: Any, **attrs: Any) -> Term:
        return Term(self.builder, self.builder.node(type, operands, attrs).outputs[0])


def _bounds(item: slice, total: Dim) -> tuple[Dim, Dim]:
    if all(isinstance(size, int | None) for size in (item.start, item.stop, total)):
        assert isinstance(total, int)
        first, last, _ = item.indices(total)
        return first, max(first, last)
    start = 0 if item.start is None else _from_start(item.start, total)
    return start, total if item.stop is None else _from_start(item.stop, total)


def _listed(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Sizes or axes, which NumPy takes one by one or as one sequence."""
    return tuple(items[0]) if len(items) == 1 and isinstance(items[0], tuple | list) else items


def _from_start(index: Dim, total: Dim) -> Dim:
    return index + total if isinstance(index, int) and index < 0 else index
