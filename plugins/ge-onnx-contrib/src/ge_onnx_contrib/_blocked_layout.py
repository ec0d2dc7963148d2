"""The domain `com.microsoft.nchwc`, which ONNX Runtime writes at its highest level of optimisation.

Such a tensor has the shape [N, C, H, W], but its elements lie as [N, C / block, H, W, block].
Ordinary nodes between these operators rely on that order, so each converter restores it.
"""

import warnings
from typing import Any

import numpy as np

from ge.error import GeWarning
from ge.graph import Value
from ge.onnx_plugin.conversion import NEWEST_OPSET, Conversion
from ge.ops import Term
from ge_onnx_contrib._delegating import WINDOW, converts, standard

_DOMAIN = "com.microsoft.nchwc"
_ACTIVATIONS = {
    "Relu": (),
    "Tanh": (),
    "Sigmoid": (),
    "HardSwish": (),
    "LeakyRelu": ("alpha",),
    "HardSigmoid": ("alpha", "beta"),
}


def _block() -> int:
    """The file does not say. Like ONNX Runtime, take it to be the one of this CPU."""
    extensions: Any = np.show_config(mode="dicts")["SIMD Extensions"]
    names = {*extensions["baseline"], *extensions.get("found", ())}
    return 16 if names & {"AVX512F", "X86_V4", "ASIMD"} else 8


def _plain(x: Term) -> Term:
    batch, channels, height, width = x.shape
    if isinstance(channels, int) and channels % _block():
        raise ValueError(
            "ONNX Runtime saved it for another kind of CPU. Save it at ORT_ENABLE_EXTENDED"
        )
    blocks = x.reshape(batch, channels // _block(), height, width, _block())
    return blocks.moveaxis(4, 2).reshape(*x.shape)


def _blocked(x: Term) -> Value:
    batch, channels, height, width = x.shape
    blocks = x.reshape(batch, channels // _block(), _block(), height, width)
    return blocks.moveaxis(2, 4).reshape(*x.shape).value


def _standard(c: Conversion, type: str, inputs: list[Any], attrs: dict[str, Any]) -> Term:
    values = [None if x is None else c.value_of(x) for x in inputs]
    return c.term(standard(c, type, values, attrs, opset=NEWEST_OPSET)[0])


@converts("ReorderInput", ["channels_last"], _DOMAIN)
def _reorder_input(c: Conversion) -> Value:
    x = c.term(c.x).moveaxis(3, 1) if c.attrs.get("channels_last") else c.term(c.x)
    if spare := -x.shape[1] % _block():
        x = c.term(c.op("Pad", x, [[0, 0], [0, spare], [0, 0], [0, 0]]))
    return _blocked(x)


@converts("ReorderOutput", ["channels", "channels_last"], _DOMAIN)
def _reorder_output(c: Conversion) -> Value:
    message = (
        f"the model has operators of {_DOMAIN}, whose layout depends on the CPU that saved it. It "
        f"is read as ONNX Runtime would here, in blocks of {_block()} channels, and gives wrong "
        "results if it comes from another kind of CPU. Prefer the model before optimisation, or "
        "one saved at ORT_ENABLE_EXTENDED: it is also faster here"
    )
    warnings.warn(message, GeWarning, stacklevel=1)
    y = _plain(c.term(c.x))[:, : c.attrs["channels"]]
    return (y.moveaxis(1, 3) if c.attrs.get("channels_last") else y).value


@converts("Conv", [*WINDOW, "dilations", "group", "activation", "activation_params"], _DOMAIN)
def _convolution(c: Conversion) -> Value:
    x, weight, block = c.term(c.x), c.term(c.input(1)), _block()
    outputs, inputs, height, width = weight.shape
    if not isinstance(inputs, int):
        raise NotImplementedError("its weight has no fixed size")
    # An image with fewer channels than a block comes in the plain layout.
    is_plain = inputs < block and c.attrs.get("group", 1) == 1
    inner = 1 if inputs < block else block
    weight = weight.reshape(outputs // block, inputs // inner, height, width, inner, block)
    weight = weight.transpose(0, 5, 1, 4, 2, 3).reshape(outputs, inputs, height, width)
    attrs = {name: value for name, value in c.attrs.items() if not name.startswith("activation")}
    y = _standard(c, "Conv", [x if is_plain else _plain(x), weight, c.optional(2)], attrs)
    if residual := c.optional(3):
        y += _plain(c.term(residual))
    name, parameters = c.attrs.get("activation"), c.attrs.get("activation_params", [])
    if name == "Clip":
        y = c.term(c.op("ClipByValue", y, *parameters))
    elif name in _ACTIVATIONS:
        y = _standard(c, name, [y], dict(zip(_ACTIVATIONS[name], parameters, strict=False)))
    elif name:
        raise NotImplementedError(f"the activation {name} is not supported")
    return _blocked(y)


@converts("MaxPool", [*WINDOW, "dilations", "ceil_mode", "storage_order"], _DOMAIN)
@converts("AveragePool", [*WINDOW, "dilations", "ceil_mode", "count_include_pad"], _DOMAIN)
@converts("GlobalMaxPool", [], _DOMAIN)
@converts("GlobalAveragePool", [], _DOMAIN)
def _pool(c: Conversion) -> Value:
    return _blocked(_standard(c, c.proto.op_type, [_plain(c.term(c.x))], c.attrs))


@converts("Upsample", ["scales", "mode", "coordinate_transformation_mode"], _DOMAIN)
def _upsample(c: Conversion) -> Value:
    attrs = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor", **c.attrs}
    scales = np.array(attrs.pop("scales"), np.float32)
    return _blocked(_standard(c, "Resize", [_plain(c.term(c.x)), None, scales], attrs))
