"""A step of a lowered program, and the simplest one: a formula at every index."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.values import Index, Val, least
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site, evaluate_together
from ge_engine_cpu._tensors.formulas import NO_BUFFER, RESULT, Formula
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View, merge_axes

BLOCK = -1
"""The key under which a task's indexes hold its block number; no view has this axis."""
INTERLEAVED = 4
"""The most vectors whose epilogues `Step.finish_together` interleaves."""


@dataclass(eq=False, kw_only=True)
class Step:
    """Writes `epilogue` to each element of `out`. The epilogue's views have `out`'s shape."""

    out: View
    epilogue: Formula = RESULT
    nodes: list[str] = field(default_factory=list)  # the user's names, for the profile
    borders: list[Step] = field(default_factory=list)  # they fill the padding around `out`

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def takes_epilogue(self) -> bool:
        return True

    @property
    def writes_each_element_once(self) -> bool:
        """If so, it may write over an operand of its epilogue."""
        return True

    @property
    def writes(self) -> list[View]:
        """`out`, and any further results."""
        return [self.out]

    @property
    def sources(self) -> list[View]:
        """What it reads apart from the epilogue."""
        return []

    @property
    def reads(self) -> list[View]:
        return [v for v in (*self.sources, *self.epilogue.views) if v.buffer is not NO_BUFFER]

    @property
    def lane_axis(self) -> int | None:
        """The axis of `out` that vectors must run along, if it cannot choose."""
        return None

    @property
    def flops(self) -> Dim:
        return 0

    @property
    def cycles(self) -> Dim:
        """A guess at its cost, which decides whether threads share it."""
        return self.out.size * len(self.epilogue.terms) // 8

    def with_views(self, change: Callable[[View], View]) -> Self:
        """A copy with `change` applied to every view in its fields and formulas."""

        def changed(item: Any) -> Any:
            if isinstance(item, list):
                return [*map(changed, item)]
            if isinstance(item, Formula):
                return item.with_views(change)
            return change(item) if isinstance(item, View) else item

        return replace(self, **{f.name: changed(getattr(self, f.name)) for f in fields(self)})

    def with_loads(self, view: View, change: Callable[[Formula], Formula | None]) -> Step | None:
        """With `change` applied to the formulas, the epilogue aside, through which it reads `view`.

        None if there are none, or if `change` gives none.
        """
        return None

    def emit(self, k: Kernel) -> None:
        """Write the step's loops into `k`."""
        raise NotImplementedError

    def emit_with_borders(self, k: Kernel) -> None:
        self.emit(k)
        for border in self.borders:
            with k.alongside():
                border.emit(k)

    def finish(self, site: Site, result: Val | None) -> None:
        """Apply the epilogue to `result`, and store that in `out`."""
        site.store(self.out, site.evaluate(self.epilogue, result))

    def finish_together(self, sites: Sequence[Site], results: Sequence[Val] = ()) -> None:
        """`finish` for several vectors, which is quicker than one by one."""
        while sites:
            count = min(1 << len(sites).bit_length() - 1, INTERLEAVED)
            values = evaluate_together(sites[:count], self.epilogue, results[:count])
            for site, value in zip(sites, values, strict=False):
                site.store(self.out, value)
            sites, results = sites[count:], results[count:]


class Map(Step):
    """Only an epilogue: element-wise operators, copies and fills.

    Axes are merged where all views allow, and are walked as `out` lies in memory. A task is a run
    of the innermost one, which vectors go along.
    """

    def emit(self, k: Kernel) -> None:
        loops = merge_axes(self.out.order, [self.out, *self.epilogue.views])
        if not loops:
            for _ in k.tasks([]):
                self.finish(Site(k, {}), None)
            return
        axis, length = loops.pop(_lane_loop(loops))
        vectors = max(4 // self.out.dtype.itemsize, 1)  # narrow elements then fill a register
        for task in k.tasks([*loops, (BLOCK, dims.ceil_div(length, _RUN))]):
            first, count = block_of(k, task.pop(BLOCK), length, _RUN)
            done = count - (count & (vectors * k.lanes - 1)) if vectors > 1 else 0
            for start in k.range(first, first + done, vectors * k.lanes) if vectors > 1 else ():
                places = (start + n * k.lanes for n in range(vectors))
                self.finish_together([Site(k, {**task, axis: place}, axis) for place in places])
            for start, mask in k.vectors(count - done, k.lanes):
                self.finish(Site(k, {**task, axis: first + done + start}, axis, mask), None)


_RUN = 2048  # elements in a task


def block_of(k: Kernel, number: Index, length: Dim, size: int) -> tuple[Index, Index]:
    """The start and length of block `number`, when `length` is cut into blocks of `size`."""
    if isinstance(length, int) and length <= size:
        return 0, length
    if isinstance(length, int) and length % size == 0:
        return number * size, size
    return number * size, least(k.size(length) - number * size, size)


def even_block(length: Dim, about: int) -> int:
    """A block size near `about` that cuts `length` into equal blocks, or nearly.

    A length that varies may be longer than is typical, so its blocks are never less than `about`.
    """
    count = max(round(typical(length) / about), 1)
    return max(-(-typical(length) // count), 1 if isinstance(length, int) else about)


def _lane_loop(loops: list[tuple[int, Dim]]) -> int:
    """The innermost, unless that would leave most lanes idle."""
    long = [n for n, (_, length) in enumerate(loops) if not isinstance(length, int) or length > 2]
    return long[-1] if long else -1
