"""QDQ graphs in the cpu engine. Scales are powers of two, so the host's floats are exact too."""

from dataclasses import replace

import numpy as np
import pytest

import ge.compiler
from ge.error import GeError
from ge.es import all as es
from ge_engine_cpu._assembly.assembler import recording
from ge_engine_cpu._codegen.objects import listings
from ge_engine_cpu._engine import CpuEngine
from ge_engine_cpu._target import NEON, X86_LEVELS, host_target
from ge_engine_cpu._tensors.buffers import Temporary
from tests.cpu.harness import build, check, const, kernels, sample
from tests.cpu.test_products import convolution

RNG = np.random.default_rng(0)


def steps(dtype, *shape):
    return np.asarray(RNG.integers(256, size=shape)).astype(dtype)


def real(x, dtype, scale=2.0**-4):
    zero = const(x, np.array(100, dtype))
    return es.OnnxDequantizeLinear(x, np.float32(scale), zero, to="float32")


def requantised(x, dtype, scale):
    zero = const(x, np.array(100, dtype))
    return es.OnnxQuantizeLinear(x, np.float32(scale), zero, to=dtype)


def weights(x, shape, axis=0, dtype="int8", zero=0):
    """`zero` is a number, or None for another one in each channel."""
    scales = np.float32(2) ** RNG.integers(-9, -6, shape[axis]).astype(np.float32)
    zeros = steps(dtype, shape[axis]) if zero is None else np.full(shape[axis], zero, dtype)
    operands = (const(x, array) for array in (steps(dtype, *shape), scales, zeros))
    return es.OnnxDequantizeLinear(*operands, to="float32", axis=axis)


@pytest.mark.parametrize(
    ("activations", "dtype", "zero"),
    [
        ("uint8", "int8", 0),
        ("int8", "uint8", 128),
        ("int8", "int8", None),
        ("float32", "uint8", None),
    ],
)
def test_products_with_8_bit_weights(target, activations, dtype, zero):
    def layers(x):
        x = x if activations == "float32" else real(x, activations)
        given = {"dtype": dtype, "zero": zero}
        return [
            es.BatchMatMul(x, weights(x, (24, 37), 1, **given)),
            es.BatchMatMul(x, es.Transpose(weights(x, (1, 24), **given), [1, 0])),
            es.BatchMatMul(x, weights(x, (24, 5), 0, **given)),  # scales along the depth
            convolution(x, weights(x, (6, 12, 3, 2), **given), "NHWC", pads=[1] * 4, groups=2),
            convolution(x, weights(x, (48, 1, 3, 3), **given), "NHWC", pads=[1] * 4, groups=24),
        ]

    check(layers, steps(activations, 2, 4, 5, 24), tolerance=1e-6)


@pytest.mark.parametrize(
    ("layout", "channels", "width"),
    [("NCHW", 3, 9), ("NHWC", 3, 9), ("NCHW", 1, 9), ("NCHW", 5, 1)],
)
def test_the_few_channels_of_an_image_are_multiplied_as_integers(target, layout, channels, width):
    def layers(x):
        x = real(x, "uint8")
        return [
            convolution(x, weights(x, (9, channels, 3, 3)), layout, pads=[1] * 4),
            convolution(x, weights(x, (16, channels, 2, 7)), layout, (1, 2), pads=[0, 0, 3, 3]),
            convolution(x, weights(x, (8, channels, 3, 3), 0, "uint8", 128), layout, pads=[1] * 4),
        ]

    shape = (2, channels, 4, width) if layout == "NCHW" else (2, 4, width, channels)
    with recording() as built:
        check(layers, steps("uint8", *shape), tolerance=1e-6)
    products = [step for _, made in built for step in made if step.name == "Product"]
    assert [step.a.dtype.kind in "iu" for step in products] == [True] * 3


@pytest.mark.parametrize(
    ("channels", "size", "extreme", "dynamic"),
    [
        (110, (13, 15), False, ()),
        (112, (16, 16), True, ()),  # the largest sums that tiles of 4 x 4 take
        (120, (12, 12), True, ()),  # past that, tiles of 2 x 2
        (106, (5, 6), False, (0, 1, 2)),
    ],
)
@pytest.mark.parametrize("level", ["avx2", "sse2"])
def test_winograd_is_exact_in_integers(monkeypatch, level, channels, size, extreme, dynamic):
    monkeypatch.setattr(CpuEngine, "_target", lambda self: x86_level(level))
    x, w = steps("uint8", 1, *size, channels), steps("int8", 35, channels, 3, 3)
    if extreme:
        x[:, :8], w[0], w[1] = 255, -128, 127

    def layer(x):
        filter = es.Cast(const(x, w), dst_type=3)
        return convolution(es.Cast(x, dst_type=3), filter, "NHWC", pads=[1] * 4)

    model = check(layer, x, dynamic=[dynamic])
    assert "IntegerWinogradOutput" in kernels(model)
    assert model.summary()["weight_bytes"] < 1.5 * w.nbytes


