import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

SERVE = Path(__file__).parents[2] / "examples" / "serve"

# The custom operator in standard ones, so that ONNX Runtime can run the detector.
DECODE_BOXES = """
<domain: "detector", opset_import: ["": 17]>
DecodeBoxes <stride> (sides) => (boxes) {
    ones_shape = Shape<start = 2>(sides)
    ones = ConstantOfShape<value = float[1] {1}>(ones_shape)
    down = Constant<value_int = 0>()
    across = Constant<value_int = 1>()
    half = Constant<value_float = 0.5>()
    rows = CumSum(ones, down)
    columns = CumSum(ones, across)
    y = Sub(rows, half)
    x = Sub(columns, half)
    top, left, bottom, right = Split<axis = 1>(sides)
    y1 = Sub(y, top)
    x1 = Sub(x, left)
    y2 = Add(y, bottom)
    x2 = Add(x, right)
    corners = Concat<axis = 1>(y1, x1, y2, x2)
    flat = Constant<value_ints = [1, 4, -1]>()
    listed = Reshape(corners, flat)
    cells = Transpose<perm = [0, 2, 1]>(listed)
    whole_stride = Constant<value_int: int = @stride>()
    step = Cast<to = 1>(whole_stride)
    boxes = Mul(cells, step)
}
"""


def oracle():
    model = onnx.load("detector.onnx")
    model.functions.append(onnx.parser.parse_function(DECODE_BOXES))
    return onnxruntime.InferenceSession(model.SerializeToString())


def test_the_server_agrees_with_onnx_runtime_at_every_size(monkeypatch):
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(SERVE / "operator"))
    runpy.run_path(str(SERVE / "make_detector.py"))
    atc = [sys.executable, "-m", "ge.pyatc", "--model=detector.onnx", "--output=detector"]
    subprocess.run(atc, check=True)
    client = runpy.run_path(str(SERVE / "client.py"))
    good = client["pictures"]() * 3
    bad = [np.zeros((8, 8, 3)), np.zeros((8, 8, 4), np.uint8), np.zeros((0, 8, 3), np.uint8)]
    images = bad + good
    serve = [sys.executable, SERVE / "server.py", "detector.om", "--port=0"]

    with subprocess.Popen([*serve, f"--requests={len(images)}"], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            assert url.startswith("http://127.0.0.1:")
            with ThreadPoolExecutor(8) as pool:
                answers = list(pool.map(lambda image: client["post"](url, image), images))
            assert server.wait(30) == 0
        finally:
            server.kill()

    assert [status for status, _ in answers] == [400] * len(bad) + [200] * len(good)
    assert "the model takes uint8" in answers[0][1]["error"]
    found, session = [answer["detections"] for _, answer in answers[len(bad) :]], oracle()
    assert len(found[0]) > 5 and found[-1] == []
    for image, detections in zip(good, found, strict=True):
        expected = session.run(None, {"image": image[np.newaxis]})
        for key, wanted in zip(("box", "class", "score"), expected, strict=True):
            actual = [detection[key] for detection in detections]
            np.testing.assert_allclose(np.ravel(actual), wanted.ravel(), rtol=1e-4, atol=1e-3)
