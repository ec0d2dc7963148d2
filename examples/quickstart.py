"""Compile an ONNX model with atc, run it as native code, and check it against the host engine.

python examples/quickstart.py               a small CNN, built here
python examples/quickstart.py MODEL.onnx    yours; further arguments go to atc
"""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import ge.compiler
import ge.runtime
from ge.samples import sample_inputs

SMALL_CNN = """
<ir_version: 8, opset_import: ["" : 17]>
cnn (float[1, 3, 64, 64] image) => (float[1, 10] classes)
<float half = {0.5}, float one = {1.0}, float root2 = {1.4142135}>
{
    a = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (image, stem)
    b = BatchNormalization (a, scale, offset, mean, variance)
    c = Relu (b)
    d = Conv <pads = [1, 1, 1, 1], group = 32> (c, depthwise)
    e = Conv (d, pointwise)
    f = BatchNormalization (e, scale, offset, mean, variance)
    g = Add (f, c)
    scaled = Div (g, root2)
    erf = Erf (scaled)
    gate = Add (erf, one)
    gated = Mul (g, gate)
    gelu = Mul (gated, half)
    pooled = GlobalAveragePool (gelu)
    features = Flatten (pooled)
    logits = Gemm (features, head)
    classes = Softmax (logits)
}
"""


def write_small_cnn(path: Path) -> None:
    model, rng = onnx.parser.parse_model(SMALL_CNN), np.random.default_rng(0)
    shapes = {
        "stem": (32, 3, 3, 3),
        "depthwise": (32, 1, 3, 3),
        "pointwise": (32, 32, 1, 1),
        "head": (32, 10),
    }
    weights = {name: rng.normal(0, 0.2, shape) for name, shape in shapes.items()}
    weights |= {name: rng.uniform(0.5, 1, 32) for name in ("scale", "offset", "mean", "variance")}
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array.astype("f4"), name))
    onnx.save(model, path)


def relative_error(got: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference, as a share of the largest expected magnitude."""
    if got.shape != expected.shape or got.dtype.kind == "O":
        return 0.0 if np.array_equal(got, expected) else np.inf
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    differs = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-30)
    return (
        np.nan_to_num(np.abs(got[differs] - expected[differs]), nan=np.inf).max(initial=0) / scale
    )


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "cnn.onnx"), Path(folder, "model")
        if arguments:
            source = Path(arguments[0])
        else:
            write_small_cnn(source)

        atc = [sys.executable, "-m", "ge.pyatc"]  # the same as the command `atc`
        flags = [f"--model={source}", "--framework=5", f"--output={output}", *arguments[1:]]
        if subprocess.run([*atc, *flags, "--export_compile_stat=0"]).returncode:
            return 1
        model = ge.runtime.load(f"{output}.om")
        # The check shares nothing with what it checks: no fusion, and NumPy for every operator.
        plain = {**model.options, "ge.engine": "host", "ge.oo.level": "O1"}
        reference = ge.compiler.compile(source, plain)

    inputs = sample_inputs(model.graph)
    error = max(map(relative_error, model.run(inputs), reference.run(inputs)))
    seconds = min(timeit.repeat(lambda: model.run(inputs), number=1, repeat=10))
    fusions = ", ".join(f"{name} x{count}" for name, count in model.facts["fusions"].items())
    print(f"\nInputs:  {', '.join(f'{name} {list(x.shape)}' for name, x in inputs.items())}")
    print(f"Fused:   {fusions or 'nothing by passes'}")
    print(f"Time:    {seconds * 1e3:.3f} ms a run, on {model.threads} thread(s)")
    print(f"Checked: {'matches' if error < 1e-4 else 'DIFFERS from'} the host engine", end=" ")
    print(f"(largest error {error:.1e} of the largest value)")
    return 0 if error < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
