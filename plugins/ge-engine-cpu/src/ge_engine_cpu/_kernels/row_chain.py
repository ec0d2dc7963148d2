"""A depthwise convolution or a pool, with the products on either side of it, one row at a time.

The images between them are the largest of a network, and here they never exist. A task is one row
of one image:

    producer: the rows under the window that this thread does not hold yet, into its ring
    fold: from the ring, into one row of scratch memory
    consumer: from that row, into the result

Each of the three is the ordinary step, on views of a single row. A thread's tasks are mostly
consecutive, so it keeps the rows that two windows share, and computes them again only after a jump.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import Index, Val, select
from ge_engine_cpu._kernels.fold import Fold
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.step import Map, Step
from ge_engine_cpu._tensors.buffers import Buffer
from ge_engine_cpu._tensors.formulas import Formula, Load, Lookup, apply, position
from ge_engine_cpu._tensors.views import View


@dataclass(frozen=True)
class Sliding:
    """How a fold's window moves down a padded image. All but `pitch` count rows."""

    pitch: Dim  # elements from one row to the next
    top: int  # of padding
    stride: int
    dilation: int
    extent: int


@dataclass(eq=False, kw_only=True)
class RowChain(Step):
    """`out` is that of the last of its steps. It has a producer, a consumer, or both."""

    producer: Product | None = None
    sliding: Sliding | None = None  # over the producer's image
    latest: View | None = None  # [thread], the task whose rows its ring holds; negative at first
    fold: Fold
    consumer: Product | None = None

    takes_epilogue = False

    @property
    def steps(self) -> list[Step]:
        return [step for step in (self.producer, self.fold, self.consumer) if step]

    @property
    def sources(self) -> list[View]:
        passed = [step.out.buffer for step in self.steps[:-1]]
        reads = [view for step in self.steps for view in step.reads if view.buffer not in passed]
        return [*reads, *filter(None, [self.latest])]

    @property
    def flops(self) -> Dim:
        return sum(step.flops for step in self.steps)

    @property
    def cycles(self) -> Dim:
        return sum(step.cycles for step in self.steps)

    def emit(self, k: Kernel) -> None:
        for task in k.tasks(list(enumerate(self.fold.out.shape[:2]))):
            row, fold = _Row(k, task[0], task[1]), self.fold
            if self.producer:
                fold = replace(fold, term=self._through_ring(k, row, self.producer))
            if self.consumer:
                length = dims.product(fold.out.shape[2:])
                row.held[fold.out.buffer] = k.scratch(fold.out.dtype, length)
            row.run(fold)
            if self.consumer:
                row.run(self.consumer)

    def _through_ring(self, k: Kernel, row: _Row, producer: Product) -> Formula:
        """Bring the rows under the window into the ring, and give a term that reads them there."""
        sliding, (taps,) = self.sliding, self.fold.term.views
        assert sliding and self.latest
        ring = k.scratch(taps.dtype, sliding.extent * sliding.pitch)
        first = k.index(row.number * sliding.stride)

        def slot(padded_row: Index) -> Index:
            return padded_row % sliding.extent * k.size(sliding.pitch)

        task = row.image * k.size(self.fold.out.shape[1]) + row.number
        latest = k.element(self.latest, {0: k.worker})
        jumped = latest.load().differs(task - 1) | first.equals(0)
        latest.store(k.index(task))
        kept = select(jumped, 0, max(sliding.extent - sliding.stride, 0))
        for padded_row in k.range(first + kept, first + sliding.extent):
            new, place = _Row(k, row.image, padded_row - sliding.top), ring + slot(padded_row)
            inside = (new.number >= 0) & (new.number < k.size(producer.out.shape[-3]))
            for border in producer.borders[:1]:  # they all have one value
                with k.when(jumped | ~inside), k.within_task({taps.buffer: place}):
                    whole = View(taps.buffer, (sliding.pitch,), (1,))
                    Map(out=whole, epilogue=border.epilogue).emit(k)
            with k.when(inside):
                new.held[taps.buffer] = place + k.size(-sliding.top * sliding.pitch)
                new.run(producer)

        def correction(tap: Val) -> Val:
            """From where a row of taps would lie in a plain image, to where it does."""
            down = tap * sliding.dilation
            return slot(first + down) - down * k.size(sliding.pitch)

        row.held[taps.buffer] = ring
        beyond = apply(correction, position(taps.shape, self.fold.out.rank))
        moved = Lookup(taps, beyond)
        return self.fold.term.rewritten(lambda term: moved if isinstance(term, Load) else term)


class _Row:
    """Runs steps on one row of one image."""

    def __init__(self, k: Kernel, image: Index, number: Index) -> None:
        self._k, self.image, self.number = k, image, number
        self.held: dict[Buffer, Pointer] = {}  # buffers of which only this row exists, and where

    def run(self, step: Fold | Product) -> None:
        k, axis, places = self._k, image_axis(step), dict(self.held)

        def narrowed(view: View) -> View:
            one = view.sliced(axis, 0, 1).sliced(axis + 1, 0, 1)
            if view.buffer in self.held or view.strides[axis : axis + 2] == (0, 0):
                return one
            stand_in = Buffer(view.dtype, view.buffer.size)
            places[stand_in] = k.element(view, {axis: self.image, axis + 1: self.number})
            return replace(one, buffer=stand_in, offset=0)

        part = _with_image_views(step, narrowed)
        with k.within_task(places):
            part.emit(k)


def image_axis(step: Fold | Product) -> int:
    """The axis that numbers the step's images. The next one numbers their rows."""
    return step.batch_rank if isinstance(step, Product) else 0


def _with_image_views(step: Fold | Product, change: Callable[[View], View]) -> Step:
    """With `change` applied to the views that have the axes of images: all but packed weights."""
    if isinstance(step, Fold):
        return step.with_views(change)
    epilogue = step.epilogue.with_views(change)
    return replace(step, a=change(step.a), out=change(step.out), epilogue=epilogue)
