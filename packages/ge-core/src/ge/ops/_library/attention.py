"""Fused attention in floats. The quantised and paged forms belong to the device."""

import numpy as np

from ge.graph import Dims
from ge.ops import (
    FLOATS,
    INTEGERS,
    REALS,
    Attr,
    Builder,
    DynamicInput,
    Input,
    OptionalInput,
    Output,
    Term,
    operator,
)
from ge.ops._library._attending import Attending


@operator
class PromptFlashAttention(Attending):
    """Attention over a whole prompt. `sparse_mode` 2 and 3 are causal, and 4 is a band."""

    device_only = ("deq_scale1", "quant_scale1", "deq_scale2", "quant_scale2", "quant_offset2")

    query = Input(REALS)
    key = Input(REALS)
    value = Input(REALS)
    pse_shift = OptionalInput(FLOATS)
    atten_mask = OptionalInput()
    actual_seq_lengths = OptionalInput(INTEGERS)
    actual_seq_lengths_kv = OptionalInput(INTEGERS)
    deq_scale1 = OptionalInput()
    quant_scale1 = OptionalInput()
    deq_scale2 = OptionalInput()
    quant_scale2 = OptionalInput()
    quant_offset2 = OptionalInput()
    num_heads = Attr(int)
    scale_value = Attr(float, default=1.0)
    pre_tokens = Attr(int, default=214748647)
    next_tokens = Attr(int, default=0)
    input_layout = Attr(str, default="BSH")
    num_key_value_heads = Attr(int, default=0)
    sparse_mode = Attr(int, default=0)
    inner_precise = Attr(int, default=1)
    attention_out = Output(like=query)

    def infer(self) -> Dims:
        return self.attended_shape(self.key, self.value)

    def expand(
        self,
        op: Builder,
        query: Term,
        key: Term,
        value: Term,
        pse_shift: Term | None,
        atten_mask: Term | None,
        actual_seq_lengths: Term | None,
        actual_seq_lengths_kv: Term | None,
    ) -> Term:
        tensors, lengths = (query, key, value), (actual_seq_lengths, actual_seq_lengths_kv)
        return self.attend(op, tensors, self.scale_value, pse_shift, atten_mask, lengths)[0]


class _OverCaches(Attending):
    query = Input(REALS)
    key = DynamicInput(REALS)
    value = DynamicInput(REALS)
    pse_shift = OptionalInput(FLOATS)
    atten_mask = OptionalInput()
    actual_seq_lengths = OptionalInput(INTEGERS)
    num_heads = Attr(int)
    attention_out = Output(like=query)


class _Quantization:
    dequant_scale1 = OptionalInput()
    quant_scale1 = OptionalInput()
    dequant_scale2 = OptionalInput()
    quant_scale2 = OptionalInput()
    quant_offset2 = OptionalInput()
    antiquant_scale = OptionalInput()
    antiquant_offset = OptionalInput()
    block_table = OptionalInput()


def _inputs_of(fields: type) -> tuple[str, ...]:
    return tuple(name for name, field in vars(fields).items() if isinstance(field, OptionalInput))


@operator
class IncreFlashAttention(_Quantization, _OverCaches):
    """Attention of one new step over a cache, of which `actual_seq_lengths` steps are filled."""

    device_only = (*_inputs_of(_Quantization), "kv_padding_size")

    kv_padding_size = OptionalInput()
    scale_value = Attr(float, default=1.0)
    input_layout = Attr(str, default="BSH")
    num_key_value_heads = Attr(int, default=1)
    block_size = Attr(int, default=0)
    inner_precise = Attr(int, default=1)

    def infer(self) -> Dims:
        return self.attended_shape(self.key[0], self.value[0])

    def expand(
        self,
        op: Builder,
        query: Term,
        key: list[Term],
        value: list[Term],
        pse_shift: Term | None,
        atten_mask: Term | None,
        actual_seq_lengths: Term | None,
    ) -> Term:
        tensors, lengths = (query, key[0], value[0]), (None, actual_seq_lengths)
        return self.attend(op, tensors, self.scale_value, pse_shift, atten_mask, lengths)[0]


class _WithKeyLengths(_OverCaches):
    actual_seq_lengths_kv = OptionalInput(INTEGERS)


