"""Writes model.onnx: a convolution of two groups, with a bias and a stride."""

import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sample (float[1, 4, 8, 8] x, float[6, 2, 3, 3] w, float[6] bias) => (float[1, 6, 4, 4] y) {
    y = Conv<group = 2, strides = [2, 2], auto_pad = "SAME_UPPER">(x, w, bias)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
