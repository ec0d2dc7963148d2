"""The stages of a compilation, in order."""

import copy
from collections.abc import Iterable, Mapping

from ge import ops
from ge.compiler._boundary import Boundary
from ge.compiler._options import check_options
from ge.compiler._ordering import order_nodes
from ge.compiler._passes import PassSchedule
from ge.compiler._reading import Source, check_tensor_sizes
from ge.compiler._simplify import simplify
from ge.compiler._weight_files import locate_files
from ge.error import GeError
from ge.graph import Graph, young_collections_only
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
from ge.options import standard

_OBSERVED_OPTIONS = (standard.VERIFY, standard.VERIFY_INPUTS, standard.EXPLAIN, standard.REPORT)


def compile(
    source: object,
    options: Mapping[str, str] | None = None,
    *,
    passes: Iterable[type] | None = None,
    observers: Iterable[Observer] = (),
    cache: bool = False,
) -> Model:
    """Compile a path, an `onnx.ModelProto` or its bytes, or a `Graph`, which is left unchanged.

    A path may be of any registered format. Bad input raises `GeError`. `passes` replaces the
    discovered ones, built-in fusions included. Each of `observers` gets every event of the trace.

    With `cache`, or the option `ge.graph_compiler_cache_dir`, the model comes from the compile
    cache if it is there, and the only event is then `ModelBuilt`.
    """
    return Pipeline(source, options, passes, observers).run(cache)


def optimize(
    source: object,
    options: Mapping[str, str] | None = None,
    *,
    passes: Iterable[type] | None = None,
    observers: Iterable[Observer] = (),
) -> Graph:
    """Run every pass over `source`, and return the optimised graph without making code for it.

    The arguments and errors are those of `compile`.
    """
    pipeline = Pipeline(source, options, passes, observers)
    return pipeline.optimize(pipeline.read())


class Pipeline:
    """One compilation, for callers that stop or report between reading, optimising and building."""

    def __init__(
        self,
        source: object,
        options: Mapping[str, str] | None,
        passes: Iterable[type] | None = None,
        observers: Iterable[Observer] = (),
    ) -> None:
        plugins().check()
        given = Options(options)
        check_options(given)
        self._source = Source(source, given)
        self.compilation = compilation = Compilation(
            Options(self._source.defaults, given), list(observers)
        )
        observing = [*plugins().results("ge_observe_compilation", compilation=compilation)]
        compilation.observers += observing
        _check_observed(compilation)
        self._passes = None if passes is None else list(passes)
        if observing:
            compilation.build_without = self._build_without
        # A cached model would write no dump or report, and no key describes the caller's classes.
        self._may_be_cached = not observing and passes is None

    def run(self, cache: bool) -> Model:
        """All three steps, or none if the compile cache has the model."""

        def build() -> Model:
            return self.build(self.optimize(self.read()))

        if self._may_be_cached and (cache or standard.CACHE_DIR.value(self.compilation.options)):
            from ge.compiler._cache import through_cache

            return through_cache(self._source.given, self.compilation, build)
        return build()

    def read(self) -> Graph:
        # Not in `__init__`: the compile cache must see the files that these two read, and a
        # cached model does without the passes.
        self._boundary = Boundary(self.compilation.options)
        self._schedule = PassSchedule(self.compilation, self._passes)
        with young_collections_only():
            return self._source.read(self.compilation)

    def optimize(self, graph: Graph) -> Graph:
        """Turn what `read` gave into the portable graph."""
        with young_collections_only(graph):
            self._run_stages(graph)
        return graph

    def _build_without(self, name: str) -> Model:
        options, switch = self.compilation.options, standard.OPTIMIZATION_SWITCH
        other = copy.copy(self)
        other.compilation = Compilation(
            Options(options, {switch.key: f"{switch.value(options)};{name}:off"})
        )
        return other.build(other.optimize(other.read()))

    def _run_stages(self, graph: Graph) -> None:
        compilation, schedule = self.compilation, self._schedule

        def stage_ended(name: str) -> None:
            compilation.emit(StageEnded(name, graph))

        self._boundary.apply(graph, names_must_match=self._source.names_must_match)
        locate_files(graph, compilation.options)
        graph.sort()
        ops.infer_where_possible(graph.nodes)  # published passes read element types this early
        check_tensor_sizes(graph)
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
        check_tensor_sizes(graph)
        order_nodes(graph, standard.TOPO_SORTING_MODE.value(compilation.options))
        stage_ended("PreRunAfterOptimizeGraphBeforeBuild")

    def build(self, graph: Graph) -> Model:
        compilation = self.compilation
        with young_collections_only(graph):
            model: Model | None = plugins().first(
                "ge_build_model", graph=graph, compilation=compilation
            )
        if model is None:
            raise GeError("nothing is installed that can build a model; install ge-runtime")
        compilation.emit(StageEnded("Build", graph))
        compilation.emit(ModelBuilt(model))
        return model


def _check_observed(compilation: Compilation) -> None:
    """These options are left to observers. A check that nobody makes must not seem to pass."""
    for option in _OBSERVED_OPTIONS:
        asked = option.value(compilation.options).lower() not in ("", "false", "0")
        if asked and option.key not in compilation.facts.get("observed_options", ()):
            raise GeError(
                f"no installed plugin handles --{option.flag} (option {option.key}). It comes with "
                "ge-passes; `ge plugins` shows whether that is loaded.",
                code="E10055",
            )