class _ServingExtras:
    query_padding_size = OptionalInput()
    kv_padding_size = OptionalInput()
    key_antiquant_scale = OptionalInput()
    key_antiquant_offset = OptionalInput()
    value_antiquant_scale = OptionalInput()
    value_antiquant_offset = OptionalInput()
    key_shared_prefix = OptionalInput()
    value_shared_prefix = OptionalInput()
    actual_shared_prefix_len = OptionalInput()
    query_rope = OptionalInput()
    key_rope = OptionalInput()
    key_rope_antiquant_scale = OptionalInput()
    dequant_scale_query = OptionalInput()
    learnable_sink = OptionalInput()
    q_start_idx = OptionalInput()
    kv_start_idx = OptionalInput()


@operator
class FusedInferAttentionScore(_ServingExtras, _Quantization, _WithKeyLengths):
    """`PromptFlashAttention` and `IncreFlashAttention` in one; also each row's log-sum-exp."""

    device_only = (*_inputs_of(_Quantization), *_inputs_of(_ServingExtras), "pse_type", "out_dtype")

    scale = Attr(float, default=1.0)
    pre_tokens = Attr(int, default=2147483647)
    next_tokens = Attr(int, default=2147483647)
    input_layout = Attr(str, default="BSH")
    num_key_value_heads = Attr(int, default=0)
    sparse_mode = Attr(int, default=0)
    inner_precise = Attr(int, default=0)
    block_size = Attr(int, default=0)
    antiquant_mode = Attr(int, default=0)
    softmax_lse_flag = Attr(bool, default=False)
    key_antiquant_mode = Attr(int, default=0)
    value_antiquant_mode = Attr(int, default=0)
    query_quant_mode = Attr(int, default=0)
    pse_type = Attr(int, default=0)
    out_dtype = Attr(int, default=0)
    softmax_lse = Output(dtype=np.float32)

    def infer(self) -> list[Dims | None]:
        statistic = self.statistic_shape(1) if self.softmax_lse_flag else (1,)
        return [self.attended_shape(self.key[0], self.value[0]), statistic]

    def expand(
        self,
        op: Builder,
        query: Term,
        key: list[Term],
        value: list[Term],
        pse_shift: Term | None,
        atten_mask: Term | None,
        actual_seq_lengths: Term | None,
        actual_seq_lengths_kv: Term | None,
    ) -> tuple[Term, ...]:
        tensors, lengths = (query, key[0], value[0]), (actual_seq_lengths, actual_seq_lengths_kv)
        y, scores = self.attend(op, tensors, self.scale, pse_shift, atten_mask, lengths)
        if not self.softmax_lse_flag:
            return y, op.constant([0], np.float32)
        peak, total = self.statistics(op, scores)
        return y, peak + op.Log(total)


@operator
class FlashAttentionScore(Attending):
    """Attention as training uses it, with each row's largest score and sum, 8 times over."""

    device_only = (
        "drop_mask",
        "padding_mask",
        "prefix",
        "actual_seq_qlen",
        "actual_seq_kvlen",
        "q_start_idx",
        "kv_start_idx",
        "keep_prob",
        "pse_type",
    )

    query = Input(FLOATS)
    key = Input(like=query)
    value = Input(like=query)
    real_shift = OptionalInput(FLOATS)
    drop_mask = OptionalInput()
    padding_mask = OptionalInput()
    atten_mask = OptionalInput()
    prefix = OptionalInput()
    actual_seq_qlen = OptionalInput()
    actual_seq_kvlen = OptionalInput()
    q_start_idx = OptionalInput()
    kv_start_idx = OptionalInput()
    scale_value = Attr(float, default=1.0)
    keep_prob = Attr(float, default=1.0)
    pre_tokens = Attr(int, default=2147483647, name="pre_tockens")
    next_tokens = Attr(int, default=2147483647, name="next_tockens")
    num_heads = Attr(int, name="head_num")
    input_layout = Attr(str)
    inner_precise = Attr(int, default=0)
    sparse_mode = Attr(int, default=0)
    pse_type = Attr(int, default=1)
    softmax_max = Output(dtype=np.float32)
    softmax_sum = Output(dtype=np.float32)
    softmax_out = Output(like=query)
    attention_out = Output(like=query)

    def infer(self) -> list[Dims | None]:
        return [*[self.statistic_shape(8)] * 2, (0,), self.attended_shape(self.key, self.value)]

    def expand(
        self,
        op: Builder,
        query: Term,
        key: Term,
        value: Term,
        real_shift: Term | None,
        atten_mask: Term | None,
    ) -> tuple[Term, ...]:
        shift = None if real_shift is None else real_shift * self.scale_value
        y, scores = self.attend(op, (query, key, value), self.scale_value, shift, atten_mask)
        peak, total = (x.broadcast_to(*x.shape[:3], 8) for x in self.statistics(op, scores))
        return peak, total, op.constant([], np.float32), y
