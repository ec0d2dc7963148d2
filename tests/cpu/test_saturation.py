"""Products of bytes on x86 without VNNI, whose instruction saturates. The sums must be exact."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ge.es import all as es
from ge_engine_cpu._assembly.assembler import recording
from ge_engine_cpu._engine import CpuEngine
from ge_engine_cpu._lowering import saturation
from ge_engine_cpu._target import X86_LEVELS, host_target
from tests.cpu.emulation import EMULATORS
from tests.cpu.harness import check, const, kernels
from tests.cpu.test_int8 import real, requantised, steps, weights, x86_level
from tests.cpu.test_products import convolution


@pytest.fixture
def avx2(monkeypatch):
    level = x86_level("avx2")
    monkeypatch.setattr(CpuEngine, "_target", lambda self: level)


@pytest.fixture
def always_bytes(avx2, monkeypatch):
    """Even for evenly spread weights, which overflow all the time."""
    monkeypatch.setattr(saturation, "_SELDOM", 2)


def wide(x):
    """The sums here are small enough for the host's floats to be exact."""
    return es.OnnxDequantizeLinear(x, np.float32(1), to="float32")


def matmul(w):
    return lambda x: es.BatchMatMul(wide(x), wide(const(x, w)))


def products(function, x, **options):
    """Check the function. For each product, the left operand's type and whether it is repaired."""
    with recording() as built:
        check(function, x, tolerance=0, **options)
    made = (step for _, segment in built for step in segment if step.name == "Product")
    return [(step.a.dtype.name, step.headroom is not None) for step in made]


@pytest.mark.usefixtures("always_bytes")
@settings(max_examples=25)
@given(
    rows=st.sampled_from([1, 4, 5, 6, 11, 53]),
    depth=st.sampled_from([32, 36, 60, 64, 260, 3100]),  # the last is taken in pieces
    columns=st.sampled_from([1, 7, 16, 40, 150]),
    batch=st.sampled_from([(), (1,), (2,)]),
    dtype=st.sampled_from(["uint8", "int8"]),
    dynamic=st.sampled_from([(), (0, 1)]),
)
def test_any_matrices(rows, depth, columns, batch, dtype, dynamic):
    x, w = steps(dtype, 2, rows, depth), steps("int8", *batch, depth, columns)
    assert products(matmul(w), x, dynamic=[dynamic]) == [("uint8", True)]


@pytest.mark.usefixtures("always_bytes")
@pytest.mark.parametrize(
    ("shape", "attrs"),
    [
        ((20, 36, 3, 3), {"strides": (2, 2)}),
        ((16, 40, 2, 3), {"dilations": (2, 2)}),
        ((34, 32, 1, 5), {"groups": 2}),
        ((9, 1024, 3, 2), {}),
    ],
)
def test_any_window(shape, attrs):
    x, w = steps("uint8", 2, 7, 6, shape[1] * attrs.get("groups", 1)), steps("int8", *shape)

    def layer(x):
        return convolution(wide(x), wide(const(x, w)), "NHWC", pads=[1] * 4, **attrs)

    assert products(layer, x) == [("uint8", True)]


@pytest.mark.usefixtures("always_bytes")
def test_both_sides_of_every_limit():
    """Each row and each column is alone in its tile, so that no neighbour asks for its repair."""
    pairs = [(127, 127), (-128, -128), (-128, -1), (127, 2), (2, 127), (65, 64), (-90, -70)]
    w = np.zeros((32, 16 * len(pairs)), "int8")
    w[30:, ::16] = np.transpose(pairs)
    x = np.zeros((5 * 512, 32), "uint8")
    x[::5, 30:] = [pair for n in range(256) for pair in ((255, n), (n, 255))]
    assert products(matmul(w), x) == [("uint8", True)]


@pytest.mark.usefixtures("always_bytes")
def test_within_a_row_chain(small_images):
    def layer(x, shape, scale, **attrs):
        y = convolution(x, weights(x, shape), "NHWC", pads=[shape[-1] // 2] * 4, **attrs)
        return real(requantised(y, "int8", scale), "int8", scale)

    def block(x):
        y = layer(real(x, "int8"), (48, 32, 1, 1), 0.5)
        return layer(layer(y, (48, 1, 3, 3), 1.0, groups=48), (16, 48, 1, 1), 4.0)

    assert "RowChain" in kernels(check(block, steps("int8", 2, 5, 7, 32), tolerance=0))


@pytest.mark.usefixtures("always_bytes")
def test_avx512_without_vnni(monkeypatch):
    level, emulator = X86_LEVELS[0], EMULATORS["avx512"]
    if host_target().name != "avx512":
        if not emulator.available:
            pytest.skip("this CPU lacks avx512, and no emulator for it is installed")
        monkeypatch.setattr(CpuEngine, "load", emulator.load)
    level = replace(level, triple=host_target().triple)
    monkeypatch.setattr(CpuEngine, "_target", lambda self: level)
    assert products(matmul(steps("int8", 100, 70)), steps("uint8", 8, 100)) == [("uint8", True)]


@pytest.mark.usefixtures("avx2")
@pytest.mark.parametrize(
    ("spread", "limit", "expected"),
    [(30, 64, ("uint8", False)), (30, 127, ("uint8", True)), (200, 127, ("int16", False))],
)
def test_the_weights_choose_the_instruction(spread, limit, expected):
    w = np.random.default_rng(0).normal(0, spread, (256, 64)).clip(-limit, limit).astype("int8")
    assert products(matmul(w), steps("uint8", 7, 256)) == [expected]
