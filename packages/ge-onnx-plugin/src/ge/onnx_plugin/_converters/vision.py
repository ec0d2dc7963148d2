"""Resizing, sampling and detection."""

from typing import Any

import numpy as np

from ge.graph import Value
from ge.onnx_plugin._converters.indexing import placed_at_axes
from ge.onnx_plugin.conversion import Conversion, converter

_INTERPOLATIONS = {"linear": "bilinear", "cubic": "bicubic"}
_ROI_END_MODES = {"output_half_pixel": 0, "half_pixel": 2}


@converter("Upsample")
def upsample(c: Conversion) -> Value:
    scales = c.optional(1) or np.float32(c.attrs["scales"])
    return c.main("Resize", c.x, None, scales, **_asymmetric(c, "floor"))


@converter("Resize", until=10)
def resize_asymmetrically(c: Conversion) -> Value:
    """The nearest place is rounded down along an axis that grows, and up along one that shrinks."""
    scales = c.input(1)
    if c.attrs["mode"] != "nearest" or (scales.constant is not None and scales.constant.min() >= 1):
        return c.main("Resize", c.x, None, scales, **_asymmetric(c, "floor"))
    shrunk = c.op("Resize", c.x, None, c.op("Minimum", scales, 1), **_asymmetric(c, "ceil"))
    return c.main("Resize", shrunk, None, c.op("Maximum", scales, 1), **_asymmetric(c, "floor"))


def _asymmetric(c: Conversion, rounding: str) -> dict[str, Any]:
    mode = "linear" if c.attrs["mode"] == "bilinear" else c.attrs["mode"]
    return {"mode": mode, "coordinate_transformation_mode": "asymmetric", "nearest_mode": rounding}


@converter("Resize", since=11)
def resize(c: Conversion) -> Value:
    attrs = dict(c.attrs)
    roi, scales, sizes = (_unless_empty(c, c.optional(index)) for index in (1, 2, 3))
    if attrs.pop("keep_aspect_ratio_policy", "stretch") != "stretch" and sizes:
        raise NotImplementedError("GE's Resize cannot keep the aspect ratio")
    if attrs["coordinate_transformation_mode"] != "tf_crop_and_resize":
        roi = None
    if not attrs.get("antialias"):
        attrs.pop("antialias", None)
    if axes := attrs.pop("axes", None):
        rank = c.x.rank
        scales = scales and placed_at_axes(c, np.ones(rank, scales.dtype), scales, axes)
        sizes = sizes and placed_at_axes(c, c.shape(c.x), sizes, axes)
        roi = roi and placed_at_axes(c, np.repeat([0, 1], rank).astype(roi.dtype), roi, axes, 2)
    return c.main("Resize", c.x, roi, scales, sizes, **attrs)


def _unless_empty(c: Conversion, value: Value | None) -> Value | None:
    """Before opset 13, an input could be left out only by giving an empty one."""
    return None if value is None or (c.has_rank(value) and value.shape == (0,)) else value


@converter("GridSample")
def grid_sample(c: Conversion) -> Value:
    x, grid = c.x, c.input(1)
    attrs = {
        "interpolation_mode": _INTERPOLATIONS.get(c.attrs["mode"], c.attrs["mode"]),
        "padding_mode": c.attrs["padding_mode"],
        "align_corners": bool(c.attrs["align_corners"]),
    }
    axes = 2 if c.opset < 20 else grid.rank - 2
    if axes not in (2, 3):
        raise NotImplementedError(f"sampling along {axes} axes")
    return c.main(f"GridSampler{axes}D", x, grid, **attrs)


@converter("RoiAlign")
def roi_align(c: Conversion) -> Value:
    name = "coordinate_transformation_mode"
    return c.main(
        "ROIAlign",
        *c.inputs,
        spatial_scale=c.attrs["spatial_scale"],
        pooled_height=c.attrs["output_height"],
        pooled_width=c.attrs["output_width"],
        sample_num=c.attrs["sampling_ratio"],
        roi_end_mode=_ROI_END_MODES[c.choice(name, _ROI_END_MODES)] if c.opset >= 16 else 0,
        pool_mode=c.attrs["mode"],
    )


@converter("NonMaxSuppression")
def non_max_suppression(c: Conversion) -> Value:
    return c.cast(c.main("NonMaxSuppressionV6", *c.inputs, **c.attrs), np.int64)


@converter("MaxRoiPool")
def max_roi_pool(c: Conversion) -> Value:
    return c.main("OnnxMaxRoiPool", *c.inputs, **c.attrs)


@converter("Col2Im")
def col2im(c: Conversion) -> Value:
    return c.main("OnnxCol2Im", *c.inputs, **c.attrs)
