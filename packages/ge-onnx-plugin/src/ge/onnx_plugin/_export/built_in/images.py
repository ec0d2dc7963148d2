"""Operators on images. ONNX has the channels first, so other layouts are transposed."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ge.graph import Dim, Format, dims, is_float
from ge.onnx_plugin._export.built_in.integers import pairs_of_terms
from ge.onnx_plugin._export.rules import export_rule
from ge.onnx_plugin._export.schemas import NeedsOpset
from ge.onnx_plugin._export.writer import Writer, fixed
from ge.ops import Operator, families, library
from ge.ops.families import Window

_Filtering: TypeAlias = (
    families.Convolutions | families.TransposedConvolutions | library.DeformableConv2D
)
_GRID_MODES = {"bilinear": "linear", "bicubic": "cubic"}


@export_rule(families.Convolutions)
def convolution(w: Writer, op: families.Convolutions) -> str:
    attrs = _placement(op.window, op.padding_mode) | {"group": op.groups}
    if is_float(op.y.dtype):
        y = w.Conv(*_filtered(w, op, op.y.dtype), op.bias and w.cast(op.bias, op.y.dtype), **attrs)
        return _restored(w, y, op.data_axes)
    parts = []
    for a, b in pairs_of_terms(w, op.x, op.filter):
        x, filter = w.transposed(a.elements, op.data_axes), w.transposed(b.elements, op.filter_axes)
        part, place = w.ConvInteger(x, filter, a.zero, b.zero, **attrs), a.place + b.place
        parts.append(w.Mul(part, np.int32(256**place)) if place else part)
    parts += [w.shaped(op.bias, [-1] + [1] * op.spatial_rank, np.int32)] if op.bias else []
    y = w.cast(functools.reduce(w.Add, parts), op.y.dtype)
    return _restored(w, y, op.data_axes)


@export_rule(families.TransposedConvolutions)
def transposed_convolution(w: Writer, op: families.TransposedConvolutions) -> str:
    (result,), window = op.node.outputs, op.window
    x, filter = _filtered(w, op, result.dtype)
    old, new = ([value.shape[axis] for axis in op.data_axes[2:]] for value in (op.x, result))
    begins = fixed([begin for begin, _ in window.pads])
    whole = [(n - 1) * s + e for n, s, e in zip(old, window.strides, window.extents, strict=True)]
    ends = fixed(
        [full - begin - size for full, begin, size in zip(whole, begins, new, strict=True)]
    )
    attrs = {"group": op.groups, "strides": window.strides, "dilations": window.dilations}
    extra = [max(-end, 0) for end in ends]
    if min(begins) >= 0 and np.all(np.less(extra, window.strides)):
        pads = begins + [max(end, 0) for end in ends]
        y = w.ConvTranspose(x, filter, op.bias, pads=pads, output_padding=extra, **attrs)
    else:
        y = w.Pad(w.ConvTranspose(x, filter, **attrs), [-n for n in (0, 0, *begins, 0, 0, *ends)])
        y = w.Add(y, w.shaped(op.bias, [-1] + [1] * len(old))) if op.bias else y
    return _restored(w, y, op.data_axes)


@export_rule(library.DeformableConv2D)
def deformable_convolution(w: Writer, op: library.DeformableConv2D) -> str:
    sizes, kernel = (shape[2:] for shape in op.canonical_shapes())
    offsets, parts = w.transposed(op.offsets, op.data_axes), 2 + op.modulated
    across, down, *mask = w.node("Split", [offsets], parts, axis=1, num_outputs=parts)
    pairs = w.Concat(w.Unsqueeze(down, [2]), w.Unsqueeze(across, [2]), axis=2)
    pairs = w.Reshape(pairs, w.Mul(w.Shape(down), [1, 2, 1, 1]))
    attrs = _placement(op.window_over(sizes, kernel), "") | {"offset_group": op.deformable_groups}
    y = w.DeformConv(*_filtered(w, op, op.y.dtype), pairs, op.bias, *mask, group=op.groups, **attrs)
    return _restored(w, y, op.data_axes)


@export_rule(families.MaxPools, families.AveragePools)
def pool(w: Writer, op: families.MaxPools | families.AveragePools) -> str:
    x, window = w.transposed(op.x, op.data_axes), op.window
    kind = "Average" if isinstance(op, families.AveragePools) else "Max"
    if getattr(op, "global_pooling", False) and not getattr(op, "divisor", 0):
        return _restored(w, w.node(f"Global{kind}Pool", [x])[0], op.data_axes)
    attrs = _placement(window, getattr(op, "padding", ""))
    attrs |= {"kernel_shape": fixed(window.kernel), "ceil_mode": int(op.rounds_up)}
    if op.rounds_up:
        sizes = [op.x.shape[axis] for axis in op.data_axes[2:]] if w.shape_of(op.x) else None
        check_rounding_up(w, attrs, sizes)
    if not isinstance(op, families.AveragePools):
        y = w.MaxPool(x, **attrs)
    elif not op.divisor:
        y = w.AveragePool(x, count_include_pad=op.counts_padding, **attrs)
    elif op.rounds_up:
        raise NotImplementedError("ONNX cannot override the divisor of a window that overhangs")
    else:
        y = w.AveragePool(x, count_include_pad=True, **attrs)
        if (area := math.prod(attrs["kernel_shape"])) != op.divisor:
            y = w.Mul(y, area / op.divisor)
    return _restored(w, y, op.data_axes)


@export_rule(library.LRN)
def local_response_norm(w: Writer, op: library.LRN) -> str:
    if op.norm_region != "ACROSS_CHANNELS":
        raise NotImplementedError("ONNX normalises only across channels")
    size, axes = 2 * op.depth_radius + 1, _data_axes(op, 4)
    attrs = {"size": size, "alpha": op.alpha * size, "beta": op.beta, "bias": op.bias}
    return _restored(w, w.LRN(w.transposed(op.x, axes), **attrs), axes)


@export_rule(library.DepthToSpace, library.SpaceToDepth)
def blocks(w: Writer, op: library.DepthToSpace | library.SpaceToDepth) -> str:
    axes, attrs = _data_axes(op, 4), {"blocksize": op.block_size, "mode": getattr(op, "mode", None)}
    return _restored(w, w.node(op.node.type, [w.transposed(op.x, axes)], **attrs)[0], axes)


@export_rule(library.Resize)
def resize(w: Writer, op: library.Resize) -> str:
    if op.coordinate_transformation_mode == "tf_half_pixel_for_nn":
        raise NotImplementedError("ONNX has dropped the mode tf_half_pixel_for_nn")
    attrs = {attr.name: getattr(op, attr.name) for attr in op.prototype.attrs}
    scales = None if op.new_sizes else w.shaped(op.scales, [-1], np.float32)
    operands = (op.x, op.roi, scales, w.vector(op.new_sizes))
    return w.Resize(*operands, antialias=op.node.attrs.get("antialias"), **attrs)


@export_rule(library.ResizeNearestNeighborV2, library.ResizeBilinearV2)
def resize_image(w: Writer, op: library.ResizeNearestNeighborV2 | library.ResizeBilinearV2) -> str:
    usual = "half_pixel" if op.half_pixel_centers else "asymmetric"
    transform = "align_corners" if op.align_corners else usual
    first = _data_axes(op, 4)[2]
    before, after = w.Shape(op.x, end=first), w.Shape(op.x, start=first + 2)
    return w.Resize(
        w.cast(op.x, op.y.dtype),
        None,
        None,
        w.Concat(before, w.vector(op.size), after, axis=0),
        mode="linear" if op.node.type == "ResizeBilinearV2" else "nearest",
        coordinate_transformation_mode=transform,
        nearest_mode="floor" if transform == "asymmetric" else "round_prefer_ceil",
    )


@export_rule(library.GridSampler2D, library.GridSampler3D)
def grid_sample(w: Writer, op: library.GridSampler2D | library.GridSampler3D) -> str:
    axes = _data_axes(op, op.spatial_rank + 2)
    mode = _GRID_MODES.get(op.interpolation_mode, op.interpolation_mode)
    attrs = {"mode": mode, "padding_mode": op.padding_mode, "align_corners": op.align_corners}
    return _restored(w, w.GridSample(w.transposed(op.x, axes), op.grid, **attrs), axes)


@export_rule(library.ROIAlign)
def roi_align(w: Writer, op: library.ROIAlign) -> str:
    axes, boxes, images = _data_axes(op, 4), w.tensor(op.rois), w.tensor(op.rois_n)
    if not images or op.rois.shape[1] == 5:
        boxes, images = w.Slice(boxes, [1], [5], [1]), w.Gather(boxes, np.int64(0), axis=1)
    if op.roi_end_mode == 1:
        boxes = w.Add(boxes, np.array([0, 0, 1, 1], op.rois.dtype))
    y = w.RoiAlign(
        w.transposed(op.features, axes),
        boxes,
        w.cast(images, np.int64),
        coordinate_transformation_mode="output_" * (op.roi_end_mode != 2) + "half_pixel",
        mode=op.pool_mode,
        output_height=op.pooled_height,
        output_width=op.pooled_width,
        sampling_ratio=max(op.sample_num, 0),
        spatial_scale=op.spatial_scale,
    )
    return _restored(w, y, axes)


@export_rule(library.NonMaxSuppressionV6)
def non_max_suppression(w: Writer, op: library.NonMaxSuppressionV6) -> str:
    boxes, scores = (w.cast(x, np.float32) for x in (op.boxes, op.scores))
    limits = [w.shaped(x, [-1], np.float32) for x in (op.iou_threshold, op.score_threshold)]
    operands = (boxes, scores, w.vector(op.max_output_size), *limits)
    return w.cast(w.NonMaxSuppression(*operands, center_point_box=op.center_point_box), np.int32)


@export_rule(library.NonMaxSuppressionV3)
def suppression_of_one_class(w: Writer, op: library.NonMaxSuppressionV3) -> str:
    boxes, scores = (w.cast(x, np.float32) for x in (op.boxes, op.scores))
    if op.offset:
        first, second = w.node("Split", [boxes], 2, axis=1, num_outputs=2)
        far = w.Add(w.Max(first, second), np.float32(op.offset))
        boxes = w.Concat(w.Min(first, second), far, axis=1)
    limits = [w.shaped(x, [-1], np.float32) for x in (op.iou_threshold, op.score_threshold)]
    operands = (w.Unsqueeze(boxes, [0]), w.Unsqueeze(scores, [0, 1]), w.vector(op.max_output_size))
    return w.cast(w.Gather(w.NonMaxSuppression(*operands, *limits), np.int64(2), axis=1), np.int32)


def check_rounding_up(w: Writer, attrs: Mapping[str, Any], sizes: Sequence[Dim] | None) -> None:
    """Only from opset 22 on does ONNX drop a last window that would start in the padding."""
    rank = len(attrs["kernel_shape"])
    pads = attrs.get("pads") or [0] * 2 * rank
    for axis, kernel in enumerate(attrs["kernel_shape"]):
        stride, dilation = ((attrs.get(n) or [1] * rank)[axis] for n in ("strides", "dilations"))
        overhang = pads[rank + axis] - (kernel - 1) * dilation - 1
        size = sizes and sizes[axis]
        gained = -(size + pads[axis] + overhang) % stride if isinstance(size, int) else stride - 1
        if w.opset < 22 and overhang + gained >= 0:
            raise NeedsOpset("ceil_mode with a window that starts in the padding", 22)


def _filtered(w: Writer, op: _Filtering, dtype: np.dtype) -> tuple[str, str]:
    x = w.transposed(w.cast(op.x, dtype), op.data_axes)
    return x, w.transposed(w.cast(op.filter, dtype), op.filter_axes)


def _placement(window: Window, mode: str) -> dict[str, Any]:
    attrs = {"strides": window.strides, "dilations": window.dilations}
    pads = [pair[side] for side in (0, 1) for pair in window.pads]
    if dims.symbols(pads) and mode.startswith("SAME"):
        return attrs | {"auto_pad": "SAME_LOWER" if mode == "SAME_LOWER" else "SAME_UPPER"}
    return attrs | {"pads": fixed(pads)}


def _data_axes(op: Operator, rank: int) -> list[int]:
    format = op.node.input_format(0)
    named = format is not Format.FORMAT_ND
    layout = format.name if named else getattr(op, "data_format", "NCHW")
    return [0, rank - 1, *range(1, rank - 1)] if layout.endswith("WC") else list(range(rank))


def _restored(w: Writer, y: str, axes: Sequence[int]) -> str:
    return w.transposed(y, np.argsort(axes).tolist())
