"""Symbolic dimensions: integers, or polynomials over named sizes.

Arithmetic keeps every expression in one normal form and gives a plain `int` where it can, so
`a == b` means "provably equal". An ordering that cannot be proved raises `Unknown`.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsIndex, TypeAlias, cast

__all__ = [
    "MAX_SIZE",
    "Dim",
    "Expr",
    "Requirement",
    "Unknown",
    "broadcast",
    "ceil_div",
    "evaluate",
    "evaluator",
    "fresh",
    "from_json",
    "is_at_most",
    "maximum",
    "minimum",
    "product",
    "show",
    "symbol",
    "symbol_name",
    "symbols",
    "to_json",
]

MAX_SIZE = 2**31 - 1
"""Every named size lies in 0..MAX_SIZE. Proofs rely on it, and the runtime checks it."""


class Unknown(Exception):
    """The answer depends on something that is known only at run time."""


@dataclass(frozen=True, order=True)
class _Atom:
    """A factor that arithmetic cannot take apart: a symbol, or a function of dimensions."""

    key: str
    kind: str = field(compare=False)
    args: tuple[Dim, ...] = field(compare=False, default=())

    def __str__(self) -> str:
        if self.kind == "symbol":
            return self.key[1:]
        if self.kind == "floordiv":
            top, bottom = (f"({a})" if " " in str(a) or "*" in str(a) else a for a in self.args)
            return f"({top}//{bottom})"
        return f"{self.kind}({', '.join(map(str, self.args))})"


_Monomial: TypeAlias = tuple[_Atom, ...]
_Terms: TypeAlias = dict[_Monomial, int]


class Expr:
    """A dimension that is not a plain integer. Start from `symbol` or `fresh`."""

    __slots__ = ("_hash", "_terms")

    def __init__(self, terms: _Terms) -> None:
        self._terms = terms
        self._hash = hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and self._terms == other._terms)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_json, (to_json(self),)  # another process has other hashes and fresh sizes

    def __add__(self, other: Dim) -> Dim:
        return _add(self, other)

    def __mul__(self, other: Dim) -> Dim:
        return _multiply(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _floordiv(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _floordiv(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self

    def __le__(self, other: Dim) -> bool:
        return _decide_at_most(self, other)

    def __lt__(self, other: Dim) -> bool:
        return _decide_at_most(self + 1, other)

    def __ge__(self, other: Dim) -> bool:
        return _decide_at_most(other, self)

    def __gt__(self, other: Dim) -> bool:
        return _decide_at_most(other + 1, self)

    def __bool__(self) -> bool:
        return self > 0 or self < 0

    def __repr__(self) -> str:
        parts = []
        for atoms, scale in sorted(self._terms.items(), key=lambda term: (-len(term[0]), term)):
            factors = [str(abs(scale))] if abs(scale) != 1 or not atoms else []
            parts.append(("- " if scale < 0 else "+ ") + "*".join([*factors, *map(str, atoms)]))
        return " ".join(parts).removeprefix("+ ")


Dim: TypeAlias = int | Expr
"""The size of one axis: an integer, or an expression over named sizes."""

_FRESH_NAME = re.compile(r"\?[0-9]{1,30}")
_next_fresh = 0
_fresh_lock = threading.Lock()
# A model has few distinct sizes, and asks the same about them at every layer.
_remembered = functools.lru_cache(maxsize=4096, typed=True)


def symbol(name: str) -> Expr:
    """The size called `name`.

    A name of the form that `fresh` gives, such as `?3` from a file that another process wrote, is
    reserved: `fresh` will not give it from now on.
    """
    global _next_fresh
    if _FRESH_NAME.fullmatch(name):
        with _fresh_lock:
            _next_fresh = max(_next_fresh, int(name[1:]) + 1)
    return _symbol(name)


def fresh() -> Expr:
    """A size unlike any other, which the run binds when it meets the tensor that has it."""
    global _next_fresh
    with _fresh_lock:
        number, _next_fresh = _next_fresh, _next_fresh + 1
    return _symbol(f"?{number}")


def _symbol(name: str) -> Expr:
    return Expr({(_Atom("$" + name, "symbol"),): 1})


def symbol_name(dim: Dim) -> str | None:
    """The name of `dim`, if it is a lone symbol."""
    atom = _lone_atom(dim)
    return str(atom) if atom and atom.kind == "symbol" else None


def symbols(dims: Iterable[Dim]) -> set[str]:
    """The names of the sizes that `dims` depend on."""
    names: set[str] = set()
    for dim in dims:
        if isinstance(dim, Expr):
            for atom in itertools.chain.from_iterable(dim._terms):
                names |= {str(atom)} if atom.kind == "symbol" else symbols(atom.args)
    return names


def product(dims: Iterable[Dim]) -> Dim:
    """All of `dims` multiplied together; 1 if there are none."""
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return result


def ceil_div(a: Dim, b: Dim) -> Dim:
    """`a / b` rounded up, for a positive `b`."""
    return (a + b - 1) // b


def minimum(a: Dim, b: Dim) -> Dim:
    """The smaller of two sizes; a symbolic `min` if their order cannot be proved."""
    return a if is_at_most(a, b) else b if is_at_most(b, a) else _gathered("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    """The larger of two sizes; a symbolic `max` if their order cannot be proved."""
    return b if is_at_most(a, b) else a if is_at_most(b, a) else _gathered("max", a, b)


def broadcast(a: Dim, b: Dim) -> Dim:
    """The size that `a` and `b` broadcast to, given that they do."""
    if isinstance(a, int):
        return b if a == 1 else a
    if isinstance(b, int):
        return a if b == 1 else b
    for whole, part in ((a, b), (b, a)):
        clipped = _lone_atom(part)
        # min(n, limit) is 1 whenever n is, so it never stretches n.
        if clipped and clipped.kind == "min" and whole in clipped.args:
            limits = [arg for arg in clipped.args if arg != whole]
            if all(is_at_most(1, limit) for limit in limits):
                return whole
    return _gathered("broadcast", a, b)


@_remembered
def is_at_most(a: Dim, b: Dim) -> bool:
    """Whether `a <= b` can be proved."""
    gap = b - a
    if not isinstance(gap, Expr):
        return bool(gap >= 0)
    if _bounds(gap)[0] >= 0:
        return True
    for atoms, scale in gap._terms.items():
        if len(atoms) != 1 or atoms[0].kind in ("symbol", "broadcast"):
            continue
        (atom,) = atoms
        rest = gap - Expr({atoms: scale})
        if atom.kind != "floordiv":
            one_is_enough = (atom.kind == "max") == (scale > 0)
            cases = (is_at_most(0, rest + scale * arg) for arg in atom.args)
            return any(cases) if one_is_enough else all(cases)
        top, bottom = atom.args
        if isinstance(bottom, int):
            worst = top - bottom + 1 if scale > 0 else top
            return is_at_most(1 - bottom, bottom * rest + scale * worst)
    return False


def evaluate(dim: Dim, sizes: Mapping[str, int]) -> int:
    """The value of `dim`. A size missing from `sizes` raises `KeyError`."""
    if not isinstance(dim, Expr):
        return dim
    total = 0
    for atoms, term in dim._terms.items():
        for atom in atoms:
            if atom.kind == "symbol":
                term *= sizes[atom.key[1:]]
            else:
                term *= _FUNCTIONS[atom.kind]([evaluate(arg, sizes) for arg in atom.args])
        total += term
    return total


def evaluator(dims: Iterable[Dim]) -> Callable[[Mapping[str, int]], list[int]]:
    """A function that gives `evaluate` of each of `dims`, and is many times quicker about it.

    It is straight-line Python in which each distinct part is computed once.
    """
    names: list[str] = []
    variables: dict[_Atom, str] = {}
    lines = ["def values(sizes):"]

    def variable(atom: _Atom) -> str:
        if atom not in variables:
            if atom.kind == "symbol":
                names.append(atom.key[1:])  # the user's text stays out of the code
                value = f"sizes[names[{len(names) - 1}]]"
            else:
                value = f"functions[{atom.kind!r}]([{', '.join(map(code, atom.args))}])"
            variables[atom] = f"v{len(variables)}"
            lines.append(f" {variables[atom]} = {value}")
        return variables[atom]

    def code(dim: Dim) -> str:
        terms = ["*".join([f"{n:d}", *map(variable, atoms)]) for atoms, n in _terms(dim).items()]
        # Python's compiler recurses along a chain of additions.
        return "+".join(terms) if len(terms) < 20 else f"sum([{', '.join(terms)}])"

    results = ", ".join(map(code, dims))
    scope: dict[str, Any] = {"names": names, "functions": _FUNCTIONS}
    exec("\n".join([*lines, f" return [{results}]"]), scope)
    return cast(Callable[[Mapping[str, int]], list[int]], scope["values"])


def show(shape: Iterable[Dim] | None) -> str:
    """A shape as messages write it: `[batch, 3, 224, 224]`."""
    return "[...]" if shape is None else f"[{', '.join(map(str, shape))}]"


def to_json(dim: Dim) -> Any:
    """An integer, a symbol's name, or a list of terms `[scale, factor, ...]`."""
    if not isinstance(dim, Expr):
        return int(dim)
    return symbol_name(dim) or [
        [scale, *(str(a) if a.kind == "symbol" else [a.kind, *map(to_json, a.args)] for a in atoms)]
        for atoms, scale in sorted(dim._terms.items())
    ]


