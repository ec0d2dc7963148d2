"""From whatever the user names as the model to a graph of their own."""

import os
from pathlib import Path

from ge.error import GeError
from ge.files import user_path
from ge.graph import Graph, TensorType, ValueType, limits
from ge.hooks import Compilation, Progress, plugins

_COMPILED = "is already compiled for an Ascend chip; use the .onnx or .air that it was built from"
_SIGNATURES = {
    b"IMOD": _COMPILED,
    b"PICO": _COMPILED,
    b"version https://git-lfs": "is a Git LFS pointer, not the model itself; run `git lfs pull`",
    b"PK\x03\x04": "is a ZIP archive, such as a PyTorch checkpoint; export the model to ONNX",
    b"<!DOCTYPE": "is a web page, not a model; download the raw file",
    b"<!doctype": "is a web page, not a model; download the raw file",
}


def read_source(source: object, compilation: Compilation) -> Graph:
    if isinstance(source, Graph):
        compilation.facts["source"] = source.name
        _check_extent(source)
        return source.clone()
    if isinstance(source, str | os.PathLike):
        source = user_path(source)
        compilation.facts["source"] = source.name
        compilation.emit(Progress(f"Reading {source.name}"))
        _check_file(source)
    graph: Graph | None = plugins().first("ge_parse_model", source=source, compilation=compilation)
    if graph is not None:
        _check_extent(graph)
        return graph
    if not isinstance(source, Path) and type(source).__name__ != "ModelProto":
        raise TypeError(
            f"cannot compile a {type(source).__name__}: give a path, a ModelProto or a Graph"
        )
    raise GeError(
        f"no installed parser takes {compilation.facts.get('source', 'an ONNX model')}. ONNX needs "
        "ge-onnx-plugin, and a name that ends in .onnx or --framework=5.",
        code="E10041",
    )


def check_tensor_sizes(graph: Graph) -> None:
    """Refuse a tensor past the limits, before folding or planning allocates for it."""
    seen: set[ValueType] = set()
    for node in graph.get_all_nodes():
        for value in node.outputs:
            if isinstance(value.type, TensorType) and value.type.shape and value.type not in seen:
                seen.add(value.type)
                limits.check_tensor(value.dtype, value.shape, f"output {value.index} of {node}")


def _check_file(path: Path) -> None:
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
    if not head:
        raise GeError(f"{name} is empty", code="E10041")
    for signature, problem in _SIGNATURES.items():
        if head.startswith(signature):
            raise GeError(f"{name} {problem}", code="E10041")
    if path.suffix.lower() == ".om":
        problem = "is already compiled; `ge run` runs it, and `ge inspect` describes it"
        raise GeError(f"{name} {problem}", code="E10041")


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
