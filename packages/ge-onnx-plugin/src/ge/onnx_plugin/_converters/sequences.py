"""Sequences and optionals."""

from typing import Any

import numpy as np

from ge.graph import OptionalType, SequenceType, Value, dims, dtype_name
from ge.onnx_plugin._converters.elementwise import direct
from ge.onnx_plugin._types import element_type, from_proto
from ge.onnx_plugin.conversion import Conversion, converter

CONVERTERS = [
    direct(name, f"Onnx{name}")
    for name in ("SequenceAt", "SequenceErase", "SequenceInsert", "SequenceLength")
]


@converter("SequenceEmpty")
def sequence_empty(c: Conversion) -> Value:
    return c.main("OnnxSequenceEmpty", dtype=dtype_name(element_type(c.attrs.get("dtype", 1))))


@converter("SequenceConstruct")
def sequence_construct(c: Conversion) -> Value:
    return c.main("OnnxSequenceConstruct", c.inputs)


@converter("SplitToSequence")
def split_to_sequence(c: Conversion) -> Value:
    attrs = {"axis": c.attrs["axis"], "keepdims": bool(c.attrs["keepdims"])}
    return c.main("OnnxSplitToSequence", *c.inputs, **attrs)


@converter("ConcatFromSequence")
def concat_from_sequence(c: Conversion) -> Value:
    attrs = {"axis": c.attrs["axis"], "new_axis": bool(c.attrs["new_axis"])}
    return c.main("OnnxConcatFromSequence", c.x, **attrs)


@converter("Optional")
def optional(c: Conversion) -> Value:
    if element := c.optional(0):
        return c.main("OnnxOptional", element)
    if "type" not in c.attrs:
        raise ValueError("it needs an input or a type")
    stated: Any = from_proto(c.attrs["type"], lambda axis: dims.fresh())
    sequence = isinstance(stated, SequenceType)
    return c.main("OnnxOptional", dtype=dtype_name(stated.dtype), sequence=sequence)


@converter("OptionalHasElement")
def optional_has_element(c: Conversion) -> Value:
    x = c.optional(0)
    if x and isinstance(x.type, OptionalType):
        return c.main("OnnxOptionalHasElement", x)
    return c.main("Identity", np.bool_(x is not None))


@converter("OptionalGetElement")
def optional_get_element(c: Conversion) -> Value:
    wrapped = isinstance(c.x.type, OptionalType)
    return c.main("OnnxOptionalGetElement" if wrapped else "Identity", c.x)
