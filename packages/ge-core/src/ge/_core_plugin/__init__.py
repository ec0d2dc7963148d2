"""What ge-core offers through hooks, as any other distribution would.

It stands apart from the packages that it names, so that loading a model imports none of them.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ge.hooks import Command, Compilation, Event, Observer, Registry, Template, hookimpl

if TYPE_CHECKING:
    from ge.graph import Graph

_AIR_FRAMEWORK = "1"


@hookimpl(tryfirst=True)
def ge_register_operators() -> None:
    from ge.ops._library import declare_all

    declare_all()


@hookimpl
def ge_register_commands(registry: Registry[Command]) -> None:
    from ge.cli._inspect import Inspect
    from ge.cli._new import New
    from ge.cli._plugins import ListPlugins
    from ge.cli._run import Run

    for command in (Run(), Inspect(), ListPlugins(), New()):
        registry.add(command)


@hookimpl
def ge_register_templates(registry: Registry[Template]) -> None:
    registry.add(Template("pass", "a fusion pass", Path(__file__).parent / "pass_template"))


@hookimpl
def ge_parse_model(source: object, compilation: Compilation) -> Graph | None:
    if not isinstance(source, Path):
        return None
    by_name = _AIR_FRAMEWORK if source.suffix.lower() == ".air" else None
    if (compilation.options.get("ge.framework") or by_name) != _AIR_FRAMEWORK:
        return None
    from ge.graph import _air

    compilation.facts["framework"] = "AIR"
    return _air.load(source)


@hookimpl
def ge_export_graph(graph: Graph, path: Path) -> bool | None:
    if path.suffix.lower() != ".air":
        return None
    from ge.compiler._air_export import export_air

    export_air(graph, path)
    return True


@hookimpl(tryfirst=True)
def ge_observe_compilation(compilation: Compilation) -> Observer:
    from ge.compiler._dumps import dump_observer
    from ge.compiler._fusion_result import fusion_result_observer
    from ge.compiler._log import log_observer

    makers = (log_observer, dump_observer, fusion_result_observer)
    observers = [observer for make in makers if (observer := make(compilation.options))]

    def observe(event: Event) -> None:
        for observer in observers:
            observer(event)

    return observe
