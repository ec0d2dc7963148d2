"""The converters of ONNX's default domain, one module to a topic."""

import importlib
import pkgutil
from collections.abc import Iterator

from ge.onnx_plugin.conversion import Converter


def built_in_converters() -> Iterator[Converter]:
    """Those that the modules here define: one by one, or in a list called `CONVERTERS`."""
    for found in pkgutil.iter_modules(__path__):
        members = vars(importlib.import_module(f"{__name__}.{found.name}"))
        yield from (member for member in members.values() if isinstance(member, Converter))
        yield from members.get("CONVERTERS", ())
