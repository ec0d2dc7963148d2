"""Maximum and average pools."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Format
from ge.ops import Term
from ge_tensorflow._converters._common import data_format, main_outputs, port_format
from ge_tensorflow._converters._windows import fixed_pads, spatial, window_of
from ge_tensorflow.conversion import Conversion, Results, converter


def _pool(c: Conversion, type: str, layout: str, **attrs: Any) -> Term:
    return main_outputs(c, type, [c.x], formats={0: port_format(layout)}, **attrs)[0]


@converter("MaxPool", "MaxPoolV2", "AvgPool")
def pool(c: Conversion) -> Term:
    if c.type == "MaxPoolV2":
        ksize, strides = (c.known(operand).tolist() for operand in c.inputs[1:])
    else:
        ksize, strides = c.attrs["ksize"], c.attrs["strides"]
    layout, type = data_format(c), c.type.removesuffix("V2")
    if type == "MaxPool" and layout == "NHWC" and ksize[3] > 1:
        return _maxima_of_channels(c, ksize, strides)
    attrs = {"ksize": ksize, "strides": strides, "data_format": layout}
    if type == "MaxPool" and c.attrs["padding"] == "EXPLICIT":
        pads = fixed_pads(window_of(c, layout, c.x.shape, spatial(ksize, layout), strides))
        return _pool(c, "MaxPoolV3", layout, pads=pads, **attrs)
    return _pool(c, type, layout, padding=c.attrs["padding"], **attrs)


def _maxima_of_channels(c: Conversion, ksize: Sequence[int], strides: Sequence[int]) -> Term:
    if not list(ksize) == list(strides) == [1, 1, 1, ksize[3]]:
        raise ValueError("a window over channels must be its own stride, and span no other axis")
    *image, channels = c.x.shape
    return c.x.reshape(*image, channels // ksize[3], ksize[3]).max(-1)


@converter("MaxPool3D", "AvgPool3D")
def pool_3d(c: Conversion) -> Term:
    layout, ksize, strides = data_format(c, "NDHWC"), c.attrs["ksize"], c.attrs["strides"]
    attrs = {"ksize": ksize, "strides": strides, "data_format": layout}
    if c.type == "MaxPool3D":
        return _pool(c, c.type, layout, padding=c.attrs["padding"], **attrs)
    window = window_of(c, layout, c.x.shape, spatial(ksize, layout), strides)
    if pads := fixed_pads(window):
        return _pool(c, c.type, layout, pads=pads, count_include_pad=False, **attrs)
    return _pool(c, "OnnxAveragePool", layout, **_onnx_window(c, layout))


def _onnx_window(c: Conversion, layout: str) -> dict[str, Any]:
    kernel = list(spatial(c.attrs["ksize"], layout))
    return {
        "kernel_shape": kernel,
        "strides": list(spatial(c.attrs["strides"], layout)),
        "dilations": [1] * len(kernel),
        "pads": [0, 0] * len(kernel),
        "auto_pad": {"SAME": "SAME_UPPER", "VALID": "NOTSET"}[c.attrs["padding"]],
    }


@converter("MaxPoolWithArgmax", outputs=["output", "argmax"])
def pool_with_indices(c: Conversion) -> Results:
    """GE counts places with the channels first, and TensorFlow with the channels last."""
    _, height, width, channels = c.x.shape
    x, formats = c.x.transpose(0, 3, 1, 2), {0: Format.FORMAT_NCHW}
    found = c.OnnxMaxPoolWithIndices(x, formats=formats, **_onnx_window(c, "NHWC"))
    maxima, places = (result.transpose(0, 2, 3, 1) for result in found)
    pixel, plane = places % (height * width), places // (height * width)
    if c.attrs.get("include_batch_in_index", False):
        pixel = plane // channels * (height * width) + pixel
    return maxima, (pixel * channels + plane % channels).astype(c.attrs.get("Targmax", np.int64))
