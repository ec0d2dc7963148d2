"""Running a graph in wider types, to see its results without rounding and overflow."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.graph import (
    CONSTANT_TYPES,
    DataType,
    DType,
    Graph,
    Tensor,
    TensorType,
    is_float,
    to_dtype,
)

_TYPE_ATTRIBUTES = ("dst_type", "dtype")


def run_widened(graph: Graph, inputs: Sequence[Any], kinds: Collection[DType]) -> list[Any]:
    """The results with float64 or int64 in place of the types `kinds`. May raise `GeError`."""
    copy = graph.clone()
    for value in copy.inputs:
        if isinstance(value.type, TensorType) and value.dtype in kinds:
            value.type = TensorType(_wide(value.dtype), value.type.shape)
    for node in copy.get_all_nodes():
        array = node.outputs[0].constant if node.type in CONSTANT_TYPES else None
        if array is not None and array.dtype in kinds:
            node.set_attr("value", Tensor.from_numpy(array.astype(_wide(array.dtype))))
        for name in _TYPE_ATTRIBUTES:
            number = node.attrs.get(name)
            if isinstance(number, int) and number in list(DataType) and to_dtype(number) in kinds:
                wide = DataType.DT_DOUBLE if is_float(to_dtype(number)) else DataType.DT_INT64
                node.set_attr(name, type(number)(wide))
    ops.infer_graph(copy)
    arrays = [x.astype(_wide(x.dtype)) if is_array_of(x, kinds) else x for x in inputs]
    return ops.evaluate(copy, arrays)


def is_array_of(array: Any, kinds: Collection[DType]) -> bool:
    """Whether it is a tensor of one of these element types."""
    return isinstance(array, np.ndarray) and array.dtype in kinds


def _wide(dtype: DType) -> DType:
    return np.dtype(np.float64 if is_float(dtype) else np.int64)
