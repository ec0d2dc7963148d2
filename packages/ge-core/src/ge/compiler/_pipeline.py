"""The stages of a compilation, in order."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ge import ops
from ge.compiler._boundary import apply_boundary_options
from ge.compiler._passes import PassSchedule
from ge.compiler._simplify import simplify
from ge.error import GeError
from ge.graph import Graph
from ge.hooks import (
    Compilation,
    Model,
    ModelBuilt,
    Observer,
    Options,
    PassStage,
    Progress,
    StageEnded,
    plugins,
)


def compile(
    source: object,
    options: Mapping[str, str] | None = None,
    *,
    passes: Iterable[type] | None = None,
    observers: Iterable[Observer] = (),
) -> Model:
    """Compile a path, an `onnx.ModelProto` or a `Graph`, which is left unchanged.

    `passes` replaces the discovered ones, built-in fusions included. Each of `observers` gets every
    event of the trace.
    """
    compilation = _begin(options, observers)
    graph = _portable_graph(source, compilation, passes)
    model: Model | None = plugins().first("ge_build_model", graph=graph, compilation=compilation)
    if model is None:
        raise GeError("nothing is installed that can build a model; install ge-runtime")
    compilation.emit(StageEnded("Build", graph))
    compilation.emit(ModelBuilt(model))
    return model


def optimize(
    source: object,
    options: Mapping[str, str] | None = None,
    *,
    passes: Iterable[type] | None = None,
    observers: Iterable[Observer] = (),
) -> Graph:
    """As `compile`, but stop at the portable graph."""
    return _portable_graph(source, _begin(options, observers), passes)


def _begin(options: Mapping[str, str] | None, observers: Iterable[Observer]) -> Compilation:
    plugins().check()
    compilation = Compilation(Options(options), list(observers))
    compilation.observers += plugins().results("ge_observe_compilation", compilation=compilation)
    return compilation


def _portable_graph(
    source: object, compilation: Compilation, passes: Iterable[type] | None
) -> Graph:
    def stage_ended(name: str) -> None:
        compilation.emit(StageEnded(name, graph))

    schedule = PassSchedule(compilation, passes)
    graph = _read(source, compilation)
    apply_boundary_options(graph, compilation.options)
    graph.sort()
    ops.infer_where_possible(graph.nodes)  # published passes read element types this early
    stage_ended("PreRunBegin")

    schedule.run(graph, PassStage.BEFORE_INFER_SHAPE)
    stage_ended("RunCustomPassBeforeInferShape")

    compilation.emit(Progress("Inferring shapes"))
    ops.infer_graph(graph)
    stage_ended("AfterInfershape")

    schedule.run(graph, PassStage.AFTER_INFER_SHAPE)
    stage_ended("RunCustomPass_AfterInferShape")

    simplify(graph, compilation)
    stage_ended("PreRunAfterPrepare")

    edited = schedule.run(graph, None)
    edited |= schedule.run(graph, PassStage.AFTER_BUILTIN_FUSION_PASS)
    stage_ended("RunCustomPassAfterBuiltinFusionPass")

    if edited:
        simplify(graph, compilation)
    stage_ended("PreRunAfterOptimizeOriginalGraph")

    edited = schedule.run(graph, PassStage.AFTER_ORIGIN_GRAPH_OPTIMIZE)
    stage_ended("RunCustomPassAfterOriginGraphOptimize")

    if edited:
        simplify(graph, compilation)
    stage_ended("PreRunAfterOptimizeGraphBeforeBuild")
    return graph


def _read(source: object, compilation: Compilation) -> Graph:
    if isinstance(source, Graph):
        compilation.facts["source"] = source.name
        return source.clone()
    if isinstance(source, str | os.PathLike):
        source = Path(source)
        compilation.facts["source"] = source.name
        compilation.emit(Progress(f"Reading {source.name}"))
        if not source.is_file():
            problem = "is a folder, not a file" if source.is_dir() else "does not exist"
            raise GeError(f"the model {str(source)!r} {problem}", code="E10410")
    graph: Graph | None = plugins().first("ge_parse_model", source=source, compilation=compilation)
    if graph is not None:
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
