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
        return not without_reference(node)

    def build(self, segment: Segment, options: Options) -> Artifact:
        return Artifact()

    def load(self, segment: Segment, artifact: Artifact, context: LoadContext) -> Runnable:
        run = ops.Evaluator(segment.nodes, segment.inputs, segment.outputs, context.variables)
        return lambda inputs, sizes: run(inputs)


def without_reference(node: Node) -> list[Node]:
    """Those of `node` and the nodes of its subgraphs that the evaluator cannot run."""
    inner = [
        other for subgraph in node.subgraphs for graph in subgraph.walk() for other in graph.ops
    ]
    return [each for each in (node, *inner) if not hasattr(ops.bind(each), "reference")]