def from_json(data: Any) -> Dim:
    """The size that `to_json` wrote as `data`."""
    if isinstance(data, int):
        return data
    if isinstance(data, str):
        return symbol(data)
    terms = (
        scale
        * product(
            symbol(f) if isinstance(f, str) else _call(f[0], *map(from_json, f[1:]))
            for f in factors
        )
        for scale, *factors in data
    )
    return _sum(item for term in terms for item in _terms(term).items())


@dataclass(frozen=True)
class Requirement:
    """A relation between two sizes that inference could not settle, so each run must check it."""

    relation: str  # "equal", "at most" or "broadcast"
    left: Dim
    right: Dim
    what: str = field(default="", compare=False)

    def complaint(self, sizes: Mapping[str, int]) -> str | None:
        """What is wrong at these sizes, if anything."""
        left, right = evaluate(self.left, sizes), evaluate(self.right, sizes)
        if self.relation == "at most":
            return None if left <= right else f"{self.what}: {left} exceeds {right}"
        if left == right or (self.relation == "broadcast" and 1 in (left, right)):
            return None
        return f"{self.what}: {left} does not match {right}"


_FUNCTIONS: dict[str, Callable[[list[int]], int]] = {
    "floordiv": lambda args: args[0] // args[1] if args[1] else 0,
    "min": min,
    "max": max,
    "broadcast": lambda args: next((arg for arg in args if arg != 1), 1),
}


