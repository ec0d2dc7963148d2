"""Convolutions. They keep TensorFlow's layouts, which the formats of their ports name."""

import functools
from collections.abc import Sequence
from typing import Any

from ge.graph import Dim, dims, limits
from ge.graph.dims import Unknown
from ge.ops import Term
from ge_tensorflow._converters._common import data_format, extremes, main_outputs, port_format
from ge_tensorflow._converters._windows import fixed_pads, taps, window_of
from ge_tensorflow.conversion import Conversion, converter

_MAX_TAPS = 10_000  # of an operator that becomes a node for each


def _layouts(c: Conversion) -> tuple[str, str]:
    """Of the data and of the filter."""
    return (data_format(c, "NDHWC"), "DHWCN") if "3D" in c.type else (data_format(c), "HWCN")


def _geometry(c: Conversion, image: Sequence[Dim], filter: Term) -> dict[str, Any]:
    """Pads are numbers wherever they can be, since that is how passes expect them."""
    layout, _ = _layouts(c)
    strides, dilations = c.attrs["strides"], c.attrs.get("dilations") or [1] * len(layout)
    pads = fixed_pads(window_of(c, layout, image, filter.shape[:-2], strides, dilations))
    padding = {"pads": pads} if pads else {"pads": [0, 0] * (len(layout) - 2), "padding": "SAME"}
    return {"strides": strides, "dilations": dilations, "data_format": layout, **padding}


def _groups(channels: Dim, per_group: Dim) -> int:
    """Where the channels are not known, they are taken to be those of the filter."""
    if isinstance(channels, int) and isinstance(per_group, int) and per_group:
        return max(channels // per_group, 1)
    return 1


@converter("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def convolution(c: Conversion) -> Term:
    x, filter = c.inputs
    layout, filter_layout = _layouts(c)
    attrs = _geometry(c, x.shape, filter)
    formats = {0: port_format(layout), 1: port_format(filter_layout)}
    if c.type == "DepthwiseConv2dNative":
        return main_outputs(c, "DepthwiseConv2D", [x, filter], formats=formats, **attrs)[0]
    groups = _groups(x.shape[layout.index("C")], filter.shape[-2])
    return main_outputs(c, c.type, [x, filter], groups=groups, formats=formats, **attrs)[0]


@converter("Conv2DBackpropInput", "Conv3DBackpropInputV2")
def transposed_convolution(c: Conversion) -> Term:
    shape, filter, x = c.inputs
    layout, filter_layout = _layouts(c)
    channel_axis = layout.index("C")
    if shape.shape == (2,):  # only the height and the width
        sizes = [x.shape[0], *c.sizes(shape)]
        sizes.insert(channel_axis, filter.shape[-2])
        shape = c.term(sizes, shape.dtype)
    known = shape.value.content
    image = [dims.fresh() for _ in layout] if known is None else known.tolist()
    attrs = _geometry(c, image, filter)
    attrs["groups"] = _groups(image[channel_axis], filter.shape[-2])
    data, weights = port_format(layout), port_format(filter_layout)
    if c.type == "Conv2DBackpropInput":
        type, operands, formats = c.type, [shape, filter, x], {1: weights, 2: data}
    else:
        type, operands, formats = "Conv3DTranspose", [shape, x, filter], {1: data, 2: weights}
    return main_outputs(c, type, operands, formats=formats, **attrs)[0]


def _taps(c: Conversion, kernel: Sequence[Dim], filler: Any) -> list[Term]:
    count = dims.product(kernel)
    if not isinstance(count, int):
        raise Unknown("the size of its window")
    limits.check_count(count, _MAX_TAPS, "its window", "places")
    layout = "NDHWC" if len(kernel) == 3 else "NHWC"
    window = window_of(c, layout, c.x.shape, kernel, c.attrs["strides"], c.attrs.get("rates"))
    return taps(c, c.x, window, filler)


@converter("ExtractImagePatches", "ExtractVolumePatches")
def patches(c: Conversion) -> Term:
    return c.concat(_taps(c, c.attrs["ksizes"][1:-1], 0), -1)


@converter("Dilation2D")
def dilation(c: Conversion) -> Term:
    """The greatest sum of a pixel and its weight. Padding never wins."""
    x, filter = c.inputs
    lowest, _ = extremes(x.dtype)
    weights = filter.reshape(-1, filter.shape[-1])
    seen = _taps(c, filter.shape[:2], lowest)
    sums = (c.SelectV2(tap == lowest, lowest, tap + weights[i]) for i, tap in enumerate(seen))
    return functools.reduce(c.Maximum, sums)
