import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Logs go under the home folder."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "home"
