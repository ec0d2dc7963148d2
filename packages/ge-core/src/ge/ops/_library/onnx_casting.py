"""The casts of ONNX that GE's `Cast` cannot say."""

from collections.abc import Sequence

import numpy as np

from ge.graph import Array, DType, dtype_named, is_float, is_integer, limits_of
from ge.ops import Attr, Input, Operator, Output, operator


@operator
class OnnxCast(Operator):
    """`x` as the type named `to`, which may be text or a type that GE has no number for.

    With `saturate`, what is too large for an 8-bit float becomes its largest value. `round_mode`
    applies to float8_e8m0fnu, which holds only powers of two.
    """

    why_not_native = "It converts text and types that native code does not have."

    x = Input()
    to = Attr(str)
    saturate = Attr(bool, default=True)
    round_mode = Attr(str, default="up", choices=("up", "down", "nearest"))
    y = Output(like=x)

    def infer_dtypes(self) -> Sequence[DType]:
        return [dtype_named(self.to)]

    def reference(self, x: Array) -> Array:
        dtype = dtype_named(self.to)
        if x.dtype == dtype:
            return x
        if dtype.kind == "O":
            plain = x.astype(np.float32) if x.dtype.kind == "V" and is_float(x.dtype) else x
            return np.vectorize(_as_text, [object])(plain.astype(str))
        if x.dtype.kind == "O":
            x = np.vectorize(_as_number, [object])(x).astype(
                np.int64 if is_integer(dtype) else float
            )
        if not is_float(dtype) or dtype.itemsize > 1:
            return (x.astype(np.float64) if x.dtype.kind == "V" else x).astype(dtype)
        x, largest = x.astype(np.float64), float(limits_of(dtype).max)
        if self.to == "float8_e8m0fnu":
            return self._power_of_two(np.abs(x), largest).astype(dtype)
        return (np.clip(x, -largest, largest) if self.saturate else x).astype(dtype)

    def _power_of_two(self, x: Array, largest: float) -> Array:
        fraction, exponent = np.frexp(x)  # the fraction is from 0.5 up to 1
        rounds_up = {"up": fraction > 0.5, "down": False, "nearest": fraction >= 0.75}
        rounded = np.ldexp(0.5, exponent + rounds_up[self.round_mode])
        rounded = np.where(np.isfinite(x) & (x > 0), rounded, x)
        clipped = np.clip(rounded, 1 / largest, largest)
        return clipped if self.saturate else np.where(clipped == rounded, rounded, np.nan)


def _as_text(printed: str) -> str:
    special = {"nan": "NaN", "inf": "INF", "-inf": "-INF", "True": "1", "False": "0"}
    return special.get(printed, str(printed))


def _as_number(text: str) -> int | float:
    try:
        return int(text)  # a float would lose the low digits of a long one
    except ValueError:
        return float(text)
