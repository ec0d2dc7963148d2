"""A function under construction, with structured control flow.

Loops are generators: the body of `for i in f.range(n)` runs once in Python, writing the body of a
loop that runs n times in the kernel.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ge.graph import DType
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    I32,
    I64,
    Index,
    Operand,
    Val,
    least,
    literal,
    llvm_type,
    unify,
)
from ge_engine_cpu._target import Target

HOT_LOOP = '!0 = distinct !{!0, !{!"llvm.loop.align", i32 64}}'
"""Metadata that starts a loop at a cache line. Elsewhere a product's may take a tenth longer."""


class Variable:
    """A value that loops and branches may change. LLVM keeps it in a register."""

    def __init__(self, initial: Val) -> None:
        self._like = initial
        self._slot = initial.f.allocate(initial.type)
        self.value = initial

    @property
    def value(self) -> Val:
        """Reading it gives the current value. Assigning a value of the same type changes that."""
        like = self._like
        return like.f.value(f"load {like.type}, ptr {self._slot}", like.dtype, like.lanes)

    @value.setter
    def value(self, given: Operand) -> None:
        like, new = unify(self._like, given)
        if like.lanes != self._like.lanes:
            raise TypeError("a vector is assigned to a scalar variable")
        new.f.emit(f"store {new}, ptr {self._slot}")


