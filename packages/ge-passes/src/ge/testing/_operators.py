"""Checking an operator's native code against its reference, at the sizes where kernels go wrong."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import numpy.typing as npt

from ge import compiler, ops
from ge.error import GeError
from ge.graph import Array, Graph, TensorType, Value, dims, is_float

# On and around the widths of vectors and tiles, and past the point where threads share a loop.
_AWKWARD = (17, 1, 33, 2, 8, 15, 3, 16, 7, 65, 9, 31, 130, 5, 1025)
_MOST_ELEMENTS = 100_000
_TOLERANCES = {2: 2e-2, 4: 1e-4, 8: 1e-10}  # by a float's bytes, as a share of the largest value


@dataclass(frozen=True)
class Drawn:
    """An input for `check_operator` to draw at each size.

    `shape` holds integers, and names for the sizes that vary. `draw(rng, shape, sizes)` gives the
    elements, where `sizes` has the value of each name; by default floats are normal, and integers
    lie between -9 and 9.
    """

    shape: Sequence[int | str]
    dtype: npt.DTypeLike = np.float32
    draw: Callable[[np.random.Generator, tuple[int, ...], Mapping[str, int]], Any] | None = None

    def _at(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(sizes[size] if isinstance(size, str) else size for size in self.shape)

    def _array(self, rng: np.random.Generator, sizes: Mapping[str, int]) -> Array:
        shape, dtype = self._at(sizes), np.dtype(self.dtype)
        if self.draw is not None:
            return np.asarray(self.draw(rng, shape, sizes)).astype(dtype)
        if is_float(dtype):
            return np.asarray(rng.standard_normal(shape)).astype(dtype)
        return np.asarray(rng.integers(*(0, 2) if dtype.kind == "b" else (-9, 10), shape)).astype(
            dtype
        )


def check_operator(
    operator: type[ops.Operator] | str,
    *inputs: Any,
    attrs: Mapping[str, Any] | None = None,
    outputs: int = 1,
    reference: Callable[..., Any] | None = None,
    sizes: Sequence[Mapping[str, int]] | None = None,
    tolerance: float | None = None,
) -> None:
    """Assert that an operator runs natively, by its kernel or its expansion, and is right.

    Each of `inputs` is a float32 shape such as `("rows", 4)`, a `Drawn`, an array (which becomes a
    constant), None for an optional input that is left out, or a list of these for a dynamic one.
    `outputs` is the length of a dynamic output. The named sizes take awkward values, from 0 to over
    1,000, or those of `sizes`. A size that the operator refuses is passed over.

    The node is compiled with its sizes free, with them fixed, and between element-wise neighbours
    that the engine may fuse with it. It runs under `GE_CHECK_MEMORY=1`, on one thread and on three.
    Results must match the operator's own reference, or `reference(*arrays)` of the drawn inputs:
    floats to within `tolerance` of the largest value, and everything else exactly. Their shapes
    must be the inferred ones, and the reference must leave its inputs unchanged.

    Raises `AssertionError`, which names the sizes and the first wrong element.
    """
    type = operator if isinstance(operator, str) else operator.__name__
    case = _Case(type, inputs, attrs or {}, outputs)
    free, rng, checked, refusal = case.graph(None), np.random.default_rng(0), 0, None
    oracle = compiler.compile(free, {"ge.engine": "host"}, passes=[])
    with mock.patch.dict(os.environ, GE_CHECK_MEMORY="1"):
        model = _native(free)
        for named in case.awkward_sizes() if sizes is None else sizes:
            arrays = [drawn._array(rng, named) for drawn in case.drawn]
            given = [array.copy() for array in arrays]
            try:
                expected = oracle.run(given)
            except GeError as error:
                if sizes is not None:
                    raise
                refusal = refusal or error
                continue
            is_kept = all(a.tobytes() == b.tobytes() for a, b in zip(arrays, given, strict=True))
            assert is_kept, f"the reference of {type} changes its inputs"
            for value, result in zip(free.outputs, expected, strict=True):
                _assert_inferred(value, result, named)
            if reference is not None:
                wanted = reference(*arrays)
                expected = [*map(np.asarray, wanted if isinstance(wanted, tuple) else [wanted])]
            forms = {"free sizes": model}
            if not checked:
                forms["fixed sizes"] = _native(case.graph(named))
                forms["fused neighbours"] = _native(case.graph(named, with_neighbours=True))
            for form, compiled in forms.items():
                compiled.threads = (3, 1)[checked % 2]
                what = f"{case.type} at {dict(named)}, compiled with {form}"
                for number, pair in enumerate(zip(compiled.run(arrays), expected, strict=True)):
                    _assert_matches(*pair, tolerance, f"output {number} of {what}")
            checked += 1
    assert checked, f"{type} refused every size; list some that it takes with `sizes`. {refusal}"


class _Case:
    """One node of an operator, and what it is given."""

    def __init__(
        self, type: str, inputs: Sequence[Any], attrs: Mapping[str, Any], outputs: int
    ) -> None:
        self.type, self._attrs, self._outputs = type, attrs, outputs
        self._inputs = [
            _mapped(lambda x: Drawn(x) if isinstance(x, tuple) else x, x) for x in inputs
        ]
        flat = (x for each in self._inputs for x in (each if isinstance(each, list) else [each]))
        self.drawn = [x for x in flat if isinstance(x, Drawn)]

    def awkward_sizes(self) -> Iterator[dict[str, int]]:
        """Each name takes each value, and zero, while the others keep the tensors small."""
        names = [*{size: None for x in self.drawn for size in x.shape if isinstance(size, str)}]
        for turn in range(len(_AWKWARD) if names else 1):
            values = itertools.islice(itertools.cycle(_AWKWARD), turn, None, 4)
            sizes = dict(zip(names, values, strict=False))
            while max(sizes.values(), default=0) > 1 and self._is_large(sizes):
                largest = max(sizes, key=sizes.__getitem__)
                sizes[largest] = sizes[largest] // 2 | 1
            yield sizes
        yield from ({**dict.fromkeys(names, 3), name: 0} for name in names)

    def _is_large(self, sizes: Mapping[str, int]) -> bool:
        return any(math.prod(drawn._at(sizes)) > _MOST_ELEMENTS for drawn in self.drawn)

    def graph(self, sizes: Mapping[str, int] | None, with_neighbours: bool = False) -> Graph:
        graph = Graph()

        def with_neighbour(value: Value) -> Value:
            """Two negations, which leave every bit as it is."""
            for _ in range(2 if with_neighbours and is_float(value.dtype) else 0):
                ops.infer_node(node := ops.add_op(graph, "Neg", [value]))
                value = node.outputs[0]
            return value

        def operand(given: Any) -> Value | None:
            if not isinstance(given, Drawn):
                return None if given is None else graph.add_constant(np.asarray(given))
            free = (dims.symbol(size) if isinstance(size, str) else size for size in given.shape)
            shape = tuple(free) if sizes is None else given._at(sizes)
            return with_neighbour(graph.add_input(TensorType(np.dtype(given.dtype), shape)))

        operands = [_mapped(operand, x) for x in self._inputs]
        node = ops.add_op(graph, self.type, operands, self._attrs, dynamic_outputs=self._outputs)
        ops.infer_node(node)
        graph.set_outputs([*map(with_neighbour, node.outputs)])
        return graph


def _mapped(function: Callable[[Any], Any], given: Any) -> Any:
    return [*map(function, given)] if isinstance(given, list) else function(given)


def _native(graph: Graph) -> Any:
    model = compiler.compile(graph, passes=[])
    reasons = [node["reason"] for node in model.summary()["host_nodes"]]
    on_host = ", ".join(model.summary()["host_ops"])
    assert not reasons, f"no engine has native code for {on_host} in this form: {reasons[0]}"
    return model


def _assert_inferred(value: Value, result: Array, sizes: Mapping[str, int]) -> None:
    """Passes trust an inferred size. One that depends on the data has a symbol of its own."""
    for inferred, size in zip(getattr(value.type, "shape", None) or (), result.shape, strict=False):
        if dims.symbols([inferred]) <= sizes.keys():
            assert dims.evaluate(inferred, sizes) == size, (
                f"at {dict(sizes)}, {value} has shape {result.shape}, but infer gives {value.type}"
            )


def _assert_matches(found: Array, expected: Array, tolerance: float | None, what: str) -> None:
    assert found.shape == expected.shape, f"{what} has shape {found.shape}, not {expected.shape}"
    right = found == expected
    if is_float(found.dtype):
        share = _TOLERANCES[found.dtype.itemsize] if tolerance is None else tolerance
        found, expected = found.astype(np.float64), expected.astype(np.float64)
        allowed = share * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        right = np.isclose(found, expected, rtol=0, atol=allowed, equal_nan=True)
    if not right.all():
        first = tuple(np.argwhere(~right)[0].tolist())
        raise AssertionError(
            f"{what} is wrong in {(~right).sum()} of {right.size} elements: at {list(first)} it is "
            f"{found[first]}, where the reference has {expected[first]}"
        )
