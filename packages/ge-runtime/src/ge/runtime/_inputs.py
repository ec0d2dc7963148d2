"""Checking what a caller passes to `run`, and reading the named sizes from it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ge.error import InputError
from ge.graph import (
    Array,
    Graph,
    OptionalType,
    SequenceType,
    TensorType,
    Value,
    ValueType,
    dims,
    dtype_name,
    is_float,
)

_UNTYING = (
    ". Axes with one name must have one size; to let them differ, compile with -1 or a range of "
    "its own for each in --input_shape"
)


class Signature:
    """A model's inputs."""

    def __init__(self, graph: Graph, inputs: Sequence[Value] | None = None) -> None:
        """`inputs` are those that the caller gives, if not all."""
        inputs = graph.inputs if inputs is None else inputs
        self._names = [value.node.name for value in inputs]
        self._types = [value.type for value in inputs]
        firsts: dict[ValueType, int] = {}
        self._shaped = [  # each one's number, that of the first with its type, and the type
            (n, firsts.setdefault(t, n), t)
            for n, t in enumerate(self._types)
            if isinstance(t, TensorType) and t.shape is not None
        ]
        self._dtypes = [t.dtype if isinstance(t, TensorType) else None for t in self._types]
        self._tensors = [(i, dtype) for i, dtype in enumerate(self._dtypes) if dtype is not None]
        self._defaults = {
            value.node.name: value.node.attrs.get("_default")
            for value in inputs
            if isinstance(value.type, OptionalType) or "_default" in value.node.attrs
        }
        self._frozen = json.loads(graph.attrs.get("_frozen_inputs", "[]"))
        self._limits = graph.size_limits
        self._gears = self._limits.gears

    def arrays(self, inputs: Mapping[str, Any] | Sequence[Any]) -> list[Any]:
        """In order, contiguous and aligned: the caller's own where they already are."""
        arrays = self._in_order(inputs)
        for index, array in enumerate(arrays):
            ready = type(array) is np.ndarray and array.dtype is self._dtypes[index]
            if not (ready and (flags := array.flags).c_contiguous and flags.aligned):
                arrays[index] = _converted(array, self._types[index], self._names[index])
        return arrays

    def arguments(self, values: Sequence[Any]) -> list[Any]:
        """As `arrays`, for a subgraph. Its sequences were checked when they entered the model."""
        arrays = list(values)
        for index, dtype in self._tensors:
            array = arrays[index]
            ready = type(array) is np.ndarray and array.dtype is dtype
            if not (ready and (flags := array.flags).c_contiguous and flags.aligned):
                arrays[index] = _converted(array, self._types[index], self._names[index])
        return arrays

    def sizes(self, arrays: Sequence[Any]) -> dict[str, int]:
        """The named sizes that the arrays show. Raises `InputError` if they do not fit."""
        sizes: dict[str, int] = {}
        for n, alike, wanted in self._shaped:
            # A decoder has dozens of caches that are alike, with a new length in every step.
            is_new = alike == n or arrays[alike].shape != arrays[n].shape
            if is_new and not bind_sizes(wanted, arrays[n], sizes):
                raise self._misfit(n, wanted, arrays[n], sizes)
        self._check_limits(sizes)
        return sizes

    def _misfit(
        self, number: int, wanted: TensorType, array: Array, sizes: Mapping[str, int]
    ) -> InputError:
        given_by = self._givers(number)
        known = sorted(dims.symbols(wanted.shape or ()) & given_by.keys())
        return InputError(
            f"input {self._names[number]!r} has shape {dims.show(array.shape)}, but the model "
            f"takes {dims.show(wanted.shape)}"
            + "".join(f", and {s} is {sizes[s]} in input {given_by[s]!r}" for s in known)
            + (_UNTYING if not self._gears and _fits_but_for_names(wanted, array) else "")
        )

    def _givers(self, count: int) -> dict[str | None, str]:
        """For each named size of the first `count` inputs, the first input that has it."""
        return {
            dims.symbol_name(dim): self._names[n]
            for n, _, wanted in reversed(self._shaped)
            for dim in wanted.shape or ()
            if n < count
        }

    def _in_order(self, inputs: Mapping[str, Any] | Sequence[Any]) -> list[Any]:
        if isinstance(inputs, list | tuple):
            if len(inputs) == len(self._names):
                return list(inputs)
            rest = self._names[len(inputs) :]
            if not rest or not all(name in self._defaults for name in rest):
                raise InputError(f"{self._listing()}, but {len(inputs)} were given")
            return [*inputs, *(self._defaults[name] for name in rest)]
        if not isinstance(inputs, dict | Mapping):
            raise TypeError(
                f"run takes a dict by name or a list of arrays, not {type(inputs).__name__}; "
                + self._listing()
            )
        if self._defaults:
            inputs = {**self._defaults, **inputs}
        arrays = [inputs[name] for name in self._names if name in inputs]
        if not len(arrays) == len(inputs) == len(self._names):
            faults = [self._unknown(name) for name in inputs if name not in self._names]
            faults += [f"input {name!r} is missing" for name in self._names if name not in inputs]
            raise InputError(f"{'; '.join(faults)}: {self._listing()}")
        return arrays

    def _unknown(self, name: str) -> str:
        if name not in self._frozen:
            return f"there is no input {name!r}"
        return (
            f"input {name!r} has a default, which was compiled in as a constant (to feed it, "
            "compile with its name and shape in --input_shape)"
        )

    def _listing(self) -> str:
        listed = ", ".join(f"{n!r} {t}" for n, t in zip(self._names, self._types, strict=True))
        count = len(self._names)
        return f"the model takes {count} input{'s' * (count != 1)} ({listed})"

    def _check_limits(self, sizes: Mapping[str, int]) -> None:
        for name, size in sizes.items():
            low, high = self._limits.range_of(name)
            if not low <= size <= high:
                given_by = self._givers(len(self._names))
                raise InputError(
                    f"size {name} of input {given_by[name]!r} is {size}, but the model was "
                    f"compiled for {low}~{high}",
                    code="E10050",
                )
        if (gears := self._gears) and sizes.keys() >= set(gears.symbols):
            gear = tuple(sizes[name] for name in gears.symbols)
            if gear not in gears.values:
                raise InputError(
                    f"the inputs have {', '.join(gears.symbols)} = {list(gear)}, which is none of "
                    f"the compiled gears {[*map(list, gears.values)]}"
                )


