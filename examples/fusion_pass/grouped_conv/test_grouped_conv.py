def test_the_onnx_model(sample):
    assert sample.check_onnx() == {"Split": 3, "Conv2D": 2, "Concat": 1}
