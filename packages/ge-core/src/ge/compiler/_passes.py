"""Choosing the passes of a compilation, and running each with a check of what it left."""

import inspect
import time
from collections.abc import Iterable

from ge import ops
from ge.error import GeError
from ge.graph import Graph
from ge.hooks import (
    Compilation,
    Origin,
    PassEnded,
    PassError,
    PassRegistry,
    PassRun,
    PassSpec,
    PassStage,
    Progress,
    plugins,
)


class PassSchedule:
    def __init__(self, compilation: Compilation, passes: Iterable[type] | None) -> None:
        self._compilation = compilation
        registry = PassRegistry()
        if passes is None:
            plugins().collect("ge_register_passes", registry)
        for cls in passes or ():
            decorated = "__ge_pass_descriptor__" in vars(cls)
            module = inspect.getmodule(cls)
            origin = Origin(getattr(module, "__file__", None) or cls.__module__)
            (registry.add if decorated else registry.add_fusion)(cls, origin)
        fusing = compilation.options.choice("ge.oo.level", ["O1", "O3"], "O3") == "O3"
        self._specs = list(registry) if fusing else []
        compilation.facts["fusions"] = {}

    def run(self, graph: Graph, stage: PassStage | None) -> bool:
        """Run the passes of a stage; say whether any changed the graph."""
        edited = False
        for spec in self._specs:
            if spec.stage is not stage:
                continue
            run = run_pass(spec, graph, self._compilation)
            if run.rewrites:
                self._compilation.facts["fusions"][spec.name] = run.rewrites
                _check_result(run)
                edited = True
        return edited


def run_pass(spec: PassSpec, graph: Graph, compilation: Compilation) -> PassRun:
    """Apply one pass with the journal open, and put it on the trace."""
    compilation.emit(Progress(f"Running {spec.name}"))
    run, start = PassRun(spec, graph, compilation), time.perf_counter()
    graph.journal.start()
    try:
        spec.apply(run)
        run.commit()
    finally:
        graph.journal.stop()
    seconds = time.perf_counter() - start
    compilation.emit(PassEnded(spec, max(run.matches, run.rewrites), run.rewrites, seconds))
    return run


def _check_result(run: PassRun) -> None:
    """Order and infer the graph again, blaming the pass for what no longer holds."""
    try:
        for graph in run.graph.walk():
            graph.sort()
        if run.spec.stage is PassStage.BEFORE_INFER_SHAPE:
            ops.infer_where_possible(run.graph.nodes)
        else:
            ops.infer_graph(run.graph)
    except PassError:
        raise
    except GeError as error:
        raise run.error(f"left the graph broken: {error}") from error
