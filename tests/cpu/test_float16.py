"""Between float16 operators the engine keeps float32; a Cast and the outputs round."""

import numpy as np
import pytest

import ge.compiler
from ge.es import all as es
from ge.graph import DataType
from tests.cpu.harness import build, const, kernels, sample

HALF, FLOAT = DataType.DT_FLOAT16, DataType.DT_FLOAT


def run(function, *arrays):
    model = ge.compiler.compile(build(function, arrays), passes=[])
    assert set(model.summary()["engines"]) == {"cpu"}
    return model.run(arrays)


def test_a_written_out_rms_norm_survives_large_values(target):
    x = sample((3, 70), "float16") * np.float16(300)
    (y,) = run(lambda x: x / es.Sqrt(es.ReduceMean(x * x, [-1], keep_dims=True)), x)
    exact = x.astype("f8") / np.sqrt((x.astype("f8") ** 2).mean(-1, keepdims=True))
    np.testing.assert_allclose(y, exact.astype("f2"), rtol=1e-3, strict=True)


@pytest.mark.parametrize(
    "move",
    [
        lambda big, x: es.ConcatD([x, big], concat_dim=1),
        lambda big, x: es.Pack([x, big], N=2),
        lambda big, x: es.Pad(big, [[0, 0], [1, 1], [0, 0], [2, 0]]),
        lambda big, x: es.GatherV2(big, [1, 0, 1], 1),
        lambda big, x: es.Reshape(es.Transpose(big, [0, 2, 3, 1]), [-1]),
        lambda big, x: es.DepthToSpace(big, block_size=2),
        lambda big, x: es.Cumsum(big, 3),
        lambda big, x: es.ReduceMax(big, [1]),
        lambda big, x: es.BatchMatMul(big, x),
    ],
)
def test_an_overflow_is_carried_through_other_operators(move):
    def shrunk(x):
        return move(x * x, x) * 2.0**-14

    x = np.abs(sample((1, 4, 4, 4), "float16")) * np.float16(100) + np.float16(260)
    wide = build(shrunk, [x.astype("f4")])
    (expected,) = ge.compiler.compile(wide, {"ge.engine": "host"}).run([x.astype("f4")])
    np.testing.assert_allclose(run(shrunk, x)[0], expected, rtol=1e-3)


def test_a_cast_to_float16_rounds_and_overflows():
    x = np.float32([2049, 70_000])
    (y,) = run(lambda x: es.Cast(es.Cast(x, dst_type=HALF) - 2048.0, dst_type=FLOAT), x)
    assert y.tolist() == [0, np.inf]


def test_an_output_is_rounded_but_its_other_readers_are_not():
    def both(x):
        total = x + 1.0
        return [total, total - 2048.0]

    assert [y.item() for y in run(both, np.float16([2048]))] == [2048, 1]


def test_float16_attention_is_fused():
    def attend(x):
        q, k, v = (es.BatchMatMul(x, const(x, sample((8, 8), "float16", n))) for n in range(3))
        return es.BatchMatMul(es.SoftmaxV2(es.BatchMatMul(q, k, adj_x2=True)), v)

    assert "Attention" in kernels(ge.compiler.compile(build(attend, [sample((2, 9, 8), "f2")])))
