"""Reductions, running sums, and searches along an axis."""

import numpy as np

from ge.graph import DataType, Value, is_float
from ge.onnx_plugin.conversion import Conversion, Converter, Results, converter


def axes_from(c: Conversion, x: Value, first: int) -> Value:
    """The axes of `x` from `first` on."""
    if c.has_rank(x):
        return c.constant(range(first, x.rank), np.int64)
    return c.op("Range", first, c.cast(c.op("Rank", x), np.int64), 1)


def _reduce(c: Conversion, type: str, x: Value) -> Value:
    axes = c.optional(1) or c.attrs.get("axes")
    keep_dims, noop = bool(c.attrs["keepdims"]), bool(c.attrs.get("noop_with_empty_axes"))
    if not axes or (isinstance(axes, Value) and c.has_rank(axes) and axes.shape == (0,)):
        if noop:
            return c.main("Identity", x)
        axes = axes_from(c, x, 0)
    elif isinstance(axes, Value) and not c.is_static(axes) and not noop:
        every = axes_from(c, x, 0)  # stands in if the run finds `axes` empty
        count = c.op("Mul", c.shape(every), c.cast(c.op("Equal", c.shape(axes), 0), np.int64))
        axes = c.concat([axes, c.op("StridedSliceV2", every, [0], count)])
    return c.main(type, x, axes, keep_dims=keep_dims)


def _reduction(source: str, target: str, before: str = "", after: str = "") -> Converter:
    @converter(source)
    def convert(c: Conversion) -> Value:
        # Only a root or a logarithm can bring a sum that overflows float16 back into its range.
        x = c.widened(c.x) if after else c.x
        y = _reduce(c, target, c.op(before, x) if before else x)
        if after:
            y = c.op(after, y if is_float(y.dtype) else c.cast(y, np.float64))
        return c.cast(y, c.x.dtype)

    return convert


def _extreme(source: str, on_bools: str) -> Converter:
    @converter(source)
    def convert(c: Conversion) -> Value:
        return _reduce(c, on_bools if c.x.dtype == np.bool_ else source, c.x)

    return convert


def _search(source: str, target: str) -> Converter:
    @converter(source)
    def convert(c: Conversion) -> Value:
        x, axis = c.x, c.attrs["axis"]
        if c.attrs.get("select_last_index"):
            from_end = c.main(target, c.op("ReverseV2", x, [axis]), axis)
            length = c.size(x, axis)
            y = c.op("Sub", c.op("Sub", length, 1), from_end)
        else:
            y = c.main(target, x, axis)
        return c.op("Unsqueeze", y, axes=[axis]) if c.attrs["keepdims"] else y

    return convert


def _running(source: str, target: str) -> Converter:
    @converter(source)
    def convert(c: Conversion) -> Value:
        flags = {name: bool(c.attrs[name]) for name in ("exclusive", "reverse")}
        return c.main(target, *c.inputs, **flags)

    return convert


CONVERTERS = [
    _reduction("ReduceSum", "ReduceSum"),
    _reduction("ReduceMean", "ReduceMean"),
    _reduction("ReduceProd", "ReduceProd"),
    _reduction("ReduceLogSumExp", "ReduceLogSumExp"),
    _reduction("ReduceL1", "ReduceSum", before="Abs"),
    _reduction("ReduceL2", "ReduceSum", before="Square", after="Sqrt"),
    _reduction("ReduceLogSum", "ReduceSum", after="Log"),
    _reduction("ReduceSumSquare", "ReduceSum", before="Square"),
    _extreme("ReduceMax", on_bools="ReduceAny"),
    _extreme("ReduceMin", on_bools="ReduceAll"),
    _search("ArgMax", "ArgMaxV2"),
    _search("ArgMin", "ArgMin"),
    _running("CumSum", "Cumsum"),
    _running("CumProd", "OnnxCumProd"),
]


@converter("TopK")
def top_k(c: Conversion) -> Results:
    k = c.attrs["k"] if c.opset < 10 else c.input(1)
    attrs = {
        "dim": c.attrs["axis"],
        "largest": bool(c.attrs.get("largest", True)),
        "indices_dtype": DataType.DT_INT64,
    }
    return c.node("TopKV2", [c.x, k], attrs, main=True).outputs


@converter("Unique")
def unique(c: Conversion) -> Results:
    x = c.x if "axis" in c.attrs else c.op("Reshape", c.x, [-1])
    attrs = {"axis": c.attrs.get("axis", 0), "sorted": bool(c.attrs["sorted"])}
    return c.node("OnnxUnique", [x], attrs, main=True).outputs
