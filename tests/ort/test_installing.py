"""`import onnxruntime` gives ge_ort."""

import subprocess
import sys
from pathlib import Path

import pytest

import ge_ort
from tests.hooks.distributions import write

SCRIPT = """
    import importlib.metadata, importlib.util, multiprocessing, sys

    import onnxruntime
    from onnxruntime.capi._pybind_state import InvalidArgument, SessionOptions
    from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail
    from onnxruntime.datasets import get_example  # one of the real package's tools
    import neighbour

    def name():
        return onnxruntime.__name__

    if __name__ == "__main__":
        assert importlib.util.find_spec("onnxruntime")
        assert InferenceSession is onnxruntime.InferenceSession
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(name(), pool.apply(name), importlib.metadata.version("onnxruntime"))
        print(*sys.argv[1:])
        sys.exit(3)
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_a_script_and_its_children_get_it():
    write(Path("app/main.py"), SCRIPT), write(Path("app/neighbour.py"))
    done = python("-m", "ge_ort", "app/main.py", "-m", "--help")
    assert done.stdout.split() == ["ge_ort", "ge_ort", ge_ort.__version__, "-m", "--help"]
    assert (done.returncode, done.stderr) == (3, "")


def test_a_module_gets_it():
    write(Path("tool.py"), "import sys, onnxruntime; print(onnxruntime.__name__, sys.argv[1])")
    assert python("-m", "ge_ort", "-m", "tool", "-x").stdout == "ge_ort -x\n"


@pytest.mark.parametrize("arguments", [["absent.py"], ["-m", "absent"]])
def test_an_absent_program_is_named(arguments):
    done = python("-m", "ge_ort", *arguments)
    assert (done.returncode, "'absent" in done.stderr, "Traceback" in done.stderr) == (2, 1, 0)


def test_installing_too_late_warns():
    done = python("-c", "import onnxruntime, ge_ort; ge_ort.install(); ge_ort.install()")
    assert done.stderr.count("imported before ge_ort.install()") == 1


def test_importing_it_leaves_the_slow_libraries_alone():
    modules = python("-c", "import sys, ge_ort; print(*sys.modules)").stdout.split()
    assert "ge_ort" in modules
    assert not {"ml_dtypes", "onnx", "ge.passes"} & set(modules)
