"""A decoder's product with float weights, which has a single row in each decoding step.

Speed then depends on how fast the weights arrive, and a core reads four distant streams faster than
one. So a task takes one panel from each part of the matrix, and the next task continues each of
those streams. A matrix with few panels would have too few tasks to share; there the streams are
parts of one panel's depth. The innermost loop is the depth, with each stream's sums in registers.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, fields

from ge.graph import dims
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.values import F32, Index, Val, least, maximum, multiply_add
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step

_STREAMS = 4
_ENOUGH_TASKS = 16
_LEAST_BYTES = 1 << 17  # of weights
_PREFETCH_BYTES = 512  # in each stream


@dataclass(eq=False, kw_only=True)
class DecoderProduct(Product):
    """With more rows than one, it is an ordinary `Product`."""

    @classmethod
    def of(cls, step: Step) -> DecoderProduct | None:
        """The same product, if it is of a matrix of constants and may have a single row."""
        if type(step) is not Product or not step.packed or step.batch_rank or step.zeros:
            return None
        if step.a.dtype != F32 or step.a.rank != step.out.rank:
            return None
        is_large = dims.is_at_most(_LEAST_BYTES, step.b.size * step.b.dtype.itemsize)
        if not is_large or dims.is_at_most(2, dims.product(step.out.shape[:-1])):
            return None
        return cls(**{field.name: getattr(step, field.name) for field in fields(step)})

    @property
    def name(self) -> str:
        return "Product"

    def emit(self, k: Kernel) -> None:
        rows, counts = dims.product(self.out.shape[:-1]), []
        is_single = dims.minimum(rows, 1) - dims.minimum(rows // 2, 1)
        for single in k.branches(k.size(is_single) > 0):
            if single:
                with k.flushing_denormals():
                    self._emit_single_row(k)
            else:
                super().emit(k)
            counts.append(k.task_count * (is_single if single else 1 - is_single))
        k.task_count = sum(counts)

    def _emit_single_row(self, k: Kernel) -> None:
        (panels, depth, width), columns, axis = self.b.shape, self.out.shape[-1], self.lane_axis
        assert isinstance(panels, int) and isinstance(depth, int) and isinstance(width, int)
        together = max(n for n in (1, 2, _STREAMS) if n == 1 or panels >= n * _ENOUGH_TASKS)
        parts, tasks = _STREAMS // together, -(-panels // together)
        starts, length = range(0, width, k.lanes), depth // parts
        sums = k.scratch(F32, together * width)

        def add(totals: list[Variable], panel: Index, place: Index) -> None:
            weights = k.element(self.b, {0: panel, 1: place})
            factor = k.element(self.a, {axis: place}).load()
            for start in range(0, width, 64 // self.b.dtype.itemsize):
                (weights + start + _PREFETCH_BYTES // self.b.dtype.itemsize).prefetch()
            for start, total in zip(starts, totals, strict=True):
                vector = (weights + start).load(k.lanes).to(F32)
                total.value = multiply_add(factor, vector, total.value)

        for task in k.tasks([(0, tasks)]):
            own = [least(task[0] + n * tasks, panels - 1) for n in range(together)]
            zero = k.constant(0, F32, k.lanes)
            totals = [[[Variable(zero) for _ in starts] for _ in range(parts)] for _ in own]
            for place in k.range(0, length):
                for panel, by_part in zip(own, totals, strict=True):
                    for part in range(parts):
                        add(by_part[part], panel, place + part * length)
            for n, (panel, by_part) in enumerate(zip(own, totals, strict=True)):
                for place in k.range(parts * length, depth):
                    add(by_part[0], panel, place)
                for start, *addends in zip(starts, *by_part, strict=True):
                    total = functools.reduce(Val.__add__, (each.value for each in addends))
                    (sums + n * width + start).store(total)
            for stream in k.range(0, together):
                first = (task[0] + stream * tasks) * width
                count = maximum(k.index(least(k.size(columns) - first, width)), 0)
                for column, mask in k.vectors(count, k.lanes):
                    site = Site(k, {axis: first + column}, axis, mask)
                    self.finish(site, (sums + stream * width + column).load(k.lanes))
