def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"Relu": 1, "Add": 2}


def test_it_survives_the_fuzzer(sample):
    sample.fuzz()
