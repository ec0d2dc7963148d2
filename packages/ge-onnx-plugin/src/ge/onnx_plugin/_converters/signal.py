"""Fourier transforms. The window functions come from their definitions in ONNX's schemas."""

import numpy as np

from ge.graph import Value
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, converter


@converter("DFT")
def dft(c: Conversion) -> Value:
    axis = c.attrs["axis"] if c.opset < 20 else c.optional(2) or -2
    flags = {name: bool(c.attrs[name]) for name in ("inverse", "onesided")}
    return c.main("OnnxDFT", c.x, c.optional(1), axis, **flags)


@converter("STFT")
def stft(c: Conversion) -> Value:
    """A DFT of each frame."""
    signal, window, length = c.x, c.optional(2), c.optional(3)
    if length is None:
        length = c.size(window, 0) if window else c.size(signal, 1)
    step, length = (c.op("Reshape", c.cast(value, np.int64), []) for value in (c.input(1), length))
    last = c.op("Sub", c.size(signal, 1), length)
    starts = c.op("Unsqueeze", c.op("Range", 0, c.op("Add", last, 1), step), axes=[1])
    frames = c.op("GatherV2", signal, c.op("Add", starts, c.op("Range", 0, length, 1)), 1)
    if signal.rank == 2:  # exporters leave out the axis of the real part
        frames = c.op("Unsqueeze", frames, axes=[3])
    if window:
        frames = c.op("Mul", frames, c.op("Unsqueeze", window, axes=[1]))
    return c.main("OnnxDFT", frames, None, 2, onesided=bool(c.attrs["onesided"]))


@converter("MelWeightMatrix")
def mel_weight_matrix(c: Conversion) -> Value:
    weights = c.main("OnnxMelWeightMatrix", *c.inputs)
    return c.cast(weights, element_type(c.attrs["output_datatype"]))
