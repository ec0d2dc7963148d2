"""Writes model.onnx: a batched product with one weight, and one with a weight for each batch."""

import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sample (float[2, 3, 4] x, float[4, 5] w, float[2, 4, 5] each)
    => (float[2, 3, 5] y, float[2, 3, 5] z) {
    y = MatMul(x, w)
    z = MatMul(x, each)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
