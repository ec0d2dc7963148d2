"""The copy of a model's graph that engines get, in which composite nodes are expanded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ge import ops
from ge.error import GeError, printable
from ge.graph import Graph, Node
from ge.hooks import Engine

_DEEPEST = 32  # expansions within expansions
_EXPANDED_FROM = "_expanded_from"  # the attribute that holds the portable node's name and type


@dataclass(frozen=True)
class Expanded:
    """`graph` is `portable` itself if nothing had to be expanded."""

    portable: Graph
    graph: Graph

    def original(self, node: Node) -> Node:
        """The portable node that a node of `graph` is a copy of, or a part of."""
        return self._originals.get(node, node)

    def weight(self, constant: Node) -> Node:
        """The `Const` that owns a constant's elements: its original, if it has one."""
        original = self.original(constant)
        return original if original.type == constant.type else constant

    def original_names(self, names: Sequence[str]) -> list[str]:
        """The names of the portable nodes that these nodes stand for, each once."""
        return list(dict.fromkeys(self._names.get(name, name) for name in names))

    @cached_property
    def _originals(self) -> dict[Node, Node]:
        return {} if self.graph is self.portable else dict(_pairs(self.graph, self.portable))

    @cached_property
    def _names(self) -> dict[str, str]:
        return {node.name: original.name for node, original in self._originals.items()}


def expand_for(engines: Sequence[Engine], graph: Graph, carried: Mapping[Node, Graph]) -> Expanded:
    """Expand each node that no native engine has a kernel for, in a copy of `graph`.

    `carried` has the expansions of operators that are not installed. `graph` is inferred, unless
    it has such an operator.
    """
    native = [] if engines[0].name == "host" else [e for e in engines if e.name != "host"]

    def lacks_kernel(node: Node) -> bool:
        composite = bool(native) and ops.lookup(node.type).is_composite
        return composite and not ops.has_effects(node) and not any(e.takes(node) for e in native)

    if carried:
        copy = graph.clone()
        for node, original in list(_pairs(copy, graph)):
            if original in carried:
                _replace(node, carried[original])
        ops.infer_graph(copy)
        wanting = [node for level in copy.walk() for node in level.ops if lacks_kernel(node)]
    else:
        originals = {node for level in graph.walk() for node in level.ops if lacks_kernel(node)}
        if not originals:
            return Expanded(graph, graph)
        copy = graph.clone()
        wanting = [node for node, original in _pairs(copy, graph) if original in originals]
    for node in wanting:
        _expand(node, lacks_kernel)
    for level in copy.walk():
        level.sort()
    ops.infer_graph(copy)  # an expansion may spell its sizes otherwise than the node did
    for node, original in _pairs(copy, graph):
        if _EXPANDED_FROM in node.attrs:
            node.requirements = (*original.requirements, *node.requirements)
    return Expanded(graph, copy)


def expansions_to_carry(graph: Graph) -> dict[Node, Graph]:
    """For each node of a plugin's composite operator, its expansion into built-in operators."""

    def is_of_a_plugin(node: Node) -> bool:
        return not ops.lookup(node.type).built_in

    nodes = (node for level in graph.walk() for node in level.ops if is_of_a_plugin(node))
    return {node: body for node in nodes if (body := ops.expansion(node, again=is_of_a_plugin))}


def without_plugin(carried: Mapping[Node, Graph]) -> dict[Node, Graph]:
    """Those of a file's expansions whose operator is not installed here."""
    return {
        node: carried[node]
        for node in carried
        if (installed := ops.find(node.type)) is None or installed.built_in
    }


def described(node: Node) -> str:
    """A node as messages name it: by the portable node, if it is part of an expansion."""
    if _EXPANDED_FROM not in node.attrs:
        return str(node)
    name, type = node.attrs[_EXPANDED_FROM]
    return f"node {name!r} ({printable(type)})"


def _expand(node: Node, lacks_kernel: Callable[[Node], bool]) -> None:
    """One level at a time: whether an engine takes a part depends on which outputs are used."""
    pending = [(node, 0)]
    while pending:
        part, depth = pending.pop()
        if depth == _DEEPEST:
            raise GeError(f"the expansion of {described(part)} never ends")
        if not part.is_removed and (body := ops.expansion(part)):
            added = _replace(part, body)
            levels = [level for new in added for top in new.subgraphs for level in top.walk()]
            added += (inner for level in levels for inner in level.ops)
            pending += ((inner, depth + 1) for inner in added if lacks_kernel(inner))


def _replace(node: Node, body: Graph) -> list[Node]:
    origin = node.attrs.get(_EXPANDED_FROM, [node.name, node.type])
    body = body.clone()
    for part in body.get_all_nodes():
        part.set_attr(_EXPANDED_FROM, origin)
    return ops.expand_node(node, body) or []


def _pairs(copy: Graph, portable: Graph) -> Iterator[tuple[Node, Node]]:
    """Each node of `copy`, at every depth, with the portable node that it comes from."""
    named = {node.name: node for node in portable.nodes}
    for node in copy.nodes:
        if _EXPANDED_FROM in node.attrs:
            whole = named[node.attrs[_EXPANDED_FROM][0]]
            inner = (part for subgraph in node.subgraphs for part in subgraph.get_all_nodes())
            yield from ((part, whole) for part in (node, *inner))
        elif original := named.get(node.name):
            yield node, original
            for subgraphs in zip(node.subgraphs, original.subgraphs, strict=True):
                yield from _pairs(*subgraphs)
