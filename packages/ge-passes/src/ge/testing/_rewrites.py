"""One rewrite, seen from both sides: the graph as it was, and as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Edits, Format, Graph, Node, NodeState, Value

Pair = tuple[Value, Value]
"""What a consumer read before the rewrite, and what it reads after."""

_SHORT_CHAIN = 6  # nodes


@dataclass(frozen=True)
class Region:
    """A piece of one graph. `nodes` may be added, removed or kept; constants come with their users.

    The `frontier` stays outside: its nodes were only connected to other values.
    """

    level: Graph
    nodes: dict[Node, None]
    frontier: dict[Node, None]


class Rewrite:
    """The journal's edits, which are valid only while the graph stands as they left it."""

    def __init__(self, edits: Edits) -> None:
        self.added, self.before = dict(edits.added), dict(edits.before)
        for old in [node for node in edits.removed if node.type == "NetOutput"]:
            if (heir := old.graph.net_output) in self.added:  # `set_outputs` only rewires
                del self.added[heir]
                self.before[heir] = self.before.pop(old)
        self._region_of: dict[Node, Region] = {}

    def state(self, node: Node, *, old: bool) -> NodeState:
        """The node as it was before the rewrite, if `old`, or else as it is."""
        return self.before[node] if old and node in self.before else node.state()

    def inputs(self, node: Node, *, old: bool) -> Sequence[Value | None]:
        return self.before[node].inputs if old and node in self.before else node.inputs

    def exists(self, node: Node, *, old: bool) -> bool:
        return node not in self.added if old else not node.is_removed

    def changes_interface(self, level: Graph) -> bool:
        """Whether `level` now takes other inputs, or gives another number of outputs."""
        for node in (*self.added, *self.before):
            if node.graph is level and node.type in INPUT_TYPES:
                if node in self.added or node.is_removed:
                    return True
                if self.before[node].output_types[0] != node.outputs[0].type:
                    return True
        end = level.net_output
        return end is None or len(self.inputs(end, old=True)) != len(end.inputs)

    def regions(self) -> list[Region]:
        """The separate places that were edited: a hand-written pass may commit many at once."""
        touched = {node: None for node in (*self.before, *self.added) if self._matters(node)}
        touched |= self._abandoned(touched)
        frontier = {node for node in touched if self._is_frontier(node, touched)}
        neighbours: dict[Node, list[Node]] = {node: [] for node in touched}
        for node in touched:
            for source in self._producers(node):
                if source in touched and source not in frontier:
                    neighbours[node].append(source)
                    neighbours[source].append(node)
        regions = []
        for start in touched:
            if start not in self._region_of:
                region, pending = Region(start.graph, {}, {}), [start]
                while pending:
                    if (node := pending.pop()) not in self._region_of:
                        self._region_of[node] = region
                        (region.frontier if node in frontier else region.nodes)[node] = None
                        pending += neighbours[node]
                regions.append(region)
        return [self._with_common_ancestors(region) for region in regions]

    def pairs(self, region: Region) -> list[Pair]:
        """What must be equal, for the rest of the graph to notice nothing."""
        pairs: dict[Pair, None] = {}
        for node in region.frontier:
            for old, new in zip(self.inputs(node, old=True), node.inputs, strict=False):
                if old is not None and new is not None and old is not new:
                    pairs[old, new] = None
        for node in region.nodes:
            if node not in self.added:
                for value in node.outputs:
                    if any(self._still_reads(*use, region) for use in value.uses):
                        pairs[value, value] = None
        return list(pairs)

    def reads(self, region: Region, *, old: bool) -> dict[Value, None]:
        """The values, other than constants, that enter one side of the region."""
        values: list[Value | None] = [pair[not old] for pair in self.pairs(region)]
        for node in region.nodes:
            values += self.inputs(node, old=old) if self.exists(node, old=old) else ()
        return {v: None for v in values if v and v.node not in region.nodes and not v.is_constant}

    def surroundings(self, region: Region) -> Iterator[Region]:
        """The region, then ever more of what is around it."""
        yield region
        yield (followed := self._grown(region, forward=True))
        yield self._grown(region, forward=False)
        region, steps = self._grown(followed, forward=False), 1
        while True:
            yield region
            smaller = len(region.nodes)
            for _ in range(steps):
                region = self._grown(self._grown(region, forward=False), forward=True)
            if len(region.nodes) == smaller:
                return
            steps *= 2

    def spanning(self, regions: Sequence[Region]) -> Region:
        """The regions as one, with every node on a path from one of them to another."""
        nodes = {node: None for region in regions for node in region.nodes}
        frontier = {node: None for region in regions for node in region.frontier}
        later = _reachable([*nodes, *frontier], Node.successors)
        read = (value.node for region in regions for value in self.reads(region, old=True))
        between = [node for node in _reachable(read, Node.predecessors) if node in later]
        return self._including(Region(regions[0].level, nodes, frontier), between)

    def _still_reads(self, user: Node, port: int, region: Region) -> bool:
        if user in region.frontier:
            return self.inputs(user, old=True)[port : port + 1] == (user.inputs[port],)
        return user not in region.nodes

    def _producers(self, node: Node) -> Iterator[Node]:
        values = (*self.inputs(node, old=True), *node.inputs)
        return (value.node for value in values if value is not None)

    def _matters(self, node: Node) -> bool:
        """False for labels and control edges, and for what its users or its caller will cover."""
        caller = node.graph.parent
        while caller is not None:
            if caller.is_removed or caller in self.added:
                return False
            caller = caller.graph.parent
        if node.type in INPUT_TYPES:
            return False
        if node in self.added or node.is_removed:
            return node.type not in CONSTANT_TYPES
        return self.before[node].inputs != tuple(node.inputs) or self._is_altered(node)

    def _is_altered(self, node: Node) -> bool:
        """Whether it may compute something else from the same operands."""
        old, new = self.before[node], node.state()
        return node.type != "NetOutput" and (
            old.attrs is not new.attrs
            or old.subgraphs != new.subgraphs
            or _ports(old) != _ports(new)
        )

    def _is_frontier(self, node: Node, touched: dict[Node, None]) -> bool:
        """Whether the node was only reconnected, so that comparing its operands is enough."""
        if node.type == "NetOutput":
            return True
        if node not in self.before or node.is_removed or self._is_altered(node):
            return False
        moves = zip(self.before[node].inputs, node.inputs, strict=True)
        lost = [(old, new) for old, new in moves if old and new and old is not new]
        if any(old.is_constant and not same_constant(old, new) for old, new in lost):
            return False
        if all(old.is_constant or not old.uses for old, _ in lost):
            return True
        return not any(user in touched for value in node.outputs for user, _ in value.uses)

    def _abandoned(self, touched: dict[Node, None]) -> dict[Node, None]:
        """The nodes that lost their last user, and were left for dead-code removal."""
        found: dict[Node, None] = {}
        pending = [source for node in touched for source in self._producers(node)]
        while pending:
            node = pending.pop()
            if node in found or node in touched or node.type in INPUT_TYPES | CONSTANT_TYPES:
                continue
            if all(user in found for value in node.outputs for user, _ in value.uses):
                found[node] = None
                pending += self._producers(node)
        return found

    def _with_common_ancestors(self, region: Region) -> Region:
        """The region, with the few nodes that compute one of its inputs from the others.

        Inputs get independent values, which would be unfair to a rewrite that reads `Neg(x)` where
        the old side read `x`.
        """
        old, new = self.reads(region, old=True), self.reads(region, old=False)
        inputs, nodes = old | new, dict(region.nodes)
        for value in inputs:
            if (value in old) == (value in new) or value.content is not None:
                continue
            chain, pending = {value.node: None}, [value.node]
            while pending and len(chain) <= _SHORT_CHAIN:
                node = pending[-1]
                if not any(node.inputs) or node in self._region_of:
                    break
                for source in pending.pop().inputs:
                    if source and not source.is_constant and source not in inputs:
                        chain[source.node] = None
                        pending.append(source.node)
            if not pending:
                nodes |= chain
        return Region(region.level, nodes, region.frontier)

    def _grown(self, region: Region, *, forward: bool) -> Region:
        """The region, with the users or else the producers of its tensors."""
        found: Iterable[Node]
        if forward:
            values = [value for node in region.nodes for value in node.outputs]
            found = [*region.frontier, *(user for value in values for user, _ in value.uses)]
        else:
            found = [v.node for old in (True, False) for v in self.reads(region, old=old)]
        return self._including(region, found)

    def _including(self, region: Region, found: Iterable[Node]) -> Region:
        """An edited node brings its whole region along."""
        nodes, frontier = dict(region.nodes), dict(region.frontier)
        for node in found:
            if node.type not in INPUT_TYPES and node.type != "NetOutput":
                nodes[node] = None
            if other := self._region_of.get(node):
                nodes |= other.nodes
                frontier |= other.frontier
        return Region(region.level, nodes, {node: None for node in frontier if node not in nodes})


def merged(earlier: Edits, later: Edits) -> Edits:
    """Two runs of edits as one."""
    added = {node: None for node in (*earlier.added, *later.added) if not node.is_removed}
    before = {node: state for node, state in later.before.items() if node not in earlier.added}
    return Edits(added, before | earlier.before, later.graph_attrs | earlier.graph_attrs)


def _reachable(starts: Iterable[Node], step: Callable[[Node], list[Node]]) -> dict[Node, None]:
    found: dict[Node, None] = {}
    pending = list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found[node] = None
            pending += step(node)
    return found


def _ports(state: NodeState) -> list[Format | None]:
    """The format in force on each port; None where an input is left out."""
    formats: list[Format | None] = [
        Format.FORMAT_ND if port.format is None else port.format for port in state.output_ports
    ]
    for index, value in enumerate(state.inputs):
        own = state.input_ports[index].format if index in state.input_ports else None
        formats.append(None if value is None else value.format if own is None else own)
    return formats


def same_constant(old: Value, new: Value) -> bool:
    a, b = (value.constant if value.is_constant else None for value in (old, new))
    if a is None or b is None or (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    return a.tolist() == b.tolist() if a.dtype.hasobject else a.tobytes() == b.tobytes()