def _terms(dim: Expr | SupportsIndex) -> _Terms:
    return dim._terms if isinstance(dim, Expr) else {(): operator.index(dim)}


@_remembered
def _add(a: Expr, b: Dim) -> Dim:
    return _sum(itertools.chain(a._terms.items(), _terms(b).items()))


@_remembered
def _multiply(a: Expr, b: Dim) -> Dim:
    return _sum(
        (tuple(sorted(left + right)), left_scale * right_scale)
        for left, left_scale in a._terms.items()
        for right, right_scale in _terms(b).items()
    )


def _sum(terms: Iterable[tuple[_Monomial, int]]) -> Dim:
    merged: _Terms = {}
    for atoms, scale in terms:
        merged[atoms] = merged.get(atoms, 0) + scale
    merged = {atoms: scale for atoms, scale in merged.items() if scale}
    return Expr(merged) if any(merged) else merged.get((), 0)


def _lone_atom(dim: Dim) -> _Atom | None:
    if isinstance(dim, Expr) and len(dim._terms) == 1:
        ((atoms, scale),) = dim._terms.items()
        if scale == 1 and len(atoms) == 1:
            return atoms[0]
    return None


def _call(kind: str, *args: Dim) -> Expr:
    return Expr({(_Atom(f"{kind}{[to_json(arg) for arg in args]}", kind, args),): 1})


