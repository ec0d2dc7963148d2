"""Writes detector.onnx: a backbone, a neck that upsamples, a head, and non-maximum suppression."""

import numpy as np
import onnx

MODEL = """
<ir_version: 8, opset_import: ["": 17, "detector": 1]>
detector (uint8[1, height, width, 3] image)
    => (float[found, 4] boxes, int64[found] classes, float[found] scores)
<float white = {255}, int64[1] zero = {0}, int64 second = {1}, int64 third = {2},
 int64[3] by_class = {1, 3, -1}, int64[1] most = {20}, float[1] overlap = {0.45},
 float[1] confidence = {0.6}, int64[2] channels = {1, 32}>
{
    floats = Cast<to = 1>(image)
    scaled = Div(floats, white)
    planes = Transpose<perm = [0, 3, 1, 2]>(scaled)

    stem_sum = Conv<strides = [4, 4], pads = [2, 2, 2, 2]>(planes, stem_weights)
    stem = Relu(stem_sum)
    fine_sum = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(stem, fine_weights)
    fine = Relu(fine_sum)
    coarse_sum = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(fine, coarse_weights)
    coarse = Relu(coarse_sum)

    grid = Shape<start = 2>(fine)
    sizes = Concat<axis = 0>(channels, grid)
    upsampled = Resize<mode = "nearest">(coarse, , , sizes)
    features = Concat<axis = 1>(fine, upsampled)

    side_logits = Conv(features, side_weights)
    sides = Softplus(side_logits)
    all_boxes = detector.DecodeBoxes<stride = 8>(sides)
    class_logits = Conv(features, class_weights)
    score_planes = Sigmoid(class_logits)
    all_scores = Reshape(score_planes, by_class)

    kept = NonMaxSuppression(all_boxes, all_scores, most, overlap, confidence)
    classes = Gather<axis = 1>(kept, second)
    cells = Gather<axis = 1>(kept, third)
    box_list = Squeeze(all_boxes, zero)
    boxes = Gather(box_list, cells)
    scores = GatherND(all_scores, kept)
}
"""
WEIGHT_SHAPES = {
    "stem_weights": (16, 3, 5, 5),
    "fine_weights": (32, 16, 3, 3),
    "coarse_weights": (32, 32, 3, 3),
    "side_weights": (4, 64, 1, 1),
    "class_weights": (3, 64, 1, 1),
}

model, rng = onnx.parser.parse_model(MODEL), np.random.default_rng(0)
for name, shape in WEIGHT_SHAPES.items():
    # With no biases, a black picture scores 0.5 everywhere, and so has no detections.
    weights = np.float32(rng.standard_normal(shape) * np.sqrt(2 / np.prod(shape[1:])))
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
onnx.save(model, "detector.onnx")
