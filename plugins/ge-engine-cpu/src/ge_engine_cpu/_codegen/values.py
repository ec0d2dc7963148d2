"""Scalars and vectors in registers. Python's operators on them write instructions.

A Python number takes the type of its partner, and a scalar stretches to its partner's lanes.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ge.graph import DType

if TYPE_CHECKING:
    from ge_engine_cpu._codegen.function import Function

BOOL, F32, F64 = map(np.dtype, ("bool", "float32", "float64"))
I8, I16, I32, I64 = map(np.dtype, ("int8", "int16", "int32", "int64"))
U8, U16, U32, U64 = map(np.dtype, ("uint8", "uint16", "uint32", "uint64"))


@functools.cache
def llvm_type(dtype: DType, lanes: int = 1) -> str:
    bits = 1 if dtype.kind == "b" else dtype.itemsize * 8
    scalar = {32: "float", 64: "double"}[bits] if dtype.kind == "f" else f"i{bits}"
    return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


@functools.cache
def type_suffix(dtype: DType, lanes: int = 1) -> str:
    """The type as the name of an overloaded intrinsic spells it."""
    scalar = f"f{dtype.itemsize * 8}" if dtype.kind == "f" else llvm_type(dtype)
    return scalar if lanes == 1 else f"v{lanes}{scalar}"


def literal(number: Any, dtype: DType) -> str:
    if dtype.kind == "f":
        return f"0x{struct.pack('>d', dtype.type(number)).hex()}"
    return str(bool(number)).lower() if dtype.kind == "b" else str(int(number))


def _check_operand(other: object, dtype: DType) -> None:
    if isinstance(other, Val | int):
        return
    if not hasattr(other, "__float__"):
        raise TypeError(
            f"an operand is a value or a number, not a {type(other).__name__}; use a variable's "
            "`value`, and `k.size` for a size"
        )
    if dtype.kind != "f" and isinstance(other, float) and not other.is_integer():
        raise TypeError(f"{other} is no {dtype}; convert the value with .to(np.float32)")


def _arithmetic(
    on_floats: str, on_signed: str, on_unsigned: str = "", swap: bool = False
) -> Callable[[Val, Operand], Val]:
    """A binary operator of `Val`, from its LLVM instruction for each kind of type."""

    def method(self: Val, other: Operand) -> Val:
        _check_operand(other, self.dtype)
        a, b = unify(other, self) if swap else unify(self, other)
        kind = a.dtype.kind
        op = on_floats if kind == "f" else on_signed if kind == "i" else on_unsigned or on_signed
        if not op:
            raise TypeError(f"this operator is not defined for {a.dtype}; convert with .to(dtype)")
        return a.f.pure(f"{op} {a}, {b.text}", BOOL if "cmp" in op else a.dtype, a.lanes)

    method.__qualname__ = on_floats.removeprefix("f") or on_signed  # for listings
    return method


_add, _multiply = _arithmetic("fadd", "add"), _arithmetic("fmul", "mul")


class Val:
    """A scalar or a vector in a register, whose value is known only when the kernel runs.

    `+ - * / // % & | ^ << >> < <= > >=`, `-x`, `~x` and `abs` work lane by lane, on two values of
    one type or on a value and a Python number. Equality is `equals` and `differs`. Integer `//` and
    `%` are C's: they round toward zero, and a divisor of zero traps. `to` and `bits_as` convert,
    and `dtype` is the type. The other members are the engine's own.
    """

    __slots__ = ("_text", "constant", "dtype", "f", "lanes")
    __array_ufunc__ = None  # so that `np.float32(2) * val` comes to `__rmul__`

    def __init__(self, f: Function, text: str, dtype: DType, lanes: int = 1, constant: Any = None):
        self.f, self._text, self.dtype, self.lanes, self.constant = f, text, dtype, lanes, constant

    @property
    def text(self) -> str:
        """Its name or literal in LLVM IR."""
        return self._text

    @property
    def parts(self) -> tuple[Val, int]:
        """As a value plus a number."""
        return self, 0

    @property
    def _is_index(self) -> bool:
        return self.lanes == 1 and self.dtype is I64 and self.constant is None

    @property
    def type(self) -> str:
        """Its type in LLVM IR."""
        return llvm_type(self.dtype, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError(
            "a generated value is known only when the kernel runs; use k.when or select"
        )

    def __add__(self, other: Operand) -> Val:
        if not self._is_index:
            return _add(self, other)
        _check_operand(other, I64)
        base, shift = self.parts
        if isinstance(other, Val):
            other_base, other_shift = other.parts
            if not other._is_index:
                return _add(self, other)
            base, other = _add(base, other_base), other_shift
        return _Shifted(base, shift + int(other)) if shift + other else base

    def __mul__(self, other: Operand) -> Val:
        if not self._is_index or isinstance(other, Val):
            return _multiply(self, other)
        base, shift = self.parts
        return (base if other == 1 else _multiply(base, other)) + shift * other

    __radd__, __rmul__ = __add__, __mul__
    __sub__ = _arithmetic("fsub", "sub")
    __rsub__ = _arithmetic("fsub", "sub", swap=True)
    __truediv__ = _arithmetic("fdiv", "")
    __rtruediv__ = _arithmetic("fdiv", "", swap=True)
    # As in C: these round toward zero, and the divisor must not be zero.
    __floordiv__ = _arithmetic("", "sdiv", "udiv")
    __rfloordiv__ = _arithmetic("", "sdiv", "udiv", swap=True)
    __mod__ = _arithmetic("frem", "srem", "urem")
    __rmod__ = _arithmetic("frem", "srem", "urem", swap=True)
    __and__ = __rand__ = _arithmetic("", "and")
    __or__ = __ror__ = _arithmetic("", "or")
    __xor__ = _arithmetic("", "xor")
    __lshift__ = _arithmetic("", "shl")
    __rshift__ = _arithmetic("", "ashr", "lshr")
    __lt__ = _arithmetic("fcmp olt", "icmp slt", "icmp ult")
    __le__ = _arithmetic("fcmp ole", "icmp sle", "icmp ule")
    __gt__ = _arithmetic("fcmp ogt", "icmp sgt", "icmp ugt")
    __ge__ = _arithmetic("fcmp oge", "icmp sge", "icmp uge")
    equals = _arithmetic("fcmp oeq", "icmp eq")
    """`a.equals(b)` is true in the lanes where they are equal. NaN equals nothing."""
    differs = _arithmetic("fcmp une", "icmp ne")
    """`a.differs(b)` is true in the other lanes."""

    def __neg__(self) -> Val:
        if self.dtype.kind == "f":
            return self.f.pure(f"fneg {self}", self.dtype, self.lanes)
        return 0 - self

    def __invert__(self) -> Val:
        return self ^ -1

    def __abs__(self) -> Val:
        return intrinsic("fabs", self) if self.dtype.kind == "f" else select(self < 0, -self, self)

    def splat(self, lanes: int) -> Val:
        """A scalar broadcast to `lanes` lanes."""
        if self.lanes == lanes:
            return self
        if self.constant is not None:
            return self.f.constant(self.constant, self.dtype, lanes)
        vector = llvm_type(self.dtype, lanes)
        first = self.f.pure(f"insertelement {vector} poison, {self}, i64 0", self.dtype, lanes)
        return shuffle(first, first, [0] * lanes)

    def to(self, dtype: npt.DTypeLike) -> Val:
        """Convert as NumPy's `astype` does."""
        old, new = self.dtype, np.dtype(dtype)
        if old == new:
            return self
        if new.kind == "b":
            return self.differs(0)
        if old.kind == "f" and new.kind != "f":
            if new.itemsize < 4 or new == U32:
                return self.to(I64 if new == U32 else I32).to(new)
            raw = self._convert("fptosi" if new.kind == "i" else "fptoui", new)
            return self.f.pure(f"freeze {raw}", new, self.lanes)  # out of range is any number
        if old.kind == "f":
            return self._convert("fpext" if new.itemsize > old.itemsize else "fptrunc", new)
        if new.kind == "f":
            return self._convert("sitofp" if old.kind == "i" else "uitofp", new)
        if old.kind == "b" or new.itemsize > old.itemsize:
            return self._convert("sext" if old.kind == "i" else "zext", new)
        return self._convert("trunc" if new.itemsize < old.itemsize else "bitcast", new)

    def bits_as(self, dtype: npt.DTypeLike) -> Val:
        """The same bits as another type of the same width."""
        return self._convert("bitcast", np.dtype(dtype))

    def _convert(self, op: str, dtype: DType) -> Val:
        return self.f.pure(f"{op} {self} to {llvm_type(dtype, self.lanes)}", dtype, self.lanes)


