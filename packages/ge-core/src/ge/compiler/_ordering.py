"""The order in which nodes run."""

from collections import deque

from ge.graph import Graph, Node, topological_order


def order_nodes(graph: Graph, mode: str) -> None:
    """Sort every level as `ge.topoSortingMode` says. Mode 3 moves a node only where it must."""
    for level in graph.walk():
        if mode in ("0", "1"):
            level.sort(_from_the_inputs(level, depth_first=mode == "1"))
        elif mode == "2":
            level.sort(topological_order(node for node in level.nodes if not node.successors()))
        else:
            level.sort()


def _from_the_inputs(graph: Graph, depth_first: bool) -> list[Node]:
    waiting = {node: len(node.predecessors()) for node in graph.nodes}
    order = [node for node, count in waiting.items() if count == 0]

    def released(by: list[Node]) -> list[Node]:
        ready = []
        for successor in (later for node in by for later in node.successors()):
            waiting[successor] -= 1
            if waiting[successor] == 0:
                ready.append(successor)
        return ready

    pending = deque(released(order))
    while pending:
        order.append(pending.popleft())
        if depth_first:
            pending.extendleft(reversed(released(order[-1:])))
        else:
            pending.extend(released(order[-1:]))
    return order
