"""Replacing calls, and branches that every run takes, by the nodes of their subgraphs."""

import itertools

from ge import ops
from ge.graph import Graph, Node
from ge.graph.dims import Unknown
from ge.hooks import PassRun
from ge.ops.families import Branches
from ge.options import standard


def inline_subgraphs(run: PassRun) -> None:
    decides = standard.DEAD_CODE_ELIMINATION.is_on(run.compilation.options)
    for graph in run.graph.walk():
        pending = graph.nodes[::-1] if any(node.subgraphs for node in graph.nodes) else []
        while pending:
            node = pending.pop()
            ops.infer_node(node)  # what was inlined before it may have settled its condition
            op = ops.bind(node) if node.subgraphs else None
            if isinstance(op, Branches) and (decides or node.type == "PartitionedCall"):
                pending += reversed(_inline(graph, op))
            run.commit()


def _inline(graph: Graph, op: Branches) -> list[Node]:
    """Put the subgraph taken in the node's place, if that is known, and give the new nodes."""
    node = op.node
    try:
        body = op.taken
    except Unknown:
        return []
    if any(inner.type == "Variable" for inner in body.nodes):  # a copy would have another name
        return []
    feeds = {value.node.attrs["index"]: op.argument_for(value) for value in body.inputs}
    arguments = [feeds.get(index) for index in range(max(feeds, default=-1) + 1)]
    copies, results = graph.inline(body, arguments, f"{node.name}/")
    inner = [copy for copy in copies if copy.predecessors()]
    before, after = node.get_in_control_nodes(), node.get_out_control_nodes()
    for sources, targets in ((before, inner + after), (inner, after)):
        for earlier, later in itertools.product(sources, targets):
            graph.add_control_edge(earlier, later)
    for old, new in zip(node.outputs, results, strict=True):
        old.replace_uses(new)
    graph.remove_node(node)
    return copies
