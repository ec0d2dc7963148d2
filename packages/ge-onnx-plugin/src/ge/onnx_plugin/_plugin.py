"""What this distribution offers through the hooks. Nothing here imports `onnx` until it is used."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ge.hooks import Compilation, Engine, Registry, Template, hookimpl

if TYPE_CHECKING:
    from ge.graph import Graph

_ONNX_FRAMEWORK = "5"


@hookimpl
def ge_parse_model(source: object, compilation: Compilation) -> Graph | None:
    if isinstance(source, Path):
        by_name = _ONNX_FRAMEWORK if source.suffix.lower() == ".onnx" else None
        if (compilation.options.get("ge.framework") or by_name) != _ONNX_FRAMEWORK:
            return None
    elif "onnx" not in sys.modules or not isinstance(source, sys.modules["onnx"].ModelProto):
        return None
    from ge.onnx_plugin._parser.model import parse

    return parse(source, compilation)


@hookimpl
def ge_export_graph(graph: Graph, path: Path) -> bool | None:
    if path.suffix.lower() != ".onnx":
        return None
    from ge.onnx_plugin._export import export

    export(graph, path)
    return True


@hookimpl
def ge_register_onnx_converters(registry: Registry[Any]) -> None:
    from ge.onnx_plugin._converters import built_in_converters
    from ge.onnx_plugin._parser_plugins import offer_parser_plugins

    offer_parser_plugins(registry)
    for converter in built_in_converters():
        registry.add(converter)


@hookimpl
def ge_register_templates(registry: Registry[Template]) -> None:
    folder = Path(__file__).parent / "_template"
    registry.add(Template("onnx-plugin", "a parser plugin for a custom ONNX operator", folder))


@hookimpl
def ge_register_operators() -> None:
    import ge.onnx_plugin._fallback  # noqa: F401


@hookimpl
def ge_register_engines(registry: Registry[Engine]) -> None:
    from ge.onnx_plugin._fallback import ReferenceEngine

    registry.add(ReferenceEngine())
