"""The host engine: every operator by its NumPy reference."""

from ge import ops
from ge.graph import Node
from ge.hooks import Artifact, LoadContext, Options, Runnable, Segment


class HostEngine:
    name = "host"
    priority = 0

    def cache_key(self) -> str:
        return "NumPy references"

    def takes(self, node: Node) -> bool:
        return not refusals(node)

    def build(self, segment: Segment, options: Options) -> Artifact:
        return Artifact()

    def load(self, segment: Segment, artifact: Artifact, context: LoadContext) -> Runnable:
        run = ops.Evaluator(
            segment.nodes,
            segment.inputs,
            segment.outputs,
            context.variables,
            built=context.subgraphs,
        )
        return lambda inputs, sizes: run(inputs)


def refusals(node: Node) -> list[tuple[Node, str]]:
    """Those of `node` and the nodes of its subgraphs that the evaluator cannot run, and why."""
    inner = [other for sub in node.subgraphs for graph in sub.walk() for other in graph.ops]
    return [(each, why) for each in (node, *inner) if (why := ops.bind(each).refusal())]
