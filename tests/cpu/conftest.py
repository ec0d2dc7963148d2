import pytest

from ge_engine_cpu._assembly import row_chains
from ge_engine_cpu._engine import CpuEngine
from ge_engine_cpu._target import host_target
from tests.cpu.emulation import EMULATORS


@pytest.fixture(autouse=True)
def _check_memory(monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")


@pytest.fixture(params=["avx512", "avx2", "sse2", "neon"])
def target(request, monkeypatch):
    """The name of each target: narrower ones by switching features off, others in an emulator."""
    monkeypatch.delenv("GE_CPU_TARGET", raising=False)
    name = request.param
    if (name != "neon") == host_target().is_x86:
        monkeypatch.setenv("GE_CPU_TARGET", name)
    if host_target().name != name:
        emulator = EMULATORS.get(name)
        if emulator is None or not emulator.available:
            pytest.skip(f"this CPU lacks {name}, and no emulator for it is installed")
        monkeypatch.setattr(CpuEngine, "_target", lambda self: emulator.target)
        monkeypatch.setattr(CpuEngine, "load", emulator.load)
    return name


@pytest.fixture
def small_images(monkeypatch):
    """Let even these run in a `RowChain`."""
    for limit in ("_LEAST_BYTES", "_FEWEST_ROWS", "_NARROWEST"):
        monkeypatch.setattr(row_chains, limit, 2)
