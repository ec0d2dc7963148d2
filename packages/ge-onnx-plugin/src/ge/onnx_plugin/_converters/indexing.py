"""Reading and writing by index."""

import numpy as np

from ge.graph import Array, Value
from ge.onnx_plugin._converters.elementwise import direct
from ge.onnx_plugin.conversion import Conversion, converter
from ge.ops import axes_of, axis_of

CONVERTERS = [
    direct("GatherElements", "GatherElements", {"dim": "axis"}),
    direct("NonZero", "NonZero"),
    direct(
        "ReverseSequence", "ReverseSequence", {"seq_dim": "time_axis", "batch_dim": "batch_axis"}
    ),
    direct("Scatter", "ScatterElements", {"axis": "axis"}),
]


def placed_at_axes(
    c: Conversion, defaults: Value | Array, entries: Value, axes: Value | list[int], runs: int = 1
) -> Value:
    """`defaults`, which has `runs` entries for each axis of `c.x`, with `entries` for `axes`."""
    rank = c.x.rank
    known = axes.constant if isinstance(axes, Value) else np.array(axes)
    if known is None:
        first = c.op("FloorMod", c.cast(axes, np.int64), rank)
        places = c.concat([c.op("Add", first, run * rank) for run in range(runs)])
        return c.op("ScatterElements", defaults, places, entries)
    # A gather, unlike a scatter, lets inference follow each size.
    sources = np.arange(runs * rank).reshape(runs, rank)
    sources[:, axes_of(known, rank)] = runs * rank + np.arange(runs * known.size).reshape(runs, -1)
    return c.op("GatherV2", c.concat([defaults, entries]), sources.ravel(), 0)


@converter("Gather")
def gather(c: Conversion) -> Value:
    return c.main("GatherV2", *c.inputs, c.attrs["axis"], negative_index_support=True)


@converter("GatherND")
def gather_nd(c: Conversion) -> Value:
    indices = c.input(1)
    if batch_dims := c.attrs.get("batch_dims"):  # each index gains its own batch coordinates
        column = c.concat([c.shape(indices, 0, -1), [1]])
        coordinates = []
        for axis in range(batch_dims):
            numbers = c.op("Range", 0, c.size(indices, axis), 1)
            numbers = c.op("Unsqueeze", numbers, axes=list(range(1, indices.rank - axis)))
            coordinates.append(c.op("BroadcastTo", numbers, column))
        indices = c.concat([*coordinates, c.cast(indices, np.int64)], axis=-1)
    return c.main("GatherNd", c.x, indices, negative_index_support=True)


@converter("ScatterElements")
def scatter_elements(c: Conversion) -> Value:
    reduction, axis = c.attrs.get("reduction", "none"), c.attrs["axis"]
    if reduction != "mean":
        return c.main("ScatterElements", *c.inputs, axis=axis, reduction=reduction)
    return _scattered_mean(c, "ScatterElements", axis=axis)


@converter("ScatterND")
def scatter_nd(c: Conversion) -> Value:
    reduction = c.attrs.get("reduction", "none")
    if reduction == "mean":
        return _scattered_mean(c, "OnnxScatterND")
    if reduction == "none":
        return c.main("TensorScatterUpdate", *c.inputs)
    return c.main("OnnxScatterND", *c.inputs, reduction=reduction)


def _scattered_mean(c: Conversion, type: str, **attrs: int) -> Value:
    """Summed in a wide type, so that only the mean has to fit the narrow one."""
    integral = c.x.dtype.kind in "iu"
    wide = np.float64 if not integral else np.uint64 if c.x.dtype.kind == "u" else np.int64
    x, updates, indices = c.cast(c.x, wide), c.cast(c.input(2), wide), c.input(1)
    ones = (c.op("OnesLike", x), indices, c.op("OnesLike", updates))
    total = c.main(type, x, indices, updates, reduction="add", **attrs)
    count = c.op(type, *ones, reduction="add", **attrs)
    return c.cast(c.op("FloorDiv" if integral else "RealDiv", total, count), c.x.dtype)


@converter("Compress")
def compress(c: Conversion) -> Value:
    x = c.x if "axis" in c.attrs else c.op("Reshape", c.x, [-1])
    places = c.op("Squeeze", c.op("NonZero", c.input(1)), axis=[0])
    return c.main("GatherV2", x, places, c.attrs.get("axis", 0))


@converter("OneHot")
def one_hot(c: Conversion) -> Value:
    indices, depth = c.cast(c.x, np.int64), c.cast(c.input(1), np.int64)
    depth, axis = c.op("Reshape", depth, []), c.attrs["axis"]
    if c.opset >= 11:
        indices = c.op("SelectV2", c.op("Less", indices, 0), c.op("Add", indices, depth), indices)
    off, on = (c.op("GatherV2", c.input(2), place, 0) for place in (0, 1))
    place = axis if axis >= -1 else axis_of(axis, c.x.rank + 1)
    return c.main("OneHot", indices, depth, on, off, axis=place)


@converter("TensorScatter")
def tensor_scatter(c: Conversion) -> Value:
    cache, update = c.x, c.input(1)
    axis = axis_of(c.attrs["axis"], cache.rank)
    places = c.op("Range", 0, c.size(update, axis), 1)
    places = c.op("Reshape", places, [-1] + [1] * (cache.rank - axis - 1))
    if starts := c.optional(2):
        places = c.op("Add", places, c.op("Reshape", starts, [-1] + [1] * (cache.rank - 1)))
    if c.choice("mode", ("linear", "circular")) == "circular":
        places = c.op("FloorMod", places, c.shape(cache, axis, axis + 1))
    places = c.op("BroadcastTo", places, c.shape(update))
    return c.main("ScatterElements", cache, places, update, axis=axis)
