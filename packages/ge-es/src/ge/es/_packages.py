"""The modules `ge.es.<package>`: the stock ones, and one for each entry of `ge.es.plugins`."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ge import hooks
from ge.es import _functions

_STOCK = ("all", "custom", "cv", "hcom", "math", "nn", "transformer")


def list_plugins() -> list[str]:
    """The names of the operator packages, each of which is the module `ge.es.<name>`."""
    return sorted({*_STOCK, *_installed()})


def get_plugin(plugin_name: str) -> ModuleType | None:
    """The module `ge.es.<plugin_name>`; None if there is no such package."""
    known = plugin_name in list_plugins()
    return importlib.import_module(f"ge.es.{plugin_name}") if known else None


def operator_package(module: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`. Nothing is kept, so later declarations show."""
    package = module.removeprefix("ge.es.")

    def attribute(name: str) -> Any:
        if name == "__all__":
            return _functions.names()
        if not name.startswith("_"):
            if (found := _functions.resolve(name)) is not None:
                return found
            for plugin_name, plugin in _installed().items():
                if package in (plugin_name, "all") and hasattr(plugin, name):
                    return _functions.resolve(name) or getattr(plugin, name)  # it may declare it
        raise AttributeError(
            f"{module} has no operator {name!r}", name=name, obj=sys.modules[module]
        )

    return attribute, _functions.names


def _installed() -> dict[str, ModuleType]:
    found = {}
    for plugin in hooks.load_entry_points("ge.es.plugins"):
        plugin.check()
        found[plugin.name] = plugin.target
    return found


class _PluginImporter:
    """Makes `ge.es.<name>` of an installed package: its own names, then every operator."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        parent, _, package = name.rpartition(".")
        if parent != "ge.es" or package not in _installed():
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        own = vars(_installed()[module.__name__.removeprefix("ge.es.")])
        # A class that declares an operator gives way to that operator's function.
        vars(module).update(
            (name, item)
            for name, item in own.items()
            if not name.startswith("_")
            and not (isinstance(item, type) and _functions.resolve(name))
        )
        vars(module)["__getattr__"], vars(module)["__dir__"] = operator_package(module.__name__)


sys.meta_path.append(_PluginImporter())
