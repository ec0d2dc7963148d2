from ge.es.all import MatMul
from ge.testing import trace


def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"GEMM": 1, "BatchMatMulV2": 1, "Add": 1}


def test_another_attribute_value_blocks_the_match(sample):
    a, b = arrays = sample.arrays([2, 2], [2, 2])
    bias = [[0.1, 0.1], [0.1, 0.1]]
    assert sample.run(lambda a, b: MatMul(a, b) + bias, arrays)[0] == {"GEMM": 1}

    counts, y = sample.run(lambda a, b: MatMul(a, b, transpose_x2=True) + bias, arrays)

    assert counts == {"MatMul": 1, "Add": 1}
    sample.assert_close(y, a @ b.T + 0.1)


def test_it_survives_the_fuzzer(sample):
    sample.fuzz(trace(lambda a, b: MatMul(a, b) + [[0.1] * 2] * 2, (2, 3), (3, 2)))
