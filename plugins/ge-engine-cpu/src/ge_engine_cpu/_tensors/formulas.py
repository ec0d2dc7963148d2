"""Formulas: what to compute at each index of a shape. Fusion is substitution in them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ge.graph import Dim, Dims, DType
from ge_engine_cpu._codegen.narrow_floats import convert
from ge_engine_cpu._codegen.values import I64, Val
from ge_engine_cpu._tensors.buffers import Buffer
from ge_engine_cpu._tensors.views import View


@dataclass(frozen=True, eq=False)
class Formula:
    """A node of an expression. Formulas compare by identity, and may share parts."""

    @property
    def operands(self) -> tuple[Formula, ...]:
        return ()

    @functools.cached_property
    def terms(self) -> list[Formula]:
        """Each part once, operands first."""
        return [*dict.fromkeys(term for operand in self.operands for term in operand.terms), self]

    @property
    def views(self) -> list[View]:
        return [term.view for term in self.terms if isinstance(term, Indexed)]

    def rewritten(self, change: Callable[[Formula], Formula]) -> Formula:
        """With `change` applied to each term, operands first."""
        new: dict[Formula, Formula] = {}
        for term in self.terms:
            rebuilt = term
            if isinstance(term, Apply):
                rebuilt = replace(term, arguments=tuple(new[each] for each in term.arguments))
            elif isinstance(term, Lookup | Checked):
                rebuilt = replace(term, operand=new[term.operand])
            new[term] = change(rebuilt)
        return new[self]

    def with_views(self, change: Callable[[View], View]) -> Formula:
        return self.rewritten(
            lambda t: replace(t, view=change(t.view)) if isinstance(t, Indexed) else t
        )


@dataclass(frozen=True, eq=False)
class Indexed(Formula):
    """A term that depends on the index through a view, which has the formula's shape."""

    view: View


class Load(Indexed):
    """The view's element."""


class Position(Indexed):
    """The view's offset itself, as an int64: its buffer is never read."""


@dataclass(frozen=True, eq=False)
class Lookup(Indexed):
    """What lies `operand` elements beyond the view's element."""

    operand: Formula

    @property
    def operands(self) -> tuple[Formula, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class Checked(Formula):
    """An int64 index from the data. Outside 0..size-1 it fails the run."""

    operand: Formula
    size: Dim
    blame: str  # the node, for the error
    counts_back: bool  # whether a negative index counts from the end

    @property
    def operands(self) -> tuple[Formula, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class Number(Formula):
    """A constant."""

    value: Any
    dtype: DType


@dataclass(frozen=True, eq=False)
class Size(Formula):
    """A dimension, as an int64."""

    dim: Dim


@dataclass(frozen=True, eq=False)
class Apply(Formula):
    """`function` emits the instructions, from the values of `arguments`."""

    function: Callable[..., Val]
    arguments: tuple[Formula, ...]

    @property
    def operands(self) -> tuple[Formula, ...]:
        return self.arguments


@dataclass(frozen=True)
class Conversion:
    """The function of a `cast`."""

    dtype: DType

    def __call__(self, value: Val) -> Val:
        return convert(value, self.dtype)


RESULT = Formula()
"""In a step's epilogue, what the step itself computed at that index."""

NO_BUFFER = Buffer(I64, 0)


def apply(function: Callable[..., Val], *arguments: Formula) -> Formula:
    return Apply(function, arguments)


def cast(formula: Formula, dtype: DType) -> Formula:
    return apply(Conversion(dtype), formula)


def position(shape: Dims, axis: int) -> Formula:
    """The index along `axis`."""
    return Position(View(NO_BUFFER, shape, tuple(int(a == axis) for a in range(len(shape)))))


def look_up(x: View, axis: int, index: Formula, shape: Dims) -> Formula:
    """`x` with a valid `index` in place of its position along `axis`; `shape` has its rank."""
    rest = x.with_axes(axis, (shape[axis], 0)).resized(shape)
    return Lookup(rest, apply(Val.__mul__, index, Size(x.strides[axis])))


def stretched(scalar: Formula, shape: Dims) -> Formula:
    """A formula of one element, at every index of `shape`."""
    return scalar.with_views(lambda view: view.permuted([]).broadcast(shape))
