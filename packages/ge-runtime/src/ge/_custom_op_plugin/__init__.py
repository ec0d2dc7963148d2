"""Finding custom operators, and starting new ones.

It stands apart from `ge.custom_op`, which only those who have such an operator should pay for.
"""

import sys
import warnings
from pathlib import Path

from ge.hooks import Plugin, Registry, Template, hookimpl, load_entry_points, load_paths


@hookimpl(trylast=True)
def ge_register_operators() -> None:
    """A broken file only warns here: it should not stop a model that does not need it."""
    from ge.error import GeWarning

    for plugin in _load():
        if plugin.error is not None:
            message = f"plugin {plugin.origin} failed to load: {plugin.error}"
            warnings.warn(message, GeWarning, stacklevel=1)


@hookimpl
def ge_observe_compilation() -> None:
    """A compilation reads the search path afresh, and goes no further if anything is broken."""
    for plugin in _load():
        plugin.check()
        if "ge.custom_op" in sys.modules:
            from ge.custom_op._registration import check_kernels_have_prototypes

            check_kernels_have_prototypes(getattr(plugin.target, "__name__", ""))


@hookimpl
def ge_register_templates(registry: Registry[Template]) -> None:
    folder = Path(__file__).parent / "template"
    registry.add(
        Template(
            "custom-op",
            "a ge.custom_op operator, with its NumPy kernel and ONNX parser plugin",
            folder,
        )
    )


def _load() -> list[Plugin]:
    on_path = load_paths("ASCEND_CUSTOM_OPP_PATH", "_ge_py_opp")
    return [*load_entry_points("ge.es.plugins"), *on_path]
