"""Block-quantised products against a formula, and narrow weights that stay narrow."""

import ml_dtypes
import numpy as np
import pytest

import ge.runtime
from ge.es import all as es
from ge.testing import Drawn, check_operator
from tests.cpu.harness import check, const, kernels, sample


def packed(steps, bits):
    """Low bits first, with each row filled up to whole bytes."""
    per_byte = 8 // bits
    steps = np.pad(steps, [(0, 0), (0, -steps.shape[1] % per_byte)])
    fields = steps.reshape(len(steps), -1, per_byte) << np.arange(0, 8, bits)
    return fields.sum(-1).astype(np.uint8)


def check_block_product(bits, block, depth, columns, level, zeros=None, dtype="f4", rows=(19, 1)):
    rng, blocks = np.random.default_rng(bits), -(-depth // block)
    steps = rng.integers(0, 2**bits, (columns, blocks * block))
    steps[0] = 2**bits - 1  # with the rows of equal magnitudes below, the largest possible sums
    scales, bias = (rng.normal(size=(columns, n)).astype(dtype) for n in (blocks, 1))
    points = (
        rng.integers(0, 2**bits, scales.shape) if zeros else np.full(scales.shape, 2 ** (bits - 1))
    )
    given = {None: None, "packed": packed(points, bits), "float": points.astype(dtype)}[zeros]
    matrix = ((steps - points.repeat(block, 1)) * scales.astype("f8").repeat(block, 1))[:, :depth]

    def activations(rng, shape, sizes):
        x = rng.normal(size=shape)
        x[:, :1], x[:, 1:2, :block] = -3, 0
        return x

    def formula(x):
        x = x.astype("f4")
        if level == 4 and zeros != "float":
            x = np.pad(x, [(0, 0), (0, 0), (0, -depth % block)]).reshape(2, -1, blocks, block)
            peaks = np.maximum(np.abs(x).max(-1, keepdims=True), np.float32(1e-30))
            x = (np.rint(x * (127 / peaks)) * peaks / 127).reshape(2, -1, blocks * block)
        return x[..., :depth] @ matrix.T + bias.ravel()

    check_operator(
        "OnnxMatMulNBits",
        *(Drawn((2, "n", depth), dtype, activations), packed(steps, bits), scales),
        *(given, None, bias.ravel()),
        attrs={
            "K": depth,
            "N": columns,
            "bits": bits,
            "block_size": block,
            "accuracy_level": level,
        },
        reference=formula,
        sizes=[{"n": n} for n in rows],
        tolerance=1e-5 if dtype == "f4" else 1e-3,
    )


@pytest.mark.parametrize(("bits", "level"), [(4, 4), (8, 4), (2, 4), (4, 0)])
def test_block_products_on_every_target(target, bits, level):
    check_block_product(bits, 32, 96, 37, level, rows=[5])


@pytest.mark.parametrize(
    ("bits", "block", "depth", "level", "zeros", "dtype"),
    [
        (4, 16, 48, 4, "packed", "f4"),
        (4, 128, 200, 4, "packed", "f2"),
        (8, 64, 130, 4, "packed", "f4"),
        (8, 16, 16, 1, None, "f2"),
        (2, 32, 560, 0, "packed", "f4"),
        (4, 32, 70, 4, "float", "f4"),
    ],
)
def test_block_products_of_every_form(bits, block, depth, level, zeros, dtype):
    check_block_product(bits, block, depth, 70, level, zeros, dtype, rows=(67, 1, 0))


def test_products_of_one_input_round_it_once_and_keep_their_weights_packed(rng):
    def gated(x):
        gate, up = (
            es.OnnxMatMulNBits(
                x,
                const(x, rng.integers(0, 256, (512, 8, 16), np.uint8)),
                const(x, rng.random((512, 8), np.float32) / 100),
                **{"K": 256, "N": 512, "block_size": 32, "accuracy_level": 4},
            )
            for _ in range(2)
        )
        return es.Sigmoid(gate) * up

    model = check(gated, sample((3, 256)), dynamic=[(0,)])
    assert kernels(model) == ["QuantizeBlocks", "BlockProduct", "BlockProduct"]
    assert len(model.to_bytes()) < 1.2 * model.summary()["weight_bytes"]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_float_weights_are_widened_in_registers(target, dtype):
    weights = sample((600, 250), dtype)
    model = check(
        lambda x: es.MatMul(x, const(x, weights)), sample((7, 600), dtype), tolerance=1e-2
    )
    assert len(model.to_bytes()) < 1.2 * weights.nbytes


@pytest.mark.parametrize("quantised", [False, True])
def test_a_tied_embedding_is_looked_up_in_the_product_s_panels(target, quantised, rng):
    words = 4099  # so that the last panel is padded
    table = rng.integers(0, 256, (words, 256), np.uint8) if quantised else sample((words, 70))

    def tied(ids, x):
        shared = const(x, table)
        if quantised:
            scales = const(x, rng.random((words, 1), np.float32))
            y = es.OnnxMatMulNBits(x, shared, scales, K=256, N=words, block_size=256, bits=8)
        else:
            y = es.MatMul(x, shared, transpose_x2=True)
        return [es.GatherV2(shared, ids, 0), y]

    ids = np.int64([[0, words - 1, 17], [4090, 8, 1234]])
    model = check(tied, ids, sample((1, table.shape[1])))
    names = [name for name, _ in model._plan.parts[0].artifact.weights]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("dtype", "block", "transposed", "has_zeros"),
    [
        (ml_dtypes.int4, 32, False, False),
        (ml_dtypes.int4, 0, True, True),
        (ml_dtypes.uint4, 16, True, False),
        (ml_dtypes.uint4, 64, False, True),
        (np.int8, 32, False, True),
    ],
)
def test_dequantised_blocks_stay_packed_in_a_product(target, dtype, block, transposed, has_zeros):
    rng, limits, (depth, columns) = np.random.default_rng(0), ml_dtypes.iinfo(dtype), (100, 37)
    shape = (-(-depth // block), columns) if block else (columns,)
    steps, zeros = (rng.integers(limits.min, limits.max + 1, s) for s in ((depth, columns), shape))
    scales, zeros = rng.random(shape, np.float32), zeros * has_zeros
    spread = (lambda p: p.repeat(block, 0)[:depth]) if block else (lambda p: p)
    matrix = (steps - spread(zeros)) * spread(scales)

    def product(x):
        given = steps.astype(dtype), scales, *[zeros.astype(dtype)] * has_zeros
        weights = es.OnnxDequantizeLinear(
            *(const(x, array.T.copy() if transposed else array) for array in given),
            **{"to": "float32", "axis": int(transposed == bool(block)), "block_size": block},
        )
        return es.MatMul(x, weights, transpose_x2=transposed)

    x = sample((9, depth))
    model = check(product, x)
    assert "BlockProduct" in kernels(model) and "Product" not in kernels(model)
    np.testing.assert_allclose(model.run([x])[0], x @ matrix, atol=1e-4 * limits.max)
    assert_survives_its_file(model, [x])


def assert_survives_its_file(model, inputs):
    """The graph's weights must come back from their packed layout."""
    again = ge.runtime.load(model.to_bytes(), trust_native_code=False)
    np.testing.assert_array_equal(again.run(inputs)[0], model.run(inputs)[0])


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
def test_a_4_bit_table_stays_packed_in_a_look_up(target, dtype, rng):
    table = (rng.integers(0, 16, (9001, 33)) + ml_dtypes.iinfo(dtype).min).astype(dtype)

    def look_up(ids):
        rows = es.GatherV2(const(ids, table), ids, 0)
        return [es.Cast(rows, dst_type=0), es.Cast(es.GatherV2(rows, ids * 0, 0), dst_type=3)]

    ids = np.int64([9000, 0, 7])
    model = check(look_up, ids)
    np.testing.assert_array_equal(model.run([ids])[0], table[ids].astype("f4"))
    assert len(model.to_bytes()) < 0.6 * table.size
    assert_survives_its_file(model, [ids])
