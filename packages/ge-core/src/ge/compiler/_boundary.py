"""Options that change a model's inputs and outputs."""

from ge.error import GeError
from ge.graph import Graph
from ge.hooks import Options


def apply_boundary_options(graph: Graph, options: Options) -> None:
    indexes = [value.node.attrs.get("index") for value in graph.inputs]
    if indexes != list(range(len(indexes))):
        raise GeError(f"the inputs of graph {graph.name!r} have indexes {indexes}, not 0..n-1")
    # Outputs keep the names that they have now, whatever replaces their producers.
    graph.set_outputs(graph.outputs, graph.output_names)
