"""The installed scripts, in the surroundings that people run them in."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.atc.running import node, save_model

COMPILE = ["--model=model.onnx", "--output=model", "--engine=host"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals, pipes or a pseudo-terminal")
WAITING_PASS = """
import time
from ge.passes import FusionBasePass, PassStage, register_fusion_pass

@register_fusion_pass(name="Waits", stage=PassStage.BEFORE_INFER_SHAPE)
class Waits(FusionBasePass):
    def run(self, graph, context):
        print("waiting", flush=True)
        time.sleep({seconds})
"""


@pytest.fixture(autouse=True)
def model():
    save_model([node("Neg", "输入", "y")], {"输入": [2]}, ["y"])


def start(script, *args, stdout=subprocess.PIPE, **variables):
    command = (
        [sys.executable, "-m", script]
        if "." in script
        else [Path(sysconfig.get_path("scripts"), script)]
    )
    return subprocess.Popen(
        [*command, *args],
        env={**os.environ, **variables},
        stdout=stdout,
        stderr=subprocess.PIPE,
        # A test run in the background passes on an ignored SIGINT.
        preexec_fn=None
        if os.name == "nt"
        else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process):
    out, err = process.communicate(timeout=120)
    return process.returncode, out, err


def with_waiting_pass(seconds):
    Path("waits.py").write_text(WAITING_PASS.format(seconds=seconds))
    return {"ASCEND_GE_PY_PASS_PATH": "waits.py"}


@pytest.mark.parametrize(
    "script, name", [("atc", b"atc"), ("pyatc", b"pyatc"), ("ge.pyatc", b"pyatc")]
)
def test_the_three_ways_to_start_atc(script, name):
    status, out, _ = finish(start(script, "--help"))
    assert (status, out.splitlines()[1]) == (0, b"usage: " + name + b" <args>")


def test_a_console_that_cannot_show_a_name():
    for command in (["atc", *COMPILE], ["ge", "run", "model.om"]):
        status, out, err = finish(start(*command, PYTHONIOENCODING="ascii"))
        assert (status, err) == (0, b"") and rb"\u8f93\u5165" in out


@posix_only
def test_a_reader_that_leaves_costs_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    for command in (["atc", *COMPILE], ["ge", "inspect", "model.om"]):
        assert finish(start(*command, stdout=writer, **with_waiting_pass(0))) == (0, None, b"")
    os.close(writer)


@posix_only
def test_ctrl_c():
    process = start("atc", *COMPILE, **with_waiting_pass(60))
    assert b"waiting\n" in iter(process.stdout.readline, b"")
    process.send_signal(signal.SIGINT)
    status, out, err = finish(process)
    assert (status, err, b"interrupted" in out) == (130, b"", True)
    assert not Path("model.om").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs files that have no name")
def test_a_kill_while_writing_leaves_the_old_model_and_nothing_else():
    Path("model.om").write_bytes(b"old")
    before = set(Path().iterdir())
    script = (
        "import os, ge.pyatc\n"
        "os.fsync = lambda descriptor: os.kill(os.getpid(), 9)\n"
        "ge.pyatc.main()"
    )
    command = [sys.executable, "-c", script, *COMPILE, "--export_compile_stat=0"]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert (set(Path().iterdir()), Path("model.om").read_bytes()) == (before, b"old")


@posix_only
def test_a_terminal_shows_progress():
    screen, terminal = os.openpty()
    process = start("atc", *COMPILE, stdout=terminal, TERM="xterm", **with_waiting_pass(0.3))
    shown = b""
    while b"ATC run " not in shown:
        shown += os.read(screen, 4096)
    assert finish(process) == (0, None, b"")
    assert b"Running Waits" in shown and b"waiting" in shown
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("script", ["atc", "ge"])
def test_another_ge_on_the_path_is_named(tmp_path, script):
    other = tmp_path / "toolkit" / "ge"
    other.mkdir(parents=True)
    (other / "__init__.py").write_text("raise ImportError('libge.so')")
    status, _, err = finish(start(script, "--help", PYTHONPATH=str(other.parent)))
    assert status == 1 and f"Take {other.parent} out of PYTHONPATH" in err.decode()
    assert b"Traceback" not in err


def test_the_narrow_types_load_only_when_one_is_named():
    source = """
import sys, ge.pyatc, ge.graph as g
assert g.Tensor([1.0]).data_type == 0 and "ml_dtypes" not in sys.modules
print(g.dtype_named("uint4"), g.to_dtype(g.DataType.DT_BF16))
"""
    assert subprocess.check_output([sys.executable, "-c", source]).split() == [
        b"uint4",
        b"bfloat16",
    ]
