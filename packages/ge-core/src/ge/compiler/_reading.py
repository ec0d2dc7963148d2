"""From whatever the user names as the model to a graph of their own."""

import os
from collections.abc import Mapping
from pathlib import Path

from ge.error import GeError
from ge.files import user_path
from ge.formats import _registry, format_of
from ge.graph import Graph, TensorType, ValueType, limits
from ge.hooks import Compilation, Progress, plugins
from ge.options import Options, standard

_COMPILED = "is already compiled for an Ascend chip; use the .onnx or .air that it was built from"
_OURS = "is already compiled; `ge run` runs it, and `ge inspect` describes it"
_SIGNATURES = {
    b"IMOD": _COMPILED,
    b"PICO": _COMPILED,
    b"\x89GEO": _OURS,
    b"version https://git-lfs": "is a Git LFS pointer, not the model itself; run `git lfs pull`",
    b"<!DOCTYPE": "is a web page, not a model; download the raw file",
    b"<!doctype": "is a web page, not a model; download the raw file",
}
# A plugin's format may be a ZIP archive, so this is said only once nothing could read the file.
_ARCHIVE = {
    b"PK\x03\x04": "is a ZIP archive, such as a PyTorch checkpoint; export the model to ONNX"
}


class NotASource(GeError):
    """The file is no model that anything installed can compile."""


class UnknownFormat(NotASource):
    """Nor is there any sign of what it is."""


class Source:
    """What the user named as the model. A path's format is settled before the file is read."""

    def __init__(self, source: object, options: Options) -> None:
        self.given, self._format = source, None
        if isinstance(source, str | os.PathLike):
            self.given = path = user_path(source)
            self._format = format_of(path, standard.FRAMEWORK.value(options))
        elif isinstance(source, bytearray | memoryview):
            self.given = bytes(source)
        self.defaults = self._format.defaults if self._format else {}
        self.names_must_match = self._format.names_must_match if self._format else True

    def read(self, compilation: Compilation) -> Graph:
        source, graph = self.given, None
        if isinstance(source, Graph):
            compilation.facts["source"] = source.name
            _check_extent(source)
            return source.clone()
        if isinstance(source, bytes):
            _check_head(source, "the model", _SIGNATURES)
        if isinstance(source, Path):
            graph = self._read_file(source, compilation)
        elif (graph := _parse(source, compilation)) is None:
            if type(source).__name__ in ("ModelProto", "bytes"):
                raise GeError("reading an ONNX model needs ge-onnx-plugin", code="E10041")
            kind = type(source).__name__
            raise TypeError(f"cannot compile a {kind}: give a path, a ModelProto, bytes or a Graph")
        _check_extent(graph)
        return graph

    def _read_file(self, path: Path, compilation: Compilation) -> Graph:
        compilation.facts["source"] = path.name
        compilation.emit(Progress(f"Reading {path.name}"))
        is_recognized = self._format is not None and _registry.recognizes(self._format, path)
        if not is_recognized:
            _check_file(path, _SIGNATURES)
        try:
            if (graph := _parse(path, compilation)) is None:
                raise unknown_format(path, standard.FRAMEWORK.value(compilation.options))
        except GeError as error:
            if not is_recognized and error.code == "E10041":
                _check_file(path, _ARCHIVE)
            if not is_recognized and self._format is not None:
                self._check_other_formats(path, error)
            raise
        return graph

    def _check_other_formats(self, path: Path, error: GeError) -> None:
        for other in _registry.readers():
            if _registry.recognizes(other, path):
                flag = f"--framework={_registry.framework_of(other)}"
                hint = f"It looks like {other.name}, which needs {flag}"
                raise GeError(f"{str(error).rstrip('.')}. {hint}", code="E10041") from error


def unknown_format(path: Path, framework: str) -> GeError:
    """The error for a file that no registered format and no parser takes."""
    for number, (suffixes, reason) in _registry.PUBLISHED.items():
        if framework == number if framework else path.suffix.lower() in suffixes:
            return NotASource(f"--framework={number} is not supported: {reason}", code="E10055")
    if path.suffix.lower() == ".om":
        return NotASource(f"the model {str(path)!r} {_OURS}", code="E10041")
    remedy = f"Give its format as --framework: {_registry.frameworks()}"
    if _registry.format_named("ONNX") is None:
        remedy += ". ONNX needs ge-onnx-plugin"
    subject = f"--framework={framework}" if framework else repr(str(path))
    return UnknownFormat(f"no installed parser takes {subject}. {remedy}", code="E10041")


def _parse(source: object, compilation: Compilation) -> Graph | None:
    graph = plugins().first("ge_parse_model", source=source, compilation=compilation)
    if graph is not None and not isinstance(graph, Graph):
        raise GeError(f"a parser gave a {type(graph).__name__}, not a Graph", code="E13029")
    return graph


def check_tensor_sizes(graph: Graph) -> None:
    """Refuse a tensor past the limits, before folding or planning allocates for it."""
    seen: set[ValueType] = set()
    for node in graph.get_all_nodes():
        for value in node.outputs:
            if isinstance(value.type, TensorType) and value.type.shape and value.type not in seen:
                seen.add(value.type)
                limits.check_tensor(value.dtype, value.shape, f"output {value.index} of {node}")


def _check_file(path: Path, signatures: Mapping[bytes, str]) -> None:
    """Explain the files that are often mistaken for a model, which a parser would call damaged."""
    name = f"the model {str(path)!r}"
    try:
        if not path.is_file():
            problem = "is not a file" if path.exists() else "does not exist"
            raise GeError(f"{name} {problem}", code="E10410")
        with path.open("rb") as file:
            head = file.read(32)
    except OSError as error:
        raise GeError(f"cannot read {name}: {error.strerror}", code="E13001") from error
    _check_head(head, name, signatures)


def _check_head(head: bytes, name: str, signatures: Mapping[bytes, str]) -> None:
    if not head:
        raise NotASource(f"{name} is empty", code="E10041")
    for signature, problem in signatures.items():
        if head.startswith(signature):
            raise NotASource(f"{name} {problem}", code="E10041")


def _check_extent(graph: Graph) -> None:
    depths, nodes = {graph: 0}, 0
    for level in graph.walk():
        if level.parent is not None and level is not graph:
            depths[level] = depths.get(level.parent.graph, 0) + 1
            limits.check_count(
                depths[level], limits.MAX_NESTING, "the model", "levels of subgraphs"
            )
        nodes += len(level.nodes)
    limits.check_count(nodes, limits.MAX_NODES, "the model", "nodes")
