"""Non-maximum suppression.

A task is one class of one image. The boxes that score enough go into a binary heap, which gives
them best first and sorts no more of them than are looked at. Each is compared with all the boxes
kept so far, a vector at a time. A second kernel gathers the tasks' results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ge.graph import Dim, Value, dims
from ge.ops import library
from ge_cpu_kernels._sorting import sort_key
from ge_engine_cpu.language import (
    Kernel,
    Plan,
    Tensor,
    Val,
    any_lane,
    kernel_for,
    maximum,
    minimum,
    select,
)

_Box: TypeAlias = Sequence[Val]
"""Two opposite corners."""
_Number: TypeAlias = Callable[[Kernel], Val]


@dataclass(frozen=True)
class _Problem:
    scores: Tensor  # [image, class, box]
    box: Callable[[Val, Val, Val], _Box]  # by the same indexes
    room: Dim  # the most boxes that one task can keep
    limit: _Number
    overlap: _Number
    least_score: _Number
    is_eligible: Callable[[Val, Val, Val], Val] | None = None
    margin: int = 0  # added to each side of a box


def _survivors(plan: Plan, problem: _Problem) -> tuple[Tensor, Tensor]:
    """The boxes [image, class, rank] that each task keeps, and how many [image, class]."""
    scores, (images, classes, boxes) = problem.scores, problem.scores.shape
    kept = plan.empty(np.int32, [images, classes, problem.room])
    counts = plan.empty(np.int64, [images, classes])

    @plan.kernel(cycles=scores.size * 2 + kept.size * 20, read_once=[scores])
    def suppress(k: Kernel) -> None:
        heap = _Heap(k, boxes)
        extents = k.scratch(np.float32, [5, problem.room])  # of the kept boxes
        for image, kind in k.parallel(images, classes):
            heap.size.value, least = 0, problem.least_score(k)
            for lanes in k.vectors(boxes):
                with k.when(any_lane(lanes.live(scores[image, kind, lanes] > least, False))):
                    end = minimum(lanes.start + k.lanes, k.size(boxes))
                    for box in k.range(end, start=lanes.start):
                        passes = (score := scores[image, kind, box]) > least
                        if problem.is_eligible:
                            passes &= problem.is_eligible(image, kind, box)
                        heap.append(sort_key(score).to(np.int64) << 32 | (2**32 - 1 - box), passes)
            heap.build()
            count, limit, overlap = k.variable(0), problem.limit(k), problem.overlap(k)
            with k.loop() as until:
                until((heap.size.value <= 0) | (count.value >= limit))
                box = 2**32 - 1 - (heap.pop() & 2**32 - 1)
                extent = _extent(problem.box(image, kind, box), problem.margin)
                with k.when(~_overlaps_any(k, extent, extents, count.value, overlap)):
                    for row, number in enumerate(extent):
                        extents[row, count.value] = number
                    kept[image, kind, count.value] = box
                    count.value += 1
            counts[image, kind] = count.value

    return kept, counts


def _extent(box: _Box, margin: int) -> list[Val]:
    """The lower corner, the upper corner and the area."""
    low = [minimum(box[axis], box[axis + 2]) for axis in (0, 1)]
    high = [maximum(box[axis], box[axis + 2]) + margin for axis in (0, 1)]
    return [*low, *high, (high[0] - low[0]) * (high[1] - low[1])]


def _overlaps_any(k: Kernel, extent: list[Val], others: Tensor, count: Val, overlap: Val) -> Val:
    found, start = k.variable(False, bool), k.variable(0)
    with k.loop() as until:
        until(found.value | (start.value >= count))
        for lanes in k.vectors(minimum(start.value + 4 * k.lanes, count), start=start.value):
            height, width = (
                minimum(extent[n + 2], others[n + 2, lanes]) - maximum(extent[n], others[n, lanes])
                for n in (0, 1)
            )
            shared = maximum(height, 0) * maximum(width, 0)
            too_much = shared / (extent[4] + others[4, lanes] - shared) > overlap
            found.value |= any_lane(lanes.live(too_much, False))
        start.value += 4 * k.lanes
    return found.value


class _Heap:
    """A binary max-heap of int64."""

    def __init__(self, k: Kernel, capacity: Dim) -> None:
        self._k, self._items, self.size = k, k.scratch(np.int64, [capacity + 1]), k.variable(0)

    def append(self, item: Val, wanted: Val) -> None:
        """Add an item if it is `wanted`, without a branch. Call `build` after the last."""
        self._items[self.size.value] = item
        self.size.value += wanted.to(np.int64)

    def build(self) -> None:
        parents = self.size.value >> 1
        for number in self._k.range(parents):
            self._sift_down(self._items[parents - 1 - number], parents - 1 - number)

    def pop(self) -> Val:
        largest = self._items[0]
        self.size.value -= 1
        self._sift_down(self._items[self.size.value], 0)
        return largest

    def _sift_down(self, item: Val, start: Val | int) -> None:
        items, size, hole = self._items, self.size.value, self._k.variable(start)
        with self._k.loop() as until:
            left = hole.value * 2 + 1
            until(left >= size)
            child = left + ((left + 1 < size) & (items[left + 1] > items[left])).to(np.int64)
            until(items[child] <= item)
            items[hole.value], hole.value = items[child], child
        items[hole.value] = item


def _number(plan: Plan, value: Value | None, default: float, dtype: Any = np.float32) -> _Number:
    """An operand of one element, or `default` if it is left out or empty."""
    size = 0 if value is None else dims.product(value.shape)
    if value is None or size == 0:
        return lambda k: k.variable(default, dtype).value
    if size != 1:
        raise NotImplementedError(f"{value} may not have one element")
    tensor = plan.input(value).reshaped([])
    return lambda k: tensor[()].to(dtype)


def _room(limit: Value | None, boxes: Dim) -> Dim:
    if limit is None or limit.constant is None or limit.constant.size != 1:
        return boxes
    return dims.minimum(boxes, min(max(limit.constant.item(), 0), 2**31))


def _operands(
    op: library.NonMaxSuppressionV3
    | library.NonMaxSuppressionV6
    | library.BatchMultiClassNonMaxSuppression,
    plan: Plan,
) -> tuple[Tensor, Tensor]:
    if np.float64 in (op.boxes.dtype, op.scores.dtype):
        raise NotImplementedError("it is in float64")
    return plan.input(op.boxes), plan.input(op.scores)


@kernel_for(library.NonMaxSuppressionV3)
def one_class(op: library.NonMaxSuppressionV3, plan: Plan) -> Tensor:
    boxes, scores = _operands(op, plan)
    problem = _Problem(
        scores=scores.reshaped([1, 1, scores.size]),
        box=lambda image, kind, box: [boxes[box, n] for n in range(4)],
        room=_room(op.max_output_size, scores.size),
        limit=_number(plan, op.max_output_size, 0, np.int64),
        overlap=_number(plan, op.iou_threshold, 0),
        least_score=_number(plan, op.score_threshold, -np.inf),
        margin=op.offset,
    )
    kept, counts = _survivors(plan, problem)
    return kept.reshaped([problem.room]).truncated(0, counts)


@kernel_for(library.NonMaxSuppressionV6)
def every_class(op: library.NonMaxSuppressionV6, plan: Plan) -> Tensor:
    boxes, scores = _operands(op, plan)

    def corners(image: Val, kind: Val, box: Val) -> _Box:
        x, y, width, height = numbers = [boxes[image, box, n] for n in range(4)]
        if op.center_point_box:
            return x - width / 2, y - height / 2, x + width / 2, y + height / 2
        return numbers

    problem = _Problem(
        scores=scores,
        box=corners,
        room=_room(op.max_output_size, scores.shape[2]),
        limit=_number(plan, op.max_output_size, 0, np.int64),
        overlap=_number(plan, op.iou_threshold, 0),
        least_score=_number(plan, op.score_threshold, -np.inf),
    )
    kept, counts = _survivors(plan, problem)
    rows, total = plan.empty(np.int32, [kept.size, 3]), plan.empty(np.int64, [])

    @plan.kernel(cycles=counts.size * 10)
    def list_survivors(k: Kernel) -> None:
        row = k.variable(0)
        for image in k.range(counts.shape[0]):
            for kind in k.range(counts.shape[1]):
                for rank in k.range(counts[image, kind]):
                    for column, number in enumerate([image, kind, kept[image, kind, rank]]):
                        rows[row.value, column] = number
                    row.value += 1
        total[()] = row.value

    return rows.truncated(0, total)


@kernel_for(library.BatchMultiClassNonMaxSuppression)
def best_of_all_classes(op: library.BatchMultiClassNonMaxSuppression, plan: Plan) -> list[Tensor]:
    given_boxes, given_scores = _operands(op, plan)
    images, count, classes = given_scores.shape
    window, valid = (
        None if value is None else plan.input(value)
        for value in (op.clip_window, op.num_valid_boxes)
    )
    fits = given_boxes.shape in ((images, count, 1, 4), (images, count, classes, 4))
    if not fits or (window and window.shape != (images, 4)) or (valid and valid.shape != (images,)):
        raise NotImplementedError("its shapes may not fit each other")
    boxes = given_boxes.broadcast([images, count, classes, 4])

    def clipped(image: Val, kind: Val, box: Val) -> _Box:
        corners = [boxes[image, box, kind, n] for n in range(4)]
        if window is None:
            return corners
        for n in range(4):
            low, high = (window[image, n % 2 + end].to(np.float32) for end in (0, 2))
            corners[n] = minimum(maximum(corners[n], low), high)
            if op.change_coordinate_frame:
                corners[n] = (corners[n] - low) / (high - low)
        return corners

    def is_eligible(image: Val, kind: Val, box: Val) -> Val:
        top, left, bottom, right = clipped(image, kind, box)
        counted = box < valid[image].to(np.int64) if valid else box >= 0
        return counted & (bottom > top) & (right > left) if window else counted

    problem = _Problem(
        scores=given_scores.transposed([0, 2, 1]),
        box=clipped,
        room=dims.minimum(count, max(op.max_size_per_class, 0)),
        limit=lambda k: k.size(op.max_size_per_class),
        overlap=_number(plan, None, op.iou_threshold),
        least_score=_number(plan, None, op.score_threshold),
        is_eligible=is_eligible,
    )
    kept, counts = _survivors(plan, problem)
    results = out_boxes, out_scores, out_classes, totals = [*map(plan.output, op.node.outputs)]

    @plan.kernel(cycles=out_scores.size * classes * 5)
    def merge_classes(k: Kernel) -> None:
        """Each class is in order already, so the next best box is at the head of one of them."""
        taken = k.scratch(np.int64, [classes])
        for (image,) in k.parallel(images):
            for kind in k.range(classes):
                taken[kind] = 0
            total = k.variable(0)
            for rank in k.range(op.max_total_size):
                best, best_score = k.variable(-1), k.variable(0.0)
                for kind in k.range(classes):
                    with k.when(taken[kind] < counts[image, kind]):
                        score = given_scores[image, kept[image, kind, taken[kind]], kind]
                        better = (best.value < 0) | (score > best_score.value)
                        best.value = select(better, kind, best.value)
                        best_score.value = select(better, score, best_score.value)
                corners, kind = [k.variable(0.0) for _ in range(4)], best.value
                with k.when(kind >= 0):
                    found = clipped(image, kind, kept[image, kind, taken[kind]])
                    for corner, number in zip(corners, found, strict=True):
                        corner.value = number
                    taken[kind] += 1
                    total.value += 1
                for n, corner in enumerate(corners):
                    out_boxes[image, rank, n] = corner.value
                out_scores[image, rank] = best_score.value
                out_classes[image, rank] = maximum(kind, 0)
            totals[image] = total.value

    return results
