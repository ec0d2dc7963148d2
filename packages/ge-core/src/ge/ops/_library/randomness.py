"""Random numbers. The distributions are the device's; the sequences are NumPy's."""

import functools
from typing import Any

import numpy as np

from ge.graph import Array, DataType, Dims, limits_of
from ge.ops import FLOATS, INTEGERS, Attr, Input, Operator, Output, operator
from ge.ops._library._numerics import integers


def _generator(*seeds: Any) -> "np.random.Generator":
    return np.random.default_rng([word % 2**64 for seed in seeds for word in integers(seed)])


@operator
class RandomStandardNormal(Operator):
    """New normal numbers in each run. A seed other than 0 fixes their sequence."""

    why_not_native = "A seed must keep giving the series of NumPy's generator."

    pure = False

    shape = Input(INTEGERS)
    dtype = Attr(DataType)
    seed = Attr(int, default=0)
    seed2 = Attr(int, default=0)
    y = Output(dtype=dtype)

    @functools.cached_property
    def _stream(self) -> "np.random.Generator":
        return (
            _generator(self.seed, self.seed2)
            if self.seed or self.seed2
            else np.random.default_rng()
        )

    def infer(self) -> Dims:
        return self.non_negative(self.sizes_or_fresh("shape"))

    def reference(self, shape: Array) -> Array:
        return self._stream.standard_normal(integers(shape))


class _Stateless(Operator):
    why_not_native = "A seed must keep giving the series of NumPy's generator."

    shape = Input(INTEGERS)
    key = Input(INTEGERS)
    counter = Input(INTEGERS)
    alg = Input(INTEGERS)
    dtype = Attr(DataType, default=DataType.DT_FLOAT)
    y = Output(dtype=dtype)

    def infer(self) -> Dims:
        return self.non_negative(self.sizes_or_fresh("shape"))


@operator
class StatelessRandomUniformV2(_Stateless):
    """Uniform numbers from 0 up to 1, which `key` and `counter` determine."""

    def reference(self, shape: Array, key: Array, counter: Array) -> Array:
        # On any finer grid, some would round to 1.
        steps = 2 ** limits_of(self.y.dtype).nmant
        return _generator(key, counter).integers(steps, size=integers(shape)) / steps


@operator
class StatelessRandomNormalV2(_Stateless):
    """Normal numbers, which `key` and `counter` determine."""

    def reference(self, shape: Array, key: Array, counter: Array) -> Array:
        return _generator(key, counter).standard_normal(integers(shape))


@operator
class MultinomialWithReplacement(Operator):
    """`numsamples` indices for each row of weights, which `seed` and `offset` determine."""

    why_not_native = "A seed must keep giving the series of NumPy's generator."

    x = Input(FLOATS)
    seed = Input(INTEGERS)
    offset = Input(INTEGERS)
    numsamples = Attr(int)
    replacement = Attr(bool, default=False)
    y = Output(dtype=np.int64)

    def infer(self) -> Dims:
        return self.non_negative([*self.x.shape[:-1], self.numsamples])

    def reference(self, x: Array, seed: Array, offset: Array) -> Array:
        generator, weights = _generator(seed, offset), x.astype(np.float64)
        y = np.empty((*x.shape[:-1], self.numsamples), np.int64)
        for row in np.ndindex(x.shape[:-1]):
            chances = weights[row] / weights[row].sum()
            y[row] = generator.choice(len(chances), self.numsamples, self.replacement, chances)
        return y
