import numpy as np
import pytest

from ge.compiler import compile
from ge.es import GraphBuilder
from ge.es.all import BatchMatMulV2, MatMul, Sigmoid
from ge.testing import fuzz_pass
from ge_passes_myteam import MatMulBiasPass, SwishPass


def run(fusion, function, *shapes):
    """The operators that the pass leaves, the random inputs, and the result."""
    rng, builder = np.random.default_rng(0), GraphBuilder()
    arrays = [rng.standard_normal(shape, np.float32) for shape in shapes]
    inputs = [builder.create_input(i, shape=shape) for i, shape in enumerate(shapes)]
    model = compile(builder.build_and_reset([function(*inputs)]), passes=[fusion])
    return [node.type for node in model.graph.ops], arrays, model.run(arrays)[0]


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def test_a_bias_joins_a_transposed_product():
    def layer(x, w, b):
        return MatMul(x, w, transpose_x2=True) + b

    types, (x, w, b), y = run(MatMulBiasPass, layer, [3, 4], [5, 4], [5])
    assert types == ["MatMul"]
    assert_close(y, x @ w.T + b)


@pytest.mark.parametrize(("bias", "nodes"), [([5], 1), ([3, 1], 2), ([1], 2), ([4, 2, 3, 5], 2)])
def test_only_one_value_for_each_column_is_a_bias(bias, nodes):
    def layer(x, w, b):
        return b + BatchMatMulV2(x, w)

    types, (x, w, b), y = run(MatMulBiasPass, layer, [2, 3, 4], [4, 5], bias)
    assert len(types) == nodes
    assert_close(y, x @ w + b)


def test_silu_becomes_swish():
    types, (x,), y = run(SwishPass, lambda x: Sigmoid(x) * x, [7])
    assert types == ["Swish"]
    assert_close(y, x / (1 + np.exp(-x)))


@pytest.mark.parametrize(("scale", "nodes"), [(1.702, 1), ([1.0, 2.0], 3), ([[1.702]], 3)])
def test_only_one_number_is_a_scale(scale, nodes):
    types, (x,), y = run(SwishPass, lambda x: x * Sigmoid(scale * x), [2])
    assert len(types) == nodes
    assert_close(y, x / (1 + np.exp(-np.array(scale) * x)))


def test_a_gate_from_another_tensor_stays():
    types, _, _ = run(SwishPass, lambda x, gate: x * Sigmoid(gate), [7], [7])
    assert types == ["Sigmoid", "Mul"]


@pytest.mark.parametrize("fusion", [MatMulBiasPass, SwishPass])
def test_it_survives_the_fuzzer(fusion):
    fuzz_pass(fusion, cases=100)
