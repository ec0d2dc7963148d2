"""The steps that tidy a graph between the stages of passes."""

from collections.abc import Callable

from ge import ops
from ge.compiler._dataflow import lower_switches
from ge.compiler._folding import adapt_constants, embed_files, fold
from ge.compiler._inlining import inline_subgraphs
from ge.compiler._merging import merge_equal_nodes
from ge.compiler._passes import run_pass
from ge.graph import Graph
from ge.hooks import Compilation, Origin, PassRun, PassSpec
from ge.options import standard


def simplify(graph: Graph, compilation: Compilation) -> None:
    """Leave `graph` in order, inferred, and with nothing to inline, fold, merge or remove."""

    def step(name: str, apply: Callable[[PassRun], None]) -> bool:
        run = run_pass(PassSpec(name, None, apply, Origin("ge-core")), graph, compilation)
        for level in graph.walk() if run.rewrites else ():
            level.sort()
        return bool(run.rewrites)

    step("SwitchLowering", lower_switches)
    step("SubgraphInlining", inline_subgraphs)
    step("VariableOrdering", _connect_reads_to_writes)
    step("DeadCodeRemoval", _remove_dead_nodes)
    step("FileEmbedding", embed_files)
    step("ConstantAdaptation", adapt_constants)
    step("CommonSubexpressions", merge_equal_nodes)  # so that equal work is folded once
    folds = standard.CONSTANT_FOLDING.is_on(compilation.options)
    while folds and step("ConstantFolding", fold):
        step("CommonSubexpressions", merge_equal_nodes)
        if not step("SubgraphInlining", inline_subgraphs):
            break
        step("VariableOrdering", _connect_reads_to_writes)
    step("DeadCodeRemoval", _remove_dead_nodes)
    ops.infer_graph(graph)


def _connect_reads_to_writes(run: PassRun) -> None:
    """Say with data edges which write each read of a variable sees, so no engine needs to know."""
    for graph in run.graph.walk():
        for (node, port), write in ops.latest_writes(graph.nodes).items():
            node.set_input(port, write)
        run.commit()


def _remove_dead_nodes(run: PassRun) -> None:
    for graph in run.graph.walk():
        graph.remove_unused(node for node in graph.nodes if not ops.has_effects(node))
