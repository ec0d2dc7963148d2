"""What matrix products and convolutions have in common."""

from collections.abc import Sequence

import numpy as np

from ge.graph import Array, DType
from ge.ops import (
    Operator,
)


class Accumulating(Operator):
    """A sum of products: int8 accumulates as int32, and the device's offsets are refused."""

    widens = True

    def refusal(self) -> str | None:
        if getattr(self, "offset_w", None) is not None or getattr(self, "offset_x", 0):
            return "offset_w and offset_x have a meaning only on the device"
        return super().refusal()

    def infer_dtypes(self) -> Sequence[DType]:
        return [np.dtype(np.int32) if t == np.int8 else t for t in super().infer_dtypes()]

    @staticmethod
    def accumulable(x: Array) -> Array:
        return x.astype(np.int32) if x.dtype == np.int8 else x
