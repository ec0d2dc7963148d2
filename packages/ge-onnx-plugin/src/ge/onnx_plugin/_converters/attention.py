"""Attention and rotary embeddings, which stay single nodes."""

from ge.graph import Value
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, Results, converter


@converter("Attention", since=23)
def attention(c: Conversion) -> Results:
    attrs = c.attrs | {"is_causal": bool(c.attrs["is_causal"])}
    if precision := attrs.pop("softmax_precision", None):
        attrs["softmax_precision"] = element_type(precision).name
    return c.node("OnnxAttention", c.inputs, attrs, main=True).outputs


@converter("RotaryEmbedding", since=23)
def rotary_embedding(c: Conversion) -> Value:
    attrs = c.attrs | {"interleaved": bool(c.attrs["interleaved"])}
    return c.main("OnnxRotaryEmbedding", *c.inputs, **attrs)
