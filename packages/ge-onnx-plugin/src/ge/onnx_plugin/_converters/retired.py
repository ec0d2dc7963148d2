"""The experimental operators of opsets before 10, with the meaning that ONNX Runtime gives them."""

from ge.graph import Value
from ge.onnx_plugin.conversion import Conversion, converter

_END = 2**31 - 1


@converter("Affine", until=9)
def affine(c: Conversion) -> Value:
    return c.main("Add", c.op("Mul", c.x, c.attrs["alpha"]), c.attrs["beta"])


@converter("Scale", until=9)
def scale(c: Conversion) -> Value:
    return c.main("Mul", c.x, c.attrs["scale"])


@converter("ImageScaler", until=9)
def image_scaler(c: Conversion) -> Value:
    bias = [[[channel]] for channel in c.attrs.get("bias") or [0.0]]
    return c.main("Add", c.op("Mul", c.x, c.attrs["scale"]), bias)


@converter("ScaledTanh", until=9)
def scaled_tanh(c: Conversion) -> Value:
    return c.main("Mul", c.op("Tanh", c.op("Mul", c.x, c.attrs["beta"])), c.attrs["alpha"])


@converter("ParametricSoftplus", until=9)
def parametric_softplus(c: Conversion) -> Value:
    return c.main("Mul", c.op("Softplus", c.op("Mul", c.x, c.attrs["beta"])), c.attrs["alpha"])


@converter("DynamicSlice", until=9)
def dynamic_slice(c: Conversion) -> Value:
    return c.main("StridedSliceV2", *c.inputs)


@converter("Crop", until=9)
def crop(c: Conversion) -> Value:
    """`scale` is the height and width to keep; it overrides the bottom and right borders."""
    border, kept = c.attrs.get("border", []), c.attrs.get("scale", [])
    if len(border) != 4 or len(kept) not in (0, 2) or min(border + kept) < 0:
        raise ValueError("it needs four sizes in border, and two or none in scale")
    left, top, right, bottom = border
    if kept:
        return c.main("Slice", c.x, [0, 0, top, left], [-1, -1, *kept])
    return c.main("StridedSliceV2", c.x, [top, left], [-bottom or _END, -right or _END], [2, 3])


@converter("MeanVarianceNormalization", until=8)
def mean_variance_normalization(c: Conversion) -> Value:
    x, axes = c.widened(c.x), [0, 1, 2, 3] if c.attrs["across_channels"] else [0, 2, 3]
    y = c.main("Sub", x, c.op("ReduceMean", x, axes, keep_dims=True))
    if c.attrs["normalize_variance"]:
        variance = c.op("ReduceMean", c.op("Square", y), axes, keep_dims=True)
        y = c.op("RealDiv", y, c.op("Add", c.op("Sqrt", variance), 1e-9))
    return c.cast(y, c.x.dtype)
