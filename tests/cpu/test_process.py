"""What native code owes the process that it runs in."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import ge.compiler
import ge.runtime
from ge.es import all as es
from ge_engine_cpu._execution import runner
from tests.cpu.harness import build, const, sample

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own interfaces")


def products(x):
    weights = const(x, sample((64, 64)) / 8)
    for _ in range(3):
        x = es.Tanh(es.MatMul(x, weights))
    return x


@pytest.fixture
def image():
    return ge.compiler.compile(build(products, [sample((9, 64))], dynamic=[(0,)])).to_bytes()


def run_script(script, image):
    Path("m.om").write_bytes(image)
    preamble = "import numpy as np, ge.runtime\n"
    command = [sys.executable, "-c", preamble + textwrap.dedent(script)]
    subprocess.run(command, check=True, timeout=300)


@linux_only
def test_thread_counts_share_their_workers(image, monkeypatch):
    monkeypatch.delenv("GE_CHECK_MEMORY")
    script = """
        import os
        model, x = ge.runtime.load("m.om", threads=1), np.random.rand(5000, 64).astype("f4")
        (expected,), before = model.run([x]), len(os.listdir("/proc/self/task"))
        for threads in [*range(1, 17), *range(16, 0, -3), 2, 16]:
            model.threads = threads
            assert np.array_equal(model.run([x])[0], expected)
        assert len(os.listdir("/proc/self/task")) - before == 15
    """
    run_script(script, image)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_run_returns_to_python_within_its_steps(image, monkeypatch, threads):
    """Python runs its signal handlers between native calls, and so hears Ctrl-C."""
    monkeypatch.delenv("GE_CHECK_MEMORY")
    x, calls = sample((20_000, 64)), []
    model = ge.runtime.load(image, threads=threads)
    driver = runner.driver(b"")
    run = driver.run
    monkeypatch.setattr(driver, "run", lambda *arguments: calls.append(run(*arguments)))
    expected = model.run([x])
    assert len(calls) == 1
    monkeypatch.setattr(runner, "_CYCLES_PER_CALL", 300_000)
    np.testing.assert_array_equal(ge.runtime.load(image, threads=threads).run([x]), expected)
    assert len(calls) > 12


@linux_only
def test_code_loads_where_free_pages_are_gigabytes_apart(image):
    script = """
        import mmap
        x, kept = np.ones((2, 64), "f4"), []
        (expected,) = ge.runtime.load("m.om").run([x])
        address = lambda page: np.frombuffer(page, "u1").ctypes.data
        from ge_engine_cpu._execution.library import shared_library
        for _ in range(5):
            large, pages = np.empty(3 << 30, "u1"), [mmap.mmap(-1, mmap.PAGESIZE)]
            while address(pages[-1]) > large.ctypes.data:
                pages.append(mmap.mmap(-1, mmap.PAGESIZE))
            pages.pop(0).close()  # the only free page above the large array
            shared_library.cache_clear()
            kept += [large, pages, ge.runtime.load("m.om")]
            assert np.array_equal(kept[-1].run([x])[0], expected)
    """
    run_script(script, image)
