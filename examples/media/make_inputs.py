"""Write a model that names a picture's main colour, its labels, and a JPEG file of each colour."""

from pathlib import Path

import numpy as np
import onnx.parser
from onnx import numpy_helper
from PIL import Image, ImageColor, ImageDraw

LABELS = ["red", "lime", "blue", "yellow", "cyan", "magenta"]

# The nearest colour c to a mean m has the largest 2 m.c - c.c.
colours = np.float32([ImageColor.getrgb(label) for label in LABELS]) / 255
model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    colours (float[1, 3, 64, 64] image) => (float[1, 6] scores) {
        mean = ReduceMean <axes = [2, 3], keepdims = 0> (image)
        scores = Gemm <transB = 1> (mean, weight, bias)
    }
""")
model.graph.initializer.append(numpy_helper.from_array(2 * colours, "weight"))
model.graph.initializer.append(numpy_helper.from_array(-(colours**2).sum(1), "bias"))
onnx.save(model, "colours.onnx")
Path("labels.txt").write_text("\n".join(LABELS))

Path("photos").mkdir(exist_ok=True)
for number, label in enumerate(LABELS):
    photo = Image.new("RGB", (201 + 75 * number, 333 - 40 * number), "grey")
    ImageDraw.Draw(photo).ellipse([10, 10, photo.width - 10, photo.height - 10], label)
    photo.save(f"photos/{label}.jpg")
