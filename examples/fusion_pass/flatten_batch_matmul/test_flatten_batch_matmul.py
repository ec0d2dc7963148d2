import numpy as np
import pytest

from ge.es.all import BatchMatMul, BatchMatMulV2, BroadcastTo
from ge.testing import trace


def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"Reshape": 2, "MatMulV2": 1, "BatchMatMulV2": 1}


@pytest.mark.parametrize(("batch", "fused"), [(2, True), (1, False)])
def test_a_weight_that_is_repeated_for_each_batch(sample, batch, fused):
    x, w = arrays = sample.arrays([batch, 3, 4], [4, 5])
    counts, y = sample.run(lambda x, w: BatchMatMul(x, BroadcastTo(w, [2, 4, 5])), arrays)

    assert ("MatMulV2" in counts) == fused
    sample.assert_close(y, x @ np.stack([w, w]))


@pytest.mark.parametrize("declared", [[-1, 3, 4], [2, -1, 4], [-1, -1, 4]])
def test_dynamic_sizes(sample, declared):
    x, w = arrays = sample.arrays([2, 3, 4], [4, 5])
    counts, y = sample.run(BatchMatMulV2, arrays, shapes=[declared, [4, 5]])

    assert counts["MatMulV2"] == 1 and "BatchMatMulV2" not in counts
    sample.assert_close(y, x @ w)


def test_it_survives_the_fuzzer(sample):
    sample.fuzz(trace(BatchMatMulV2, (2, 3, 4), (4, 5)))
