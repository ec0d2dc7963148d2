"""The published calls that build and save models."""

import os
import warnings
from dataclasses import dataclass, field

from ge.error import GeError, GeWarning
from ge.files import write_atomically
from ge.ge_global import reporting
from ge.ge_global._operators import find_operators
from ge.graph import Graph, Uncopyable, expect
from ge.hooks import Model
from ge.offline_compile._bundle import pack
from ge.options import Options, standard

__all__ = [
    "GraphWithOptions",
    "ModelBuffer",
    "build_finalize",
    "build_initialize",
    "build_model",
    "bundle_build_model",
    "bundle_save_model",
    "save_model",
]

_global_options: Options | None = None


class ModelBuffer(Uncopyable):
    """A built model or bundle. `bytes(buffer)` is its file, with every weight inside."""

    _image: bytes
    _with_external_weights: Model | None

    def __init__(self, *args: object, **keywords: object) -> None:
        raise RuntimeError("a ModelBuffer comes only from build_model or bundle_build_model")

    @property
    def length(self) -> int:
        """The size of the file in bytes."""
        return len(self._image)

    def get_length(self) -> int:
        """The size of the file in bytes."""
        return self.length

    def __bytes__(self) -> bytes:
        return self._image

    def __repr__(self) -> str:
        return f"<ModelBuffer of {self.length} bytes>"


@dataclass
class GraphWithOptions:
    """One graph of a bundle, with the options that it is built with."""

    graph: Graph
    build_options: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        expect(self.graph, Graph, "graph")
        Options(self.build_options)


def build_initialize(global_options: dict[str, str] | None = None) -> None:
    """Set the options that every build starts from. A second call replaces them."""
    global _global_options
    _global_options = Options(global_options)
    find_operators()


def build_finalize() -> None:
    """Undo `build_initialize`. Models that were built can still be saved."""
    global _global_options
    _global_options = None


def build_model(graph: Graph, build_options: dict[str, str] | None = None) -> ModelBuffer:
    """Compile `graph`, which is left unchanged, and return the model for `save_model`.

    `build_options` override those of `build_initialize`. Raises `GeError` if that was not called,
    or if the graph cannot be compiled.
    """
    model = _compile("build_model", graph, build_options)
    return _buffer(model.to_bytes(), model if _wants_external_weights(model) else None)


def bundle_build_model(graph_with_options: list[GraphWithOptions]) -> ModelBuffer:
    """Compile several graphs into one file, whose models share their variables by name.

    Raises `ValueError` for fewer than two graphs, and `GeError` as `build_model` does.
    """
    for entry in expect(graph_with_options, list, "graph_with_options"):
        expect(entry, GraphWithOptions, "each item of graph_with_options")
    if len(graph_with_options) < 2:
        raise ValueError(f"a bundle needs at least 2 graphs, not {len(graph_with_options)}")
    models = [
        _compile("bundle_build_model", entry.graph, entry.build_options, graph_index=index)
        for index, entry in enumerate(graph_with_options)
    ]
    if any(map(_wants_external_weights, models)):
        warnings.warn("a bundle holds its weights, whatever ge.externalWeight says", GeWarning, 2)
    return _buffer(pack(models), None)


def save_model(output_file: str, model: ModelBuffer) -> None:
    """Write `model` to `output_file`, with `.om` added unless the name ends so.

    Missing folders are made. Raises `GeError` if it cannot be written, and an older file then stays
    whole.
    """
    if not isinstance(output_file, os.PathLike):
        expect(output_file, str, "output_file")
    expect(model, ModelBuffer, "model")
    name = os.fspath(output_file)
    if not name or name.endswith(("/", os.sep)):
        raise GeError(f"output_file {name!r} has no file name", api_name="save_model")
    path = name.removesuffix(".om") + ".om"
    if model._with_external_weights is not None:
        model._with_external_weights.save(path)
        return
    with write_atomically(path) as file:
        file.write(bytes(model))


def bundle_save_model(output_file: str, model: ModelBuffer) -> None:
    """Write a bundle, as `save_model` writes one model."""
    save_model(output_file, model)


def _compile(
    api_name: str, graph: Graph, build_options: dict[str, str] | None, **context: object
) -> Model:
    from ge.compiler import compile  # `acl` imports this package only to load bundles

    expect(graph, Graph, "graph")
    options = Options(_global_options, build_options)
    with reporting(api_name, **context):
        if _global_options is None:
            raise GeError("the builder is not initialised; call build_initialize first")
        return compile(graph, options)


def _wants_external_weights(model: Model) -> bool:
    return standard.EXTERNAL_WEIGHT.value(model.options) != "0"


def _buffer(image: bytes, with_external_weights: Model | None) -> ModelBuffer:
    buffer = ModelBuffer.__new__(ModelBuffer)
    buffer._image, buffer._with_external_weights = image, with_external_weights
    return buffer