class Function:
    """`void (i64, ...)`: addresses are passed as integers."""

    def __init__(self, target: Target, parameter_count: int) -> None:
        self.target = target
        self.parameters = [Val(self, f"%p{i}", I64) for i in range(parameter_count)]
        self.declarations: dict[str, None] = {}
        self._entry: list[str] = []
        self._lines = self._body = list[str]()
        self._names = 0
        self._callers_mode: Pointer | None = None  # saved, while denormals are flushed
        self._known: dict[str, Val] = {}  # pure instructions whose results are usable here

    def definition(self) -> str:
        """The text that follows the function's name."""
        parameters = ", ".join(map(str, self.parameters))
        return "\n".join([f"({parameters}) nounwind {{", *self._entry, *self._body, "ret void\n}"])

    # Instructions

    def emit(self, instruction: str) -> None:
        self._lines.append(instruction)

    def value(self, instruction: str, dtype: DType, lanes: int = 1) -> Val:
        """Append an instruction, and give its result."""
        name = "%" + self._name()
        self._lines.append(f"{name} = {instruction}")
        return Val(self, name, dtype, lanes)

    def pure(self, instruction: str, dtype: DType, lanes: int = 1) -> Val:
        """As `value`, but written only once, which leaves LLVM far less to read."""
        found = self._known.get(instruction)
        if found is None:
            found = self._known[instruction] = self.value(instruction, dtype, lanes)
        return found if found.dtype is dtype else Val(self, found.text, dtype, lanes)

    def constant(self, number: Any, dtype: DType, lanes: int = 1) -> Val:
        text = literal(number, dtype)
        return Val(
            self, text if lanes == 1 else f"splat ({llvm_type(dtype)} {text})", dtype, lanes, number
        )

    def index(self, number: Index) -> Val:
        return number if isinstance(number, Val) else self.constant(number, I64)

    def lane_numbers(self, lanes: int, dtype: DType = I64) -> Val:
        items = ", ".join(f"{llvm_type(dtype)} {lane}" for lane in range(lanes))
        return Val(self, f"<{items}>", dtype, lanes)

    def first_lanes(self, count: Index, lanes: int) -> Val:
        """A mask of the first `count` lanes; `count` may be negative or beyond `lanes`."""
        return self.lane_numbers(lanes, I32) < self.index(least(count, lanes)).to(I32)

    def pointer(self, address: Val, dtype: DType = I64) -> Pointer:
        return Pointer(self, self.pure(f"inttoptr {address} to ptr", I64).text, dtype)

    def allocate(self, type: str) -> str:
        """A slot on the stack, which must stay small: there is no stack probe to call."""
        with self.at_entry():
            return self.value(f"alloca {type}, align 64", I64).text

    def call(self, name: str, arguments: Sequence[Val | str], dtype: DType, lanes: int = 1) -> Val:
        return self.value(self._call(llvm_type(dtype, lanes), name, arguments), dtype, lanes)

    def call_void(self, name: str, arguments: Sequence[Val | str] = ()) -> None:
        self.emit(self._call("void", name, arguments))

    def call_address(self, address: Val, *arguments: Index) -> None:
        listed = ", ".join(str(self.index(argument)) for argument in arguments)
        self.emit(f"call void {self.pointer(address).text}({listed})")

    @contextlib.contextmanager
    def at_entry(self) -> Iterator[None]:
        """Emit the block in the function's entry, so that its values can be used anywhere."""
        outer, self._lines, self._known = (self._lines, self._known), self._entry, {}
        yield
        self._lines, self._known = outer

    @contextlib.contextmanager
    def _scope(self) -> Iterator[None]:
        """A conditional block: its pure values must not be reused after it."""
        count = len(self._known)
        yield
        while len(self._known) > count:
            self._known.popitem()

    # Control flow

    @contextlib.contextmanager
    def when(self, condition: Val | bool) -> Iterator[None]:
        """Run the block only if `condition` holds."""
        test = f"i1 {str(condition).lower()}" if isinstance(condition, bool) else condition
        then, after = self._name(), self._name()
        self.emit(f"br {test}, label %{then}, label %{after}\n{then}:")
        with self._scope():
            yield
        self.emit(f"br label %{after}\n{after}:")

    def branches(self, condition: Val | bool) -> Iterator[bool]:
        """True and then False, each inside its branch; just one, if it is known which."""
        if isinstance(condition, bool):
            yield condition
            return
        then, otherwise, after = self._name(), self._name(), self._name()
        self.emit(f"br {condition}, label %{then}, label %{otherwise}")
        for label in (then, otherwise):
            self.emit(f"{label}:")
            with self._scope():
                yield label == then
            self.emit(f"br label %{after}")
        self.emit(f"{after}:")

    @contextlib.contextmanager
    def loop(self, hot: bool = False) -> Iterator[Loop]:
        """Repeat the block until it leaves by `until`. A `hot` loop is aligned."""
        start, after = self._name(), self._name()
        self.emit(f"br label %{start}\n{start}:")
        with self._scope():
            yield Loop(self, after)
        self.emit(f"br label %{start}{', !llvm.loop !0' if hot else ''}\n{after}:")

    def leave(self) -> None:
        """Return from the function."""
        self._restore_mode()
        self.emit(f"ret void\n{self._name()}:")

    def range(self, start: Index, stop: Index, step: int = 1, hot: bool = False) -> Iterator[Index]:
        """A counted loop. One that is known to run at most once is written without a loop."""
        if isinstance(start, int) and isinstance(stop, int) and stop - start <= step:
            yield from range(start, stop, step)
            return
        counter = Variable(self.index(start))
        with self.loop(hot) as loop:
            current = counter.value
            loop.until(current >= stop)
            yield current
            counter.value = self.value(f"add nsw {current}, {step}", I64)

    def vectors(
        self, count: Index, lanes: int, all_whole: bool = False
    ) -> Iterator[tuple[Index, Val | None]]:
        """Cover 0..count: a loop of whole vectors, then a masked one for any remainder."""
        rest = 0 if all_whole else count & (lanes - 1)
        for start in self.range(0, count - rest, lanes):
            yield start, None
        for has_rest in self.branches(rest > 0):
            if has_rest:
                yield count - rest, self.first_lanes(rest, lanes)

    def chains(
        self, count: Index, lanes: int, chains: int
    ) -> Iterator[tuple[int, Index, Val | None]]:
        """As `vectors`, dealt round robin to `chains` independent accumulators."""
        rest = count & (chains * lanes - 1)
        for start in self.range(0, count - rest, chains * lanes):
            for chain in range(chains):
                yield chain, start + chain * lanes, None
        for start, mask in self.vectors(rest, lanes):
            yield 0, count - rest + start, mask

    @contextlib.contextmanager
    def flushing_denormals(self) -> Iterator[None]:
        """Treat denormals as zero, since some x86 CPUs take a hundred cycles over each."""
        if not self.target.is_x86:
            yield
            return
        saved, changed = (Pointer(self, self.allocate("i32"), I32) for _ in range(2))
        self.call_void("llvm.x86.sse.stmxcsr", [f"ptr {saved.text}"])
        changed.store(saved.load() | 0x8040)
        self.call_void("llvm.x86.sse.ldmxcsr", [f"ptr {changed.text}"])
        self._callers_mode = saved
        yield
        self._restore_mode()
        self._callers_mode = None

    def _restore_mode(self) -> None:
        if self._callers_mode is not None:
            self.call_void("llvm.x86.sse.ldmxcsr", [f"ptr {self._callers_mode.text}"])

    def _name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def _call(self, result: str, name: str, arguments: Sequence[Val | str]) -> str:
        types = (a.type if isinstance(a, Val) else re.split(" align | %", a)[0] for a in arguments)
        self.declarations[f"declare {result} @{name}({', '.join(types)})"] = None
        return f"call {result} @{name}({', '.join(map(str, arguments))})"


class Loop:
    """The handle by which the block of `Function.loop` leaves it."""

    def __init__(self, f: Function, after: str) -> None:
        self._f, self._after = f, after

    def until(self, condition: Val) -> None:
        with self._f.when(condition):
            self._f.emit(f"br label %{self._after}\n{self._f._name()}:")