class _Shifted(Val):
    """An index plus a number, kept apart so that neighbouring addresses share their arithmetic."""

    __slots__ = ("_parts",)

    def __init__(self, base: Val, shift: int) -> None:
        super().__init__(base.f, "", I64)
        self._parts = base, (shift + 2**63) % 2**64 - 2**63

    @property
    def text(self) -> str:
        return _add(*self._parts).text

    @property
    def parts(self) -> tuple[Val, int]:
        return self._parts


class Narrowed(Val):
    """An integer in a narrower type that is known to hold it.

    Converting it further starts from the wide value, so a quantisation and the dequantisation
    that follows it pack and unpack nothing.
    """

    __slots__ = ("_wide",)

    def __init__(self, wide: Val, dtype: DType) -> None:
        super().__init__(wide.f, "", dtype, wide.lanes)
        self._wide = wide

    @property
    def text(self) -> str:
        # The bounds change nothing, but with them LLVM picks the CPU's packing instructions.
        limits = np.iinfo(self.dtype.name)
        bounded = intrinsic("smin", intrinsic("smax", self._wide, limits.min), limits.max)
        return bounded._convert("trunc", self.dtype).text

    def to(self, dtype: npt.DTypeLike) -> Val:
        new = np.dtype(dtype)
        if new.kind in "iu" and new.itemsize < 4 and np.can_cast(self.dtype, new):
            return Narrowed(self._wide, new)
        return self._wide.to(new)


