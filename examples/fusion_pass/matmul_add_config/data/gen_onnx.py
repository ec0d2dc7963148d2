"""Writes model.onnx: MatMul+Add with the bias that the pass looks for, and with another."""

import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sample (float[2, 3] a, float[3, 2] b) => (float[2, 2] y, float[2, 2] z)
<float[2, 2] bias = {0.1, 0.1, 0.1, 0.1}, float[2, 2] other_bias = {0.1, 0.1, 0.1, 0.2}> {
    product = MatMul(a, b)
    y = Add(product, bias)
    other = MatMul(a, b)
    z = Add(other, other_bias)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
