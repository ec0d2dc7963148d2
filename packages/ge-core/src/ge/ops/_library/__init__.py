"""The built-in operators, one module to a topic."""

import importlib
import pkgutil


def declare_all() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
