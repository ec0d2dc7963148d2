"""Writes model.onnx: MatMul+Add in float32, and again in int32."""

import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sample (float[3, 4] a, float[4, 5] b, float[5] bias, int32[2, 2] i)
    => (float[3, 5] y, int32[2, 2] z) {
    product = MatMul(a, b)
    y = Add(bias, product)
    square = MatMul(i, i)
    z = Add(square, i)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
