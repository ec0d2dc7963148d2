"""Choosing the passes of a compilation, and running each with a check of what it left."""

import inspect
import time
from collections.abc import Iterable

from ge import ops
from ge.compiler._pass_checks import PassChecker, broken
from ge.compiler._pass_switches import Switches
from ge.error import GeError
from ge.graph import Graph, Node
from ge.hooks import (
    Compilation,
    Origin,
    PassEnded,
    PassRegistry,
    PassRun,
    PassSpec,
    PassStage,
    Progress,
    plugins,
)
from ge.hooks._provenance import noting_plugin_inputs


class PassSchedule:
    def __init__(self, compilation: Compilation, passes: Iterable[type] | None) -> None:
        self._compilation = compilation
        registry = PassRegistry()
        if passes is None:
            with noting_plugin_inputs():
                plugins().collect("ge_register_passes", registry)
        for cls in passes or ():
            decorated = "__ge_pass_descriptor__" in vars(cls)
            module = inspect.getmodule(cls)
            origin = Origin(getattr(module, "__file__", None) or cls.__module__)
            (registry.add if decorated else registry.add_fusion)(cls, origin)
        switches = Switches(compilation.options)
        switches.warn_of_unknown([spec.name for spec in registry])
        self._specs = [spec for spec in registry if switches.allows(spec.name)]
        compilation.facts["fusions"] = {}

    def run(self, graph: Graph, stage: PassStage | None) -> bool:
        """Run the passes of a stage; say whether any changed the graph."""
        edited = False
        suspects: dict[Node, PassRun] = {}
        for spec in self._specs:
            if spec.stage is not stage:
                continue
            checker = PassChecker(graph)
            run = run_pass(spec, graph, self._compilation)
            if run.rewrites:
                checker.check(run)
                self._compilation.facts["fusions"][spec.name] = run.rewrites
                suspects |= {node: run for node in checker.suspects if node not in suspects}
                edited = True
        _blame_first_invalid(graph, suspects)
        return edited


def _blame_first_invalid(graph: Graph, suspects: dict[Node, PassRun]) -> None:
    """A stage's passes may hand invalid nodes to one another, but must leave none behind."""
    for node in graph.nodes if suspects else ():
        try:
            ops.infer_node(node)
        except GeError as error:
            if node in suspects:
                raise broken(suspects[node], error) from error
            return  # the model's own fault, which inference is about to report


def run_pass(spec: PassSpec, graph: Graph, compilation: Compilation) -> PassRun:
    """Apply one pass with the journal open, and put it on the trace."""
    compilation.emit(Progress(f"Running {spec.name}"))
    run, start = PassRun(spec, graph, compilation), time.perf_counter()
    graph.journal.start()
    try:
        with noting_plugin_inputs():
            spec.apply(run)
        run.commit()
    finally:
        graph.journal.stop()
    seconds = time.perf_counter() - start
    compilation.emit(PassEnded(spec, max(run.matches, run.rewrites), run.rewrites, seconds))
    return run