def bind_sizes(wanted: TensorType, array: Array, sizes: dict[str, int]) -> bool:
    """Add to `sizes` the symbols that `array` shows; False if its shape contradicts them."""
    if wanted.shape is None:
        return True
    if array.ndim != len(wanted.shape):
        return False
    others = []
    for dim, size in zip(wanted.shape, array.shape, strict=True):
        if not (name := dims.symbol_name(dim)) or sizes.setdefault(name, size) != size:
            others.append((dim, size))
    for dim, size in others:
        try:
            if dims.evaluate(dim, sizes) != size:
                return False
        except KeyError:  # a size that no tensor shows by itself; only the host meets those
            continue
    return True


def _fits_but_for_names(wanted: TensorType, array: Array) -> bool:
    """Whether `array` has the rank and the fixed sizes of `wanted`."""
    shape = wanted.shape or ()
    pairs = zip(shape, array.shape, strict=False)
    return len(shape) == array.ndim and all(a == b for a, b in pairs if isinstance(a, int))


def _converted(data: Any, wanted: ValueType, name: str) -> Any:
    if isinstance(wanted, OptionalType):
        return None if data is None else _converted(data, wanted.element, name)
    if isinstance(wanted, SequenceType):
        if not isinstance(data, list | tuple):
            raise InputError(f"input {name!r} is a {wanted}: give a list of arrays")
        return [_converted(item, wanted.element, name) for item in data]
    try:
        array = np.asarray(data)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"input {name!r} is no array: {error}") from error
    if not _is_acceptable(data, array, wanted):
        raise InputError(
            f"input {name!r} is {'None' if data is None else dtype_name(array.dtype)}, but the "
            f"model takes {dtype_name(wanted.dtype)}; use .astype({wanted.dtype.name!r})"
        )
    return np.require(array, wanted.dtype, ["C", "A", "E"])


def _is_acceptable(data: Any, array: Array, wanted: TensorType) -> bool:
    """Arrays must have the model's type. Python numbers have none, so they need only fit it."""
    if wanted.dtype.kind == "O":
        return array.dtype.kind in "OUS" and data is not None
    if wanted.dtype in (array.dtype, array.dtype.newbyteorder()):
        return True
    if type(data) not in (list, tuple, int, float, bool) or array.dtype.kind not in "biuf":
        return False
    with np.errstate(all="ignore"):
        return is_float(wanted.dtype) or np.array_equal(array.astype(wanted.dtype), array)
