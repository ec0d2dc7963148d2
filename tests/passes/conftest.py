import pytest

from ge.passes import clear_registered_passes


@pytest.fixture(autouse=True)
def _no_registered_passes(monkeypatch):
    monkeypatch.delenv("ASCEND_GE_PY_PASS_PATH", raising=False)
    clear_registered_passes()
    yield
    clear_registered_passes()
