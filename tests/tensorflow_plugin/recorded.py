"""Graphs that TensorFlow wrote, with its results, so that tests need no TensorFlow."""

import functools
import io
import tarfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

FILE = Path(__file__).parents[1] / "data" / "tensorflow-cases.tar.xz"


class Recording(NamedTuple):
    graph: bytes
    inputs: dict
    outputs: dict

    def options(self, fixed_shapes=True):
        sizes = {name: ",".join(map(str, x.shape)) for name, x in self.inputs.items()}
        shapes = ";".join(f"{name}:{shape}" for name, shape in sizes.items() if fixed_shapes)
        return {"input_shape": shapes, "ge.outNodes": ";".join(self.outputs)}

    def run(self, model):
        return model.run({name.removesuffix(":0"): x for name, x in self.inputs.items()})

    def check(self, results):
        for (name, expected), found in zip(self.outputs.items(), results, strict=True):
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
            if expected.dtype.kind == "f":
                rtol, atol = (1e-2, 1e-3) if expected.dtype == np.float16 else (1e-4, 1e-5)
                np.testing.assert_allclose(found, expected, rtol, atol, err_msg=name)
            else:
                np.testing.assert_array_equal(found, expected, err_msg=name)


def recording(graph, data):
    """From the bytes of `model.pb` and of `data.npz`, whose keys are `in:X` and `out:Y`."""
    with np.load(io.BytesIO(data)) as arrays:
        inputs = {key[3:]: arrays[key] for key in arrays if key.startswith("in:")}
        outputs = {key[4:]: arrays[key] for key in arrays if key.startswith("out:")}
    return Recording(graph, inputs, outputs)


@functools.cache
def load_recordings():
    with tarfile.open(FILE) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    names = (name.removesuffix("/model.pb") for name in files if name.endswith("/model.pb"))
    return {name: recording(files[f"{name}/model.pb"], files[f"{name}/data.npz"]) for name in names}


def save_recordings(recordings):
    with tarfile.open(FILE, "w:xz") as archive:
        for name, (graph, inputs, outputs) in recordings.items():
            arrays = {f"in:{key}": x for key, x in inputs.items()}
            arrays |= {f"out:{key}": y for key, y in outputs.items()}
            np.savez(data := io.BytesIO(), **arrays)
            for file, content in (("model.pb", graph), ("data.npz", data.getvalue())):
                member = tarfile.TarInfo(f"{name}/{file}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
