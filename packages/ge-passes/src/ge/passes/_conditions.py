"""What a pattern asks of its tensors and attributes, as data that tools can read."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ge.graph import Dim, Value, dims, dtype_name
from ge.graph.dims import Unknown
from ge.ops import Operator, TypeSet

ShapePattern: TypeAlias = tuple[Dim | EllipsisType | None, ...]
"""Sizes, which may be named. None is any size, and a first `...` any number of axes."""

Names: TypeAlias = dict[Any, Any]
"""What each name stands for in one match."""


@dataclass(frozen=True)
class Condition:
    """What the real tensor for `value`, a tensor of the pattern, must be like.

    `require`, `inputs.constant` and `inputs.number` make these. A field that is None is free.
    """

    value: Value
    name: str | None = None
    """Its key in `match[name]`."""
    shape: ShapePattern | None = None
    broadcasts_to: ShapePattern | None = None
    """A shape that it can be broadcast to, without enlarging it."""
    dtype: TypeSet | None = None
    constant: bool = False
    number: bool = False
    """It has one element, which `match[name]` and `test` get as a Python number."""
    elements: tuple[Dim, ...] | None = None
    """The sizes that it holds, as an operand such as `[b * h, n, d]` does."""
    between: tuple[float, float] | None = None
    """The lowest and the highest that an element of a constant may be."""
    test: Callable[[Any], object] | None = None
    """Takes what `match[name]` would give."""


@dataclass(frozen=True)
class Attribute:
    """An attribute that a pattern leaves free, as `attribute` makes it."""

    name: str | None = None
    among: tuple[Any, ...] | None = None
    test: Callable[[Any], object] | None = None


class Check(NamedTuple):
    """A comparison that waits until the whole pattern is bound, and with it every named size."""

    wanted: Dim
    real: Dim
    complaint: str

    def can_run(self, names: Names) -> bool:
        return dims.symbols([self.wanted]) <= names.keys()

    def problem(self, names: Names) -> str | None:
        used = sorted(dims.symbols([self.wanted]))
        if missing := [name for name in used if name not in names]:
            raise ValueError(
                f"nothing gives the size {missing[0]!r} of {self.wanted} a value; use it on its "
                "own in a shape or an operand"
            )
        try:
            if dims.evaluate(self.wanted, names) == self.real:
                return None
        except (Unknown, ZeroDivisionError):
            pass
        return self.complaint + _where(used, names)


def unify(
    wanted: Sequence[Dim | EllipsisType | None],
    real: Sequence[Dim],
    names: Names,
    checks: list[Check],
    complaint: str,
    broadcasting: bool = False,
) -> str | None:
    """Give named sizes their values from `real`; `complaint` if the two cannot be equal."""
    is_open = bool(wanted) and wanted[0] is ...
    sizes = wanted[1:] if is_open else wanted
    if (len(real) > len(sizes) and not is_open) or (len(real) < len(sizes) and not broadcasting):
        return complaint
    for mine, theirs in zip(reversed(sizes), reversed(real), strict=False):
        if mine is None or isinstance(mine, EllipsisType) or (broadcasting and theirs == 1):
            continue
        if not isinstance(mine, dims.Expr):
            if mine != theirs:
                return complaint
        elif (name := dims.symbol_name(mine)) is None or broadcasting:
            checks.append(Check(mine, theirs, complaint))
        elif names.setdefault(name, theirs) != theirs:
            return complaint + _where([name], names)
    return None


def violation(condition: Condition, real: Value, names: Names, checks: list[Check]) -> str | None:
    """How `real` fails the condition, as a sentence; None if it meets it."""
    try:
        return _violation(condition, real, names, checks)
    except Unknown as unknown:
        return f"it depends on {unknown}, which is unknown"


def _violation(condition: Condition, real: Value, names: Names, checks: list[Check]) -> str | None:
    subject = f"the result of {real.node}"
    if condition.dtype is not None and not condition.dtype.holds(real.dtype):
        return f"{subject} is {dtype_name(real.dtype)}, not of {condition.dtype.name}"
    if condition.constant and real.constant is None:
        return f"{subject} is no constant"
    shapes = (condition.shape, "is not"), (condition.broadcasts_to, "does not broadcast to")
    for broadcasting, (shape, verb) in enumerate(shapes):
        if shape is not None:
            said = f"{subject} has the shape {dims.show(real.shape)}, which {verb} {_show(shape)}"
            if problem := unify(shape, real.shape, names, checks, said, bool(broadcasting)):
                return problem
    if condition.elements is not None:
        if real.content is None:
            raise Unknown(f"the elements of {real}")
        held = real.content.ravel().tolist()
        said = f"{subject} is {dims.show(held[:8])}, not {dims.show(condition.elements)}"
        return unify(condition.elements, held, names, checks, said)

    found: Any = real
    if condition.constant:
        elements = Operator.known(real)
        if condition.number and elements.size != 1:
            return f"{subject} has the shape {dims.show(elements.shape)}, and is not one number"
        low, high = condition.between or (-math.inf, math.inf)
        if condition.between and not ((elements >= low) & (elements <= high)).all():
            return f"{subject} is not between {low} and {high}"
        found = elements.item() if condition.number else elements
    if condition.test is not None and not condition.test(found):
        return f"{subject} fails the test of {condition.name or 'its condition'}"
    if condition.name is not None and not _same(names.setdefault(condition.name, found), found):
        return f"{subject} differs from the other {condition.name!r}"
    return None


def attribute_violation(free: Attribute, key: str, found: Any, names: Names) -> str | None:
    """As `violation`, but as the end of a sentence about the node."""
    if free.among is not None and found not in free.among:
        return f"has {key} = {found!r}, which is not among {list(free.among)}"
    if free.test is not None and not free.test(found):
        return f"has {key} = {found!r}, which fails its test"
    if free.name is not None and not _same(names.setdefault(free.name, found), found):
        return f"has {key} = {found!r}, but {free.name!r} is {names[free.name]!r}"
    return None


def _same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return bool(np.array_equal(a, b))
    return bool(a == b)


def _where(used: Sequence[str], names: Names) -> str:
    return f" (with {', '.join(f'{name} = {names[name]}' for name in used)})"


def _show(shape: ShapePattern) -> str:
    words = ("..." if size is ... else "any" if size is None else str(size) for size in shape)
    return f"[{', '.join(words)}]"