@_remembered
def _gathered(kind: str, a: Dim, b: Dim) -> Dim:
    """A call of an associative, commutative and idempotent function, flattened and sorted."""
    args: set[Dim] = set()
    for dim in (a, b):
        atom = _lone_atom(dim)
        args.update(atom.args if atom and atom.kind == kind else [dim])
    return args.pop() if len(args) == 1 else _call(kind, *sorted(args, key=str))


@_remembered
def _floordiv(top: Dim, bottom: Dim) -> Dim:
    if isinstance(bottom, Expr):
        exact = _exact_quotient(top, bottom)
        return _call("floordiv", top, bottom) if exact is None else exact
    bottom = operator.index(bottom)
    if bottom < 0:
        return -top // -bottom
    terms = _terms(top)
    whole = _sum((a, s // bottom) for a, s in terms.items() if not a or s % bottom == 0)
    rest = top - whole * bottom
    if not isinstance(rest, Expr):
        return whole
    offset = rest._terms.get((), 0)
    inner = _lone_atom(rest - offset)
    if inner and inner.kind == "floordiv" and isinstance(inner.args[1], int):
        return whole + (inner.args[0] + offset * inner.args[1]) // (inner.args[1] * bottom)
    common = math.gcd(bottom, *(scale for atoms, scale in rest._terms.items() if atoms))
    reduced = _sum((atoms, scale // common) for atoms, scale in rest._terms.items())
    return whole + _call("floordiv", reduced, bottom // common)


def _exact_quotient(top: Dim, bottom: Expr) -> Dim | None:
    """Polynomial long division; None if it leaves a remainder."""

    def leading(dim: Dim) -> tuple[_Monomial, int]:
        return max(_terms(dim).items(), key=lambda term: (len(term[0]), term[0][::-1]))

    divisor_atoms, divisor_scale = leading(bottom)
    quotient: Dim = 0
    while top != 0:
        atoms, scale = leading(top)
        left = list(atoms)
        for atom in divisor_atoms:
            if atom not in left:
                return None
            left.remove(atom)
        if scale % divisor_scale:
            return None
        step = _sum([(tuple(left), scale // divisor_scale)])
        quotient, top = quotient + step, top - step * bottom
    return quotient


def _decide_at_most(a: Dim, b: Dim) -> bool:
    if is_at_most(a, b):
        return True
    if is_at_most(b + 1, a):
        return False
    raise Unknown(f"whether {a} <= {b}")


def _bounds(dim: Dim) -> tuple[int, int]:
    low = high = 0
    for atoms, scale in _terms(dim).items():
        span = (scale, scale)
        for atom in atoms:
            corners = [a * b for a in span for b in _atom_bounds(atom)]
            span = (min(corners), max(corners))
        low, high = low + span[0], high + span[1]
    return low, high


@_remembered
def _atom_bounds(atom: _Atom) -> tuple[int, int]:
    if atom.kind == "symbol":
        return 0, MAX_SIZE
    lows, highs = zip(*map(_bounds, atom.args), strict=True)
    if atom.kind == "min":
        return min(lows), min(highs)
    if atom.kind == "max":
        return max(lows), max(highs)
    if atom.kind == "broadcast":
        return min(lows), max(highs)
    if lows[1] == highs[1] > 0:
        return lows[0] // lows[1], highs[0] // lows[1]
    largest = max(-lows[0], highs[0])
    return (0 if min(lows) >= 0 else -largest), largest
