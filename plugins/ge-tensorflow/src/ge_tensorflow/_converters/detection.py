"""Non-maximum suppression, and cropping the boxes that it finds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ge.graph.dims import Unknown
from ge.ops import Term
from ge_tensorflow._building import Builder
from ge_tensorflow._control_flow import Operand, loop
from ge_tensorflow._converters._common import main_outputs, positions
from ge_tensorflow.conversion import Conversion, Results, converter

_ANY_SCORE = np.float32(-np.inf)


@converter("NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3")
def suppression(c: Conversion) -> Term:
    operands: list[Any] = list(c.inputs)
    if c.type == "NonMaxSuppression":
        operands.append(np.float32(c.attrs.get("iou_threshold", 0.5)))
    return c.main("NonMaxSuppressionV3", *[*operands, _ANY_SCORE][:5])


def _padded(c: Conversion, found: Term) -> Term:
    if not c.attrs.get("pad_to_max_output_size", False):
        return found
    length = c.input(2).reshape()
    padded = c.concat([found, c.Fill([length], np.zeros((), found.dtype))])
    return c.Slice(padded, [0], [length])


@converter("NonMaxSuppressionV4", outputs=["selected_indices", "valid_outputs"])
def padded_suppression(c: Conversion) -> Results:
    kept = c.main("NonMaxSuppressionV3", *c.inputs)
    return _padded(c, kept), c.Size(kept)


@converter("NonMaxSuppressionV5", outputs=["selected_indices", "selected_scores", "valid_outputs"])
def soft_suppression(c: Conversion) -> Results:
    *operands, sigma = c.inputs
    if sigma.value.constant is not None and sigma.value.constant.item() == 0:
        kept = c.main("NonMaxSuppressionV3", *operands)
        scores = c.GatherV2(c.input(1), kept, 0)
    else:
        kept, scores = _softly_suppressed(c)
    return _padded(c, kept), _padded(c, scores), c.Size(kept)


def _softly_suppressed(c: Conversion) -> tuple[Term, Term]:
    """Each box that is taken lowers the scores of those that overlap it.

    With a `sigma` of 0, a box is instead dropped if it overlaps by more than the threshold.
    """
    boxes, scores, limit, overlap, least, sigma = (
        x if x.dtype.kind == "i" else x.astype(np.float32) for x in c.inputs
    )
    corners = boxes[:, :2], boxes[:, 2:]
    low, high = c.Minimum(*corners), c.Maximum(*corners)
    areas = c.ReduceProd(high - low, [1])

    def lowered(b: Builder, scores: Term, best: Term) -> Term:
        own_low, own_high, own_area = (b.GatherV2(x, best, 0) for x in (low, high, areas))
        sides = b.Maximum(b.Minimum(own_high, high) - b.Maximum(own_low, low), 0)
        shared = b.ReduceProd(sides, [1])
        iou = b.SelectV2(shared > 0, shared / (own_area + areas - shared), 0)
        softly = scores * b.Exp(iou * iou * -0.5 / sigma)
        sharply = b.SelectV2(iou > overlap, _ANY_SCORE, scores)
        return b.SelectV2(b.Greater(sigma, 0), softly, sharply)

    kept, marks = _best_first(c, scores, limit, least, lowered)
    return kept, marks.astype(c.input(1).dtype)


@converter("NonMaxSuppressionWithOverlaps")
def suppression_by_table(c: Conversion) -> Term:
    overlaps, scores, limit, overlap, least = c.inputs

    def lowered(b: Builder, scores: Term, best: Term) -> Term:
        return b.SelectV2(b.GatherV2(overlaps, best, 1) > overlap, _ANY_SCORE, scores)

    return _best_first(c, scores, limit, least, lowered)[0]


def _best_first(
    c: Conversion,
    scores: Term,
    limit: Term,
    least: Term,
    lowered: Callable[[Builder, Term, Term], Term],
) -> tuple[Term, Term]:
    """Take the best box, have the scores `lowered`, and so on. Gives the boxes and their scores."""
    numbers = positions(c, scores.shape[0], np.int32)
    if scores.shape[0] == 0:  # the loop's body would be invalid
        return numbers, scores

    def goes_on(b: Builder, state: Sequence[Operand]) -> list[Operand]:
        waiting, kept, _ = map(b.term, state)
        return [((b.Size(kept) < limit) & b.ReduceAny(waiting > least, [0])).value]

    def step(b: Builder, state: Sequence[Operand]) -> list[Operand]:
        waiting, kept, marks = map(b.term, state)
        best = b.ArgMaxV2(waiting, 0).astype(np.int32)
        gone = (best == numbers) | (waiting <= least)
        left = b.SelectV2(gone, _ANY_SCORE, lowered(b, waiting, best))
        grown = b.concat([kept, best[None]]), b.concat([marks, b.GatherV2(waiting, best[None], 0)])
        return [term.value for term in (left, *grown)]

    start = [scores, c.constant([], np.int32), c.constant([], np.float32)]
    _, kept, marks = map(c.term, loop(c, [term.value for term in start], goes_on, step))
    return kept, marks


@converter(
    "CombinedNonMaxSuppression",
    outputs=["nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"],
)
def combined_suppression(c: Conversion) -> Results:
    boxes, scores, *settings = c.inputs
    per_class, total, overlap, least = (c.known(setting).item() for setting in settings)
    if c.attrs.get("pad_per_class", False):
        if not isinstance(classes := scores.shape[2], int):
            raise Unknown("the number of classes")
        total = min(total, per_class * classes)
    found, *others = main_outputs(
        c,
        "BatchMultiClassNonMaxSuppression",
        [boxes, scores],
        score_threshold=least,
        iou_threshold=overlap,
        max_size_per_class=per_class,
        max_total_size=total,
    )
    return [c.ClipByValue(found, 0, 1) if c.attrs.get("clip_boxes", True) else found, *others]


@converter("CropAndResize")
def crop_and_resize(c: Conversion) -> Term:
    images, boxes, owners, size = c.inputs
    batch, height, width, channels = images.shape
    pixels = images.astype(np.float32).reshape(batch * height * width, channels)
    crop_height, crop_width = c.sizes(size)
    rows = _sample_places(c, boxes[:, 0:1], boxes[:, 2:3], height, crop_height)[:, :, None]
    columns = _sample_places(c, boxes[:, 1:2], boxes[:, 3:4], width, crop_width)[:, None, :]
    last_row, last_column = (c.term(n - 1, np.int64).astype(np.float32) for n in (height, width))
    inside = (rows >= 0) & (rows <= last_row) & (columns >= 0) & (columns <= last_column)

    def at(row: Term, column: Term) -> Term:
        y = c.ClipByValue(row.astype(np.int64), 0, height - 1)
        x = c.ClipByValue(column.astype(np.int64), 0, width - 1)
        first_row = owners.astype(np.int64)[:, None, None] * height
        return c.GatherV2(pixels, (first_row + y) * width + x, 0)

    def blended(places: Term, sample: Any) -> Term:
        before, after = sample(c.Floor(places)), sample(c.Ceil(places))
        return before + (after - before) * (places - c.Floor(places))[..., None]

    if c.attrs.get("method", "bilinear") == "nearest":
        crops = at(c.Floor(rows + 0.5), c.Floor(columns + 0.5))
    else:
        crops = blended(rows, lambda row: blended(columns, lambda column: at(row, column)))
    return c.main("SelectV2", inside[..., None], crops, c.attrs.get("extrapolation_value", 0.0))


def _sample_places(c: Conversion, start: Term, end: Term, size: Any, count: Any) -> Term:
    """For each box, `count` places from its start to its end; a single one is in the middle."""
    last, steps = (c.term(n - 1, np.int64).astype(np.float32) for n in (size, count))
    spread = start * last + positions(c, count, np.float32) * ((end - start) * last / steps)
    return c.SelectV2(steps > 0, spread, 0.5 * (start + end) * last)
