"""The two ways to a `Model`: from a compilation, and from a file."""

import gc
import os
import weakref
from collections.abc import Mapping
from pathlib import Path

from ge import ops
from ge.error import GeError
from ge.files import user_path
from ge.graph import Graph, Node, young_collections_only
from ge.hooks import Compilation, Engine, EngineUnavailable, Progress, plugins
from ge.runtime._container import damaged
from ge.runtime._expanding import expansions_to_carry, without_plugin
from ge.runtime._model import Model
from ge.runtime._om import Contents, read_om
from ge.runtime._plan import (
    check_wanted_engine,
    installed_engines,
    warn_of_fallback,
    with_working_engines,
)
from ge.runtime._threads import checked_threads, default_threads
from ge.runtime._weights import Weights

_WORTH_COLLECTING = 16 << 20  # bytes
_dropped: list[int] = []  # the sizes of loaded models that are no longer used


def build(graph: Graph, compilation: Compilation) -> Model:
    engines = installed_engines(compilation.options)
    check_wanted_engine(engines, compilation.options)
    compilation.emit(Progress("Generating code"))
    contents = Contents(
        graph, Weights(), compilation.options, compilation.facts, expansions_to_carry(graph)
    )
    return _planned_afresh(contents, {}, engines, default_threads())


def load(
    path: str | os.PathLike[str] | bytes,
    *,
    threads: int | None = None,
    trust_native_code: bool = True,
) -> Model:
    """Open an `.om` file, or its bytes. It is read whole, so the file may then change or go.

    `threads` defaults to `GE_NUM_THREADS`, else to the CPUs that this process may use. The file's
    native code runs with your rights; `trust_native_code=False` makes it anew from the graph.
    Plugins are asked first, through the hook `ge_load_model`. Raises `GeError` for a bad file.
    """
    source = bytes(path) if isinstance(path, bytes | bytearray | memoryview) else user_path(path)
    if not plugins().is_running("ge_load_model"):
        arguments = {"source": source, "threads": threads, "trust_native_code": trust_native_code}
        model: Model | None = plugins().first("ge_load_model", **arguments)
        if model is not None:
            return model
    threads = checked_threads(threads)
    try:
        try:
            with young_collections_only():
                return _load(source, threads, trust_native_code)
        except OSError as error:
            raise GeError(error.strerror or str(error), code="E10410") from error
        except EOFError:
            raise damaged("it was cut short while it was read") from None
        except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
            raise damaged(f"its manifest makes no sense ({error!r})") from error
    except GeError as error:
        name = repr(str(source)) if isinstance(source, Path) else "the model"
        raise GeError(f"cannot load {name}: {error}", code=error.code) from error


def _load(source: Path | bytes, threads: int, trust_native_code: bool) -> Model:
    _collect_dropped_models()
    contents, cache = read_om(source)
    weakref.finalize(contents, _dropped.append, cache.image.nbytes).atexit = False
    engines = installed_engines(contents.options)
    for missing in sorted(cache.engine_names - {engine.name for engine in engines}):
        warn_of_fallback(missing, "it is not installed, or is disabled")
    carried = without_plugin(contents.expansions)
    may_need_plugin = bool(carried) and "host" in cache.engine_names
    try:
        if trust_native_code and not may_need_plugin and (plan := cache.restore(engines)):
            return Model(contents, plan, threads)
    except EngineUnavailable as error:
        warn_of_fallback(error.engine, str(error))
        engines = [engine for engine in engines if engine.name != error.engine]
    if not carried:
        ops.infer_graph(contents.graph)
    return _planned_afresh(contents, carried, engines, threads)


def _collect_dropped_models() -> None:
    """A graph's nodes refer to each other, so its weights wait for a full collection. Python, which
    counts objects and not bytes, would let a server that swaps models hold many."""
    if sum(_dropped) >= _WORTH_COLLECTING:
        _dropped.clear()
        gc.collect()


def _planned_afresh(
    contents: Contents, carried: Mapping[Node, Graph], engines: list[Engine], threads: int
) -> Model:
    return with_working_engines(
        contents.graph,
        carried,
        engines,
        contents.options,
        lambda plan: Model(contents, plan, threads),
    )
