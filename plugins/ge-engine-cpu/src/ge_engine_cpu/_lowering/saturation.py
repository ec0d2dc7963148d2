"""What weights tell about a product of bytes that saturates; see `_kernels/saturation.py`."""

from typing import Any

import numpy as np

from ge_engine_cpu._codegen.values import I8, I16, U8
from ge_engine_cpu._kernels.saturation import PAIRS
from ge_engine_cpu._lowering.context import elements
from ge_engine_cpu._lowering.quantized import Quantized
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.formulas import Number
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View

_TOP = 255  # of activations
_LARGEST_SUM = 2**15 - 1
_SHORTEST_RUN = 32  # elements; along fewer, looking for overflows costs what bytes save
_HIGH = 0.6  # activations seldom go further than this from their zero point toward the top
_SELDOM = 0.001  # of the pairs of weights


def seldom_saturates(x: Quantized, weights: View, axis: int) -> bool:
    """A guess at whether repairs will cost less than int16 would. Pairs lie along `axis`."""
    run = typical(weights.shape[axis])
    if weights.dtype != I8 or run < _SHORTEST_RUN or run % (2 * PAIRS):
        return False
    zero, lowest = x.zero_point or Number(0, x.steps.dtype), np.iinfo(x.steps.dtype.name).min
    rest = zero.value - lowest if isinstance(zero, Number) else _TOP / 2
    along = np.moveaxis(elements(weights), axis, 0)
    sums = abs(along[0::2].astype(I16) + along[1::2])
    return bool(np.mean(sums > _LARGEST_SUM // (rest + _HIGH * (_TOP - rest))) < _SELDOM)


def headroom(packed: View, target: Target) -> View | None:
    """From [..., depth, column] in groups of four, [..., step, pair]. None if nothing overflows."""
    shape: Any = packed.shape
    weights = elements(packed).reshape(*shape[:-2], -1, shape[-1], PAIRS, 2).astype(I16)
    first, second = weights[..., 0], weights[..., 1]
    at_risk = np.nonzero(abs(first + second) > _LARGEST_SUM // _TOP)
    if not at_risk[0].size:
        return None
    # At worst the larger weight meets the top activation, and the smaller one the excess.
    small, large = np.sort(abs(weights[at_risk])).T
    room = np.full((*weights.shape[:-3], PAIRS), _TOP, U8)
    *places, _, pair = at_risk
    np.minimum.at(room, (*places, pair), ((_LARGEST_SUM - _TOP * large) // small).astype(U8))
    padded = np.pad(room.ravel(), (0, target.lanes * PAIRS))  # it is read in whole vectors
    return View.over(Fixed(U8, padded.size, lambda: padded), room.shape)
