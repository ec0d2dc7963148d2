"""Finding the 8-bit operands behind an int32 product, so that it is exported as a quantised one."""

from typing import Any

import numpy as np

from ge.graph import Value


def narrow_operands(left: Value, right: Value) -> list[Any] | None:
    """Both operands and then their zero points, as `MatMulInteger` and `ConvInteger` take them."""
    if left.dtype != np.int32 or not (a := _narrow(left)) or not (b := _narrow(right)):
        return None
    return [a[0], b[0], a[1], b[1]]


def _narrow(value: Value) -> tuple[Any, Any] | None:
    """An 8-bit `x` and a scalar `zero` (None for 0) such that `value` is `x - zero`."""
    if (elements := value.constant) is not None:
        zero = -int(elements.min(initial=0))
        fits = int(elements.max(initial=0)) + zero <= 255
        return ((elements + zero).astype(np.uint8), np.uint8(zero)) if fits else None
    if x := _before_cast(value):
        return x, None
    if value.node.type != "Sub":
        return None
    wide, zero_point = value.node.inputs
    if wide is None or zero_point is None or zero_point.shape or not (x := _before_cast(wide)):
        return None
    if (number := zero_point.constant) is not None:
        return (x, number.astype(x.dtype)) if number.astype(x.dtype) == number else None
    narrow_zero = _before_cast(zero_point)
    return (x, narrow_zero) if narrow_zero and narrow_zero.dtype == x.dtype else None


def _before_cast(value: Value) -> Value | None:
    source = value.node.inputs[0] if value.node.type == "Cast" else None
    return source if source and source.dtype in (np.int8, np.uint8) else None
