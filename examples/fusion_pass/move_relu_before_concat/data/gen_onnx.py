"""Writes model.onnx: Relu after Concat, twice; the second Concat is also an output."""

import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sample (float[2, 3] a, float[2, 4] b) => (float[2, 10] y, float[2, 7] both, float[2, 7] z) {
    joined = Concat<axis = 1>(a, b, a)
    y = Relu(joined)
    both = Concat<axis = 1>(b, a)
    z = Relu(both)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
