"""The GELU family, and gates."""

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import float32, plus


@decomposes("Gelu")
@decomposes("BiasGelu")
def gelu(x: TensorHolder, bias: TensorHolder | None) -> TensorHolder:
    return op.GeluV2(plus(x, bias), approximate="none")


@decomposes("FastGelu")
def fast_gelu(x: TensorHolder, bias: TensorHolder | None) -> TensorHolder:
    """The tanh approximation, not the sigmoid one that GE calls `FastGelu`."""
    return op.GeluV2(plus(x, bias), approximate="tanh")


@decomposes("QuickGelu")
def quick_gelu(x: TensorHolder, *, alpha: float = 1.702) -> TensorHolder:
    return op.Swish(x, scale=alpha)


@decomposes("GatedAdd")
def gated_add(x: TensorHolder, y: TensorHolder, gate: TensorHolder) -> TensorHolder:
    return x + y * gate


@decomposes("LinearAttentionGate")
def linear_attention_gate(
    a: TensorHolder, bias: TensorHolder, scale: TensorHolder, b: TensorHolder | None
) -> list[TensorHolder]:
    """The logarithm of the state's decay, and the rate of its update."""
    decay = op.CastLike(scale * op.Softplus(float32(a) + bias), a)
    return [decay, op.Sigmoid(b)] if b else [decay]
