"""The tensors of a random graph, with the results that are expected of them."""

from dataclasses import dataclass
from typing import NamedTuple

import ml_dtypes
import numpy as np

FEEDS = 3
"""Sets of inputs for each graph. A size is a tuple, with a number for each feed."""
ONE = (1,) * FEEDS
MOST_ELEMENTS = 150_000

F16, F32, F64, I8, I32, I64, U8, BOOL = map(
    np.dtype, ["f2", "f4", "f8", "i1", "i4", "i8", "u1", "?"]
)
BF16, I4, U4 = map(np.dtype, [ml_dtypes.bfloat16, ml_dtypes.int4, ml_dtypes.uint4])


class Precision(NamedTuple):
    """All three are shares of a tensor's magnitude."""

    noise: float  # what the twin suffers at each operator
    floor: float  # the tolerance even where the twin has not drifted
    limit: float  # a tensor that would need more tolerance proves nothing, and is not made


PRECISIONS = {
    BF16: Precision(6e-3, 2e-2, 0.3),
    F16: Precision(1e-3, 4e-3, 0.15),
    F32: Precision(1e-6, 5e-5, 5e-3),
    F64: Precision(1e-6, 5e-5, 5e-3),  # ONNX's attributes, such as epsilon, are float32
}


class Unfit(Exception):
    """This node cannot be added here."""


def need(condition):
    if not condition:
        raise Unfit


def fixed(size):
    return (size,) * FEEDS


def is_fixed(size):
    return len(set(size)) == 1


def largest(array):
    """The largest finite magnitude."""
    array = np.asarray(array, F64)
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


@dataclass(eq=False)
class Value:
    """`data` has an array for each feed.

    `twin` is the same computation with noise of a rounding's size after each operator. How far it
    has drifted says how far a correct engine may be off. An `exact` value allows no difference.
    """

    name: str
    data: list
    twin: list
    exact: bool = True
    constant: bool = False

    @property
    def dtype(self):
        return self.data[0].dtype

    @property
    def rank(self):
        return self.data[0].ndim

    @property
    def shape(self):
        return list(zip(*(array.shape for array in self.data), strict=True))

    @property
    def is_float(self):
        return self.dtype in PRECISIONS

    @property
    def is_filled(self):
        """Whether it has elements in every feed."""
        return all(array.size for array in self.data)

    @property
    def is_finite(self):
        return all(np.isfinite(array).all() for array in self.data)

    def tolerance(self, feed):
        if self.exact:
            return 0
        with np.errstate(all="ignore"):
            drift = largest(self.twin[feed].astype(F64) - self.data[feed].astype(F64))
        return 8 * drift + max(largest(self.data[feed]), 0.05) * PRECISIONS[self.dtype].floor
