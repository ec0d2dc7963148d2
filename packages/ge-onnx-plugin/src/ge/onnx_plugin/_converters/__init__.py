"""The converters of ONNX's default domain, one module to a topic."""

import importlib
import pkgutil
from collections.abc import Iterator

from ge.onnx_plugin.conversion import Converter


class BuiltInConverter(Converter):
    """Gives way to another distribution's converter that starts at the same opset."""

    @property
    def name(self) -> str:
        return f"{super().name} (built in)"


def built_in_converters() -> Iterator[Converter]:
    """Those that the modules here define: one by one, or in a list called `CONVERTERS`."""
    for found in pkgutil.iter_modules(__path__):
        members = vars(importlib.import_module(f"{__name__}.{found.name}"))
        for member in (*members.values(), *members.get("CONVERTERS", ())):
            if isinstance(member, Converter):
                yield BuiltInConverter(member.domain, member.type, member.opsets, member.convert)
