"""Giving each node to an engine, and scheduling the nodes into as few segments as may be."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from ge import ops
from ge.error import GeError
from ge.graph import Dims, Graph, Node, TensorType, Value, dims, is_float, is_integer
from ge.hooks import Engine, Segment
from ge.runtime._host import refusals
from ge.runtime._typical import typical_sizes


def partition(graph: Graph, engines: Sequence[Engine]) -> list[tuple[Engine, list[Node]]]:
    """Runs of nodes in an order that can execute. Each node goes to the first that takes it."""
    nodes = graph.ops
    engine_of = _assign(graph, nodes, engines)
    late = _constant_work(nodes, engine_of)
    nodes = [node for node in nodes if node not in late]
    position = {node: number for number, node in enumerate(nodes)}
    followers: dict[Node, list[Node]] = {
        n: [s for s in n.successors() if s in position] for n in nodes
    }
    stateful = [node for node in nodes if _is_stateful(node)]
    for earlier, later in itertools.pairwise(stateful):
        followers[earlier].append(later)
    waiting = Counter(follower for node in nodes for follower in followers[node])
    ready: list[list[int]] = [[] for _ in engines]
    for node in nodes:
        if not waiting[node]:
            ready[engine_of[node]].append(position[node])

    def release(node: Node) -> None:
        waiting[node] -= 1
        if not waiting[node]:
            heapq.heappush(ready[engine_of[node]], position[node])

    runs = []
    while any(ready):
        # The least preferred engine goes first: what it unblocks then makes one longer native run.
        current = max(number for number, queue in enumerate(ready) if queue)
        run, next_run = [], []
        while ready[current]:
            node = nodes[heapq.heappop(ready[current])]
            run += _with_late_inputs(node, late)
            # Only the host can use a size in the very run that finds it.
            ends_run = engines[current].name != "host" and finds_size(node)
            for follower in followers[node]:
                if ends_run:
                    next_run.append(follower)
                else:
                    release(follower)
        for follower in next_run:
            release(follower)
        runs.append((engines[current], run))
    return runs


def cut(graph: Graph, runs: Iterable[Sequence[Node]]) -> list[Segment]:
    """The segments of these runs. A value that first shows a named size is always an output."""
    named = _named_sizes(graph.inputs)
    typical, segments = typical_sizes(graph), []
    for nodes in runs:
        inside = set(nodes)
        read = (value for node in nodes for value in node.inputs if value is not None)
        inputs = dict.fromkeys(v for v in read if v.node not in inside and not v.is_constant)
        outputs = []
        for value in (value for node in nodes for value in node.outputs):
            new = _named_sizes([value]) - named
            named |= new
            if new or any(user not in inside for user, _ in value.uses):
                outputs.append(value)
        segments.append(Segment(nodes, list(inputs), outputs, typical))
    return segments


def _assign(graph: Graph, nodes: Sequence[Node], engines: Sequence[Engine]) -> dict[Node, int]:
    named = _named_sizes(graph.inputs)
    by_preference = list(enumerate(engines))
    host_first = sorted(by_preference, key=lambda pair: pair[1].name != "host")
    engine_of, refused = {}, []
    for node in nodes:
        # Only the host can do without the value of a size that no tensor shows by itself.
        needed = sizes_given_to(node)
        candidates = by_preference if needed <= named else host_first
        chosen = next((number for number, engine in candidates if engine.takes(node)), None)
        if chosen is None:
            refused += refusals(node)
        else:
            engine_of[node] = chosen
        named |= _named_sizes(node.outputs)
    if refused:
        examples = {node.type: f"{node}: {why}" for node, why in reversed(refused)}
        listed = "; ".join(examples[type] for type in sorted(examples))
        raise GeError(
            f"no engine on this CPU can run {listed}. Such nodes can be built, matched and saved; "
            "to compile the graph, replace them with a pass.",
            code="EZ3003",
        )
    return engine_of


def sizes_given_to(node: Node) -> set[str]:
    """The named sizes in the shapes of a node's inputs, and in their known elements."""
    inputs = [value for value in node.inputs if value is not None and not value.is_constant]
    contents = (value.content for value in inputs if is_integer(value.dtype))
    items = [item for content in contents if content is not None for item in content.flat]
    return dims.symbols(items + [dim for value in inputs for dim in _shape(value)])


def finds_size(node: Node) -> bool:
    """Whether a size of its results depends on the data."""
    shown = _named_sizes(node.outputs)
    return bool(shown) and not shown <= sizes_given_to(node)


def _constant_work(nodes: Sequence[Node], engine_of: dict[Node, int]) -> set[Node]:
    """Unfolded nodes of constants, such as a tied weight's transpose. They wait for their user,
    in whose segment they cost nothing."""
    found: set[Node] = set()
    for node in nodes:
        of_constants = all(v is None or v.is_constant or v.node in found for v in node.inputs)
        if of_constants and not node.has_control_edges and not _is_stateful(node):
            found.add(node)
    for node in reversed(nodes):
        if node in found and {engine_of.get(user) for user in node.successors()} != {
            engine_of[node]
        }:
            found.remove(node)
    return found


def _with_late_inputs(node: Node, late: set[Node]) -> list[Node]:
    """`node`, after those of `late` that it needs, which are then late no more."""
    path, done = [node], []
    while path:
        earlier = next((other for other in path[-1].predecessors() if other in late), None)
        if earlier is None:
            done.append(path.pop())
        else:
            late.remove(earlier)
            path.append(earlier)
    return done


def is_worth_planning(subgraph: Graph) -> bool:
    """Whether it computes on float tensors, and `is_pure`."""
    results = (value for graph in subgraph.walk() for node in graph.ops for value in node.outputs)
    return any(_shape(value) and is_float(value.dtype) for value in results) and is_pure(subgraph)


def is_pure(subgraph: Graph) -> bool:
    """Whether it touches no state, whose order only the evaluator keeps."""
    nodes = (node for graph in subgraph.walk() for node in graph.ops if not node.subgraphs)
    return not any(_is_stateful(node) or node.has_control_edges for node in nodes)


def _is_stateful(node: Node) -> bool:
    return bool(node.subgraphs) or ops.has_effects(node) or not ops.lookup(node.type).pure


def _shape(value: Value) -> Dims:
    return (value.type.shape if isinstance(value.type, TensorType) else None) or ()


def _named_sizes(values: Iterable[Value]) -> set[str]:
    """The symbols that are a whole dimension of one of `values`, so that its array tells them."""
    return {name for value in values for dim in _shape(value) if (name := dims.symbol_name(dim))}
