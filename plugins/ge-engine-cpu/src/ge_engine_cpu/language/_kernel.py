"""The loops, branches and variables of a plugin's kernel."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import numpy.typing as npt

from ge.graph import Dim
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import I64, Index, Operand, Val
from ge_engine_cpu._kernels import kernel
from ge_engine_cpu._lowering.context import Lowering
from ge_engine_cpu.language._tensor import Lanes, Tensor

if TYPE_CHECKING:
    from ge_engine_cpu.language._step import Body

T = TypeVar("T")


class Kernel:
    """What a kernel's body writes its code with.

    The body of `for i in k.range(n)` runs in Python at compile time, and writes a loop that runs n
    times. So do not leave such a loop by `break` or `return`, or use a value after the loop or
    branch that made it: carry it in a `variable`. A plain Python loop or `if` unrolls or chooses at
    compile time.
    """

    def __init__(self, k: kernel.Kernel, body: Body, lowering: Lowering) -> None:
        self._k, self._body, self._lowering = k, body, lowering
        self._open_blocks = 0
        self._is_parallel = False

    @property
    def lanes(self) -> int:
        """The number of elements in a vector: 4, 8 or 16, by the CPU."""
        return self._k.lanes

    def parallel(self, *sizes: Dim) -> Iterator[tuple[Val, ...]]:
        """Loop over every combination of indexes below `sizes`, sharing them among the threads.

        It gives a tuple, even for one size. It must be the outermost loop, and the only one of its
        kind. Its iterations must not write the same element, or pass values through a variable. A
        kernel without it runs on one thread.
        """
        if self._is_parallel or self._open_blocks:
            raise ValueError("k.parallel must be a kernel's only outermost loop; add a kernel")
        self._is_parallel = True
        for task in self._block(self._k.tasks(list(enumerate(sizes)))):
            yield tuple(self._k.index(task[axis]) for axis in range(len(sizes)))

    def range(self, stop: Val | Dim, *, start: Val | Dim = 0) -> Iterator[Val]:
        """Loop over the int64 values from `start` up to `stop`."""
        for index in self._block(self._k.range(self._index(start), self._index(stop))):
            yield self._k.index(index)

    def vectors(self, stop: Val | Dim, *, start: Val | Dim = 0) -> Iterator[Lanes]:
        """As `range`, a vector at a time. `stop` must not be below `start`."""
        k, first = self._k, self._index(start)
        for offset, mask in self._block(k.vectors(self._index(stop) - first, k.lanes)):
            yield Lanes(k.index(first + offset), mask)

    @contextlib.contextmanager
    def loop(self) -> Iterator[Callable[[Val], None]]:
        """Repeat the block of `with k.loop() as until`, until `until(condition)` finds it true."""
        self._open_blocks += 1
        with self._k.loop() as loop:
            yield lambda condition: loop.until(_condition(condition))
        self._open_blocks -= 1

    @contextlib.contextmanager
    def when(self, condition: Val) -> Iterator[None]:
        """Run the block of `with k.when(condition)` only if the scalar `condition` is true."""
        self._open_blocks += 1
        with self._k.when(_condition(condition)):
            yield
        self._open_blocks -= 1

    def variable(
        self, initial: Operand, dtype: npt.DTypeLike | None = None, *, vector: bool = False
    ) -> Variable:
        """A register whose `value` loops and branches may change.

        It has the type of `initial`, or `dtype`; a Python number is int64 by default. With
        `vector`, a scalar is repeated in every lane.
        """
        wanted = None if dtype is None else in_registers(np.dtype(dtype))
        if not isinstance(initial, Val):
            default = np.dtype(np.float32) if isinstance(initial, float) else I64
            initial = self._k.constant(initial, default if wanted is None else wanted)
        value = initial if wanted is None else initial.to(wanted)
        return Variable(value.splat(self.lanes) if vector else value)

    def scratch(self, dtype: npt.DTypeLike, shape: Sequence[Dim]) -> Tensor:
        """A row-major tensor of this thread's own. It is undefined at each `parallel` step."""
        return Tensor(self._body.scratch(np.dtype(dtype), shape), self._lowering)

    def size(self, dim: Dim) -> Val:
        """A dimension as an int64 value, for arithmetic."""
        return self._k.index(self._k.size(dim))

    def checked(self, index: Val, size: Dim, *, negative: bool = False) -> Val:
        """A scalar index from the data, as an int64 that is safe for an axis of `size`.

        Outside the axis it ends the run with an `InputError` that names the node. With `negative`,
        an index below zero counts from the end.
        """
        return self._k.checked(index.to(I64), size, self._body.node, negative)

    def _index(self, number: Val | Dim) -> Index:
        return number.to(I64) if isinstance(number, Val) else self._k.size(number)

    def _block(self, turns: Iterable[T]) -> Iterator[T]:
        self._open_blocks += 1
        yield from turns
        self._open_blocks -= 1


def _condition(given: object) -> Val:
    """`a == b` compares the Python objects, so a bool here is almost surely a mistake."""
    if not isinstance(given, Val):
        raise TypeError(
            f"the condition is the Python value {given!r}. Compare values with a.equals(b) or "
            "a.differs(b), and choose at compile time with `if`"
        )
    return given
