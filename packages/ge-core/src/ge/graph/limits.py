"""How large a model may be. The limits lie far above real models, and stop damaged files early."""

import math
from collections.abc import Sequence

from ge.error import GeError
from ge.graph import dims
from ge.graph._dtypes import DType, dtype_name

__all__ = [
    "MAX_NESTING",
    "MAX_NODES",
    "MAX_PORTS",
    "MAX_RANK",
    "MAX_TENSOR_BYTES",
    "check_count",
    "check_tensor",
]

MAX_NESTING = 30
"""Levels of subgraphs below the main graph."""
MAX_NODES = 5_000_000
"""Nodes at all levels together."""
MAX_PORTS = 1_000_000
"""Inputs, or outputs, of one node."""
MAX_RANK = 32
"""Axes of one tensor."""
MAX_TENSOR_BYTES = 2**40
"""Bytes of one tensor."""


def check_count(count: int, limit: int, owner: str, things: str) -> None:
    """Raise `GeError` if `owner` (a model, say) has more than `limit` `things` (nodes, say)."""
    if count > limit:
        raise GeError(f"{owner} has {count:,} {things}; the limit is {limit:,}", code="E10013")


def check_tensor(dtype: DType, shape: Sequence[dims.Dim], owner: str) -> None:
    """Raise `GeError` if the tensor `owner` is too large or has a negative size.

    A size that is not yet known counts as 1.
    """
    check_count(len(shape), MAX_RANK, owner, "axes")
    sizes = [size for size in shape if isinstance(size, int)]
    if any(size < 0 for size in sizes):
        raise GeError(f"{owner} has a negative size: {dims.show(shape)}", code="E10011")
    if math.prod(size or 1 for size in sizes) * dtype.itemsize > MAX_TENSOR_BYTES:
        raise GeError(
            f"{owner} is {dtype_name(dtype)}{dims.show(shape)}; the limit for one tensor is "
            f"{MAX_TENSOR_BYTES >> 40} TiB",
            code="E10013",
        )
