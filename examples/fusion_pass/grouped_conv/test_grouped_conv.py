from ge.es.all import Conv2D
from ge.testing import trace


def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"Split": 3, "Conv2D": 2, "Concat": 1}


def test_it_survives_the_fuzzer(sample):
    def grouped(x, w):
        return Conv2D(x, w, strides=[1] * 4, pads=[1] * 4, groups=2, data_format="NCHW")

    sample.fuzz(trace(grouped, (1, 4, 4, 4), (6, 2, 3, 3)))
