"""What the operators share. "By heads" means [batch, heads, length, head size]."""

import numpy as np

from ge.graph import Dim
from ge.ops import Builder, Operator, Term


def both_or_neither(op: Operator, first: str, second: str) -> None:
    """Refuse a node that has just one of two inputs that are useless apart."""
    if (getattr(op, first) is None) != (getattr(op, second) is None):
        raise ValueError(f"it needs both {first} and {second}, or neither")


def head_size(op: Operator, width: Dim, heads: int) -> Dim:
    """Of `heads` heads that share `width` features evenly."""
    if heads < 1:
        raise ValueError(f"the number of heads is {heads}")
    op.same(width // heads * heads, width, f"{width} features do not divide into {heads} heads")
    return width // heads


def split_heads(x: Term, heads: Dim) -> Term:
    """[batch, length, heads * size], by heads."""
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).transpose(0, 2, 1, 3)


def merge_heads(x: Term) -> Term:
    """The inverse of `split_heads`."""
    batch, heads, length, size = x.shape
    return x.transpose(0, 2, 1, 3).reshape(batch, length, heads * size)


def scaled_scores(op: Builder, q: Term, k: Term, scale: float) -> Term:
    """In float32 at least: float16 holds neither the scores nor the usual mask values."""
    scores = op.op("BatchMatMulV2", op.widened(q), op.widened(k), adj_x2=True)
    return scores * (scale or op.Rsqrt(op.term(q.shape[3], scores.dtype)))


def unpacked_bits(op: Builder, packed: Term, bits: int) -> Term:
    """The fields of `bits` in each byte, low bits first, along the last axis."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    fields = op.op("RightShift", packed[..., None], shifts) & (2**bits - 1)
    return fields.reshape(*packed.shape[:-1], packed.shape[-1] * len(shifts))
