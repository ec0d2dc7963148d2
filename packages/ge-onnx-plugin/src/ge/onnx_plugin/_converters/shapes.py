"""Operators that make tensors, or move their elements by shape alone."""

import numpy as np

from ge.graph import DataType, Value, is_float
from ge.onnx_plugin._converters.elementwise import direct
from ge.onnx_plugin._converters.indexing import placed_at_axes
from ge.onnx_plugin._converters.reductions import axes_from
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, Results, converter

_CONSTANT_TYPES = {"float": np.float32, "int": np.int64, "string": object}

CONVERTERS = [
    direct("Expand", "Expand"),
    direct("Flatten", "Flatten", {"axis": "axis"}),
    direct("Tile", "Tile"),
]


@converter("Constant")
def constant(c: Conversion) -> Value:
    if len(c.attrs) != 1:
        raise ValueError(f"it needs one value, not {len(c.attrs)}")
    ((name, elements),) = c.attrs.items()
    dtype = _CONSTANT_TYPES.get(name.removeprefix("value_").removesuffix("s"))
    value = c.graph.add_constant(np.asarray(elements, dtype), c.name)
    c.adopt(value.node)
    return value


@converter("ConstantOfShape")
def constant_of_shape(c: Conversion) -> Value:
    return c.main("Fill", c.x, np.asarray(c.attrs.get("value", np.float32(0))).reshape(()))


@converter("Range")
def arange(c: Conversion) -> Value:
    narrow = is_float(c.x.dtype) and c.x.dtype.itemsize < 4
    work = element_type(c.attrs.get("stash_type", 1)) if narrow else c.x.dtype
    return c.cast(c.main("Range", *(c.cast(c.input(i), work) for i in range(3))), c.x.dtype)


@converter("EyeLike")
def eye_like(c: Conversion) -> Value:
    dtype = element_type(c.attrs["dtype"]) if "dtype" in c.attrs else c.x.dtype
    return c.cast(c.main("Equal", _diagonal_numbers(c), c.attrs["k"]), dtype)


@converter("Trilu")
def trilu(c: Conversion) -> Value:
    k, upper = c.optional(1), c.attrs["upper"]
    if k is None or k.is_constant:
        diagonal = 0 if k is None else int(np.asarray(k.constant).item())
        return c.main("Triu" if upper else "Tril", c.x, diagonal=diagonal)
    kept = c.op("GreaterEqual" if upper else "LessEqual", _diagonal_numbers(c), k)
    return c.main("SelectV2", kept, c.x, 0)


def _diagonal_numbers(c: Conversion) -> Value:
    """For each element of the last two axes, its column less its row."""
    sizes = (c.size(c.x, i) for i in (-2, -1))
    rows, columns = (c.op("Range", 0, size, 1) for size in sizes)
    return c.op("Sub", columns, c.op("Unsqueeze", rows, axes=[1]))


@converter("Shape")
def shape(c: Conversion) -> Value:
    whole = c.main("Shape", c.x, dtype=DataType.DT_INT64)
    start, end = c.attrs.get("start", 0), c.attrs.get("end")
    if (start, end) == (0, None):
        return whole
    return c.op("StridedSliceV2", whole, [start], [2**31 - 1 if end is None else end])


@converter("Size")
def size(c: Conversion) -> Value:
    return c.main("Size", c.x, dtype=DataType.DT_INT64)


@converter("Reshape")
def reshape(c: Conversion) -> Value:
    target = c.input(1)
    has_no_zero = target.is_constant and np.all(np.asarray(target.constant))
    if c.attrs.get("allowzero") and not has_no_zero:
        return c.main("Reshape", c.x, target, allowzero=1)
    return c.main("Reshape", c.x, target)


@converter("Squeeze")
def squeeze(c: Conversion) -> Value:
    if c.opset < 13:
        return c.main("Squeeze", c.x, axis=c.attrs.get("axes", []))
    return c.main("SqueezeV3", c.x, c.optional(1))


@converter("Unsqueeze")
def unsqueeze(c: Conversion) -> Value:
    if c.opset < 13:
        return c.main("Unsqueeze", c.x, axes=c.attrs["axes"])
    return c.main("UnsqueezeV3", c.x, c.input(1))


@converter("Transpose")
def transpose(c: Conversion) -> Value:
    if "perm" in c.attrs:
        return c.main("Transpose", c.x, c.attrs["perm"])
    if c.has_rank(c.x):
        return c.main("Transpose", c.x, list(reversed(range(c.x.rank))))
    return c.main("Transpose", c.x, c.op("ReverseV2", axes_from(c, c.x, 0), [0]))


@converter("Concat")
def concat(c: Conversion) -> Value:
    return c.main("ConcatD", c.inputs, concat_dim=c.attrs["axis"], N=len(c.inputs))


@converter("Split")
def split(c: Conversion) -> Results:
    count, axis = len(c.proto.output), c.attrs["axis"]
    if c.attrs.get("num_outputs", count) != count:
        raise ValueError(f"num_outputs is {c.attrs['num_outputs']}, but it has {count} outputs")
    sizes, attrs = c.optional(1), {"num_split": count}
    if sizes is None and "num_outputs" in c.attrs:  # the last part may be shorter
        length = c.op("GatherV2", c.shape(c.x), [axis], 0, negative_index_support=True)
        part = c.op("FloorDiv", c.op("Add", length, count - 1), count)
        last = c.op("Sub", length, c.op("Mul", part, count - 1))
        sizes = c.concat([part] * (count - 1) + [last])
    if sizes is not None:
        return c.node("SplitV", [c.x, sizes, axis], attrs, main=True, outputs=count).outputs
    attrs["split_dim"] = axis
    if c.attrs.get("split"):
        attrs["size_splits"] = c.attrs["split"]
    type = "SplitVD" if "size_splits" in attrs else "SplitD"
    return c.node(type, [c.x], attrs, main=True, outputs=count).outputs


@converter("Slice")
def slice_(c: Conversion) -> Value:
    if c.opset < 10:
        operands = (c.attrs.get(name) for name in ("starts", "ends", "axes"))
        return c.main("StridedSliceV2", c.x, *operands)
    return c.main("StridedSliceV2", *c.inputs)


@converter("Pad")
def pad(c: Conversion) -> Value:
    mode = c.choice("mode", ("constant", "reflect", "edge", "wrap"))
    fill: Value | None
    if c.opset < 11:
        pads, fill = c.constant(c.attrs["pads"], np.int64), c.constant(c.attrs["value"], c.x.dtype)
    else:
        pads, fill = c.input(1), c.optional(2)
    if axes := c.optional(3):
        pads = placed_at_axes(c, np.zeros(2 * c.x.rank, np.int64), pads, axes, 2)
    fill = fill if mode == "constant" else None
    return c.main("PadV3", c.x, pads, fill, mode=mode, paddings_contiguous=False)


@converter("DepthToSpace")
def depth_to_space(c: Conversion) -> Value:
    attrs = {"block_size": c.attrs["blocksize"], "mode": c.attrs.get("mode", "DCR")}
    return c.main("DepthToSpace", c.x, data_format="NCHW", **attrs)


@converter("SpaceToDepth")
def space_to_depth(c: Conversion) -> Value:
    if c.attrs.get("mode", "DCR") != "DCR":
        raise NotImplementedError("GE's SpaceToDepth has only the order DCR")
    return c.main("SpaceToDepth", c.x, block_size=c.attrs["blocksize"], data_format="NCHW")