def x86_level(name):
    """Without the extras, which multiply bytes."""
    host, (level,) = host_target(), (each for each in X86_LEVELS if each.name == name)
    if not host.is_x86 or host.lanes < level.lanes:
        pytest.skip(f"this CPU lacks {name}")
    return replace(level, triple=host.triple)


def network(x, dtype):
    def layer(y, scale):
        return real(requantised(y, dtype, scale), dtype, scale)

    x = real(x, dtype)
    a = layer(convolution(x, weights(x, (16, 16, 3, 3)), "NHWC", pads=[1] * 4), 1.0)
    b = layer(convolution(a, weights(x, (16, 1, 3, 3)), "NHWC", pads=[1] * 4, groups=16), 2.0)
    c = layer(es.Relu(b + a), 2.0)
    d = layer(es.ConcatD([c, x], concat_dim=3, N=2), 2.0)
    window = {"ksize": [1, 2, 2, 1], "strides": [1] * 4, "data_format": "NHWC"}
    e = layer(es.MaxPool(d, padding="SAME", **window), 2.0)
    return requantised(es.AvgPool(e, padding="SAME", **window), dtype, 2.0)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_activations_stay_integers_between_layers(target, dtype):
    with recording() as built:
        check(lambda x: network(x, dtype), steps(dtype, 1, 5, 6, 16))
    written = (view for _, made in built for step in made for view in step.writes)
    assert all(view.dtype.itemsize <= 2 for view in written if isinstance(view.buffer, Temporary))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
def test_quantising_rounds_to_even_and_saturates(dtype):
    x = np.float32([*np.arange(-300, 300) / 4, 1e5, -1e5, 3e38, np.inf, -np.inf]).reshape(5, -1)

    def layers(x):
        scales, zeros = np.float32([0.5, 0.1, 1, 3, 1e-3]), np.arange(5).astype(dtype)
        by_row = es.OnnxQuantizeLinear(x, const(x, scales), const(x, zeros), to=dtype, axis=0)
        return [requantised(x, dtype, 0.5), by_row]

    check(layers, x)


def test_too_few_scales_are_refused():
    graph = build(
        lambda x: es.OnnxDequantizeLinear(x, const(x, sample((3,))), to="float32"),
        [steps("int8", 2, 40)],
    )
    with pytest.raises(GeError, match="OnnxDequantizeLinear"):
        ge.compiler.compile(graph)


@pytest.mark.parametrize("activations", ["uint8", "float32"])
def test_weights_are_stored_once_in_8_bits(activations):
    def layers(x):
        x = x if activations == "float32" else real(x, activations)
        y = convolution(x, weights(x, (128, 128, 3, 3)), "NHWC", pads=[1] * 4)
        return es.BatchMatMul(y, weights(x, (128, 512), 1))

    model = check(layers, steps(activations, 1, 12, 12, 128))
    assert len(model.to_bytes()) < 1.2 * (128 * 128 * 9 + 128 * 512)


def test_a_quantised_table_is_read_where_it_lies():
    ids = np.array([[3, 299, 0]])
    model = check(lambda i: es.GatherV2(weights(i, (300, 200), zero=None), i, 0), ids)
    assert kernels(model) == ["Map"] and len(model.to_bytes()) < 1.2 * 300 * 200


@pytest.mark.parametrize(
    ("level", "feature", "instruction"),
    [(X86_LEVELS[1], "avxvnni", "vpdpbusd"), (NEON, "dotprod", "sdot")],
)
def test_the_dot_product_instruction_is_used(monkeypatch, level, feature, instruction):
    chosen = replace(level, features=(*level.features, feature))
    monkeypatch.setattr(CpuEngine, "_target", lambda self: chosen)
    monkeypatch.setattr(CpuEngine, "load", lambda *_: None)
    graph = build(
        lambda x: es.MatMul(real(x, "uint8"), weights(x, (32, 16), 1)), [sample((6, 32), "uint8")]
    )
    with recording() as built:
        ge.compiler.compile(graph)
    listed = (listings("kernel", kernel)[1] for _, made in built for kernel in made.values())
    assert any(instruction in assembly for assembly in listed)
