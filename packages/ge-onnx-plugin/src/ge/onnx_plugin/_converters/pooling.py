"""Pooling. What GE's operators cannot say goes to our own, which have ONNX's attributes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Value, dims
from ge.onnx_plugin._converters._windows import CHANNELS_FIRST, Window
from ge.onnx_plugin._converters.reductions import axes_from
from ge.onnx_plugin.conversion import Conversion, Results, converter


@converter("MaxPool")
def max_pool(c: Conversion) -> Results:
    window = Window.of(c, c.attrs["kernel_shape"])
    if c.wants(1):
        return _general(c, "OnnxMaxPoolWithIndices", window, storage_order=c.attrs["storage_order"])
    if _is_planar(window):
        return _planar(c, "MaxPoolV3", window)
    return _general(c, "OnnxMaxPool", window)


@converter("AveragePool")
def average_pool(c: Conversion) -> Results:
    window = Window.of(c, c.attrs["kernel_shape"])
    with_padding, more = bool(c.attrs["count_include_pad"]), {}
    if with_padding and c.opset < 19 and not _rounds_up(c) and _may_exceed(window, c.x):
        more["divisor_override"] = math.prod(window.kernel)  # as ONNX Runtime divides
    if _is_planar(window):
        return _planar(c, "AvgPoolV2", window, exclusive=not with_padding, **more)
    return _general(c, "OnnxAveragePool", window, count_include_pad=with_padding, **more)


def _may_exceed(window: Window, x: Value) -> bool:
    """Whether the window may be larger than the padded image, which is not empty."""
    sizes = x.shape[2:] if Conversion.has_rank(x) else (1,) * window.rank
    axes = zip(window.spans, window.begins, window.ends, sizes, strict=False)
    return not window.same and not all(
        dims.is_at_most(span - before - after, dims.maximum(size, 1))
        for span, before, after, size in axes
    )


@converter("LpPool")
def lp_pool(c: Conversion) -> Results:
    return _general(c, "OnnxLpPool", Window.of(c, c.attrs["kernel_shape"]), p=c.attrs["p"])


@converter("GlobalAveragePool")
def global_average_pool(c: Conversion) -> Value:
    return c.main("GlobalAveragePool", c.x)


@converter("GlobalMaxPool")
def global_max_pool(c: Conversion) -> Value:
    return c.main("ReduceMax", c.x, axes_from(c, c.x, 2), keep_dims=True)


@converter("GlobalLpPool")
def global_lp_pool(c: Conversion) -> Value:
    powers = c.op("Pow", c.op("Abs", c.widened(c.x)), c.attrs["p"])
    total = c.main("ReduceSum", powers, axes_from(c, c.x, 2), keep_dims=True)
    return c.cast(c.op("Pow", total, 1 / c.attrs["p"]), c.x.dtype)


@converter("MaxUnpool")
def max_unpool(c: Conversion) -> Value:
    window = Window.of(c, c.attrs["kernel_shape"])
    growth = np.subtract(window.kernel, window.strides) - window.begins - window.ends
    shape = c.optional(2) or c.op(
        "Add", c.op("Mul", c.shape(c.x), [1, 1, *window.strides]), [0, 0, *growth.tolist()]
    )
    zeros = c.op("Fill", c.op("ReduceProd", shape, [0], keep_dims=True), c.constant(0, c.x.dtype))
    indices, updates = (c.op("Reshape", value, [-1]) for value in (c.input(1), c.x))
    return c.op("Reshape", c.main("ScatterElements", zeros, indices, updates), shape, allowzero=1)


def _is_planar(window: Window) -> bool:
    return window.rank <= 2 and set(window.dilations) == {1} and window.same != "SAME_LOWER"


def _rounds_up(c: Conversion) -> bool:
    return bool(c.attrs.get("ceil_mode")) and c.attrs["auto_pad"] in ("NOTSET", "")


def _planar(c: Conversion, type: str, window: Window, **more: Any) -> Value:
    lifted = window.lifted()
    attrs = {
        "ksize": [1, 1, *lifted.kernel],
        "strides": [1, 1, *lifted.strides],
        "pads": lifted.paired_pads,
        "padding_mode": "SAME" if lifted.same else "CALCULATED",
        "ceil_mode": _rounds_up(c),
        "data_format": "NCHW",
    }
    x, formats = window.lift(c, c.x), {0: CHANNELS_FIRST[2]}
    return window.lower(c, c.node(type, [x], attrs | more, main=True, formats=formats).outputs[0])


def _general(c: Conversion, type: str, window: Window, **more: Any) -> Sequence[Value]:
    attrs = {
        "kernel_shape": window.kernel,
        "strides": window.strides,
        "dilations": window.dilations,
        "pads": window.begins + window.ends,
        "auto_pad": window.same or "NOTSET",
        "ceil_mode": _rounds_up(c),
    }
    return c.node(type, [c.x], attrs | more, main=True).outputs
