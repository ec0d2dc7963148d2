"""The gamma function's logarithm and its derivative, and the normal distribution's quantiles.

They are computed in float64. The gamma functions move their argument up by `_SHIFT` with their
recurrence, where Stirling's series is accurate, and reflect one that is below 1/2.
"""

import math

import numpy as np

from ge.ops import Term
from ge_tensorflow.conversion import Conversion, converter

_SHIFT = 10
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730}


def _arguments(c: Conversion) -> tuple[Term, Term, Term, Term]:
    """The input; the steps from it, reflected, to the shifted one; that; and pi * fraction."""
    x = c.x.astype(np.float64)
    reflected = c.SelectV2(x < 0.5, 1 - x, x)
    steps = c.Unsqueeze(reflected, axes=[-1]) + np.arange(_SHIFT, dtype=np.float64)
    return x, steps, reflected + _SHIFT, (x - c.Rint(x)) * math.pi


@converter("Lgamma")
def log_gamma(c: Conversion) -> Term:
    x, steps, z, turn = _arguments(c)
    series = sum(b / (n * (n - 1)) / c.Pow(z, n - 1) for n, b in _BERNOULLI.items())
    y = (z - 0.5) * c.Log(z) - z + math.log(math.tau) / 2 + series - c.ReduceSum(c.Log(steps), [-1])
    y = c.SelectV2(x < 0.5, c.Log(math.pi / abs(c.Sin(turn))) - y, y)
    return c.SelectV2(c.IsInf(x), math.inf, y).astype(c.x.dtype)


@converter("Digamma")
def digamma(c: Conversion) -> Term:
    x, steps, z, turn = _arguments(c)
    series = sum(b / n / c.Pow(z, n) for n, b in _BERNOULLI.items())
    y = c.Log(z) - 0.5 / z - series - c.ReduceSum(1 / steps, [-1])
    reflection = c.SelectV2(turn == 0, math.nan, y - math.pi / c.Tan(turn))
    return c.SelectV2(x == 0, -math.inf, c.SelectV2(x < 0.5, reflection, y)).astype(c.x.dtype)


@converter("Ndtri")
def normal_quantile(c: Conversion) -> Term:
    return (c.Erfinv(2 * c.x.astype(np.float64) - 1) * math.sqrt(2)).astype(c.x.dtype)
