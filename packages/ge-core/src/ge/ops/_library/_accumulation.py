"""What matrix products and convolutions have in common."""

from collections.abc import Sequence

import numpy as np

from ge.graph import Array, DType
from ge.ops import Operator


class Accumulating(Operator):
    """A sum of products: int8 accumulates as int32, and the device's offsets are refused."""

    widens = True
    device_only = ("offset_w", "offset_x")

    def infer_dtypes(self) -> Sequence[DType]:
        return [np.dtype(np.int32) if t == np.int8 else t for t in super().infer_dtypes()]

    @staticmethod
    def accumulable(x: Array) -> Array:
        """`x` in the type in which its products are summed."""
        return x.astype(np.int32) if x.dtype == np.int8 else x
