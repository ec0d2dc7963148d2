"""Normalisations and softmax."""

from collections.abc import Callable

from ge.graph import Value
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, Converter, Results, converter
from ge.ops import axis_of


def _along_axis(source: str, apply: Callable[[Conversion, Value, int], Value]) -> Converter:
    """Before opset 13, these flatten every axis from `axis` on."""

    @converter(source)
    def convert(c: Conversion) -> Value:
        axis = c.attrs["axis"]
        if c.opset >= 13 or axis == -1 or (c.has_rank(c.x) and axis == c.x.rank - 1):
            return apply(c, c.x, axis)
        y = apply(c, c.op("Flatten", c.x, axis=axis), -1)
        return c.op("Reshape", y, c.shape(c.x), allowzero=1)

    return convert


def _hardmax(c: Conversion, x: Value, axis: int) -> Value:
    length = c.size(x, axis)
    one, zero = c.constant(1, x.dtype), c.constant(0, x.dtype)
    place = axis if axis == -1 else axis_of(axis, x.rank)
    return c.main("OneHot", c.op("ArgMaxV2", x, axis), length, one, zero, axis=place)


CONVERTERS = [
    _along_axis("Softmax", lambda c, x, axis: c.main("SoftmaxV2", x, axes=[axis])),
    _along_axis("LogSoftmax", lambda c, x, axis: c.main("LogSoftmaxV2", x, axes=[axis])),
    _along_axis("Hardmax", _hardmax),
]


@converter("BatchNormalization")
def batch_norm(c: Conversion) -> Results:
    x, epsilon = c.x, c.attrs["epsilon"]
    if c.attrs.get("training_mode", any(c.proto.output[1:])):
        return _batch_norm_in_training(c)
    scale, offset, mean, variance = (c.input(index) for index in range(1, 5))
    if c.attrs.get("spatial", 1):
        attrs = {"epsilon": epsilon, "data_format": "NCHW", "is_training": False}
        return c.main("BatchNorm", x, scale, offset, mean, variance, **attrs)
    factor = c.op("Mul", scale, c.op("Rsqrt", c.op("Add", variance, epsilon)))
    return c.main("Add", c.op("Mul", c.op("Sub", x, mean), factor), offset)


def _batch_norm_in_training(c: Conversion) -> Results:
    if c.opset < 14:
        raise ValueError("its training outputs are undefined before opset 14; export for inference")
    x, scale, offset, *running = (c.widened(c.input(index)) for index in range(5))
    axes, momentum = [0, *range(2, x.rank)], c.attrs["momentum"]
    centred = c.op("Sub", x, c.op("ReduceMean", x, axes, keep_dims=True))
    found = [c.op("ReduceMean", value, axes) for value in (x, c.op("Square", centred))]
    y = c.main("BNInfer", x, scale, offset, *found, epsilon=c.attrs["epsilon"])
    updated = (
        c.op("Add", c.op("Mul", old, momentum), c.op("Mul", new, 1 - momentum))
        for old, new in zip(running, found, strict=True)
    )
    return [c.cast(y, c.x.dtype), *(c.cast(value, c.input(3).dtype) for value in updated)]


@converter("InstanceNormalization")
def instance_norm(c: Conversion) -> Value:
    return c.main("InstanceNorm", *c.inputs, epsilon=c.attrs["epsilon"], data_format="NCHW")


@converter("GroupNormalization", since=21)
def group_norm(c: Conversion) -> Value:
    attrs = {"num_groups": c.attrs["num_groups"], "eps": c.attrs["epsilon"]}
    return c.main("GroupNorm", *c.inputs, data_format="NCHW", **attrs)


@converter("LayerNormalization")
def layer_norm(c: Conversion) -> Results:
    x, gamma, beta = c.x, c.input(1), c.optional(2)
    axis = c.attrs["axis"]
    attrs = {"begin_norm_axis": axis, "begin_params_axis": axis, "epsilon": c.attrs["epsilon"]}
    operands = [x, gamma, beta or c.op("ZerosLike", gamma)]
    y, *statistics = c.node("LayerNormV3", operands, attrs, main=True).outputs
    stash = element_type(c.attrs["stash_type"])
    return [y, *(c.cast(v, stash) if c.wants(i) else None for i, v in enumerate(statistics, 1))]


@converter("RMSNormalization")
def rms_norm(c: Conversion) -> Value:
    """GE's normalises the axes that the scale covers, which ONNX's scale need not do."""
    gamma = c.input(1)
    covered = c.x.shape[axis_of(c.attrs["axis"], c.x.rank) :]
    pairs = zip(gamma.shape, covered, strict=False)
    if gamma.rank != len(covered) or any(own == 1 != size for own, size in pairs):
        raise NotImplementedError("a scale that broadcasts")
    return c.cast(c.main("RmsNorm", c.x, gamma, epsilon=c.attrs["epsilon"]), gamma.dtype)


@converter("LpNormalization")
def lp_normalization(c: Conversion) -> Value:
    x, axes = c.widened(c.x), [c.attrs["axis"]]
    if c.choice("p", (1, 2)) == 1:
        norm = c.op("ReduceSum", c.op("Abs", x), axes, keep_dims=True)
    else:
        norm = c.op("Sqrt", c.op("ReduceSum", c.op("Square", x), axes, keep_dims=True))
    return c.cast(
        c.main("RealDiv", x, c.op("SelectV2", c.op("Equal", norm, 0), 1, norm)), c.x.dtype
    )


@converter("LRN")
def local_response_norm(c: Conversion) -> Value:
    """As a sum over a window of channels, which unlike GE's `LRN` may have an even size."""
    x, size = c.widened(c.x), c.attrs["size"]
    planes = c.op("Unsqueeze", c.op("Reshape", c.op("Square", x), [0, 0, -1]), axes=[1])
    window = {"ksize": [1, 1, size, 1], "strides": [1] * 4, "exclusive": False}
    means = c.op("AvgPoolV2", planes, pads=[(size - 1) // 2, size // 2, 0, 0], **window)
    base = c.op("Mul", c.op("Reshape", means, c.shape(x)), c.attrs["alpha"])
    factor = c.op("Pow", c.op("Add", base, c.attrs["bias"]), -c.attrs["beta"])
    return c.cast(c.main("Mul", x, factor), c.x.dtype)
