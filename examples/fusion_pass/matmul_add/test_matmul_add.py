import pytest

from ge.es.all import MatMul


def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"GEMM": 1, "BatchMatMulV2": 1, "Add": 1}


@pytest.mark.parametrize("flags", [(False, False), (True, False), (False, True), (True, True)])
def test_the_transposes_are_kept(sample, flags):
    a, b, c = arrays = sample.arrays([4, 4], [4, 4], [4])
    counts, y = sample.run(lambda a, b, c: MatMul(a, b, None, *flags) + c, arrays)

    assert counts == {"GEMM": 1}
    sample.assert_close(y, (a.T if flags[0] else a) @ (b.T if flags[1] else b) + c)


def test_it_survives_the_fuzzer(sample):
    sample.fuzz()
