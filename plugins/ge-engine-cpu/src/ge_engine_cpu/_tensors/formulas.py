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
            elif isinstance(term, Lookup):
                rebuilt = replace(term, index=new[term.index])
            new[term] = change(rebuilt)
        return new[self]

    def with_views(self, change: Callable[[View], View]) -> Formula:
        return self.rewritten(
            lambda t: replace(t, view=change(t.view)) if isinstance(t, Indexed) else t
        )


@dataclass(frozen=True, eq=False)
class Indexed(Formula):
    view: View


class Load(Indexed):
    """The view's element."""


class Position(Indexed):
    """The view's offset itself, as an int64: its buffer is never read."""


@dataclass(frozen=True, eq=False)
class Lookup(Indexed):
    """The element `index` strides beyond the view's. An index outside 0..size-1 fails the run."""

    index: Formula
    size: Dim
    stride: Dim
    blame: str  # the node, for the error
    counts_back: bool = False  # whether a negative index counts from the end

    @property
    def operands(self) -> tuple[Formula, ...]:
        return (self.index,)


@dataclass(frozen=True, eq=False)
class Number(Formula):
    value: Any
    dtype: DType


@dataclass(frozen=True, eq=False)
class Size(Formula):
    """A dimension, as an int64."""

    dim: Dim


@dataclass(frozen=True, eq=False)
class Apply(Formula):
    function: Callable[..., Val]
    arguments: tuple[Formula, ...]

    @property
    def operands(self) -> tuple[Formula, ...]:
        return self.arguments


RESULT = Formula()
"""In a step's epilogue, what the step itself computed at that index."""

NO_BUFFER = Buffer(I64, 0)


def apply(function: Callable[..., Val], *arguments: Formula) -> Formula:
    return Apply(function, arguments)


def cast(formula: Formula, dtype: DType) -> Formula:
    return apply(lambda value: convert(value, dtype), formula)


def position(shape: Dims, axis: int) -> Formula:
    """The index along `axis`."""
    return Position(View(NO_BUFFER, shape, tuple(int(a == axis) for a in range(len(shape)))))
