"""The `sample` fixture: it compiles models with the pass that lies beside the test."""

import os
import runpy
import sysconfig
from collections import Counter

os.environ.update(ORT_DISABLE_TELEMETRY="1", CI="true")

import numpy as np
import onnxruntime
import pytest

from ge.compiler import compile
from ge.es import GraphBuilder
from ge.hooks import StageEnded
from ge.passes import load_pass_plugins
from ge.testing import fuzz_pass


class Sample:
    def __init__(self, folder):
        self._folder, self._rng = folder, np.random.default_rng(0)

    def arrays(self, *shapes):
        return [self._rng.standard_normal(shape, np.float32) for shape in shapes]

    def check_onnx(self):
        """Compare the sample's ONNX model with ONNX Runtime; give the operator counts."""
        runpy.run_path(str(self._folder / "data" / "gen_onnx.py"))
        counts, model = _compile("model.onnx")
        feeds = {i.name: (3 * self.arrays(i.shape)[0]).astype(i.dtype) for i in model.inputs}
        expected = onnxruntime.InferenceSession("model.onnx").run(None, feeds)
        for actual, wanted in zip(model.run(feeds), expected, strict=True):
            self.assert_close(actual, wanted)
        return counts

    def run(self, function, arrays, shapes=None):
        """Compile `function` of float inputs; give the operator counts and its result."""
        builder = GraphBuilder()
        shapes = shapes or [list(array.shape) for array in arrays]
        inputs = [builder.create_input(i, shape=shape) for i, shape in enumerate(shapes)]
        counts, model = _compile(builder.build_and_reset([function(*inputs)]))
        return counts, model.run(arrays)[0]

    def fuzz(self, *examples):
        """Check each rewrite on varied graphs, made from the pass's patterns and `examples`."""
        members = vars(load_pass_plugins()[0]).values()
        (cls,) = (member for member in members if hasattr(member, "__ge_pass_descriptor__"))
        fuzz_pass(cls, *examples, cases=60)

    @staticmethod
    def assert_close(actual, expected):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, strict=True)


def _compile(source):
    """The counts are taken once the samples have run, before the compiler's own optimisations."""
    counts = Counter()

    def observe(event):
        if isinstance(event, StageEnded) and event.name == "RunCustomPass_AfterInferShape":
            counts.update(node.type for node in event.graph.ops)

    return counts, compile(source, observers=[observe])


@pytest.fixture
def sample(request, tmp_path, monkeypatch):
    (source,) = request.path.parent.glob("*_pass.py")
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", str(source))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    return Sample(request.path.parent)
