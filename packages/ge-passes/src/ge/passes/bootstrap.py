"""Finding passes: in the files that `ASCEND_GE_PY_PASS_PATH` lists, then in installed packages."""

from __future__ import annotations

import functools
import importlib
import itertools
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any

from ge import hooks
from ge.error import PluginError
from ge.hooks import Origin, PassRegistry, Plugin
from ge.passes.registry import (
    PassDescriptor,
    add_descriptor,
    declared,
    dormant,
    get_registered_passes,
    origin_of,
    origins,
)

__all__ = ["get_registered_passes", "load_pass_plugins"]

_VARIABLE, _GROUP = "ASCEND_GE_PY_PASS_PATH", "ge.passes.plugins"

# What importing each plugin registered. A module runs only once, so this is how its passes come
# back after `clear_registered_passes`, and how they stay out once it is no longer listed.
_brought: dict[Origin, dict[str, PassDescriptor]] = {}
_lock = threading.RLock()


def load_pass_plugins() -> list[ModuleType]:
    """Import every pass plugin that is listed or installed now. Each compilation does this."""
    return [plugin.target for plugin in _load(Plugin.check, strict=True)]


def offer_passes(registry: PassRegistry) -> None:
    """Add the passes of the present plugins, and those that the program registered itself."""
    with _lock:
        try:
            _load(registry.report, strict=True)
        except (OSError, ValueError) as error:
            if registry.failures is None:
                raise PluginError(str(error), code="E13029") from error
            registry.report(Plugin(_VARIABLE, _VARIABLE, Origin(_VARIABLE), error=str(error)))
            _load(registry.report, strict=False)
        active = [found for found in get_registered_passes() if found.cls not in dormant]
    for found in active:
        origin = origin_of(found.cls)
        try:
            registry.add(found.cls, origin)
        except PluginError as error:
            if registry.failures is None:
                raise
            registry.report(Plugin(_GROUP, found.pass_name, origin, error=str(error)))


def _load(report: Callable[[Plugin], None], strict: bool) -> list[Plugin]:
    files = hooks.load_paths(_VARIABLE, "_ge_py_pass", strict=strict)
    installed = map(_resolved, hooks.load_entry_points(_GROUP))
    loaded = []
    with _lock:
        dormant.update(found.cls for brought in _brought.values() for found in brought.values())
        for plugin, registered in _with_registrations(itertools.chain(files, installed)):
            brought = _brought.setdefault(plugin.origin, {})
            brought.update((found.pass_name, found) for found in registered)
            if plugin.error is None:
                plugin = _adopt(plugin, brought)
            if plugin.error is not None:
                dormant.update(found.cls for found in brought.values())
            report(plugin)
            if plugin.error is None:
                loaded.append(plugin)
    return loaded


def _with_registrations(plugins: Iterator[Plugin]) -> Iterator[tuple[Plugin, list[PassDescriptor]]]:
    """Each plugin is imported as it is drawn, so what is new by then is its doing."""
    while True:
        known = {found.cls for found in get_registered_passes()}
        if (plugin := next(plugins, None)) is None:
            return
        yield plugin, [found for found in get_registered_passes() if found.cls not in known]


def _adopt(plugin: Plugin, brought: dict[str, PassDescriptor]) -> Plugin:
    """Credit `plugin` with its passes, those too that the program imported before discovery."""
    module = getattr(plugin.target, "__name__", "")
    registered = {found.descriptor_key for found in get_registered_passes()}
    for key, found in declared.items():
        if f"{found.module_name}.".startswith(f"{module}."):
            origins.setdefault(found.cls, plugin.origin)
            dormant.discard(found.cls)  # it may have come by another route before
            if key not in registered:
                brought.setdefault(found.pass_name, found)
    for found in brought.values():
        origins[found.cls] = plugin.origin
        dormant.discard(found.cls)
        if found.descriptor_key not in registered:
            try:
                add_descriptor(found)
            except ValueError as error:
                return replace(plugin, error=str(error))
    return plugin


def _resolved(plugin: Plugin) -> Plugin:
    if plugin.error is not None:
        return plugin
    try:
        return replace(plugin, target=_module_of(plugin.target))
    except (Exception, SystemExit) as error:
        return replace(plugin, error=hooks.describe_exception(error))


@functools.cache
def _module_of(target: Any) -> ModuleType:
    """An entry point names a module, a pass in one, or a function that supplies one."""
    if isinstance(target, ModuleType):
        return target
    supplied = None if isinstance(target, type) else target()
    if isinstance(supplied, ModuleType):
        return supplied
    return importlib.import_module(supplied if isinstance(supplied, str) else target.__module__)
