"""Finding plugins through entry points."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from importlib_metadata import Distribution, EntryPoint, distributions

from ge.error import PluginError, describe_exception
from ge.hooks._provenance import in_plugin, noting_plugin_inputs
from ge.hooks._registries import Origin


@dataclass(frozen=True)
class Plugin:
    """An entry point or a file, loaded: `target` is what it names, or `error` says why not.

    `group` is the entry-point group, or the environment variable that leads to the file.
    """

    group: str
    name: str
    origin: Origin
    target: Any = None
    error: str | None = None

    def check(self) -> None:
        """Raise `PluginError`, with the cause and the way out, if it failed to load."""
        if self.error is None:
            return
        if self.origin.version:
            subject = f"plugin {self.name!r} of {self.origin}"
            remedy = f"or uninstall it, or leave it out with GE_DISABLE_PLUGINS={self.origin.name}"
        else:
            subject = f"plugin {self.origin}"
            remedy = f"it, or leave it out of {self.group} (a folder's `_*.py` files are skipped)"
        raise PluginError(f"{subject} failed to load: {self.error}. Mend {remedy}", code="E13029")


def load_entry_points(group: str) -> Iterator[Plugin]:
    """Import the members of a group that are not disabled, by distribution and then by name."""
    disabled = disabled_distributions()
    for origin, distribution in _distributions_with(group, tuple(sys.path)):
        if origin.name in disabled:
            continue
        try:
            entries = sorted(distribution.entry_points.select(group=group), key=lambda e: e.name)
        except (TypeError, ValueError) as error:
            problem = f"its entry_points.txt is malformed ({describe_exception(error)})"
            yield Plugin(group, "entry_points.txt", origin, error=problem)
            continue
        for entry in entries:
            try:
                with in_plugin(), noting_plugin_inputs():
                    plugin = Plugin(group, entry.name, origin, entry.load())
            except (Exception, SystemExit) as error:
                plugin = Plugin(group, entry.name, origin, error=describe_exception(error))
            yield plugin


def plugin_entry_points() -> list[tuple[Origin, EntryPoint]]:
    """Those of every group named `ge.*`, disabled ones too. Nothing is imported."""
    found = []
    for origin, distribution in _distributions_with("ge.", tuple(sys.path)):
        with contextlib.suppress(TypeError, ValueError):  # reported when loaded
            found += [(origin, e) for e in distribution.entry_points if e.group.startswith("ge.")]
    return found


def modules_being_imported(group: str) -> list[str]:
    """The group's modules, and their packages, whose import has begun, and has not ended."""
    names = _module_names(group, tuple(sys.path))
    specs = (getattr(sys.modules.get(name), "__spec__", None) for name in names)
    return [spec.name for spec in specs if spec and getattr(spec, "_initializing", False)]


@functools.lru_cache(maxsize=16)
def _module_names(group: str, search_path: tuple[str, ...]) -> list[str]:
    names = []
    for _, distribution in _distributions_with(group, search_path):
        with contextlib.suppress(TypeError, ValueError, AttributeError):  # reported when loaded
            names += [entry.module for entry in distribution.entry_points.select(group=group)]
    # A module's packages are imported on the way to it.
    return sorted({n.rsplit(".", depth)[0] for n in names for depth in range(n.count(".") + 1)})


@functools.lru_cache(maxsize=16)
def _distributions_with(
    group: str, search_path: tuple[str, ...]
) -> list[tuple[Origin, Distribution]]:
    """Those with a group that starts with `group`, by name.

    Only these are parsed, so a fault in another package's metadata is harmless.
    """
    found: dict[str, tuple[Origin, Distribution]] = {}
    for distribution, text in _entry_point_files(search_path):
        if f"[{group}" in text and (name := _canonical(_field(distribution, "Name"))):
            origin = Origin(name, _field(distribution, "Version") or "0")
            found.setdefault(name, (origin, distribution))
    return [found[name] for name in sorted(found)]


def _field(distribution: Distribution, name: str) -> str:
    """`Distribution.metadata` would import `email`, which adds 20 ms to the start of a process."""
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    line = re.search(rf"(?im)^{name}:(.*)", text)
    return line[1].strip() if line else ""


@functools.lru_cache(maxsize=4)
def _entry_point_files(search_path: tuple[str, ...]) -> list[tuple[Distribution, str]]:
    files: list[Any] = []
    for distribution in distributions():
        with contextlib.suppress(OSError, UnicodeError):
            files.append((distribution, distribution.read_text("entry_points.txt") or ""))
    return files


def disabled_distributions() -> frozenset[str]:
    names = os.environ.get("GE_DISABLE_PLUGINS", "").split(",")
    return frozenset(_canonical(name.strip()) for name in names)


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()
