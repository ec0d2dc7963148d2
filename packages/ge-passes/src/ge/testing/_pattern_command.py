"""`ge pattern`: finding the node that a user names, in the graph as a pass would see it."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from ge.compiler import optimize
from ge.error import GeError
from ge.graph import Graph, Value
from ge.hooks import Event, PassStage, StageEnded
from ge.passes._fusions import FUSIONS
from ge.testing._pattern_code import pattern_code

# With no passes of the user's, these events show the graph as each stage gets it.
_EVENTS = {
    PassStage.BEFORE_INFER_SHAPE: "PreRunBegin",
    PassStage.AFTER_INFER_SHAPE: "AfterInfershape",
    PassStage.AFTER_BUILTIN_FUSION_PASS: "RunCustomPassAfterBuiltinFusionPass",
    PassStage.AFTER_ORIGIN_GRAPH_OPTIMIZE: "PreRunAfterOptimizeOriginalGraph",
}


def code_in_model(
    model: Path, stage: PassStage, node: str, inputs: Sequence[str], depth: int
) -> str:
    """`pattern_code` by names. Installed passes do not run, since one might rewrite the node."""
    found: list[str] = []

    def observe(event: Event) -> None:
        if isinstance(event, StageEnded) and event.name == _EVENTS[stage]:
            last, *first = (_find(event.graph, name, stage) for name in (node, *inputs))
            found.append(pattern_code(last.node, depth=depth, inputs=first))

    optimize(model, passes=FUSIONS, observers=[observe])
    return found[0]


def _find(graph: Graph, name: str, stage: PassStage) -> Value:
    """By a node's name, else a tensor's, else that of a node which was merged into another."""
    nodes = [node for node in graph.get_all_nodes() if node.outputs]
    known = {source: node.outputs[0] for node in nodes for source in node.sources}
    known |= {value.name: value for node in nodes for value in node.outputs if value.name}
    known |= {node.name: node.outputs[0] for node in nodes}
    if name not in known:
        similar = difflib.get_close_matches(name, known, n=1)
        raise GeError(
            f"the graph has no node or tensor {name!r} at the stage {stage.name}. "
            + (f"Did you mean {similar[0]!r}? " if similar else "")
            + "`ge inspect --graph` lists the nodes; an earlier --stage has those that were folded."
        )
    return known[name]