Operand: TypeAlias = Val | int | float
Index: TypeAlias = Val | int
"""An int64 scalar. Where it is a Python int, arithmetic on it is done while generating."""


def unify(*operands: Operand) -> list[Val]:
    """The operands as values of one type and one number of lanes."""
    values = [operand for operand in operands if isinstance(operand, Val)]
    model, lanes = values[0], max([value.lanes for value in values])
    if model.dtype != values[-1].dtype:
        raise TypeError(f"{model.dtype} meets {values[-1].dtype}; convert one with .to(dtype)")
    return [
        each.splat(lanes) if isinstance(each, Val) else model.f.constant(each, model.dtype, lanes)
        for each in operands
    ]


def select(condition: Val, then: Operand, otherwise: Operand) -> Val:
    """`then` in the lanes where `condition` is true, and `otherwise` in the rest."""
    if not isinstance(then, Val) and not isinstance(otherwise, Val):
        then = condition.f.constant(then, I64)
    a, b = unify(then, otherwise)
    lanes = max(a.lanes, condition.lanes)
    a, b = a.splat(lanes), b.splat(lanes)
    return a.f.pure(f"select {condition}, {a}, {b}", a.dtype, lanes)


def intrinsic(name: str, *operands: Operand) -> Val:
    """An LLVM intrinsic whose operands and result all have one type."""
    values = unify(*operands)
    dtype, lanes = values[0].dtype, values[0].lanes
    return values[0].f.call(f"llvm.{name}.{type_suffix(dtype, lanes)}", values, dtype, lanes)


def nearest_integer(x: Val) -> Val:
    """As an int32, which must hold it. Ties go to even."""
    name = f"llvm.lrint.{type_suffix(I32, x.lanes)}.{type_suffix(x.dtype, x.lanes)}"
    return x.f.call(name, [x], I32, x.lanes)


def multiply_add(a: Operand, b: Operand, c: Operand) -> Val:
    """`a * b + c`: one instruction for floats, where the CPU has it."""
    x, y, z = unify(a, b, c)
    return intrinsic("fmuladd", x, y, z) if x.dtype.kind == "f" else x * y + z


def maximum(a: Operand, b: Operand) -> Val:
    """The larger, lane by lane. NaN wins, as in NumPy."""
    x, y = unify(a, b)
    return select(_or_nan(x < y, y), y, x)


