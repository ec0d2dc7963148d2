"""The look-up of tokens: BERT's, and that in a table which is quantised in blocks."""

from collections.abc import Callable

import numpy as np

from ge.ops import (
    FLOATS,
    INTEGERS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    operator,
)
from ge_onnx_contrib._operators.common import both_or_neither, unpacked_bits


@operator
class OrtEmbedLayerNormalization(Operator):
    """`com.microsoft::EmbedLayerNormalization`: the sum of three embeddings, normalised.

    `mask_index` counts the ones in each sample's mask.
    """

    input_ids = Input(INTEGERS)
    segment_ids = OptionalInput(INTEGERS)
    word_embedding = Input(FLOATS)
    position_embedding = Input(like=word_embedding)
    segment_embedding = OptionalInput(like=word_embedding)
    gamma = Input(like=word_embedding)
    beta = Input(like=word_embedding)
    mask = OptionalInput(INTEGERS)
    position_ids = OptionalInput(INTEGERS)
    epsilon = Attr(float, default=1e-12)
    y = Output(like=word_embedding)
    mask_index = Output(like=input_ids)
    embedding_sum = Output(like=word_embedding)

    def expand(
        self,
        op: Builder,
        input_ids: Term,
        segment_ids: Term | None,
        word_embedding: Term,
        position_embedding: Term,
        segment_embedding: Term | None,
        gamma: Term,
        beta: Term,
        mask: Term | None,
        position_ids: Term | None,
    ) -> tuple[Term, Term, Term]:
        def rows(table: Term | None, ids: Term) -> Term:
            return op.widened(op.GatherV2(table, ids, 0))  # the sum may overflow float16

        both_or_neither(self, "segment_ids", "segment_embedding")
        _, length = self.shape_at_rank(self.input_ids, 2)
        places = op.Range(0, length, 1) if position_ids is None else position_ids
        total = rows(word_embedding, input_ids) + rows(position_embedding, places)
        if segment_ids is not None:
            total += rows(segment_embedding, segment_ids)
        attrs = {"begin_norm_axis": -1, "begin_params_axis": -1, "epsilon": self.epsilon}
        y = op.op("LayerNormV3", total, op.widened(gamma), op.widened(beta), **attrs)
        counted = op.ZerosLike(input_ids) if mask is None else (mask == 1).astype(input_ids.dtype)
        return y, counted.sum(1), total


@operator
class OrtGatherBlockQuantized(Operator):
    """`com.microsoft::GatherBlockQuantized`. Only the gathered entries are dequantised.

    A uint8 table packs `bits` into its bytes; one of int4 or uint4 has an entry in each element.
    """

    data = Input(INTEGERS)
    indices = Input(INTEGERS)
    scales = Input(FLOATS)
    zero_points = OptionalInput(like=data)
    bits = Attr(int, default=4)
    block_size = Attr(int, default=128)
    gather_axis = Attr(int, default=0)
    quantize_axis = Attr(int, default=1)
    y = Output(like=scales)

    def expand(
        self, op: Builder, data: Term, indices: Term, scales: Term, zero_points: Term | None
    ) -> Term:
        bits, block, is_packed = self.bits, self.block_size, data.dtype == np.uint8
        along, across = (axis_of(n, data.rank) for n in (self.gather_axis, self.quantize_axis))
        if is_packed and (bits not in (2, 4, 8) or not along < across == data.rank - 1):
            raise ValueError(
                "a uint8 table must have 2, 4 or 8 bits along its last axis, "
                "and be gathered on another"
            )
        if block < 1:
            raise ValueError(f"block_size is {block}")
        axis = across + (indices.rank - 1) * (across > along)  # of the blocks, in the result

        def gathered(table: Term, at: Term = indices) -> Term:
            return op.op("GatherV2", table, at, along, negative_index_support=True)

        def unpacked(x: Term) -> Term:
            return (unpacked_bits(op, x, bits) if is_packed else x).astype(np.float32)

        entries = unpacked(gathered(data))

        def of_each_entry(table: Term, widen: Callable[[Term], Term]) -> Term:
            if along == across:
                return widen(gathered(table, indices.astype(np.int64) % data.shape[along] // block))
            blocks = op.Range(0, entries.shape[axis], 1) // block
            return op.op("GatherV2", widen(gathered(table)), blocks, axis)

        if zero_points is not None:
            entries -= of_each_entry(zero_points, unpacked)
        elif is_packed:
            entries -= 2 ** (bits - 1)
        return entries * of_each_entry(scales, lambda x: x.astype(np.float32))
