"""Whether a value of one type can stand for a value of another."""

from ge.graph._value_types import UNINFERRED, TensorType, ValueType

__all__ = ["contradicts"]


def contradicts(a: ValueType, b: ValueType) -> bool:
    """Whether no value can have both types. What is unknown contradicts nothing."""
    if a is b or a is UNINFERRED or b is UNINFERRED:
        return False
    if not isinstance(a, TensorType) or not isinstance(b, TensorType):
        return type(a) is not type(b) or a.dtype != b.dtype
    if a.dtype != b.dtype:
        return True
    if a.shape is None or b.shape is None or a.shape == b.shape:
        return False
    gaps = (x - y for x, y in zip(a.shape, b.shape, strict=True) if x != y)
    return len(a.shape) != len(b.shape) or any(isinstance(gap, int) for gap in gaps)
