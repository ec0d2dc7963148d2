"""The code that a compilation may run, identified without importing it."""

import contextlib
import functools
import importlib.util
import os
import site
import sys
import sysconfig
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from ge.compiler._cache.digests import Uncacheable
from ge.hooks._discovery import disabled_distributions, plugin_entry_points
from ge.hooks._paths import listed_plugins, loaded_plugins
from ge.hooks._provenance import STARTED_NS, Stamp, stamp

SEARCH_PATHS = ("ASCEND_GE_PY_PASS_PATH", "ASCEND_CUSTOM_OPP_PATH")

_first_seen: dict[str, tuple[Stamp, str]] = {}


def plugin_files() -> list[str]:
    """The files of each plugin's top-level package, and of the plugins on the search paths."""
    disabled, packages = disabled_distributions(), set()
    for origin, entry in plugin_entry_points():
        # What a plugin has registered may outlast its being disabled.
        if origin.name not in disabled or entry.module in sys.modules:
            packages.add(entry.module.partition(".")[0])
    roots = {root for package in packages for root in _locations(package)}
    roots |= {str(path) for variable in SEARCH_PATHS for path in listed_plugins(variable)}
    roots |= {str(path) for path in loaded_plugins()}
    return sorted({file for root in roots for file in _files_under(root)})


def are_installed(files: Collection[str]) -> bool:
    """Whether all are in pip's folders: none is on a search path, or installed in place."""
    return all(path.startswith(_installed_folders()) for path in files)


def local_modules(known: Collection[str]) -> set[str]:
    """The imported modules that pip did not install, if some plugin is like that too.

    Such a plugin may use any of them, and they have no version that would show a change.
    """
    if are_installed(known):
        return set()
    modules = _module_files() - {_file_of(sys.modules.get("__main__"))}
    local = {path for path in modules if not path.startswith(_installed_folders())}
    return {path for path in local.difference(known) if path.endswith(".py")}


def installed_distributions() -> list[tuple[str, str]]:
    """Each one's name and version, and the digest of pip's list of its files and their hashes."""
    found = set()
    for folder in sys.path:
        with contextlib.suppress(OSError):
            for name in os.listdir(folder or "."):  # noqa: PTH208 (thousands of names)
                if name.endswith((".dist-info", ".egg-info")):
                    found.add((name, _digest(Path(folder, name, "RECORD"))))
    return sorted(found)


def code_digest(path: str) -> str:
    """Raises `Uncacheable` if this process may be running an older version of the file."""
    now = stamp(path)
    if path not in _first_seen:
        is_new = any(STARTED_NS < moment <= time.time_ns() for moment in (now or ())[1:])
        if is_new and path in _module_files():
            raise Uncacheable(f"{path} may have changed since it was imported")
        _first_seen[path] = now, _digest(path)
    before, digest = _first_seen[path]
    if now != before and _digest(path) != digest:
        raise Uncacheable(f"{path} has changed while this process ran")
    return digest


def _digest(path: str | Path) -> str:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (hundreds of files)
            return xxh3_128_hexdigest(file.read())
    except OSError:
        return ""


def _locations(package: str) -> list[str]:
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        spec = None
    if spec is not None and spec.submodule_search_locations is not None:
        found = list(spec.submodule_search_locations)
    else:
        found = [spec.origin] if spec is not None and spec.origin else []
    if not found or not all(Path(location).exists() for location in found):
        raise Uncacheable(f"the plugin {package} is not in plain files")
    return found


def _files_under(root: str) -> Iterator[str]:
    if Path(root).is_file():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != "__pycache__" and name[0] != "."]
        yield from (folder + os.sep + name for name in names if name[0] != ".")


def _module_files() -> set[str]:
    return set(filter(None, map(_file_of, list(sys.modules.values()))))


def _file_of(module: object) -> str:
    file = getattr(module, "__dict__", {}).get("__file__")  # `getattr` would wake a lazy module
    return file if isinstance(file, str) else ""


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return tuple(folder + os.sep for folder in folders)
