"""What ge-core offers through hooks, as any other distribution would.

It stands apart from the packages that it names, so that loading a model imports none of them.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ge.error import GeError, PluginError, describe_exception
from ge.hooks import (
    Command,
    Compilation,
    Event,
    ModelFormat,
    Observer,
    Option,
    Registry,
    Template,
    hookimpl,
)
from ge.options import standard

if TYPE_CHECKING:
    from ge.graph import Graph


@hookimpl(tryfirst=True)
def ge_register_operators() -> None:
    from ge.ops._library import declare_all

    declare_all()


@hookimpl
def ge_register_commands(registry: Registry[Command]) -> None:
    from ge.cli._cache import Cache
    from ge.cli._inspect import Inspect
    from ge.cli._new import New
    from ge.cli._plugins import ListPlugins
    from ge.cli._run import Run

    for command in (Run(), Inspect(), ListPlugins(), New(), Cache()):
        registry.add(command)


@hookimpl
def ge_register_templates(registry: Registry[Template]) -> None:
    registry.add(Template("pass", "a fusion pass", Path(__file__).parent / "pass_template"))


@hookimpl(tryfirst=True)
def ge_register_options(registry: Registry[Option]) -> None:
    for option in standard.ALL:
        registry.add(option)


@hookimpl
def ge_register_formats(registry: Registry[ModelFormat]) -> None:
    def read(path: Path, compilation: Compilation) -> Graph:
        from ge.formats import _air

        return _air.load(path)

    def write(graph: Graph, path: Path, compilation: Compilation) -> None:
        from ge.formats._air.exporting import export_air

        export_air(graph, path)

    # Published recipes for AIR files name inputs and outputs that the files lack.
    registry.add(
        ModelFormat("AIR", (".air",), framework=1, read=read, write=write, names_must_match=False)
    )


@hookimpl(trylast=True)
def ge_parse_model(source: object, compilation: Compilation) -> Graph | None:
    """Read a file with the registered format that it has."""
    from ge.formats import format_of
    from ge.graph import Graph

    if not isinstance(source, Path):
        return None
    format = format_of(source, standard.FRAMEWORK.value(compilation.options))
    if format is None or format.read is None:
        return None
    compilation.facts["framework"] = format.name
    problem = f"the reader of the format {format.name} failed on {source.name}"
    try:
        graph: object = format.read(source, compilation)
    except GeError:
        raise
    except (AttributeError, LookupError, NameError, TypeError, ValueError) as error:
        raise PluginError(f"{problem}: {describe_exception(error)}", code="E13029") from error
    if not isinstance(graph, Graph):
        raise PluginError(f"{problem}: it returned {graph!r:.60}, not a Graph", code="E13029")
    return graph


@hookimpl(trylast=True)
def ge_export_graph(graph: Graph, path: Path, compilation: Compilation) -> bool | None:
    """Write a file with the registered format that has its suffix."""
    from ge.formats import installed_formats

    for format in installed_formats():
        if format.write is not None and format.matches_suffix(path):
            format.write(graph, path, compilation)
            return True
    return None


@hookimpl(tryfirst=True)
def ge_observe_compilation(compilation: Compilation) -> Observer | None:
    from ge.compiler._dumps import dump_observer
    from ge.compiler._fusion_result import fusion_result_observer
    from ge.compiler._log import log_observer

    makers = (log_observer, dump_observer, fusion_result_observer)
    observers = [observer for make in makers if (observer := make(compilation.options))]

    def observe(event: Event) -> None:
        for observer in observers:
            observer(event)

    return observe if observers else None
