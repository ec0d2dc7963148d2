import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

from ge.compiler import compile
from ge.error import GeError, GeWarning, PluginError
from ge.es import GraphBuilder, custom
from ge.ge_global import GeApi
from ge.runtime import load

MODEL = """<ir_version: 8, opset_import: ["soft_clip": 1]>
g (float[3] x) => (float[3] y) { y = soft_clip.SoftClip<gain = 2.0>(x) }"""
RUN = """import sys, numpy, ge.runtime
numpy.save("y.npy", ge.runtime.load("model.om").run([[0.0, 1.0, 2.0]])[0])
assert "onnx" not in sys.modules"""


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    python("-m", "ge.cli", "new", "custom-op", "soft-clip", cwd=folder)
    return folder / "soft-clip"


def test_a_new_project_passes_its_own_tests(project):
    python("-m", "pytest", "-q", cwd=project)


def test_an_installed_operator_serves_atc_and_the_om_and_is_missed_without(project):
    metadata = Path("site/soft_clip-0.1.0.dist-info")
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: soft-clip\nVersion: 0.1.0\n")
    groups = tomllib.loads((project / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = (f"[{group}]\n{k} = {v}\n" for group in groups for k, v in groups[group].items())
    (metadata / "entry_points.txt").write_text("".join(lines))
    installed = {"PYTHONPATH": os.pathsep.join(["site", str(project / "src")])}
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")

    python("-m", "ge.pyatc", "--model=model.onnx", "--output=model", **installed)

    for environment in (installed, {"ASCEND_CUSTOM_OPP_PATH": f"{project / 'src'}{os.pathsep}"}):
        python("-c", RUN, **environment)
        np.testing.assert_allclose(np.load("y.npy"), 2 * np.tanh([0, 1, 2]), rtol=1e-6)
    with pytest.raises(GeError, match=r"model.om.*no operator 'SoftClip' is installed"):
        load("model.om")


@pytest.fixture
def on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", os.pathsep.join(["absent", str(tmp_path)]))
    yield (tmp_path / "mine.py").write_text
    GeApi.ge_finalize()


def identity():
    builder = GraphBuilder()
    return builder.build_and_reset([builder.create_input(0)])


def test_the_path_is_read_at_initialisation(project, on_path):
    on_path((project / "src/soft_clip/__init__.py").read_text())
    assert not hasattr(custom, "SoftClip")
    GeApi.ge_initialize({"ge.graphRunMode": "0"})
    assert hasattr(custom, "SoftClip")


def test_a_broken_file_is_named_and_stops_compilation(on_path):
    on_path("1 / 0")
    with pytest.warns(GeWarning, match="ZeroDivisionError"):
        GeApi.ge_initialize({"ge.graphRunMode": "0"})
    with pytest.raises(PluginError, match=r"mine.py, line 1"):
        compile(identity())


def test_a_kernel_without_a_prototype_stops_compilation(on_path):
    on_path(
        "from ge.custom_op import register_op_impl\n"
        "@register_op_impl(op_type='Orphan')\n"
        "class Kernel:\n"
        "    def execute(self, x): ...\n"
    )
    with pytest.raises(RuntimeError, match=r"mine.py has no prototype"):
        compile(identity())
