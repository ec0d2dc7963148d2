import pytest

from ge.es.all import BatchMatMulV2


def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"Reshape": 2, "MatMulV2": 1, "BatchMatMulV2": 1}


@pytest.mark.parametrize("declared", [[-1, 3, 4], [2, -1, 4], [-1, -1, 4]])
def test_dynamic_sizes(sample, declared):
    x, w = arrays = sample.arrays([2, 3, 4], [4, 5])
    counts, y = sample.run(BatchMatMulV2, arrays, shapes=[declared, [4, 5]])

    assert counts["MatMulV2"] == 1 and "BatchMatMulV2" not in counts
    sample.assert_close(y, x @ w)
