"""The fused operators of `com.microsoft`, as composite operators with the same ports.

They stay single nodes in the optimised graph, so an export can write them back as they came.
"""

from ge_onnx_contrib._operators.attention import OrtAttention, OrtMultiHeadAttention
from ge_onnx_contrib._operators.embeddings import (
    OrtEmbedLayerNormalization,
    OrtGatherBlockQuantized,
)
from ge_onnx_contrib._operators.grouped_attention import OrtGroupQueryAttention, OrtSparseAttention
from ge_onnx_contrib._operators.rotary import OrtRotaryEmbedding

__all__ = [
    "OrtAttention",
    "OrtEmbedLayerNormalization",
    "OrtGatherBlockQuantized",
    "OrtGroupQueryAttention",
    "OrtMultiHeadAttention",
    "OrtRotaryEmbedding",
    "OrtSparseAttention",
]
