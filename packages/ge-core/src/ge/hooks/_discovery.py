"""Finding plugins through entry points, and calling their hooks in a fixed order."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import importlib_metadata
import pluggy

from ge.error import GeError, PluginError
from ge.hooks import _specs
from ge.hooks._registries import Origin
from ge.hooks._tracebacks import describe_exception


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
    disabled = _disabled()
    found = [
        (Origin(_canonical(entry.dist.name), entry.dist.version), entry)
        for entry in _entry_points(tuple(sys.path)).select(group=group)
        if entry.dist is not None
    ]
    for origin, entry in sorted(found, key=lambda pair: (pair[0].name, pair[1].name)):
        if origin.name in disabled:
            continue
        try:
            plugin = Plugin(group, entry.name, origin, entry.load())
        except (Exception, SystemExit) as error:
            plugin = Plugin(group, entry.name, origin, error=describe_exception(error))
        yield plugin


class Plugins:
    """The modules of the group `ge.plugins`."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("ge")
        self._manager.add_hookspecs(_specs)
        self.members = [self._register(plugin) for plugin in load_entry_points("ge.plugins")]

    def check(self) -> None:
        """Raise `PluginError` if any failed to load."""
        for plugin in self.members:
            plugin.check()

    def collect(self, hook: str, registry: Any = None) -> None:
        """Call a registration hook of each plugin, telling `registry` whose turn it is."""
        for plugin, call in self._implementations(hook):
            if registry is not None:
                registry.origin = plugin.origin
            try:
                call(registry=registry)
            except Exception as error:
                failed = replace(plugin, error=f"in {hook}, {describe_exception(error)}")
                if registry is not None and registry.failures is not None:
                    registry.report(failed)
                elif isinstance(error, GeError):
                    raise
                else:
                    failed.check()

    def results(self, hook: str, **arguments: Any) -> Iterator[Any]:
        """Call each plugin in turn, as far as the caller reads, and give what is not None."""
        for _, call in self._implementations(hook):
            if (result := call(**arguments)) is not None:
                yield result

    def first(self, hook: str, **arguments: Any) -> Any:
        return next(self.results(hook, **arguments), None)

    def _register(self, plugin: Plugin) -> Plugin:
        if plugin.error is not None:
            return plugin
        try:
            self._manager.register(plugin.target, f"{plugin.origin.name}:{plugin.name}")
            self._manager.check_pending()
        except (pluggy.PluginValidationError, ValueError) as error:
            self._manager.unregister(name=f"{plugin.origin.name}:{plugin.name}")
            return replace(plugin, error=str(error))
        return plugin

    def _implementations(self, hook: str) -> Iterator[tuple[Plugin, Any]]:
        """pluggy would call the last plugin first; `tryfirst` and `trylast` still count."""
        by_target = {id(plugin.target): plugin for plugin in self.members}
        position = {target: number for number, target in enumerate(by_target)}
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        implementations.sort(key=lambda i: (i.trylast - i.tryfirst, position[id(i.plugin)]))
        for found in implementations:
            yield by_target[id(found.plugin)], functools.partial(_call, found)


def plugins() -> Plugins:
    """The plugins installed now, less those in `GE_DISABLE_PLUGINS`."""
    return _plugins(_disabled(), tuple(sys.path))


def _call(implementation: pluggy.HookImpl, **arguments: Any) -> Any:
    return implementation.function(*(arguments[name] for name in implementation.argnames))


@functools.lru_cache(maxsize=4)
def _plugins(disabled: frozenset[str], search_path: tuple[str, ...]) -> Plugins:
    return Plugins()


@functools.lru_cache(maxsize=4)
def _entry_points(search_path: tuple[str, ...]) -> importlib_metadata.EntryPoints:
    return importlib_metadata.entry_points()


def _disabled() -> frozenset[str]:
    names = os.environ.get("GE_DISABLE_PLUGINS", "").split(",")
    return frozenset(_canonical(name.strip()) for name in names)


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()
