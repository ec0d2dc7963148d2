"""Typed addresses. A mask keeps lanes from being read or written; unread lanes are zero.

No alignment is promised, since groups of narrow elements are read as one word at any place.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ge.graph import DType
from ge_engine_cpu._codegen import narrow_floats
from ge_engine_cpu._codegen.narrow_floats import BF16, F16
from ge_engine_cpu._codegen.nibbles import NIBBLES, low_nibble
from ge_engine_cpu._codegen.values import (
    BOOL,
    I32,
    I64,
    U8,
    U16,
    U32,
    Index,
    Val,
    lane_bits,
    llvm_type,
    type_suffix,
)

if TYPE_CHECKING:
    from ge_engine_cpu._codegen.function import Function

_STORED_AS = {BOOL: U8, F16: U16, BF16: U16, **dict.fromkeys(NIBBLES, U8)}


@dataclass(frozen=True)
class Pointer:
    """An address of elements of `dtype`. Adding an index moves it by that many elements."""

    f: Function
    text: str
    dtype: DType

    def __add__(self, elements: Index) -> Pointer:
        pointer = self
        for part in elements.parts if isinstance(elements, Val) else [elements]:
            if isinstance(part, Val) or part:
                pointer = Pointer(self.f, pointer._offset(self.f.index(part)), self.dtype)
        return pointer

    def as_type(self, dtype: DType) -> Pointer:
        return replace(self, dtype=dtype)

    def load(self, lanes: int = 1, mask: Val | None = None) -> Val:
        """Consecutive elements. 16-bit floats are widened to float32."""
        if mask is not None and lanes > 1:
            return self._masked_read("load", f"ptr align 1 {self.text}", "p0", mask)
        stored = llvm_type(self._stored, lanes)
        read = f"load {stored}, ptr {self.text}, align 1"
        return self._decoded(self.f.value(read, self._stored, lanes))

    def store(self, value: Val, mask: Val | None = None) -> None:
        """To consecutive elements. A float32 is rounded if they are 16-bit floats."""
        if mask is None:
            self.f.emit(f"store {self._encoded(value)}, ptr {self.text}, align 1")
            return
        if self.f.target.has("avx512f") and self._stored.kind != "f":
            mask = _opaque(mask)
        self._masked_write("store", value, f"ptr align 1 {self.text}", "p0", mask)

    def gather(self, offsets: Val, mask: Val | None = None) -> Val:
        addresses, mask = self._addresses(offsets, mask)
        return self._masked_read("gather", addresses, f"v{mask.lanes}p0", mask)

    def scatter(self, offsets: Val, value: Val, mask: Val | None = None) -> None:
        addresses, mask = self._addresses(offsets, mask)
        self._masked_write("scatter", value, addresses, f"v{mask.lanes}p0", mask)

    def prefetch(self, cache_level: int = 1) -> None:
        """Any address is safe."""
        hints = [self.f.constant(hint, I32) for hint in (0, 4 - cache_level, 1)]
        self.f.call_void("llvm.prefetch.p0", [f"ptr {self.text}", *hints])

    def load_atomic(self) -> Val:
        return self.f.value(f"load atomic i64, ptr {self.text} acquire, align 8", I64)

    def store_atomic(self, value: Index) -> None:
        self.f.emit(f"store atomic {self.f.index(value)}, ptr {self.text} release, align 8")

    def update_atomic(self, op: str, value: Index) -> Val:
        """Apply `add`, `sub` or `xchg`, and give the old value."""
        return self.f.value(f"atomicrmw {op} ptr {self.text}, {self.f.index(value)} acq_rel", I64)

    @property
    def address(self) -> Val:
        return self.f.value(f"ptrtoint ptr {self.text} to i64", I64)

    @property
    def _stored(self) -> DType:
        return _STORED_AS.get(self.dtype, self.dtype)

    def _offset(self, elements: Val) -> str:
        step = f"getelementptr {llvm_type(self._stored)}, ptr {self.text}, {elements}"
        return self.f.pure(step, I64).text

    def _addresses(self, offsets: Val, mask: Val | None) -> tuple[str, Val]:
        every = self.f.constant(True, BOOL, offsets.lanes)
        addresses = f"<{offsets.lanes} x ptr> align {self.dtype.itemsize} {self._offset(offsets)}"
        return addresses, every if mask is None else mask

    def _masked_read(self, op: str, address: str, address_suffix: str, mask: Val) -> Val:
        name = f"llvm.masked.{op}.{type_suffix(self._stored, mask.lanes)}.{address_suffix}"
        zeros = self.f.constant(0, self._stored, mask.lanes)
        return self._decoded(self.f.call(name, [address, mask, zeros], self._stored, mask.lanes))

    def _masked_write(
        self, op: str, value: Val, address: str, address_suffix: str, mask: Val
    ) -> None:
        name = f"llvm.masked.{op}.{type_suffix(self._stored, mask.lanes)}.{address_suffix}"
        self.f.call_void(name, [self._encoded(value.splat(mask.lanes)), address, mask])

    def _decoded(self, stored: Val) -> Val:
        if self.dtype in (F16, BF16):
            return narrow_floats.widen(stored, self.dtype)
        return low_nibble(stored, self.dtype) if self.dtype in NIBBLES else stored.to(self.dtype)

    def _encoded(self, value: Val) -> Val:
        if self.dtype in (F16, BF16):
            return narrow_floats.narrow(value, self.dtype)
        if self.dtype in NIBBLES:
            return value.to(U8) & 15
        assert value.dtype == self.dtype, (value.dtype, self.dtype)
        return value.to(self._stored)


def _opaque(mask: Val) -> Val:
    """The same mask, passed through empty inline assembly so that LLVM cannot know its value.

    For AVX-512, LLVM 22 merges a truncation into a masked store. If it then sees that only one
    lane is live, it stores that element untruncated: 4 bytes where 1 or 2 were meant.
    """
    f, bits = mask.f, f"i{mask.lanes}"
    word = lane_bits(mask).to(U32)
    hidden = f.pure(f'call i32 asm "", "=r,0"({word}) nounwind memory(none)', U32)
    packed = f.pure(f"trunc {hidden} to {bits}", U32).text
    return f.pure(f"bitcast {bits} {packed} to {mask.type}", BOOL, mask.lanes)
