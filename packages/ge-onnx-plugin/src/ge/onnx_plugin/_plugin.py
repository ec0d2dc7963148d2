"""What this distribution offers through the hooks. Nothing here imports `onnx` until it is used."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ge.hooks import Compilation, Engine, ModelFormat, Registry, Template, hookimpl
from ge.options import WHOLE_NUMBER, Option, Values

if TYPE_CHECKING:
    from ge.graph import Graph

_EXPORT_OPSET = Option(
    "ge.exportOpset",
    WHOLE_NUMBER,
    "the opset of an exported ONNX model (default: the source's)",
    flag="export_opset",
)
_EXPORT_DOMAINS = Option(
    "ge.exportDomains",
    Values("DOMAIN,..."),
    "domains that an exported ONNX model may use, such as com.microsoft",
    flag="export_domains",
)
# A ModelProto starts with its IR version (3 or later), and then has one of its other fields.
_MODEL_START = re.compile(rb"\x08[\x03-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")


def _recognizes(path: Path) -> bool:
    with path.open("rb") as file:
        return _MODEL_START.match(file.read(3)) is not None


def _read(source: Any, compilation: Compilation) -> Graph:
    from ge.onnx_plugin._parser.model import parse

    return parse(source, compilation)


def _write(graph: Graph, path: Path, compilation: Compilation) -> None:
    from ge.onnx_plugin._types import SOURCE_OPSET
    from ge.onnx_plugin.exporting import export

    asked = _EXPORT_OPSET.value(compilation.options)
    domains = _EXPORT_DOMAINS.value(compilation.options).replace(",", " ").split()
    opset = export(graph, path, opset=int(asked) if asked else None, domains=domains)
    if not asked and opset != (source := graph.attrs.get(SOURCE_OPSET, opset)):
        note = f"Note: {path.name} has opset {opset}, since opset {source} cannot say all of it."
        compilation.facts.setdefault("notes", []).append(note)


@hookimpl
def ge_register_options(registry: Registry[Option]) -> None:
    registry.add(_EXPORT_OPSET)
    registry.add(_EXPORT_DOMAINS)


@hookimpl(tryfirst=True)  # later rules are preferred, so another distribution can override these
def ge_register_onnx_export_rules(registry: Registry[Any]) -> None:
    from ge.onnx_plugin._export.built_in import built_in_rules

    for rule in built_in_rules():
        registry.add(rule)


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
    if isinstance(source, bytes):
        from ge.onnx_plugin._parser.files import model_from_bytes

        return _read(model_from_bytes(source), compilation)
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
