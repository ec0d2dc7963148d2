"""Static AIPP: image preprocessing as ordinary operators, so the caller feeds raw pixels."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from ge import ops
from ge.compiler._boundary._aipp_file import CHANNELS, SIDES, AippConfig
from ge.compiler._boundary._gears import image_layout
from ge.compiler._boundary._outputs import cast
from ge.graph import DataType, Dim, Format, Graph, TensorType, Value, dims, to_data_type

_YUV420 = "yuv420sp_u8"
_H, _W, _C = 1, 2, 3  # all steps work channels last, as the pixels arrive


def insert_aipp(graph: Graph, config: AippConfig, layout: str, halves: Collection[Value]) -> None:
    data = _input_of(graph, config, halves)
    layout = image_layout(data, layout)
    if layout not in ("NCHW", "NHWC"):
        raise config.error("aipp_op", f"AIPP needs --input_format NCHW or NHWC, not {layout}")
    batch, height, width, channels = (data.shape[layout.index(axis)] for axis in "NHWC")
    if channels not in (1, 3) or (channels == 3 and config.input_format == "yuv400_u8"):
        problem = f"{config.input_format.upper()} does not fit {layout} input {data} {data.type}"
        raise config.error("input_format", problem)
    source_h, kept_h = _extent(config, "h", height, SIDES[:2])
    source_w, kept_w = _extent(config, "w", width, SIDES[2:])

    dtype, consumers = data.dtype, list(data.uses)
    steps = _Steps(data, config)
    x = steps.unpack()
    if config.crop:
        x = steps.part(x, _H, config.load_start_pos_h, kept_h)
        x = steps.part(x, _W, config.load_start_pos_w, kept_w)
    if config.csc_switch and config.input_format != "yuv400_u8":
        x = steps.convert_colour(x)
    if channels == 1:
        x = steps.part(x, _C, 0, 1)
    if dtype != np.uint8:
        x = steps.normalise(x, 1 if channels == 1 else 3)
    if config.padding:
        x = steps.pad(x)
    if layout == "NCHW":
        x = steps.op("Transpose", x, _ints(0, 3, 1, 2))
    if dtype != np.float32:
        x = cast(x, to_data_type(dtype))
    for node, port in consumers:
        node.set_input(port, x)

    if config.input_format == _YUV420:
        shape = (batch, _rows(graph, config, source_h, source_w), source_w, 1)
    else:
        shape = (batch, source_h, source_w, CHANNELS[config.input_format])
    data.type = TensorType(np.dtype(np.uint8), shape)
    data.node.set_attr("_aipp_format", config.input_format.upper())
    data.node.label_output(0, format=Format.FORMAT_ND, origin_format=None, origin_shape=None)


def _input_of(graph: Graph, config: AippConfig, halves: Collection[Value]) -> Value:
    index = config.related_input_rank
    if index >= len(graph.inputs):
        problem = f"related_input_rank is {index}, but the model has {len(graph.inputs)} inputs"
        raise config.error("related_input_rank", problem)
    data = graph.inputs[index]
    name = f"input {data.node.name!r}"
    if data in halves:
        raise config.error("aipp_op", f"{name} is in --input_fp16_nodes too", "E10034")
    if not isinstance(data.type, TensorType) or len(data.type.shape or ()) != 4:
        raise config.error("related_input_rank", f"{name} is {data.type}, not an image")
    if dims.symbols(data.shape) & graph.size_limits.ranges.keys():
        raise config.error("aipp_op", f"{name} has a shape range, which AIPP cannot take")
    return data


def _extent(config: AippConfig, axis: str, size: Dim, sides: Sequence[str]) -> tuple[Dim, int]:
    """The source's size along H or W, and how much of it the crop keeps."""
    source_field, start_field = f"src_image_size_{axis}", f"load_start_pos_{axis}"
    source = getattr(config, source_field)
    if not isinstance(size, int):
        if source or config.crop or config.padding:
            problem = "where H or W varies, the source size must be 0, and crop and padding off"
            raise config.error(source_field, f"{problem}; or fix them with --input_shape")
        return size, 0
    if not source and (config.crop or config.padding):
        raise config.error(source_field, f"crop and padding need {source_field}")
    kept = source = source or size
    if config.crop:
        start, kept = getattr(config, start_field), getattr(config, f"crop_size_{axis}") or size
        if start + kept > source:
            problem = f"the crop of {kept} from {start} passes the source's {source}"
            raise config.error(f"crop_size_{axis}", problem)
        if start % 2 and config.input_format == _YUV420:
            raise config.error(start_field, f"{start_field} must be even for YUV420SP_U8")
    padded = kept + config.padding * sum(getattr(config, f"{s}_padding_size") for s in sides)
    if padded != size:
        raise config.error(
            f"crop_size_{axis}" if config.crop else source_field,
            f"the result's {axis.upper()} is {padded}, but the model's is {size}",
        )
    return source, kept


