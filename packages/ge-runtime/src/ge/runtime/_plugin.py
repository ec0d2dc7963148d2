"""What ge-runtime offers through hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ge.hooks import Command, Compilation, Engine, Model, Registry, hookimpl

if TYPE_CHECKING:
    from pathlib import Path

    from ge.graph import Graph


@hookimpl
def ge_register_engines(registry: Registry[Engine]) -> None:
    from ge.runtime._host import HostEngine

    registry.add(HostEngine())


@hookimpl
def ge_register_commands(registry: Registry[Command]) -> None:
    from ge.runtime._bench import Bench

    registry.add(Bench())


@hookimpl(trylast=True)
def ge_build_model(graph: Graph, compilation: Compilation) -> Model:
    from ge.runtime._loading import build

    return build(graph, compilation)


@hookimpl(trylast=True)
def ge_load_model(source: Path | bytes, threads: int | None, trust_native_code: bool) -> Model:
    from ge.runtime import load

    return load(source, threads=threads, trust_native_code=trust_native_code)
