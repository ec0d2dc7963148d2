"""Writes model.onnx: two chains of AddCustom in float16, of which only the first adds zero."""

import numpy as np
import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17, "example": 1]>
sample (float16[4] x, float16[4] y) => (float16[4] total, float16[4] one_more) {
    copied_zero = Identity(zero)
    same = example.AddCustom(x, copied_zero)
    total = example.AddCustom(same, y)
    copied_one = Identity(one)
    larger = example.AddCustom(x, copied_one)
    one_more = example.AddCustom(larger, y)
}
"""

model = onnx.parser.parse_model(MODEL)
for name, value in {"zero": 0, "one": 1}.items():
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(value, np.float16), name))
onnx.save(model, "model.onnx")
