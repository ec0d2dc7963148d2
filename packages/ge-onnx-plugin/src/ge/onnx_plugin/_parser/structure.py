"""The structure of ONNX graphs: nesting, captured names, and an order in which to convert."""

import graphlib
from collections.abc import Iterable, Iterator, Sequence

import onnx

from ge.error import GeError


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """`nodes`, and those of their subgraphs."""
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from all_nodes(graph.node)


def names_read(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and what its subgraphs capture."""
    return [*filter(None, node.input), *(n for graph in subgraphs(node) for n in free_names(graph))]


def free_names(graph: onnx.GraphProto) -> list[str]:
    """The names that `graph` reads from the graphs around it."""
    own = {
        *(entry.name for entry in graph.input),
        *(tensor.name for tensor in graph.initializer),
        *(sparse.values.name for sparse in graph.sparse_initializer),
        *(name for node in graph.node for name in node.output),
    }
    read = [name for node in graph.node for name in names_read(node)]
    read += (output.name for output in graph.output)
    return [name for name in dict.fromkeys(read) if name not in own]


def needed_for(nodes: Sequence[onnx.NodeProto], tensors: Iterable[str]) -> list[onnx.NodeProto]:
    wanted, kept = set(tensors), []
    for node in reversed(in_order(nodes)):
        if wanted.intersection(node.output):
            wanted.update(names_read(node))
            kept.append(node)
    return kept[::-1]


def in_order(nodes: Sequence[onnx.NodeProto]) -> Sequence[onnx.NodeProto]:
    """ONNX demands that producers come first, but graph editors often break the rule."""
    producers: dict[str, int] = {}
    for position, node in enumerate(nodes):
        for name in filter(None, node.output):
            if producers.setdefault(name, position) != position:
                raise GeError(f"two nodes produce the tensor {name!r}", code="E13009")
    needs = {
        position: [producers[name] for name in names_read(node) if name in producers]
        for position, node in enumerate(nodes)
    }
    if all(earlier < position for position in needs for earlier in needs[position]):
        return nodes
    try:
        return [nodes[position] for position in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        cycle = " -> ".join(repr(nodes[p].name or nodes[p].op_type) for p in error.args[1][:8])
        raise GeError(f"the model's nodes form a cycle: {cycle}", code="E10041") from None
