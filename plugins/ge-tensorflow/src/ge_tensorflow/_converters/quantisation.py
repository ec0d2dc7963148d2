"""The rounding that training for quantisation leaves in a graph. All of it is in floats."""

import numpy as np

from ge.ops import Term
from ge_tensorflow._converters._common import extremes
from ge_tensorflow.conversion import Conversion, converter


@converter("FakeQuantWithMinMaxArgs")
def fake_quantize_by_attributes(c: Conversion) -> Term:
    low, high = c.attrs.get("min", -6.0), c.attrs.get("max", 6.0)
    return _fake_quantized(c, c.constant(low, np.float32), c.constant(high, np.float32))


@converter("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def fake_quantize_by_inputs(c: Conversion) -> Term:
    return _fake_quantized(c, c.input(1), c.input(2))


def _fake_quantized(c: Conversion, low: Term, high: Term) -> Term:
    """`x` rounded to one of the levels of the range, which is moved so that 0 is a level."""
    bits = c.attrs.get("num_bits", 8)
    if not 2 <= bits <= 16:
        raise ValueError(f"num_bits must be from 2 to 16, not {bits}")
    first, last = int(c.attrs.get("narrow_range", False)), 2**bits - 1
    step, per_unit = (high - low) / (last - first), (last - first) / (high - low)
    zero = c.Floor(c.ClipByValue(first - low / step, first, last) + 0.5)
    start, end = (first - zero) * step, (last - zero) * step
    levels = c.Floor((c.Minimum(c.Maximum(c.x, start), end) - start) * per_unit + 0.5)
    return c.SelectV2((low == 0) & (high == 0), 0, (levels + first - zero) * step)


@converter("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4")
def quantize_and_dequantize(c: Conversion) -> Term:
    """The step is the smallest with which the levels reach both ends of the range."""
    x, low, high = c.inputs
    if c.attrs.get("axis", -1) != -1:
        raise NotImplementedError("it has a range for each place along an axis")
    bits = c.attrs.get("num_bits", 8)
    first, last = 0, 2**bits - 1
    if c.attrs.get("signed_input", True):
        first, last = c.attrs.get("narrow_range", False) - 2 ** (bits - 1), 2 ** (bits - 1) - 1
    if not c.attrs.get("range_given", False):
        low, high = x.min(), x.max()
    _, most = extremes(x.dtype)
    by_low = c.SelectV2(low * first > 0, first / low, most)
    by_high = c.SelectV2(high > 0, last / high, most)
    step = c.SelectV2(by_low < by_high, low / first, high / last)
    levels = c.ClipByValue(x * c.Minimum(by_low, by_high), first, last)
    half_up = c.attrs.get("round_mode", "HALF_TO_EVEN") == "HALF_UP"
    return (c.Floor(levels + 0.5) if half_up else c.Rint(levels)) * step
