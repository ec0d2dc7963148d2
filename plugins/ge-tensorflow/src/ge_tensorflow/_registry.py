"""The table of converters, and loading the modules that fill it."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ge.error import PluginError
from ge.hooks import load_entry_points
from ge.ops import Rules

GROUP = "ge.tensorflow.plugins"
_BUILT_IN = "ge_tensorflow._converters"


@dataclass(frozen=True)
class Converter:
    convert: Callable[[Any], Any]
    outputs: Sequence[str]

    @property
    def module(self) -> str:
        return getattr(self.convert, "__module__", None) or "?"

    @property
    def is_built_in(self) -> bool:
        return self.module.startswith(_BUILT_IN)


CONVERTERS = Rules[Converter]()


def load_converters() -> None:
    """Import the built-in converters and the installed ones. Raises `PluginError`."""
    importlib.import_module(_BUILT_IN)
    for plugin in load_entry_points(GROUP):
        plugin.check()


def converters_of(type: str) -> list[Converter]:
    """Those to try, in order: a plugin's comes before the built-in one."""
    found = list(CONVERTERS.candidates(type))
    plugged = [converter for converter in found if not converter.is_built_in]
    if len(modules := sorted({converter.module for converter in plugged})) > 1:
        raise PluginError(
            f"{' and '.join(modules)} each convert the TensorFlow operator {type}. Leave a "
            "distribution out with GE_DISABLE_PLUGINS=NAME.",
            code="E13029",
        )
    return plugged + [converter for converter in found if converter.is_built_in]


def output_names(type: str) -> Sequence[str]:
    """The names of an operator's outputs; perhaps none, if it has only one."""
    return next((c.outputs for c in converters_of(type) if c.outputs), ())
