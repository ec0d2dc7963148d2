import pytest

from ge_engine_cpu._engine import CpuEngine
from ge_engine_cpu._target import NEON, host_target
from tests.cpu import emulation


@pytest.fixture(autouse=True)
def _check_memory(monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")


@pytest.fixture(params=["avx512", "avx2", "sse2", "neon"])
def target(request, monkeypatch):
    """Each target that this machine can run: narrower ones by switching features off."""
    monkeypatch.delenv("GE_CPU_TARGET", raising=False)
    name, host = request.param, host_target()
    if name == "neon" and host.is_x86:
        if not emulation.AVAILABLE:
            pytest.skip(f"needs {', '.join(emulation.TOOLS)}")
        monkeypatch.setattr(CpuEngine, "_target", lambda self: NEON)
        monkeypatch.setattr(CpuEngine, "load", emulation.load)
    elif name == "neon" or host.is_x86:
        monkeypatch.setenv("GE_CPU_TARGET", name)
    if name != "neon" and host_target().name != name:
        pytest.skip(f"this CPU lacks {name}")
    return name
