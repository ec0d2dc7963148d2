"""Appending to a key-value cache, which copies nothing where the cache grows in place.

A task is 256 entries of one head. It copies its part of the old entries, unless they are in their
places already, then of the new ones, and zeroes the rest, entry by entry in whole vectors.
"""

from dataclasses import dataclass

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.values import Index, Val, least, maximum
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import BLOCK, Step, block_of
from ge_engine_cpu._tensors.formulas import Formula, Load, Number
from ge_engine_cpu._tensors.sizes import CAPACITY
from ge_engine_cpu._tensors.views import View, merge_axes

_ENTRIES_PER_TASK = 256


@dataclass(eq=False, kw_only=True)
class Append(Step):
    """Along `axis`, which is not the last: `kept` entries of `past`, then `new`, then zeros.

    If `past` and `out` start at one address, they have the same strides too, and the kept entries
    are in their places already.
    """

    past: View
    new: View
    kept: Formula  # may vary along the axes before `axis`
    axis: int

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [self.past, self.new, *self.kept.views]

    @property
    def cycles(self) -> Dim:
        """A cache with room to spare grows in place."""
        copied = self.out.size * (1 - dims.minimum(CAPACITY, 1))
        return (self.new.size + copied) // 8

    def emit(self, k: Kernel) -> None:
        length, outer = self.out.shape[self.axis], enumerate(self.out.shape[: self.axis])
        moves = k.start(self.past).address.differs(k.start(self.out).address)
        for task in k.tasks([*outer, (BLOCK, dims.ceil_div(length, _ENTRIES_PER_TASK))]):
            first, count = block_of(k, task.pop(BLOCK), length, _ENTRIES_PER_TASK)
            end, kept = first + count, Site(k, task).evaluate(self.kept)
            filled = kept + k.size(self.new.shape[self.axis])
            with k.when(moves):
                self._copy(k, task, Load(self.past), first, least(kept, end))
            self._copy(k, task, Load(self.new), maximum(kept, first), least(filled, end), kept)
            self._copy(k, task, Number(0, self.out.dtype), maximum(filled, first), end)

    def _copy(
        self,
        k: Kernel,
        task: Indexes,
        source: Formula,
        first: Index,
        end: Index,
        shift: Val | int = 0,
    ) -> None:
        """Write the entries from `first` to `end`, reading each from `shift` places before."""
        inner = merge_axes(range(self.axis + 1, self.out.rank), [self.out, *source.views])
        lane_axis, width = inner.pop() if inner else (self.out.rank - 1, 1)
        for entry in k.range(first, end):
            for indexes in k.nest(inner):
                for start, mask in k.vectors(k.size(width), k.lanes):
                    read, written = (
                        Site(
                            k, {**task, **indexes, self.axis: at, lane_axis: start}, lane_axis, mask
                        )
                        for at in (entry - shift, entry)
                    )
                    written.store(self.out, read.evaluate(source))