def minimum(a: Operand, b: Operand) -> Val:
    """The smaller, lane by lane. NaN wins, as in NumPy."""
    x, y = unify(a, b)
    return select(_or_nan(x > y, y), y, x)


def least(a: Index, b: Index) -> Index:
    """The smaller index, computed at compile time if both are known."""
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else minimum(a, b)


def _or_nan(condition: Val, value: Val) -> Val:
    if value.dtype.kind != "f" or (value.constant is not None and not np.isnan(value.constant)):
        return condition
    return condition | value.differs(value)


def shuffle(a: Val, b: Val, picks: Sequence[int]) -> Val:
    """The lanes `picks` of `a` followed by `b`."""
    if len(picks) == 1:
        return a.f.pure(f"extractelement {a}, i64 {picks[0]}", a.dtype)
    mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
    return a.f.pure(f"shufflevector {a}, {b}, {mask}", a.dtype, len(picks))


def joined(vectors: Sequence[Val]) -> Val:
    """One vector with the lanes of all; their number is a power of two. It may span registers."""
    if len(vectors) == 1:
        return vectors[0]
    low, high = joined(vectors[: len(vectors) // 2]), joined(vectors[len(vectors) // 2 :])
    return shuffle(low, high, range(2 * low.lanes))


def split(vector: Val, lanes: int) -> list[Val]:
    """The reverse of `joined`."""
    if vector.lanes == lanes:
        return [vector]
    return [shuffle(vector, vector, range(n, n + lanes)) for n in range(0, vector.lanes, lanes)]


def regrouped(vector: Val, dtype: DType) -> Val:
    """The same bits as lanes of another width."""
    lanes = vector.lanes * vector.dtype.itemsize // dtype.itemsize
    return vector.f.pure(f"bitcast {vector} to {llvm_type(dtype, lanes)}", dtype, lanes)


def lane_bits(mask: Val) -> Val:
    """An int64 with a bit for each lane, of which there are fewer than 64."""
    bits = mask.f.pure(f"bitcast {mask} to i{mask.lanes}", I64)
    return mask.f.pure(f"zext i{mask.lanes} {bits.text} to i64", I64)


def trailing_zeros(x: Val) -> Val:
    """Of an integer that is not zero."""
    name = f"llvm.cttz.{type_suffix(x.dtype, x.lanes)}"
    return x.f.call(name, [x, x.f.constant(True, BOOL)], x.dtype, x.lanes)


def across_lanes(combine: Callable[[Val, Val], Val], vector: Val, lanes: int = 1) -> Val:
    """Reduce a vector to a scalar, by combining its halves again and again."""
    while (half := vector.lanes // 2) >= lanes:
        vector = combine(*split(vector, half))
    return vector


def lane_sums(vectors: Sequence[Val]) -> Val:
    """A vector whose lane n is the sum of `vectors[n]`: a transposition that adds as it goes."""
    partial, size = list(vectors), len(vectors)
    for bit in (1 << power for power in range(size.bit_length() - 1)):
        low, high = _swapping(bit, vectors[0].lanes)
        pairs = zip(partial[::2], partial[1::2], strict=True)
        partial = [shuffle(a, b, low) + shuffle(a, b, high) for a, b in pairs]
    return across_lanes(Val.__add__, partial[0], size)


def _swapping(bit: int, size: int) -> tuple[list[int], list[int]]:
    """The picks that swap one bit of the lane numbers with the choice between two vectors."""
    low = [lane - bit + size if lane & bit else lane for lane in range(size)]
    return low, [lane + size if lane & bit else lane + bit for lane in range(size)]


def transposed(rows: Sequence[Val]) -> list[Val]:
    """The columns of a square of vectors: each round swaps one bit of row and lane numbers."""
    square, size = list(rows), len(rows)
    for bit in (1 << power for power in range(size.bit_length() - 1)):
        low, high = _swapping(bit, size)
        for row in (row for row in range(size) if not row & bit):
            a, b = square[row], square[row + bit]
            square[row], square[row + bit] = shuffle(a, b, low), shuffle(a, b, high)
    return square
