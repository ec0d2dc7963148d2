"""Quantised or channels-last variants of ONNX's own operators, whose converters do the work."""

from collections.abc import Callable, Sequence
from typing import Any

import onnx

from ge.graph import Value
from ge.onnx_plugin.conversion import Conversion, Converter, Results, converter

CONVERTERS: list[Converter] = []

_WINDOW = ("auto_pad", "kernel_shape", "pads", "strides")
_RECURRENCE = ("activations", "activation_alpha", "activation_beta", "clip", "direction")


def _converts(
    type: str, attributes: Sequence[str]
) -> Callable[[Callable[[Conversion], Results]], None]:
    """Any other attribute is refused, never ignored."""

    def declare(convert: Callable[[Conversion], Results]) -> None:
        @converter(type, domain="com.microsoft", until=1)
        def checked(c: Conversion) -> Results:
            if unknown := sorted(c.attrs.keys() - attributes):
                raise NotImplementedError(
                    f"{type} with the attribute {unknown[0]} is not supported"
                )
            return convert(c)

        CONVERTERS.append(checked)

    return declare


@_converts("QuantizeLinear", ["axis"])
def _quantize(c: Conversion) -> Value:
    to = zero.dtype.name if (zero := c.optional(2)) else "uint8"
    return c.main("OnnxQuantizeLinear", *c.inputs, to=to, **c.attrs)


@_converts("DequantizeLinear", ["axis"])
def _dequantize(c: Conversion) -> Value:
    return c.main("OnnxDequantizeLinear", *c.inputs, to=c.input(1).dtype.name, **c.attrs)


@_converts("QLinearConcat", ["axis"])
def _concat(c: Conversion) -> Value:
    parts = [_real(c, first) for first in range(2, len(c.inputs), 3)]
    (joined,) = _standard(c, "Concat", parts, c.attrs)
    return c.main("OnnxQuantizeLinear", joined, c.x, c.input(1), to=c.input(1).dtype.name)


@_converts("QLinearAveragePool", [*_WINDOW, "ceil_mode", "count_include_pad", "channels_last"])
def _average_pool(c: Conversion) -> Value:
    y = _windowed(c, "AveragePool", [_real(c, 0)], c.attrs.get("channels_last", 0))
    return c.main("OnnxQuantizeLinear", y, c.input(3), c.optional(4), to=c.x.dtype.name)


@_converts("NhwcMaxPool", [*_WINDOW, "ceil_mode", "dilations"])
def _max_pool(c: Conversion) -> Value:
    return _windowed(c, "MaxPool", c.inputs, channels_last=True)


@_converts("QLinearConv", [*_WINDOW, "dilations", "group", "channels_last"])
def _convolution(c: Conversion) -> Value:
    return _windowed(c, "QLinearConv", c.inputs, c.attrs.get("channels_last", 0))


@_converts("DynamicQuantizeLSTM", [*_RECURRENCE, "hidden_size", "input_forget"])
def _lstm(c: Conversion) -> Results:
    """Only the weights are quantised: ONNX Runtime's rounding of the states is left out."""

    def weights(port: int, parameters: int) -> Value:
        """From [direction, input, gate], with parameters by direction and perhaps by gate."""
        steps, scale, zero = (c.input(n) for n in (port, parameters, parameters + 1))
        steps = c.op("Transpose", steps, [0, 2, 1])
        if scale.rank == 1:
            return c.op("OnnxDequantizeLinear", steps, scale, zero, to="float32", axis=0)
        scale, zero = (c.op("Reshape", value, [-1]) for value in (scale, zero))
        rows = c.term(steps).reshape(-1, steps.shape[2])
        real = c.op("OnnxDequantizeLinear", rows, scale, zero, to="float32", axis=0)
        return c.term(real).reshape(*steps.shape).value

    inputs = [c.x, weights(1, 8), weights(2, 10), *c.inputs[3:8]]
    return _standard(c, "LSTM", inputs, c.attrs, outputs=3)


def _real(c: Conversion, first: int) -> Value:
    """The input `first`, dequantised by the two that follow it."""
    operands = c.input(first), c.input(first + 1), c.optional(first + 2)
    return c.op("OnnxDequantizeLinear", *operands, to="float32")


def _windowed(
    c: Conversion, type: str, inputs: Sequence[Value | None], channels_last: int
) -> Value:
    attrs = {name: value for name, value in c.attrs.items() if name != "channels_last"}
    if not channels_last:
        return _standard(c, type, inputs, attrs)[0]
    x, *others = inputs
    (y,) = _standard(c, type, [c.term(x).moveaxis(-1, 1).value, *others], attrs)
    return c.term(y).moveaxis(1, -1).value


def _standard(
    c: Conversion,
    type: str,
    inputs: Sequence[Value | None],
    attrs: dict[str, Any],
    outputs: int = 1,
) -> list[Value]:
    """The results of a node of the default domain."""
    names = [f"{c.name}/input_{port}" if value else "" for port, value in enumerate(inputs)]
    results = [f"{c.name}/output_{port}" for port in range(outputs)]
    given = {name: value for name, value in attrs.items() if value != []}
    node = onnx.helper.make_node(type, names, results, f"{c.name}/{type}", **given)
    ins, outs = ([onnx.ValueInfoProto(name=n) for n in group if n] for group in (names, results))
    return c.inline(onnx.helper.make_graph([node], type, ins, outs), [*filter(None, inputs)])
