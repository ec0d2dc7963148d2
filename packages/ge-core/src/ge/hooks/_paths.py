"""Finding plugins through an environment variable that lists Python files and folders."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from ge.error import describe_exception
from ge.files import user_path
from ge.hooks._discovery import Plugin
from ge.hooks._provenance import add_audit_hook, in_plugin, noting_plugin_inputs
from ge.hooks._registries import Origin

_loaded: dict[Path, ModuleType] = {}
# A file that failed is tried again, but may then trip over what its first half registered.
_errors: dict[tuple[Path, int], str] = {}
_lock = threading.RLock()


def load_paths(variable: str, prefix: str, *, strict: bool = False) -> Iterator[Plugin]:
    """Import what the environment variable lists, as modules named `<prefix>_<stem>_<hash>`.

    An entry is a `.py` file, or a folder whose `.py` files and packages are taken, by name, unless
    they start with `_`. Each file runs once in a process, however often and by whom it is reached.
    Any other entry is skipped; with `strict` it raises `FileNotFoundError` or `ValueError`.
    """
    for path in listed_plugins(variable, strict=strict):
        try:
            with _lock:
                plugin = Plugin(variable, path.stem, Origin(str(path)), _load(path, prefix))
        except (Exception, SystemExit) as error:
            version = path, _source_of(path).stat().st_mtime_ns
            first_error = _errors.setdefault(version, describe_exception(error))
            plugin = Plugin(variable, path.stem, Origin(str(path)), error=first_error)
        yield plugin


def listed_plugins(variable: str, *, strict: bool = False) -> list[Path]:
    """The files and packages that `load_paths` would import."""
    entries = [entry for entry in os.environ.get(variable, "").split(os.pathsep) if entry.strip()]
    found = [path for entry in entries for path in _members(user_path(entry), variable, strict)]
    return [*dict.fromkeys(path.resolve() for path in found)]


def loaded_plugins() -> list[Path]:
    """The files that `load_paths` has imported so far."""
    return list(_loaded)


def _members(entry: Path, variable: str, strict: bool) -> list[Path]:
    if entry.is_dir():
        return [
            path
            for path in sorted(entry.iterdir(), key=lambda path: path.name)
            if not path.name.startswith(("_", "."))
            and (_is_source(path) or _is_source(path / "__init__.py"))
        ]
    if _is_source(entry):
        return [entry]
    if strict and not entry.exists():
        raise FileNotFoundError(f"{variable} names {str(entry)!r}, which does not exist")
    if strict:
        raise ValueError(f"{variable} names {str(entry)!r}, which is no .py file and no folder")
    return []


def _is_source(path: Path) -> bool:
    return path.suffix == ".py" and path.is_file()


def _source_of(path: Path) -> Path:
    return path / "__init__.py" if path.is_dir() else path


def _load(path: Path, prefix: str) -> ModuleType:
    source = _source_of(path)
    if source not in _loaded:
        digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
        name = "_".join([prefix, re.sub(r"\W", "_", path.stem), digest])
        if path.is_dir() and path.name.isidentifier() and path.name not in sys.modules:
            name = path.name  # its modules may import one another by this name
        _loaded[source] = _imported_already(source) or _execute(source, name, path.parent)
    return _loaded[source]


def _imported_already(source: Path) -> ModuleType | None:
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")  # lazy modules must stay asleep
        if isinstance(file, str) and file.endswith(source.name) and Path(file).resolve() == source:
            return module
    return None


def _execute(source: Path, name: str, folder: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, source)
    assert spec is not None and spec.loader is not None  # `source` ends in .py
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(folder))
    add_audit_hook()
    try:
        with in_plugin(), noting_plugin_inputs():
            spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    finally:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
    return module
