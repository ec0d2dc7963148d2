"""What the converters share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ge.graph import DataType, DType, Format, is_float, to_data_type
from ge.ops import Term
from ge_tensorflow._building import Builder
from ge_tensorflow.conversion import Conversion, converter


def direct(types: str | Mapping[str, str], *attrs: str, **renamed: str) -> None:
    """Convert operators that GE has with the same inputs and the same defaults.

    `types` lists those of the same name, or maps TensorFlow's names to GE's. `attrs` are copied,
    and `renamed` gives TensorFlow's name for each of GE's attributes that has another.
    """
    targets = {name: name for name in types.split()} if isinstance(types, str) else types
    sources = {**{name: name for name in attrs}, **renamed}

    @converter(*targets)
    def convert(c: Conversion) -> Term:
        given = {ours: c.attrs[theirs] for ours, theirs in sources.items() if theirs in c.attrs}
        given |= {name: to_data_type(v) for name, v in given.items() if isinstance(v, np.dtype)}
        return c.main(targets[c.type], *c.inputs, **given)


def main_outputs(c: Conversion, type: str, operands: Sequence[Any], **options: Any) -> list[Term]:
    """Add the node that stands for TensorFlow's, and give all its outputs."""
    settings = {name: options.pop(name) for name in ("outputs", "formats") if name in options}
    node = c.node(type, operands, options, main=True, **settings)
    return [c.term(value) for value in node.outputs]


def data_type(c: Conversion, name: str, default: type[np.generic]) -> DataType:
    """An attribute that is an element type, as GE numbers it."""
    return to_data_type(c.attrs.get(name, np.dtype(default)))


def data_format(c: Conversion, default: str = "NHWC") -> str:
    layout: str = c.attrs.get("data_format", default)
    if layout not in ("NHWC", "NCHW", "NDHWC", "NCDHW"):
        raise NotImplementedError(f"its data_format is {layout}")
    return layout


def port_format(layout: str) -> Format:
    return Format[f"FORMAT_{layout}"]


def reshaped(b: Builder, x: Term, sizes: Sequence[Any]) -> Term:
    """`x` at sizes that may be terms. As in TensorFlow, 0 is a size like any other."""
    return b.Reshape(x, list(sizes), allowzero=1)


def positions(b: Builder, count: Any, dtype: Any = np.int64) -> Term:
    """0, 1, ... up to but without `count`, which may be a size or a term."""
    return b.Range(np.int64(0), b.term(count, np.int64), np.int64(1)).astype(dtype)


def extremes(dtype: DType) -> tuple[Any, Any]:
    """The lowest and the highest finite value of a type."""
    if dtype.name == "bfloat16":
        highest = np.array(0x7F7F, np.uint16).view(dtype)
        return -highest, highest
    info: Any = np.finfo(dtype) if is_float(dtype) else np.iinfo(dtype)
    return np.array(info.min, dtype), np.array(info.max, dtype)
