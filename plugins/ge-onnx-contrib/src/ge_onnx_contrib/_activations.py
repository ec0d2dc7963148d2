"""The GELU family."""

from ge.es import TensorHolder
from ge.es import all as op
from ge_onnx_contrib._declaring import decomposes
from ge_onnx_contrib._tensors import plus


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
