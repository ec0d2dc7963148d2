"""The hooks: all that crosses from one distribution to another.

A plugin is a module named in the entry-point group `ge.plugins`. Plugins are called by
distribution name, then entry-point name; install order has no effect. A plugin module should import
only `ge.hooks` at its top, so that loading a model does not pay for the compiler.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from ge.engines import Engine
    from ge.graph import Graph
    from ge.hooks._commands import Command, Template
    from ge.hooks._compilation import Compilation
    from ge.hooks._events import Observer
    from ge.hooks._formats import ModelFormat
    from ge.hooks._models import Model
    from ge.hooks._registries import PassRegistry, Registry
    from ge.options import Option

hookspec = pluggy.HookspecMarker("ge")
hookimpl = pluggy.HookimplMarker("ge")
"""pluggy's decorator for a function that implements the hook of the same name."""


@hookspec
def ge_register_operators() -> None:
    """Import the modules that declare operators with `@ge.ops.operator`.

    Called when an operator is first looked up, and again by `ge_initialize` and
    `build_initialize`, so a repeat must be harmless.
    """


@hookspec
def ge_register_kernels() -> None:
    """Import the modules that give operators native code with `ge_engine_cpu.language.kernel_for`.

    Called before code is first generated, and never to load a saved model, so a repeat must be
    harmless. The source of the plugin's whole top-level package is part of the engine's cache key.
    """


@hookspec
def ge_register_passes(registry: PassRegistry) -> None:
    """Offer graph passes with `registry.add(MyPass)` or `registry.add_fusion(MyFusion)`.

    Called once per compilation, before any graph is seen. Passes run by stage, then in the order
    added. A name used twice raises `PluginError` naming both sources.
    """


@hookspec
def ge_register_onnx_converters(registry: Registry[Any]) -> None:
    """Offer converters of ONNX operators with `registry.add(converter)`.

    Called once per parsed model. `ge.onnx_plugin` says what a converter is.
    """


@hookspec
def ge_register_onnx_export_rules(registry: Registry[Any]) -> None:
    """Offer rules that write operators as ONNX nodes with `registry.add(rule)`.

    Called once per exported model. Of two rules for one class, the later is tried first.
    `ge.onnx_plugin.exporting` says what a rule is.
    """


@hookspec
def ge_register_engines(registry: Registry[Engine]) -> None:
    """Offer an engine with `registry.add(engine)`.

    Called whenever a model is built or loaded. Each node goes to the engine of highest priority
    that takes it. A name used twice raises `PluginError`.
    """


@hookspec
def ge_register_commands(registry: Registry[Command]) -> None:
    """Offer a subcommand of `ge` with `registry.add(command)`."""


@hookspec
def ge_register_templates(registry: Registry[Template]) -> None:
    """Offer a kind of project to `ge new` with `registry.add(Template(...))`."""


@hookspec
def ge_register_formats(registry: Registry[ModelFormat]) -> None:
    """Offer a file format to `atc`, `ge` and `compile` with `registry.add(ModelFormat(...))`.

    Called whenever a path is to be read or written, so leave heavy imports to the reader and the
    writer. A name or a `--framework` number used twice raises `PluginError`.
    """


@hookspec
def ge_register_options(registry: Registry[Option]) -> None:
    """Declare an option, and with it a flag of `atc`, with `registry.add(Option(...))`.

    Called by `atc`, and for each compilation that has options. A key or a flag used twice raises
    `PluginError`.
    """


@hookspec(firstresult=True)
def ge_parse_model(source: object, compilation: Compilation) -> Graph | None:
    """Turn a path or an in-memory model into a graph; return None if it is not of your kind.

    The option `ge.framework`, if set, says which kind the user means. Bad input raises `GeError`.
    The registered formats are tried last, and are the simpler way to read a kind of file.
    """


@hookspec(firstresult=True)
def ge_export_graph(graph: Graph, path: Path, compilation: Compilation) -> bool | None:
    """Write an inferred graph in the format that `path` ends in and return True, or return None.

    The registered formats are tried last.
    """


@hookspec(firstresult=True)
def ge_build_model(graph: Graph, compilation: Compilation) -> Model | None:
    """Make a runnable model of the portable graph, which is inferred and in order."""


@hookspec(firstresult=True)
def ge_load_model(
    source: Path | bytes, threads: int | None, trust_native_code: bool
) -> Model | None:
    """Open a saved model, or return None. A damaged file raises `GeError`.

    Within this hook, `ge.runtime.load` opens an `.om` itself and asks no plugin.
    """


@hookspec
def ge_observe_compilation(compilation: Compilation) -> Observer | None:
    """Return a function that gets each event of this compilation's trace, or None.

    It runs while the graph stands as the event describes, and must not edit it. A `GeError` that it
    raises fails the compilation.
    """
