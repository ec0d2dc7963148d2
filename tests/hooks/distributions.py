"""Throwaway distributions and plugin files."""

import itertools
import sys
import textwrap

import pytest

_numbers = itertools.count()


def write(path, source=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    return path


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a one-module distribution on `sys.path`, as pip would; give the module's name."""
    modules = []

    def install(name, group, source, entry="main", target="", version="1.2"):
        module = f"{name.replace('-', '_')}_{next(_numbers)}"
        site = tmp_path / f"site_{module}"
        info = site / f"{name.replace('-', '_')}-{version}.dist-info"
        write(site / f"{module}.py", source)
        write(info / "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        write(info / "entry_points.txt", f"[{group}]\n{entry} = {module}{target}\n")
        monkeypatch.syspath_prepend(site)
        modules.append(module)
        return module

    yield install
    for module in modules:
        sys.modules.pop(module, None)
