"""Small expressions that the decompositions share. Sizes are read by the graph, not by Python."""

import numpy as np

from ge.es import TensorHolder
from ge.es import all as op
from ge.es.tensor_like import Operand
from ge.graph import DataType


def size(x: TensorHolder, axis: int) -> TensorHolder:
    """As an int64 vector of one element."""
    return op.GatherV2(op.Shape(x, dtype=DataType.DT_INT64), [axis], 0, negative_index_support=True)


def int64(x: TensorHolder) -> TensorHolder:
    return op.Cast(x, dst_type=DataType.DT_INT64)


def float32(x: TensorHolder) -> TensorHolder:
    return op.Cast(x, dst_type=DataType.DT_FLOAT)


def widened(x: TensorHolder) -> TensorHolder:
    """An input of the node, as float32 if it is narrower: ONNX Runtime computes in no less."""
    return float32(x) if x.dtype.itemsize < 4 else x


def both_or_neither(**inputs: TensorHolder | None) -> None:
    """Refuse a node that has just one of two inputs that are useless apart."""
    if len({value is None for value in inputs.values()}) > 1:
        raise ValueError(f"it needs both {' and '.join(inputs)}, or neither")


def places(x: TensorHolder, axis: int) -> TensorHolder:
    """0, 1, ... for each place along `axis`."""
    return op.Range(0, size(x, axis), 1)


def joined(parts: list[Operand], axis: int = 0) -> TensorHolder:
    return op.ConcatD(parts, concat_dim=axis, N=len(parts))


def sliced(x: TensorHolder, axis: int, start: Operand, end: Operand = (2**31 - 1,)) -> TensorHolder:
    return op.StridedSliceV2(x, start, end, [axis])


def plus(x: TensorHolder, bias: TensorHolder | None) -> TensorHolder:
    return x if bias is None else x + bias


def split_heads(x: TensorHolder, heads: int) -> TensorHolder:
    """[batch, length, heads * size] as [batch, heads, length, size]."""
    shape = joined([[0, 0, heads], op.FloorDiv(size(x, 2), heads)])
    return op.Transpose(op.Reshape(x, shape), [0, 2, 1, 3])


def merge_heads(x: TensorHolder) -> TensorHolder:
    return op.Reshape(op.Transpose(x, [0, 2, 1, 3]), joined([[0, 0], size(x, 1) * size(x, 3)]))


def unpacked_bits(packed: TensorHolder, bits: int, rank: int) -> TensorHolder:
    """The fields of `bits` in each byte, low bits first, along the last of `rank` axes."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    fields = op.BitwiseAnd(op.RightShift(op.Unsqueeze(packed, axes=[-1]), shifts), 2**bits - 1)
    return op.Reshape(fields, joined([[0] * (rank - 1), size(packed, -1) * len(shifts)]))
