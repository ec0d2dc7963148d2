"""Operators that need Ascend devices. They can be built, matched and saved, but not run."""

from collections.abc import Sequence

from ge.graph import DataType, Dims, DType, ValueType, dims, to_dtype
from ge.ops import (
    REALS,
    Attr,
    DynamicInput,
    DynamicOutput,
    Input,
    Operator,
    OptionalInput,
    Output,
    operator,
)
from ge.ops._library.convolutions import Filtering


@operator
class ConstPlaceHolder(Operator):
    """A constant that is held at an address on the device."""

    origin_shape = Attr(list[int])
    origin_format = Attr(int)
    storage_shape = Attr(list[int])
    storage_format = Attr(int)
    expand_dim_rules = Attr(str)
    dtype = Attr(DataType)
    addr = Attr(int)
    size = Attr(int)
    placement = Attr(int, default=1)
    y = Output(dtype=dtype)

    def infer(self) -> Dims:
        return self.non_negative(self.origin_shape)


@operator
class ExtendConv2D(Filtering):
    """A convolution with the device's own requantisation and activation of two outputs."""

    x = Input(REALS)
    filter = Input(like=x)
    bias = OptionalInput(REALS)
    offset_w = OptionalInput()
    scale0 = OptionalInput()
    relu_weight0 = OptionalInput()
    clip_value0 = OptionalInput()
    scale1 = OptionalInput()
    relu_weight1 = OptionalInput()
    clip_value1 = OptionalInput()
    strides = Attr(list[int])
    pads = Attr(list[int], default=[0, 0, 0, 0])
    dilations = Attr(list[int], default=[1, 1, 1, 1])
    groups = Attr(int, default=1)
    data_format = Attr(str, default="NCHW")
    offset_x = Attr(int, default=0)
    round_mode = Attr(str, default="rint")
    pad_mode = Attr(str, default="SPECIFIC")
    enable_hf32 = Attr(bool, default=False)
    enable_relu0 = Attr(bool, default=False)
    enable_relu1 = Attr(bool, default=False)
    dual_output = Attr(bool, default=False)
    dtype0 = Attr(int, default=-1)
    dtype1 = Attr(int, default=-1)
    y0 = Output()
    y1 = Output()

    def infer_dtypes(self) -> list[DType]:
        return [self.x.dtype if t == -1 else to_dtype(t) for t in (self.dtype0, self.dtype1)]

    def infer(self) -> Dims:
        return self.convolved_shape()


@operator
class HcomAllReduce(Operator):
    """The reduction of `x` over the devices of a group."""

    pure = False

    x = Input()
    reduction = Attr(str)
    group = Attr(str)
    fusion = Attr(int, default=1)
    fusion_id = Attr(int, default=-1)
    y = Output(like=x)


@operator
class HcomAllGather(Operator):
    """The `x` of every device of a group, joined along the first axis."""

    pure = False

    x = Input()
    rank_size = Attr(int)
    group = Attr(str)
    fusion = Attr(int, default=0)
    fusion_id = Attr(int, default=-1)
    y = Output(like=x)

    def infer(self) -> Dims:
        return (dims.product(self.x.shape[:1]) * self.rank_size, *self.x.shape[1:])


@operator
class HcomReduceScatter(Operator):
    """This device's share, along the first axis, of the reduction of `x` over a group."""

    pure = False

    x = Input()
    reduction = Attr(str)
    fusion = Attr(int, default=0)
    fusion_id = Attr(int, default=-1)
    group = Attr(str)
    rank_size = Attr(int)
    y = Output(like=x)

    def infer(self) -> Dims:
        return (self.x.shape[0] // self.rank_size, *self.x.shape[1:])


@operator
class HcomBroadcast(Operator):
    """The `x` of the device `root_rank`."""

    pure = False

    x = DynamicInput(mixed=True)
    root_rank = Attr(int)
    group = Attr(str)
    fusion = Attr(int, default=0)
    fusion_id = Attr(int, default=-1)
    y = DynamicOutput()

    def infer_types(self) -> Sequence[ValueType]:
        return [value.type for value in self.x]


@operator
class HcomAllToAll(Operator):
    """An equal part of the `x` of each device of a group."""

    pure = False

    x = Input()
    group = Attr(str)
    y = Output(like=x)
