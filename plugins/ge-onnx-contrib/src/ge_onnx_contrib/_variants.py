"""Quantised, channels-last or early forms of ONNX's operators, whose converters do the work."""

from collections.abc import Sequence
from typing import Any

from ge.graph import Value
from ge.onnx_plugin.conversion import NEWEST_OPSET, Conversion, Results
from ge_onnx_contrib._delegating import WINDOW, converts, standard

_RECURRENCE = ("activations", "activation_alpha", "activation_beta", "clip", "direction")
_LINEAR_ATTENTION = ("q_num_heads", "kv_num_heads", "update_rule", "scale", "chunk_size")
_PLAIN_CONVOLUTION = {"ndim": 1, "channels_last": 0, "state_window": 0}


@converts("QuantizeLinear", ["axis"])
def _quantize(c: Conversion) -> Value:
    to = zero.dtype.name if (zero := c.optional(2)) else "uint8"
    return c.main("OnnxQuantizeLinear", *c.inputs, to=to, **c.attrs)


@converts("DequantizeLinear", ["axis"])
def _dequantize(c: Conversion) -> Value:
    return c.main("OnnxDequantizeLinear", *c.inputs, to=c.input(1).dtype.name, **c.attrs)


@converts("QLinearConcat", ["axis"])
def _concat(c: Conversion) -> Value:
    parts = [_real(c, first) for first in range(2, len(c.inputs), 3)]
    (joined,) = standard(c, "Concat", parts, c.attrs)
    return c.main("OnnxQuantizeLinear", joined, c.x, c.input(1), to=c.input(1).dtype.name)


@converts("QLinearAveragePool", [*WINDOW, "ceil_mode", "count_include_pad", "channels_last"])
def _average_pool(c: Conversion) -> Value:
    y = _windowed(c, "AveragePool", [_real(c, 0)], c.attrs.get("channels_last", 0))
    return c.main("OnnxQuantizeLinear", y, c.input(3), c.optional(4), to=c.x.dtype.name)


@converts("NhwcMaxPool", [*WINDOW, "ceil_mode", "dilations"])
def _max_pool(c: Conversion) -> Value:
    return _windowed(c, "MaxPool", c.inputs, channels_last=True)


@converts("QLinearConv", [*WINDOW, "dilations", "group", "channels_last"])
def _convolution(c: Conversion) -> Value:
    return _windowed(c, "QLinearConv", c.inputs, c.attrs.get("channels_last", 0))


@converts("DynamicQuantizeLSTM", [*_RECURRENCE, "hidden_size", "input_forget"])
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
    return standard(c, "LSTM", inputs, c.attrs, outputs=3)


@converts("LinearAttention", [*_LINEAR_ATTENTION, "state_window"])
def _linear_attention(c: Conversion) -> Results:
    """Where several heads of values share one of queries and keys, ONNX counts them apart."""
    attrs = _without_defaults(c, state_window=0)
    queries, values = attrs.get("q_num_heads", 0), attrs.get("kv_num_heads", 0)
    if queries < values:
        attrs |= {"kv_num_heads": queries, "v_num_heads": values}
    return standard(c, "LinearAttention", c.inputs, attrs, outputs=2, opset=NEWEST_OPSET)


@converts("CausalConvWithState", ["activation", "dilation", *_PLAIN_CONVOLUTION])
def _causal_convolution(c: Conversion) -> Results:
    attrs = _without_defaults(c, **_PLAIN_CONVOLUTION)
    return standard(c, "CausalConvWithState", c.inputs, attrs, outputs=2, opset=NEWEST_OPSET)


def _without_defaults(c: Conversion, **defaults: int) -> dict[str, Any]:
    """The node's attributes but these, which ONNX lacks, and which must have these values."""
    for name, default in defaults.items():
        if c.attrs.get(name, default) != default:
            raise NotImplementedError(f"{name}={c.attrs[name]} is not supported")
    return {name: value for name, value in c.attrs.items() if name not in defaults}


def _real(c: Conversion, first: int) -> Value:
    """The input `first`, dequantised by the two that follow it."""
    operands = c.input(first), c.input(first + 1), c.optional(first + 2)
    return c.op("OnnxDequantizeLinear", *operands, to="float32")


def _windowed(
    c: Conversion, type: str, inputs: Sequence[Value | None], channels_last: int
) -> Value:
    attrs = {name: value for name, value in c.attrs.items() if name != "channels_last"}
    if not channels_last:
        return standard(c, type, inputs, attrs)[0]
    x, *others = inputs
    (y,) = standard(c, type, [c.term(x).moveaxis(-1, 1).value, *others], attrs)
    return c.term(y).moveaxis(1, -1).value
