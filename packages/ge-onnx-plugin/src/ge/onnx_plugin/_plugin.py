"""What this distribution offers through the hooks. Nothing here imports `onnx` until it is used."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ge.hooks import Compilation, Engine, ModelFormat, Registry, Template, hookimpl

if TYPE_CHECKING:
    from ge.graph import Graph

# A ModelProto starts with its IR version (3 or later), and then has one of its other fields.
_MODEL_START = re.compile(rb"\x08[\x03-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")


def _recognizes(path: Path) -> bool:
    with path.open("rb") as file:
        return _MODEL_START.match(file.read(3)) is not None


def _read(source: Any, compilation: Compilation) -> Graph:
    from ge.onnx_plugin._parser.model import parse

    return parse(source, compilation)


def _write(graph: Graph, path: Path, compilation: Compilation) -> None:
    from ge.onnx_plugin._export import export

    export(graph, path)


@hookimpl
def ge_register_formats(registry: Registry[ModelFormat]) -> None:
    registry.add(
        ModelFormat(
            "ONNX", (".onnx",), framework=5, read=_read, write=_write, recognizes=_recognizes
        )
    )


@hookimpl
def ge_parse_model(source: object, compilation: Compilation) -> Graph | None:
    """A model in memory. Files come through the format."""
    if "onnx" in sys.modules and isinstance(source, sys.modules["onnx"].ModelProto):
        return _read(source, compilation)
    return None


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