def _rows(graph: Graph, config: AippConfig, height: Dim, width: Dim) -> Dim:
    """The rows of a YUV420SP buffer: half as many again as the image has."""
    limits = graph.size_limits
    gears = limits.gears if limits.gears and limits.gears.kind == "image" else None
    images = gears.labels if gears and not isinstance(height, int) else [(height, width)]
    if any(isinstance(size, int) and size % 2 for image in images for size in image):
        raise config.error("input_format", "YUV420SP_U8 needs an even height and width")
    if isinstance(height, int):
        return height * 3 // 2
    # A run learns sizes from its inputs, so the gears must speak of rows; callers still say H.
    rows = f"{height}_rows"
    if gears:
        values = tuple((h * 3 // 2, w) for h, w in gears.labels)
        gears = replace(gears, symbols=(rows, *gears.symbols[1:]), values=values)
        graph.size_limits = replace(limits, gears=gears)
    return dims.symbol(rows)


class _Steps:
    """Float32 holds each intermediate of the integer arithmetic exactly."""

    def __init__(self, data: Value, config: AippConfig) -> None:
        self._data, self._config = data, config

    def unpack(self) -> Value:
        """The pixels as [N, H, W, channel], swapped as asked."""
        config, x = self._config, cast(self._data, DataType.DT_FLOAT)
        if config.input_format == _YUV420:
            x, swapped = self._interleave_planes(x), (0, 2, 1)
        elif config.input_format == "yuv400_u8":
            return x
        else:
            swapped = (2, 1, 0)
        if config.input_format == "xrgb8888_u8":
            x = self.part(x, _C, int(config.ax_swap_switch), 3)
        return self.op("GatherV2", x, _ints(*swapped), _ints(_C)) if config.rbuv_swap_switch else x

    def convert_colour(self, x: Value) -> Value:
        config = self._config
        from_yuv = config.input_format == _YUV420
        matrix = np.array([config.each(f"matrix_r{row}c", 3) for row in range(3)]) / 256
        if from_yuv:
            x = self.op("Sub", x, _floats(config.each("input_bias_", 3)))
        a, b, c = (self.op("Mul", self.part(x, _C, k, 1), _floats(matrix[:, k])) for k in range(3))
        x = self.op("Floor", self.op("Add", self.op("Add", a, b), c))
        if not from_yuv:
            x = self.op("Add", x, _floats(config.each("output_bias_", 3)))
        return self.op("ClipByValue", x, _floats(0), _floats(255))

    def normalise(self, x: Value, channels: int) -> Value:
        mean, low, scale = (
            self._config.each(f"{f}_chn_", channels) for f in ("mean", "min", "var_reci")
        )
        return self.op("Mul", self.op("Sub", x, _floats(np.add(mean, low))), _floats(scale))

    def pad(self, x: Value) -> Value:
        sizes = _ints(0, 0, *(getattr(self._config, f"{s}_padding_size") for s in SIDES), 0, 0)
        return self.op("PadV3", x, sizes, _floats(self._config.padding_value))

    def part(self, x: Value, axis: int, start: int, count: int) -> Value:
        return self.op("StridedSliceV2", x, _ints(start), _ints(start + count), _ints(axis))

    def op(self, type: str, *operands: Any, **attrs: Any) -> Value:
        graph, name = self._data.node.graph, f"{self._data.node.name}/aipp/{type}"
        inputs = [
            graph.add_constant(item, f"{name}/operand") if isinstance(item, np.ndarray) else item
            for item in operands
        ]
        return ops.add_op(graph, type, inputs, attrs, name=name).outputs[0]

    def _interleave_planes(self, x: Value) -> Value:
        """Of the buffer's rows, two thirds are Y, and one is UV pairs that serve 2x2 pixels."""
        thirds = self._regroup(x, 1, 1, 3, -1)  # N, 3, H/2, W, 1
        y = self._regroup(self.part(thirds, 1, 0, 2), 1, 2, -1)
        pairs = self._regroup(self.part(thirds, 1, 2, 1), 1, 2, -1, 1)  # N, H/2, 1, W, 1
        pairs = self._regroup(pairs, 3, 2, -1, 1, 2)  # N, H/2, 1, W/2, 1, 2
        blocks = self.op("Tile", pairs, _ints(1, 1, 2, 1, 2, 1))
        uv = self._regroup(self._regroup(blocks, 3, 2, -1), 1, 2, -1)
        return self.op("ConcatD", [y, uv], concat_dim=_C, N=2)

    def _regroup(self, x: Value, axis: int, count: int, *sizes: int) -> Value:
        return self.op("Reshape", x, _ints(*sizes), axis=axis, num_axes=count)


def _ints(*values: int) -> npt.NDArray[np.int64]:
    return np.array(values, np.int64)


def _floats(values: npt.ArrayLike) -> npt.NDArray[np.float32]:
    return np.array(values, np.float32)
