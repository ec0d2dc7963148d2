"""Compare the cpu engine with the host engine, on a function written with ge.es."""

import numpy as np
from hypothesis import strategies as st

import ge.compiler
from ge.es import GraphBuilder
from ge.es.all import Const
from ge.graph import Tensor, TensorType, dims, is_float

SIZES = st.sampled_from([1, 2, 3, 5, 8, 15, 16, 17, 33, 64, 70])
"""Around the widths of vectors and tiles."""


def shapes(min_rank=1, max_rank=4, elements=20_000):
    found = st.lists(SIZES, min_size=min_rank, max_size=max_rank)
    return found.filter(lambda shape: np.prod(shape) <= elements).map(tuple)


def sample(shape, dtype="float32", seed=0):
    rng = np.random.default_rng([seed, *shape])
    if is_float(np.dtype(dtype)):
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(0 if dtype == "bool" else -9, 2 if dtype == "bool" else 10, shape).astype(
        dtype
    )


def const(partner, array):
    return Const(value=Tensor.from_numpy(array), owner_builder=partner.get_owner_builder())


def build(function, arrays, dynamic=()):
    """`dynamic` has, for each input, the axes that are symbols. Equal sizes share a symbol."""
    builder = GraphBuilder()
    inputs = builder.create_inputs(len(arrays))
    results = function(*inputs)
    graph = builder.build_and_reset(results if isinstance(results, list) else [results])
    for number, (value, array) in enumerate(zip(graph.inputs, arrays, strict=True)):
        axes = dynamic[number] if number < len(dynamic) else ()
        shape = (dims.symbol(f"n{n}") if a in axes else n for a, n in enumerate(array.shape))
        value.type = TensorType(array.dtype, tuple(shape))
    return graph


def check(function, *arrays, dynamic=(), tolerance=2e-5, options=None):
    graph = build(function, arrays, dynamic)
    model = ge.compiler.compile(graph, options, passes=[])
    assert set(model.summary()["engines"]) <= {"cpu"}
    expected = ge.compiler.compile(graph, {"ge.engine": "host"}, passes=[]).run(arrays)
    for got, wanted in zip(model.run(arrays), expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if is_float(wanted.dtype):
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(got, wanted)
    return model


def kernels(model):
    """The kind of each step."""
    parts = (part for part in model._plan.all_parts() if part.engine.name == "cpu")
    return [step["kind"] for part in parts for step in part.artifact.program["steps"]]
