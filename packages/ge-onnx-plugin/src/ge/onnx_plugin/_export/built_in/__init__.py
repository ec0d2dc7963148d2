"""The export rules of the built-in operators, one module to a topic."""

import importlib
import pkgutil
from collections.abc import Iterator

from ge.onnx_plugin._export.rules import ExportRule


def built_in_rules() -> Iterator[ExportRule]:
    """Those that the modules here define: one by one, or in a list called `RULES`."""
    for found in pkgutil.iter_modules(__path__):
        members = vars(importlib.import_module(f"{__name__}.{found.name}"))
        yield from (member for member in members.values() if isinstance(member, ExportRule))
        yield from members.get("RULES", ())
