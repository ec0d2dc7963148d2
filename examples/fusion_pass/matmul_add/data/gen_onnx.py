"""Writes model.onnx: two MatMul+Add pairs. The second has a bias that enlarges the product."""

import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sample (float[3, 4] a, float[4, 5] b, float[5] bias, float[2, 3, 5] large)
    => (float[3, 5] y, float[2, 3, 5] wide) {
    product = MatMul(a, b)
    y = Add(product, bias)
    other = MatMul(a, b)
    wide = Add(other, large)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
