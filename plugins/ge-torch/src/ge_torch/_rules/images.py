"""Convolutions, pools and resizing. GE's operators want a batch axis and two or three of space."""

from collections.abc import Sequence
from typing import Any

from ge.graph import Value
from ge_torch._builder import AtenBuilder, fixed
from ge_torch._rules.table import lowers
from ge_torch._upsampling import OWN_OPERATORS

_Ints = Sequence[int]


def _per_axis(values: _Ints, rank: int) -> list[int]:
    """PyTorch lets one number stand for all."""
    return fixed(*values) * (rank // len(values))


def _both_ends(pads: _Ints) -> list[int]:
    return [pad for pad in pads for _ in range(2)]


def _batched(b: AtenBuilder, x: Value, rank: int) -> Value:
    return x if x.rank == rank + 2 else b.op("Unsqueeze", x, axes=[0])


def _like_input(b: AtenBuilder, y: Value, x: Value) -> Value:
    return y if y.rank == x.rank else b.op("Squeeze", y, axis=[0])


@lowers("convolution")
def _convolution(
    b: AtenBuilder,
    x: Value,
    filter: Value,
    bias: Value | None,
    strides: _Ints,
    pads: _Ints,
    dilations: _Ints,
    transposed: bool,
    output_padding: _Ints,
    groups: int,
) -> Value:
    rank, shape = x.rank - 2, list(b.result_shape)
    strides, pads, dilations = (_per_axis(values, rank) for values in (strides, pads, dilations))
    if rank == 1:
        x, filter = (b.op("Unsqueeze", operand, axes=[2]) for operand in (x, filter))
        strides, pads, dilations = [1, *strides], [0, *pads], [1, *dilations]
        shape.insert(2, 1)
    type, format = ("Conv3D", "NCDHW") if rank == 3 else ("Conv2D", "NCHW")
    attrs: dict[str, Any] = {
        "strides": [1, 1, *strides],
        "pads": _both_ends(pads),
        "dilations": [1, 1, *dilations],
        "groups": fixed(groups)[0],
        "data_format": format,
    }
    if transposed:
        y = b.image_op(
            f"{type}Transpose", b.integers(shape), x, filter, bias, images=[1, 2], **attrs
        )
    else:
        y = b.image_op(type, x, filter, bias, images=[0, 1], **attrs)
    return b.op("Squeeze", y, axis=[2]) if rank == 1 else y


@lowers("max_pool2d_with_indices")
def _max_pool(
    b: AtenBuilder,
    x: Value,
    kernel: _Ints,
    strides: _Ints,
    pads: _Ints,
    dilations: _Ints,
    ceil: bool,
) -> list[Value]:
    given = {"ksize": kernel, "strides": strides or kernel, "pads": pads, "dilation": dilations}
    attrs: dict[str, Any] = {key: [1, *_per_axis(values, 2), 1] for key, values in given.items()}
    node = b.image_node("MaxPoolWithArgmaxV1", _batched(b, x, 2), ceil_mode=ceil, **attrs)
    return [_like_input(b, y, x) for y in node.outputs]


@lowers("max_pool3d_with_indices")
def _max_pool_3d(
    b: AtenBuilder,
    x: Value,
    kernel: _Ints,
    strides: _Ints,
    pads: _Ints,
    dilations: _Ints,
    ceil: bool,
) -> list[Value]:
    given = {"ksize": kernel, "strides": strides or kernel, "pads": pads, "dilation": dilations}
    attrs: dict[str, Any] = {key: _per_axis(values, 3) for key, values in given.items()}
    node = b.image_node("MaxPool3DWithArgmaxV2", _batched(b, x, 3), ceil_mode=ceil, **attrs)
    return [_like_input(b, y, x) for y in node.outputs]


@lowers("avg_pool2d")
def _average_pool_2d(b: AtenBuilder, x: Value, *window: Any) -> Value:
    return _average_pool(b, x, 2, *window)


@lowers("avg_pool3d")
def _average_pool_3d(b: AtenBuilder, x: Value, *window: Any) -> Value:
    return _average_pool(b, x, 3, *window)


def _average_pool(
    b: AtenBuilder,
    x: Value,
    rank: int,
    kernel: _Ints,
    strides: _Ints,
    pads: _Ints,
    ceil: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Value:
    attrs: dict[str, Any] = {
        "ksize": [1, 1, *_per_axis(kernel, rank)],
        "strides": [1, 1, *_per_axis(strides or kernel, rank)],
        "pads": _both_ends(_per_axis(pads, rank)),
        "ceil_mode": ceil,
        "divisor_override": divisor or 0,
    }
    if rank == 2:
        type, attrs["exclusive"] = "AvgPoolV2", not counts_padding
    else:
        type, attrs["count_include_pad"], attrs["data_format"] = (
            "AvgPool3D",
            counts_padding,
            "NCDHW",
        )
    return _like_input(b, b.image_op(type, _batched(b, x, rank), **attrs), x)


@lowers("_adaptive_avg_pool2d")
def _adaptive_average_pool(b: AtenBuilder, x: Value, counts: _Ints) -> Value:
    y = b.image_op("AdaptiveAvgPool2d", _batched(b, x, 2), output_size=fixed(*counts))
    return _like_input(b, y, x)


@lowers("adaptive_max_pool2d")
def _adaptive_max_pool(b: AtenBuilder, x: Value, counts: _Ints) -> list[Value]:
    node = b.image_node("AdaptiveMaxPool2d", _batched(b, x, 2), output_size=fixed(*counts))
    return [_like_input(b, y, x) for y in node.outputs]


@lowers("enlarge", OWN_OPERATORS)
def _enlarge(b: AtenBuilder, x: Value, factors: _Ints) -> Value:
    return b.image_op("ResizeNearestNeighborV2", x, b.integers(b.result_shape[2:]))
