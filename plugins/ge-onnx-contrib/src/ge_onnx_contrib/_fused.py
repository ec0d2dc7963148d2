"""The nodes that become one operator of `_operators`, port for port."""

from ge_onnx_contrib import _operators
from ge_onnx_contrib._declaring import becomes

becomes(
    _operators.OrtAttention,
    unused=["rotary_embedding_dim"],
    do_rotary=0,
    past_present_share_buffer=0,
)
becomes(_operators.OrtEmbedLayerNormalization, unused=["mask_index_type"])
becomes(_operators.OrtGatherBlockQuantized)
becomes(_operators.OrtGroupQueryAttention, unused=["qk_norm_epsilon"], qk_output=0)
becomes(_operators.OrtMultiHeadAttention)
becomes(_operators.OrtRotaryEmbedding, is_packed_batching=0, scale=1.0)
becomes(_operators.OrtSparseAttention)
