"""Random numbers, and dropout."""

import numpy as np

from ge.graph import DType, Value, to_data_type
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, Converter, Results, converter


def _uniform(c: Conversion, shape: Value) -> Value:
    """Of float64, from 0 up to 1."""
    seed = {"seed": float(c.attrs["seed"])} if "seed" in c.attrs else {}
    return c.op("OnnxRandomUniform", shape, **seed)


def _draw_uniform(c: Conversion, shape: Value, dtype: DType) -> Value:
    low, high = c.attrs["low"], c.attrs["high"]
    return c.cast(c.main("Add", c.op("Mul", _uniform(c, shape), high - low), low), dtype)


def _draw_normal(c: Conversion, shape: Value, dtype: DType) -> Value:
    # GE leaves a generator unseeded when both seeds are 0, and 0 is a seed like any other here.
    bits = int(np.float32(c.attrs.get("seed", 0)).view(np.uint32))
    seeds = {"seed": bits, "seed2": 1} if "seed" in c.attrs else {}
    normal = c.main("RandomStandardNormal", shape, dtype=to_data_type(dtype), **seeds)
    return c.op("Add", c.op("Mul", normal, c.attrs["scale"]), c.attrs["mean"])


def _generator(source: str) -> Converter:
    draw = _draw_normal if "Normal" in source else _draw_uniform

    @converter(source)
    def convert(c: Conversion) -> Value:
        shape = c.shape(c.x) if c.inputs else c.constant(c.attrs["shape"], np.int64)
        return draw(c, shape, element_type(c.attrs["dtype"]) if "dtype" in c.attrs else c.x.dtype)

    return convert


CONVERTERS = [
    _generator(source)
    for source in ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
]


@converter("Bernoulli")
def bernoulli(c: Conversion) -> Value:
    """ONNX's own function body has the comparison the wrong way round."""
    ones = c.main("Less", _uniform(c, c.shape(c.x)), c.cast(c.x, np.float64))
    return c.cast(ones, element_type(c.attrs["dtype"]) if "dtype" in c.attrs else c.x.dtype)


@converter("Multinomial")
def multinomial(c: Conversion) -> Value:
    """The largest of the logits plus Gumbel noise is a sample of their softmax."""
    shape = c.concat([c.shape(c.x, 0, 1), [c.attrs["sample_size"]], c.shape(c.x, 1)])
    noise = c.op("Log", c.op("Neg", c.op("Log", _uniform(c, shape))))
    logits = c.op("Unsqueeze", c.cast(c.x, np.float64), axes=[1])
    samples = c.main("ArgMaxV2", c.op("Sub", logits, noise), 2)
    return c.cast(samples, element_type(c.attrs["dtype"]))


@converter("Dropout")
def dropout(c: Conversion) -> Results:
    x, training = c.x, c.optional(2)
    if training is None or (training.is_constant and not training.constant):
        kept = np.ones((), np.bool_ if c.opset >= 10 else x.dtype)
        return [c.main("Identity", x), c.op("Fill", c.shape(x), kept) if c.wants(1) else None]
    ratio = c.cast(c.optional(1) or c.constant(0.5), np.float64)
    ratio = c.op("SelectV2", training, ratio, 0)
    mask = c.op("GreaterEqual", _uniform(c, c.shape(x)), ratio)
    scale = c.cast(c.op("Reciprocal", c.op("Sub", 1, ratio)), x.dtype)
    return [c.main("Mul", c.op("Mul", x, c.cast(mask, x.dtype)), scale), mask]
