"""Write a model that finds the direction of stripes, and a data set for it: one file a picture."""

import json
from pathlib import Path

import numpy as np
import onnx.parser
from onnx import numpy_helper

DIRECTIONS = [(1, 0), (0, 1), (1, 1), (1, -1)]


def stripes(direction, side, phase=0.0):
    rows, columns = np.indices((1, side, side))[1:]
    return np.cos((direction[0] * rows + direction[1] * columns) * np.pi / 2 + phase)


model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    stripes (float[batch, 1, 16, 16] image) => (float[batch, 4] scores) {
        responses = Conv(image, filters)
        scores = ReduceL2 <axes = [2, 3], keepdims = 0> (responses)
    }
""")
filters = np.float32([stripes(direction, 4) for direction in DIRECTIONS])
model.graph.initializer.append(numpy_helper.from_array(filters, "filters"))
onnx.save(model, "stripes.onnx")

rng, labels = np.random.default_rng(0), {}
Path("data").mkdir(exist_ok=True)
for number in range(100):
    label = labels[f"picture{number}"] = number % len(DIRECTIONS)
    picture = stripes(DIRECTIONS[label], 16, rng.uniform(0, 2 * np.pi))
    np.float32(picture + rng.normal(0, 2.5, picture.shape)).tofile(f"data/picture{number}.bin")
Path("labels.json").write_text(json.dumps(labels))
