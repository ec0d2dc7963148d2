import importlib
import os
import sys

import pytest

from ge.error import PluginError
from ge.hooks import load_paths
from tests.hooks.distributions import write


@pytest.fixture
def load(monkeypatch):
    def load(*entries, strict=False):
        monkeypatch.setenv("SOME_PATH", os.pathsep.join(map(str, entries)))
        return list(load_paths("SOME_PATH", "_test", strict=strict))

    return load


def test_a_folder_is_read_one_level_deep_by_name(load, tmp_path):
    for name in "b.py", "a.py", "_c.py", ".d.py", "e.txt", "deep/f.py", "ab_pack/__init__.py":
        write(tmp_path / name)
    assert [plugin.name for plugin in load(tmp_path)] == ["a", "ab_pack", "b"]


def test_a_file_runs_once_however_it_is_reached(load, tmp_path):
    file = write(tmp_path / "my plugin 插件.py", "open('runs', 'a').write('x')")
    (first,) = load("", file, tmp_path, file.name, "")
    (second,) = load(file)
    assert first.target is second.target
    assert first.target.__name__.startswith("_test_my_plugin_")
    assert (tmp_path / "runs").read_text() == "x"


def test_files_of_one_name_in_two_folders_are_two_modules(load, tmp_path):
    files = [write(tmp_path / folder / "p.py", f"where = {folder!r}") for folder in "xy"]
    assert [plugin.target.where for plugin in load(*files)] == ["x", "y"]


def test_a_module_that_the_program_imported_is_not_run_again(load, tmp_path, monkeypatch):
    file = write(tmp_path / "imported_first.py")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("imported_first")
    assert load(file)[0].target is module


def test_neighbours_and_relative_imports_work_only_while_loading(load, tmp_path):
    write(tmp_path / "_neighbour.py", "n = 1")
    write(tmp_path / "a.py", "from _neighbour import n")
    write(tmp_path / "b_pack/__init__.py", "from .inner import n")
    write(tmp_path / "b_pack/inner.py", "n = 2")
    before = list(sys.path)
    assert [plugin.target.n for plugin in load(tmp_path)] == [1, 2]
    assert sys.path == before


def test_a_package_does_not_displace_a_module_of_its_name(load, tmp_path):
    write(tmp_path / "os/__init__.py", "mine = True")
    assert load(tmp_path)[0].target.mine
    assert sys.modules["os"] is os


def test_other_entries_are_skipped_or_refused(load, tmp_path):
    library = write(tmp_path / "native.so")
    assert load("missing", library) == []
    with pytest.raises(FileNotFoundError, match=r"SOME_PATH.*missing"):
        load("missing", strict=True)
    with pytest.raises(ValueError, match=r"native\.so"):
        load(library, strict=True)


@pytest.mark.parametrize("fault", ["1 / 0", "raise SystemExit(3)", "def f(:"])
def test_a_failure_names_the_file_and_line_and_spares_the_others(load, tmp_path, fault):
    write(tmp_path / "a.py", f"\n{fault}")
    write(tmp_path / "b.py")
    broken, sound = load(tmp_path)
    assert sound.error is None
    with pytest.raises(PluginError, match=r"a\.py, line 2.*SOME_PATH"):
        broken.check()


def test_a_second_try_does_not_hide_the_first_error(load, tmp_path):
    file = write(tmp_path / "a.py", "open('registered', 'x').close()\n1 / 0")
    assert [load(file)[0].error.split(":")[0] for _ in range(2)] == ["ZeroDivisionError"] * 2


def test_a_mended_file_loads(load, tmp_path):
    file = write(tmp_path / "a.py", "1 / 0")
    assert load(file)[0].error
    assert load(write(file, "mended = True"))[0].target.mended
