"""What the two steps of attention share: their operands, their rows, and the rows' scores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import Index, Val, least, maximum
from ge_engine_cpu._kernels.kernel import Indexes, Kernel, Loops
from ge_engine_cpu._kernels.rows import exponentiate
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.formulas import RESULT, Formula
from ge_engine_cpu._tensors.views import View


@dataclass(eq=False, kw_only=True)
class AttentionStep(Step):
    """Works on `after(softmax(before(queries @ keys))) @ values`; leading axes are the batch.

    Where several query heads share one head of keys and values, their queries are interleaved as
    the rows of that head, so that it is read once for all.
    """

    queries: View  # [*batch, query, depth]
    keys: View  # [*batch, depth, key]
    values: View  # [*batch, key, column]
    before: Formula  # scale and mask
    after: Formula = RESULT
    starts: Formula | None = None
    ends: Formula | None = None
    """For each query, `before` masks the keys outside `starts` to `ends`. They need not be read."""

    @property
    def sources(self) -> list[View]:
        formulas = filter(None, [self.before, self.after, self.starts, self.ends])
        return [self.queries, self.keys, self.values, *(v for f in formulas for v in f.views)]

    @property
    def lane_axis(self) -> int:
        return self.queries.rank - 1

    @property
    def head_loops(self) -> Loops:
        """The batch axes that choose a head of keys and values."""
        return [loop for loop in enumerate(self.queries.shape[:-2]) if loop not in self.row_loops]

    @property
    def row_loops(self) -> Loops:
        """The axes that choose a row of one head."""
        *batch, queries, _ = self.queries.shape
        shared = [
            (axis, size)
            for axis, size in enumerate(batch)
            if size != 1 and self.keys.strides[axis] == 0 == self.values.strides[axis]
        ]
        return [(len(batch), queries), *shared]

    @property
    def rows(self) -> Dim:
        return dims.product(size for _, size in self.row_loops)

    @property
    def whole_flops(self) -> Dim:
        """Of both products, masked or not."""
        widths = self.queries.shape[-1] + self.values.shape[-1]
        return 2 * dims.product(self.queries.shape[:-1]) * widths * self.keys.shape[-1]

    @property
    def whole_cycles(self) -> Dim:
        return self.whole_flops // 40 + (self.keys.size + self.values.size) // 4

    def place(self, k: Kernel, head: Indexes, row: Index) -> dict[int, Index]:
        return {**head, **k.unravel(row, self.row_loops)}

    def key_range(self, k: Kernel, head: Indexes, top: Index, rows: Index) -> tuple[Index, Index]:
        """The first key that any of these rows sees, and the end of the last."""
        total = k.size(self.keys.shape[-1])
        if self.starts is None and self.ends is None:
            return 0, total
        first, end = Variable(k.index(total)), Variable(k.index(0))
        for n in k.range(0, rows):
            site = Site(k, self.place(k, head, top + n))
            first.value = least(first.value, site.evaluate(self.starts) if self.starts else 0)
            end.value = maximum(end.value, site.evaluate(self.ends) if self.ends else total)
        return maximum(first.value, 0) if self.starts else 0, least(end.value, total)

    def to_powers(
        self, k: Kernel, place: Indexes, row: Pointer, first: Index, count: Index
    ) -> tuple[Val, Val]:
        """Turn a query's products with `count` keys from `first` into exp(score - peak), in place.

        Gives the peak and the powers' sum. Dividing by the sum is left to the caller, who has
        fewer results than keys. But `after` needs true shares, so with it the sum given is 1.
        """

        def score(start: Index, mask: Val | None) -> Val:
            site = Site(k, {**place, self.lane_axis: first + start}, self.lane_axis, mask)
            return site.evaluate(self.before, (row + start).load(k.lanes))

        peak, total = exponentiate(k, score, row, count)
        if self.after is RESULT:
            return peak, total
        scale = 1.0 / total
        for site, pointer in self.along(k, place, row, count, first):
            pointer.store(site.evaluate(self.after, pointer.load(k.lanes) * scale).splat(k.lanes))
        return peak, k.constant(1, total.dtype)

    def along(
        self, k: Kernel, place: Indexes, row: Pointer, count: Index, first: Index = 0
    ) -> Iterator[tuple[Site, Pointer]]:
        """Loop over the vectors of a row in scratch memory, which begins at index `first`."""
        axis = self.lane_axis
        for start, mask in k.vectors(count, k.lanes):
            yield Site(k, {**place, axis: first + start}, axis, mask), row + start
