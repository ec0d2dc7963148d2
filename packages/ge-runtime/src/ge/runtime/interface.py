"""A model's inputs and outputs as `acl` and `ais_bench` show them: as buffers of bytes."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ge.graph import UNKNOWN_DIM, DType, Format, TensorType, Value, ValueType, dims, public_shape
from ge.hooks import Model

__all__ = ["Interface", "Port"]

GEAR_INPUT = "ascend_mbatch_shape_data"
GEAR_DTYPE = np.dtype(np.int64)

# Strings are no bytes at an address, and we do not pack the narrowest types as a device does.
_UNADDRESSABLE = ("object", "int4", "uint4", "int2", "uint2", "float4", "float6")

Shape = tuple[int, ...]
Gear = tuple[int, ...]
"""In the caller's terms: a batch size, `(h, w)`, or a value for each `-1`."""


@dataclass(frozen=True)
class Port:
    """One input or output. `sizes`, in its methods, gives values to the model's named sizes."""

    name: str
    type: ValueType
    format: Format = Format.FORMAT_ND
    is_yuv420: bool = False
    tensor_name: str | None = None  # of an output, whose own name starts with its node's

    @property
    def dtype(self) -> DType:
        """The element type."""
        return self.type.dtype

    @property
    def is_addressable(self) -> bool:
        """Whether a buffer can hold it: not so for strings, sequences and sub-byte types."""
        type_name = self.dtype.type.__name__.partition("_")[0]
        return isinstance(self.type, TensorType) and type_name not in _UNADDRESSABLE

    def shape(self, sizes: Mapping[str, int] | None = None) -> Shape:
        """The shape at these `sizes`, with -1 for any axis that they do not settle."""
        if not sizes or not isinstance(self.type, TensorType) or self.type.shape is None:
            return self._public_shape
        return tuple(
            dims.evaluate(dim, sizes) if dims.symbols([dim]) <= sizes.keys() else UNKNOWN_DIM
            for dim in self.type.shape
        )

    def source_shape(self, sizes: Mapping[str, int] | None = None) -> Shape:
        """As `shape`, but of the picture itself where its planes are packed into rows."""
        if not self.is_yuv420:
            return self.shape(sizes)
        batch, rows, width, _ = self.shape(sizes)
        return batch, rows * 2 // 3, width, 3

    def bytes_of(self, shape: Shape) -> int:
        """The bytes that it takes in `shape`; 0 if a size there is not known."""
        return math.prod(shape) * self.dtype.itemsize if is_known(shape) else 0

    @functools.cached_property
    def _public_shape(self) -> Shape:
        return tuple(public_shape(self.type))


class Interface:
    """The ports and gears of `model`. It holds no weights, so it may outlive the model.

    `model_inputs` and `outputs` are lists of ports, and `inputs` adds the gear input. `gears` maps
    each gear to its named sizes, and `gear_kind` is "batch", "image", "dims" or None.
    """

    def __init__(self, model: Model) -> None:
        graph = model.graph
        gears = graph.size_limits.gears
        self.gear_kind = gears.kind if gears else None
        self.gears = dict(zip(gears.labels, gears.sizes, strict=True)) if gears else {}
        self.model_inputs = [_input(value, model) for value in graph.inputs]
        self.inputs = list(self.model_inputs)
        if gears:
            self.inputs.append(Port(GEAR_INPUT, TensorType(GEAR_DTYPE, (len(gears.symbols),))))
        self.outputs = [_output(index, model) for index in range(len(graph.outputs))]
        ports = (*self.inputs, *self.outputs)
        self.unaddressable = next((port for port in ports if not port.is_addressable), None)
        self.largest_gear = max(self.gears, key=self._input_bytes, default=())
        self._extremes = list(self.gears.values()) or _range_ends(graph.size_limits.ranges)
        self.current_shapes: Sequence[Shape] = []  # of the outputs: as chosen, or as last run
        self.choose(self.largest_gear)

    def choose(self, gear: Gear) -> None:
        """Make `current_shapes` those of the outputs in `gear`."""
        self.current_shapes = [port.shape(self.gears.get(gear)) for port in self.outputs]

    def largest_shape(self, port: Port) -> Shape:
        """The shape in which `port` takes most bytes, over the gears or within the ranges."""
        return max((port.shape(sizes) for sizes in self._extremes), key=port.bytes_of)

    def _input_bytes(self, gear: Gear) -> int:
        return sum(port.bytes_of(port.shape(self.gears[gear])) for port in self.model_inputs)


def is_known(shape: Shape) -> bool:
    return min(shape, default=0) >= 0


def _range_ends(ranges: Mapping[str, tuple[int, int]]) -> list[dict[str, int]]:
    bounded = {name: ends for name, ends in ranges.items() if ends[1] < dims.MAX_SIZE}
    return [{name: ends[end] for name, ends in bounded.items()} for end in (1, 0)]


def _input(value: Value, model: Model) -> Port:
    name = value.node.name
    if aipp := value.node.attrs.get("_aipp_format"):
        return Port(name, value.type, Format.FORMAT_NHWC, is_yuv420=aipp == "YUV420SP_U8")
    default = "NCHW" if model.facts.get("framework") == "ONNX" else "ND"
    layout = model.options.get("input_format", "").strip().upper() or default
    if value.format is Format.FORMAT_ND and len(public_shape(value.type)) == len(layout):
        return Port(name, value.type, Format.__members__.get(f"FORMAT_{layout}", value.format))
    return Port(name, value.type, value.format)


def _output(index: int, model: Model) -> Port:
    graph = model.graph
    assert graph.net_output is not None
    value, tensor_name = graph.outputs[index], graph.output_names[index]
    name = graph.net_output.input_port(index).attrs.get("_acl_name", tensor_name)
    return Port(name, value.type, value.format, tensor_name=tensor_name)
