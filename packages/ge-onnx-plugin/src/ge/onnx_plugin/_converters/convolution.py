"""Convolutions, plain and transposed."""

from dataclasses import replace
from typing import Any

import numpy as np

from ge.graph import Value
from ge.graph.dims import Unknown
from ge.onnx_plugin._converters._windows import CHANNELS_FIRST, Window, per_axis
from ge.onnx_plugin.conversion import Conversion, converter


@converter("Conv")
def conv(c: Conversion) -> Value:
    return convolve(c, c.x, c.input(1), c.optional(2))


def convolve(c: Conversion, x: Value, weight: Value, bias: Value | None) -> Value:
    """Convolve by the attributes of `c`, which the quantised convolutions share."""
    window = _window(c, weight)
    lifted = window.lifted()
    attrs = _attributes(c, lifted) | ({"auto_pad": lifted.same} if lifted.same else {})
    operands = [window.lift(c, x), window.lift(c, weight), bias]
    return window.lower(c, _add(c, f"Conv{lifted.rank}D", operands, attrs, data_port=0))


@converter("DeformConv")
def deformable_conv(c: Conversion) -> Value:
    """ONNX has a pair (y, x) of offsets for each tap; GE has every x, every y, then the mask."""
    window, mask = _window(c, c.input(1)), c.optional(4)
    if window.rank != 2:
        raise NotImplementedError(f"a deformable convolution over {window.rank} axes")
    down, across = (c.op("StridedSliceV2", c.input(2), [i], [2**31 - 1], [1], [2]) for i in (0, 1))
    offsets = c.concat([across, down, mask] if mask else [across, down], axis=1)
    attrs = {"deformable_groups": c.attrs["offset_group"], "modulated": mask is not None}
    operands = [c.x, c.input(1), offsets, c.optional(3)]
    return _add(c, "DeformableConv2D", operands, _attributes(c, window) | attrs, data_port=0)


@converter("ConvTranspose")
def conv_transpose(c: Conversion) -> Value:
    x, weight, bias = c.x, c.input(1), c.optional(2)
    window = _window(c, weight)
    extra = per_axis(c, "output_padding", 0, window.rank)
    if wanted := c.attrs.get("output_shape"):
        bare = window.padded_by([0] * window.rank)
        y = _cropped(c, _transposed(c, x, weight, None, bare, extra), wanted[-window.rank :])
        return c.op("Add", y, c.op("Reshape", bias, [-1] + [1] * window.rank)) if bias else y
    if c.attrs["auto_pad"].startswith("SAME"):
        totals = np.add(window.spans, extra) - window.strides
        window = replace(window, same=c.attrs["auto_pad"]).padded_by(totals.tolist())
    return _transposed(c, x, weight, bias, window, extra)


def _transposed(
    c: Conversion, x: Value, weight: Value, bias: Value | None, window: Window, extra: list[int]
) -> Value:
    lifted = window.lifted()
    x, weight, extra = window.lift(c, x), window.lift(c, weight), [0, *extra][-lifted.rank :]
    size = [0] * (lifted.rank + 2)  # zeros ask for the natural size
    attrs = _attributes(c, lifted) | {"output_padding": [0, 0, *extra]}
    y = _add(c, f"Conv{lifted.rank}DTranspose", [size, x, weight, bias], attrs, data_port=1)
    return window.lower(c, y)


def _cropped(c: Conversion, y: Value, wanted: list[int]) -> Value:
    """`y` cut or extended to the spatial sizes `wanted`."""
    excess = c.op("Sub", c.shape(y, 2), wanted)
    small = c.op("FloorDiv", excess, 2)
    large = c.op("Sub", excess, small)
    begins, ends = (small, large) if c.attrs["auto_pad"] == "SAME_UPPER" else (large, small)
    pads = c.op("Mul", c.concat([[0, 0], begins, [0, 0], ends]), -1)
    return c.op("PadV3", y, pads, paddings_contiguous=False)


def _window(c: Conversion, weight: Value) -> Window:
    kernel = c.attrs.get("kernel_shape") or weight.shape[2:]
    sizes = [size for size in kernel if isinstance(size, int)]
    if len(sizes) != len(kernel):
        raise Unknown(f"the size of {weight}")
    if not 1 <= len(sizes) <= 3:
        raise NotImplementedError(f"a convolution over {len(sizes)} axes")
    return Window.of(c, sizes)


def _attributes(c: Conversion, window: Window) -> dict[str, Any]:
    return {
        "strides": [1, 1, *window.strides],
        "dilations": [1, 1, *window.dilations],
        "pads": window.paired_pads,
        "groups": c.attrs["group"],
        "data_format": CHANNELS_FIRST[window.rank].name.removeprefix("FORMAT_"),
    }


def _add(
    c: Conversion, type: str, operands: list[Any], attrs: dict[str, Any], data_port: int
) -> Value:
    format = CHANNELS_FIRST[len(attrs["strides"]) - 2]
    formats = {data_port: format, data_port + 1: format}
    node = c.node(type, operands, attrs, main=True, formats=formats)
    node.label_output(0, format=format)
    return node.outputs[0]
