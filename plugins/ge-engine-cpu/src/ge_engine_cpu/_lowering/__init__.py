"""From graph nodes to steps over views. Layouts are chosen here, and never enter the graph."""

import importlib
import pkgutil

from ge_engine_cpu._lowering.context import Lowering
from ge_engine_cpu._lowering.rules import Results, lower_segment, refusal

__all__ = ["Lowering", "Results", "lower_segment", "refusal"]

for _module in pkgutil.iter_modules(__path__):  # importing one registers its rules
    importlib.import_module(f"{__name__}.{_module.name}")
