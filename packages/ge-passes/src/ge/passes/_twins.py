"""Twins: operator types that differ in how they carry their operands, and not in meaning."""

import re

from ge import ops

_VARIANT = re.compile(
    r"^(Onnx|Batch(?=MatMul)|Real(?=Div)|Strided(?=Slice))|(V\d+)?(?<!\d)D$|V\d+D?$"
)


def are_twins(a: str, b: str) -> bool:
    """Whether two types are versions of one operator, as `ConcatD` and `ConcatV2` are."""
    stems = {_VARIANT.sub("", name) for name in (a, b)}
    return a != b and len(stems) == 1 and bool(ops.find(a) and ops.find(b))
