"""Calling the hooks of the installed plugins, in a fixed order."""

from __future__ import annotations

import contextvars
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pluggy

from ge.error import GeError, describe_exception
from ge.hooks import _specs
from ge.hooks._compilation import Compilation
from ge.hooks._discovery import (
    Plugin,
    disabled_distributions,
    load_entry_points,
    modules_being_imported,
)
from ge.hooks._provenance import in_plugin

_GROUP = "ge.plugins"

# Callers that were written before a hook gained an argument leave it out.
_LATER_ARGUMENTS: dict[str, dict[str, Callable[[], Any]]] = {
    "ge_export_graph": {"compilation": Compilation}
}

_running: contextvars.ContextVar[tuple[str, ...]] = contextvars.ContextVar("hooks", default=())


class Plugins:
    """The modules of the group `ge.plugins`.

    pluggy checks their hooks and runs their wrappers. The order of calls is ours: by distribution
    and then by entry point, with `tryfirst` before and `trylast` after the rest.
    """

    def __init__(self) -> None:
        self._manager, self._wrappers = pluggy.PluginManager("ge"), _WrappersOnly("ge")
        self._manager.add_hookspecs(_specs)
        self._wrappers.add_hookspecs(_specs)
        self.members = [self._register(plugin) for plugin in load_entry_points(_GROUP)]
        for plugin in reversed(self.members):  # pluggy makes the last one the outermost
            if plugin.error is None:
                self._wrappers.register(plugin.target, _label(plugin))
        self.is_complete = not modules_being_imported(_GROUP)
        """False while a member is being imported, and so may not have all its hooks yet."""

    def check(self) -> None:
        """Raise `PluginError` if any failed to load."""
        for plugin in self.members:
            plugin.check()

    def collect(self, hook: str, registry: Any = None) -> None:
        """Call a registration hook of each plugin, telling `registry` whose turn it is."""

        def register(plugin: Plugin, call: Callable[[], Any]) -> None:
            if registry is not None:
                registry.origin = plugin.origin
            try:
                call()
            except Exception as error:
                failed = replace(plugin, error=f"in {hook}, {describe_exception(error)}")
                if registry is not None and registry.failures is not None:
                    registry.report(failed)
                elif isinstance(error, GeError):
                    raise
                else:
                    failed.check()

        self._call(hook, {"registry": registry}, register)

    def results(self, hook: str, **arguments: Any) -> Iterator[Any]:
        """Call each plugin in turn, and give what is not None.

        A hook whose first result counts is called only as far as the caller reads, and unwrapped.
        """
        if self._takes_first(hook):
            found = (call() for _, call in self._implementations(hook, _completed(hook, arguments)))
            return (result for result in found if result is not None)
        return iter(self._call(hook, arguments) or ())

    def first(self, hook: str, **arguments: Any) -> Any:
        """The first result that is not None, as any wrappers leave it; or None."""
        if self._takes_first(hook):
            return self._call(hook, _completed(hook, arguments))
        return next(self.results(hook, **arguments), None)

    def is_running(self, hook: str) -> bool:
        """Whether the caller is itself within a call of `hook`."""
        return hook in _running.get()

    def _call(
        self,
        hook: str,
        arguments: Mapping[str, Any],
        through: Callable[[Plugin, Callable[[], Any]], Any] = lambda plugin, call: call(),
    ) -> Any:
        def step(plugin: Plugin, call: Callable[[], Any]) -> Callable[[], Any]:
            return lambda: through(plugin, call)

        steps = [step(*pair) for pair in self._implementations(hook, arguments)]
        token = _running.set((*_running.get(), hook))
        try:
            with in_plugin():
                return getattr(self._wrappers.hook, hook).call_extra(steps[::-1], arguments)
        finally:
            _running.reset(token)

    def _takes_first(self, hook: str) -> bool:
        return bool(getattr(self._manager.hook, hook).spec.opts["firstresult"])

    def _register(self, plugin: Plugin) -> Plugin:
        if plugin.error is not None:
            return plugin
        try:
            self._manager.register(plugin.target, _label(plugin))
            self._manager.check_pending()
        except (pluggy.PluginValidationError, ValueError) as error:
            self._manager.unregister(name=_label(plugin))
            return replace(plugin, error=str(error))
        return plugin

    def _implementations(
        self, hook: str, arguments: Mapping[str, Any]
    ) -> Iterator[tuple[Plugin, Callable[[], Any]]]:
        """All but the wrappers, in order, each bound to the arguments that it names."""
        by_target = {id(plugin.target): plugin for plugin in self.members}
        position = {target: number for number, target in enumerate(by_target)}
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        implementations.sort(key=lambda i: (i.trylast - i.tryfirst, position[id(i.plugin)]))
        for found in implementations:
            if not (found.wrapper or found.hookwrapper):
                values = [arguments[name] for name in found.argnames]
                yield by_target[id(found.plugin)], functools.partial(found.function, *values)


class _WrappersOnly(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        opts = super().parse_hookimpl_opts(plugin, name)
        is_ours = opts and hasattr(_specs, opts.get("specname") or name)
        return (
            opts if opts and is_ours and (opts.get("wrapper") or opts.get("hookwrapper")) else None
        )


def plugins() -> Plugins:
    """The plugins installed now, less those in `GE_DISABLE_PLUGINS`."""
    # A plugin that imports an operator at its top comes back here before its hooks are defined.
    # What is found then must not be kept for later.
    unfinished = tuple(modules_being_imported(_GROUP))
    return _plugins(disabled_distributions(), tuple(sys.path), unfinished)


@functools.lru_cache(maxsize=4)
def _plugins(*state: object) -> Plugins:
    return Plugins()


def _completed(hook: str, arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: make() for name, make in _LATER_ARGUMENTS.get(hook, {}).items()} | arguments


def _label(plugin: Plugin) -> str:
    return f"{plugin.origin.name}:{plugin.name}"
