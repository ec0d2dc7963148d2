"""Further values for the inputs of a region, of both signs and several magnitudes."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ge import ops
from ge.graph import Array, DType, Graph, Node, Value, is_float, is_integer
from ge.ops.families import Concats, Convolutions, MatrixProducts

PRODUCTS = (Convolutions, MatrixProducts)  # they take most of a model's time
_COUNTING = {"For", "Range", "Fill"}  # their first operand too is a count
_POOL = 262_147  # a prime, so that no row of a larger tensor repeats another
SMALL = 20_000  # elements, up to which a trial costs next to nothing


class Trial(NamedTuple):
    """One set of inputs, and what to call it in a message."""

    label: str
    inputs: Sequence[Any]
    is_real: bool = True
    """The model would really meet these values."""
    has_ties: bool = False
    """Elements equal each other or a constant, so that `>` and `>=` differ."""
    is_boundary: bool = False
    """The values were chosen so that a new overflow is the rewrite's fault, not bad luck."""


_Shaping = Callable[[Array], Array]
_LARGE, _TIES = "large seeded values", "seeded values with ties and zeros"
_FOR_ALL: dict[str, _Shaping] = {
    "seeded values": lambda x: x,
    _LARGE: lambda x: x * 16,
    "small seeded values": lambda x: x / 32,
}
_FOR_SMALL: dict[str, _Shaping] = {  # where a few elements might all have one sign
    "negated seeded values": lambda x: -x,
    "large negated seeded values": lambda x: x * -16,
    "positive seeded values": np.abs,
    _TIES: lambda x: np.rint(x * 2) / 2,
}


def seeded(
    shape: tuple[int, ...], dtype: DType, seed: int, shaping: _Shaping = np.asarray
) -> Array:
    """Standard normal numbers after `shaping`; as integers, they are small and never 0."""
    if dtype.kind == "O":
        return np.full(shape, "text", object)
    pool, start, size = _normal_pool(), seed * 7919 % _POOL, math.prod(shape)
    drawn = shaping(pool[start : start + min(size, _POOL)])
    numbers = (drawn if size <= _POOL else np.resize(drawn, size)).reshape(shape)
    if dtype.kind == "b":
        return np.asarray(numbers > 0)
    if is_integer(dtype):
        whole = np.minimum(np.ceil(np.abs(numbers) * 4), 100).clip(1)
        numbers = whole if "uint" in dtype.name else np.copysign(whole, numbers)
    return np.asarray(numbers, dtype)


def variations(graph: Graph, activations: Sequence[Any], *, all_kinds: bool) -> Iterator[Trial]:
    """`activations`, with new elements wherever `graph` reads an input as plain data."""
    free = free_inputs(graph, activations)
    size = size_of(array for array, is_free in zip(activations, free, strict=True) if is_free)
    shapings = list((_FOR_ALL | _FOR_SMALL if size <= SMALL else _FOR_ALL).items())
    if size > SMALL and any(isinstance(ops.bind(node), PRODUCTS) for node in graph.ops):
        shapings = [(_LARGE, _FOR_ALL[_LARGE])]  # the activations stand for the ordinary ones
    for label, shaping in shapings[: 0 if not size else None if all_kinds else 1]:
        inputs = [
            seeded(array.shape, array.dtype, number + 1, shaping) if free[number] else array
            for number, array in enumerate(activations)
        ]
        yield Trial(label, inputs, is_real=False, has_ties=label == _TIES)


def free_inputs(graph: Graph, arrays: Sequence[Any]) -> list[bool]:
    """For each input, whether any elements will do."""
    return [
        isinstance(array, np.ndarray) and _is_plain_data(value)
        for value, array in zip(graph.inputs, arrays, strict=True)
    ]


def integer_uses(value: Value) -> list[tuple[Node, int]]:
    """The ports at which `value`, or an integer made from it, is an index, an axis or a count."""
    found, seen, pending = [], {value}, [value]
    while pending:
        for user, port in pending.pop().uses:
            if user.type == "NetOutput":
                continue
            kinds = (ops.Elementwise, Concats, *PRODUCTS)
            if user.type in _COUNTING or (port and not isinstance(ops.bind(user), kinds)):
                found.append((user, port))
            else:
                later = [v for v in user.outputs if not is_float(v.dtype) and v not in seen]
                seen.update(later)
                pending += later
    return found


def size_of(arrays: Iterable[Any]) -> int:
    return sum(getattr(array, "size", 0) for array in arrays)


@functools.cache
def _normal_pool() -> Array:
    """Twice over, so that any stretch is a view. Drawing costs more than most operators do."""
    pool = np.tile(np.random.default_rng(0).standard_normal(_POOL, np.float32), 2)
    pool.flags.writeable = False
    return pool


def _is_plain_data(value: Value) -> bool:
    """False for sizes, and for integers that may serve as indexes, axes or counts."""
    if value.content is not None:
        return False
    if is_float(value.dtype):
        return True
    if not is_integer(value.dtype) and value.dtype.kind != "b":
        return False
    return not integer_uses(value)
