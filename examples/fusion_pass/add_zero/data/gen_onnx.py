"""Writes model.onnx: x + 0, 0 + x, a zero that broadcasts, and a constant that is nearly zero."""

import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sample (float[4] x) => (float[4] y, float[2, 4] wide, float[4] nearly)
<float zero = {0}, float[2, 1] zeros = {0, 0}, float tiny = {1e-7}> {
    once = Add(x, zero)
    twice = Add(zero, once)
    y = Relu(twice)
    wide = Add(y, zeros)
    nearly = Add(y, tiny)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
