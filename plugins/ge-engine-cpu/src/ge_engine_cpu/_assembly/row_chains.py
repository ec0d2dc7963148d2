"""Finding the folds over large images that can run in a `RowChain` with their neighbours."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeGuard, TypeVar

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.values import I64
from ge_engine_cpu._kernels.fold import Fold
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.row_chain import RowChain, Sliding, image_axis
from ge_engine_cpu._kernels.step import Map, Step
from ge_engine_cpu._tensors.buffers import Buffer, Temporary
from ge_engine_cpu._tensors.formulas import Apply, Indexed, Load, Number, cast
from ge_engine_cpu._tensors.sizes import THREADS, typical
from ge_engine_cpu._tensors.views import View

S = TypeVar("S", bound=Step)

_LEAST_BYTES = 1024 * 1024  # of an image; a smaller one stays in the L2 cache as it is
_FEWEST_ROWS = 24  # each is a task, and threads need enough to share
_NARROWEST = 24  # pixels; with fewer, a product uses each weight too seldom
_MOST_WEIGHTS = 128 * 1024  # bytes; every row reads them all, so they must stay in the L2 cache
_WORDS_PER_LINE = 16  # threads that wrote to one cache line would slow each other


def with_row_chains(steps: Sequence[Step]) -> list[Step]:
    users: dict[Buffer, list[Step]] = defaultdict(list)
    for step in steps:
        for view in (*step.writes, *step.reads):
            users[view.buffer].append(step)
    replaced: dict[Step, list[Step]] = {}
    for fold in steps:
        if not (isinstance(fold, Fold) and _slides_over_image(fold)):
            continue
        producer, sliding = _sole_partner(fold, fold.term.views[0], users), None
        if producer and producer not in replaced:
            sliding = _sliding(producer, fold)
        consumer = _sole_partner(fold, fold.out, users)
        if consumer and (consumer in replaced or not _is_pointwise(consumer, fold.out)):
            consumer = None
        if sliding or consumer:
            producer = producer if sliding else None
            replaced |= {step: [] for step in (producer, fold) if step}
            replaced[consumer or fold] = _chained(producer, sliding, fold, consumer)
    return [new for step in steps for new in replaced.get(step, [step])]


def _chained(
    producer: Product | None, sliding: Sliding | None, fold: Fold, consumer: Product | None
) -> list[Step]:
    """The chain, after a step that marks its rings as empty."""
    if producer and fold.weight and producer.out.dtype.itemsize == 1:
        producer, fold = _widened(producer, fold)
    last = consumer or fold
    members = filter(None, [producer, fold, consumer])
    chain = RowChain(
        out=last.out,
        borders=last.borders,
        nodes=list(dict.fromkeys(name for step in members for name in step.nodes)),
        producer=producer,
        sliding=sliding,
        fold=replace(fold, borders=[]),
        consumer=consumer and replace(consumer, borders=[]),
    )
    if producer is None:
        return [chain]
    chain.latest = View.temporary(I64, (THREADS, _WORDS_PER_LINE)).permuted([0])
    return [Map(out=chain.latest, epilogue=Number(-1, I64), nodes=fold.nodes[:1]), chain]


def _widened(producer: Product, fold: Fold) -> tuple[Product, Fold]:
    """With wide elements between them: a ring is small, and each byte would be widened thrice."""
    wide = Temporary(fold.dtype, producer.out.buffer.size)

    def widened(step: S) -> S:
        return replace(
            step, out=replace(step.out, buffer=wide), epilogue=cast(step.epilogue, wide.dtype)
        )

    term = fold.term.with_views(lambda view: replace(view, buffer=wide))
    borders = [*map(widened, producer.borders)]
    return replace(widened(producer), borders=borders), replace(fold, term=term)


def _slides_over_image(fold: Fold) -> bool:
    """Whether it is [image, row, column, channel, ...] over a window of one channels-last view."""
    formulas = filter(None, [fold.term, fold.weight, fold.epilogue])
    terms = (term for formula in formulas for term in formula.terms if isinstance(term, Indexed))
    return (
        fold.out.rank >= 4
        and fold.lane_axis == 3
        and len(fold.inner) == 2
        and len(fold.term.views) == 1
        and all(isinstance(term, Load) for term in terms)
        and typical(dims.product(fold.out.shape[:2])) >= _FEWEST_ROWS
    )


def _sole_partner(fold: Fold, image: View, users: Mapping[Buffer, list[Step]]) -> Product | None:
    """The product that alone shares a large `image` with the fold, if it can go by rows."""
    buffer = image.buffer
    if not isinstance(buffer, Temporary) or len(users[buffer]) != 2:
        return None
    (other,) = (step for step in users[buffer] if step is not fold)
    is_large = typical(buffer.size) * fold.dtype.itemsize >= _LEAST_BYTES
    return other if is_large and _goes_by_rows(other) else None


def _goes_by_rows(step: Step) -> TypeGuard[Product]:
    """Whether it is a product [image, row, column, channel] with few weights, the same for all."""
    return (
        isinstance(step, Product)
        and step.packed
        and step.out.rank == step.batch_rank + 4
        and dims.product(step.out.shape[: step.batch_rank]) == 1
        and typical(step.out.shape[-2]) >= _NARROWEST
        and typical(step.b.size) * step.b.dtype.itemsize <= _MOST_WEIGHTS
        and all(isinstance(t, Load) for t in step.epilogue.terms if isinstance(t, Indexed))
    )


def _is_pointwise(consumer: Product, image: View) -> bool:
    """Whether each row of its result needs only that row of `image`, which lies row after row."""
    a, axis = consumer.a, image_axis(consumer)
    dense = View.over(image.buffer, image.shape)
    return (
        a.buffer is image.buffer
        and a.is_whole
        and image.is_whole
        and a.shape[axis : axis + 2] == image.shape[:2]
        and a.strides[axis : axis + 2] == image.strides[:2] == dense.strides[:2]
    )


def _sliding(producer: Product, fold: Fold) -> Sliding | None:
    """None unless the strides prove that both see the buffer as the same images and rows."""
    (taps,), tap_axis = fold.term.views, fold.out.rank
    written = producer.out.permuted(range(image_axis(producer), producer.out.rank))
    pitch, height = written.strides[1], taps.shape[tap_axis]
    if typical(pitch) <= 0 or not isinstance(height, int) or not _has_one_fill(producer):
        return None
    top, stride, dilation = (
        typical(step) // typical(pitch)
        for step in (written.offset, taps.strides[1], taps.strides[tap_axis])
    )
    across = [axis for axis in range(2, taps.rank) if axis != tap_axis]
    agree = (
        min(stride, dilation) > 0
        and (taps.strides[1], taps.strides[tap_axis]) == (stride * pitch, dilation * pitch)
        and (taps.shape[0], taps.strides[0]) == (written.shape[0], written.strides[0])
        and _lies_within(taps.permuted(across), 0, pitch)
        and _lies_within(written.permuted([2, 3]), top * pitch, pitch)
        and (taps.shape[0] == 1 or taps.buffer.size == taps.shape[0] * taps.strides[0])
    )
    return Sliding(pitch, top, stride, dilation, (height - 1) * dilation + 1) if agree else None


def _lies_within(view: View, start: Dim, length: Dim) -> bool:
    reach = sum((size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True))
    return (
        all(dims.is_at_most(0, stride) for stride in view.strides)
        and dims.is_at_most(start, view.offset)
        and dims.is_at_most(view.offset + reach + 1, start + length)
    )


def _has_one_fill(step: Step) -> bool:
    """Whether all its borders hold the same number."""
    formulas = {
        tuple(t.function if isinstance(t, Apply) else repr(t) for t in border.epilogue.terms)
        for border in step.borders
    }
    return len(formulas) <= 1 and not any(border.epilogue.views for border in step.borders)
