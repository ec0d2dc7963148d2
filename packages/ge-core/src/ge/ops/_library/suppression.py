"""Non-maximum suppression of boxes."""

import contextlib
from typing import Any

import numpy as np

from ge.graph import Array, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import FLOATS, INTEGERS, Attr, Input, Operator, OptionalInput, Output, operator


def _survivors(
    boxes: Array, scores: Array, limit: int, overlap: float, least_score: float, margin: int = 0
) -> list[int]:
    """The best boxes, less each that a better one overlaps too much. Any two corners give a box."""
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    high = high + margin
    areas = (high - low).prod(1)
    waiting = np.flatnonzero(scores > least_score)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")]
    kept: list[int] = []
    while waiting.size and len(kept) < limit:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(high[best], high[waiting]) - np.maximum(low[best], low[waiting])
        shared = np.maximum(sides, 0).prod(1)
        waiting = waiting[~(shared / (areas[best] + areas[waiting] - shared) > overlap)]
    return kept


def _number(operand: Array | None, default: float) -> Any:
    return default if operand is None or not operand.size else operand.item()


@operator
class NonMaxSuppressionV3(Operator):
    """The indices of the boxes that survive, best first. `offset` lengthens each side."""

    widens = True

    boxes = Input(FLOATS)
    scores = Input(FLOATS)
    max_output_size = Input(INTEGERS)
    iou_threshold = Input(FLOATS)
    score_threshold = Input(FLOATS)
    offset = Attr(int, default=0)
    selected_indices = Output(dtype=np.int32)

    def infer(self) -> Dims:
        self.same_shape(
            self.boxes.shape, (*self.shape_at_rank(self.scores, 1), 4), "one box a score"
        )
        return (dims.fresh(),)

    def reference(self, *inputs: Array) -> Array:
        boxes, scores, limit, overlap, least_score = inputs
        numbers = limit.item(), overlap.item(), least_score.item()
        return np.array(_survivors(boxes, scores, *numbers, self.offset), int)


@operator
class NonMaxSuppressionV6(Operator):
    """ONNX's NonMaxSuppression: a row [image, class, box] for each box that survives."""

    widens = True
    device_only = ("max_boxes_size",)

    boxes = Input(FLOATS)
    scores = Input(FLOATS)
    max_output_size = OptionalInput(INTEGERS)
    iou_threshold = OptionalInput(FLOATS)
    score_threshold = OptionalInput(FLOATS)
    center_point_box = Attr(int, default=0, choices=(0, 1))
    max_boxes_size = Attr(int, default=0)
    selected_indices = Output(dtype=np.int32)

    def infer(self) -> Dims:
        with contextlib.suppress(Unknown):
            images, _, count = self.shape_at_rank(self.scores, 3)
            self.same_shape(self.boxes.shape, (images, count, 4), "one box for each score")
        return dims.fresh(), 3

    def reference(
        self,
        boxes: Array,
        scores: Array,
        max_output_size: Any,
        iou_threshold: Any,
        score_threshold: Any,
    ) -> Array:
        if self.center_point_box:
            centres, halves = boxes[..., :2], boxes[..., 2:] / 2
            boxes = np.concatenate([centres - halves, centres + halves], -1)
        limits = (
            _number(max_output_size, 0),
            _number(iou_threshold, 0),
            _number(score_threshold, -np.inf),
        )
        rows = [
            (image, kind, box)
            for image, kind in np.ndindex(scores.shape[:2])
            for box in _survivors(boxes[image], scores[image, kind], *limits)
        ]
        return np.array(rows, int).reshape(-1, 3)


@operator
class BatchMultiClassNonMaxSuppression(Operator):
    """Each image's best surviving boxes of any class, padded with zeros, and how many there are."""

    widens = True
    device_only = ("transpose_box", "image_size")

    boxes = Input(FLOATS)
    scores = Input(FLOATS)
    clip_window = OptionalInput(FLOATS)
    num_valid_boxes = OptionalInput(INTEGERS)
    score_threshold = Attr(float)
    iou_threshold = Attr(float)
    max_size_per_class = Attr(int)
    max_total_size = Attr(int)
    change_coordinate_frame = Attr(bool, default=False)
    transpose_box = Attr(bool, default=False)
    image_size = Attr(list[int], default=[])
    nmsed_boxes = Output(like=boxes)
    nmsed_scores = Output(like=scores)
    nmsed_classes = Output(like=scores)
    nmsed_num = Output(dtype=np.int32)

    def infer(self) -> list[Dims]:
        rows = self.non_negative([self.shape_at_rank(self.scores, 3)[0], self.max_total_size])
        return [(*rows, 4), rows, rows, rows[:1]]

    def _clipped(self, boxes: Array, window: Array) -> Array:
        low, high = np.tile(window[:2], 2), np.tile(window[2:], 2)
        boxes = np.clip(boxes, low, high)
        return (boxes - low) / (high - low) if self.change_coordinate_frame else boxes

    def reference(
        self, boxes: Array, scores: Array, clip_window: Any, num_valid_boxes: Any
    ) -> tuple[Array, ...]:
        boxes = np.broadcast_to(boxes, (*scores.shape, 4))  # the classes may share their boxes
        found = np.zeros((len(scores), self.max_total_size, 6), boxes.dtype)
        counts = np.zeros(len(scores), int)
        limits = self.max_size_per_class, self.iou_threshold, self.score_threshold
        for image in range(len(scores)):
            valid = None if num_valid_boxes is None else num_valid_boxes[image]
            places, marks = boxes[image, :valid], scores[image, :valid]
            if clip_window is not None:
                places = self._clipped(places, clip_window[image])
                marks = np.where((places[..., 2:] > places[..., :2]).all(-1), marks, -np.inf)
            rows = [
                (*places[box, kind], marks[box, kind], kind)
                for kind in range(marks.shape[1])
                for box in _survivors(places[:, kind], marks[:, kind], *limits)
            ]
            best = sorted(rows, key=lambda row: -row[4])[: self.max_total_size]
            found[image, : len(best)], counts[image] = np.reshape(best, (-1, 6)), len(best)
        return found[..., :4], found[..., 4], found[..., 5], counts
