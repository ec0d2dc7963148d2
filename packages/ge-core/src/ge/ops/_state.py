"""Variables: which nodes write them, and which write each read sees."""

from collections.abc import Sequence

from ge.error import GeError
from ge.graph import Node, Value
from ge.ops._registry import bind, find


def storage_of(value: Value) -> Value | None:
    """The `Variable` or `RefData` that `value` is, perhaps after updates in place; else None."""
    place: Value | None = value
    while place is not None and place.node.type not in ("Variable", "RefData"):
        node = place.node
        if node.type == "Data" and (caller := node.graph.parent) is not None:
            place = bind(caller).argument_for(place) if find(caller.type) else None
        elif (port := updated_ports(node).get(place.index)) is not None:
            place = node.inputs[port]
        else:
            place = None
    return place


def updated_ports(node: Node) -> dict[int, int]:
    """For each output that is an input updated in place, that input's port."""
    declared = find(node.type)
    if declared is None or not declared.prototype.updates:
        return {}
    ports = declared.prototype.input_ports(node)
    return {output: ports[name].start for output, name in declared.prototype.updates.items()}


def written_variables(node: Node) -> dict[int, str]:
    """For each output that becomes the value of a variable, the variable's name."""
    places = ((index, storage_of(node.outputs[index])) for index in updated_ports(node))
    return {i: place.node.name for i, place in places if place and place.node.type == "Variable"}


def has_effects(node: Node) -> bool:
    """Whether `node` has side effects, so that it must run even if nothing uses its outputs."""
    for each in (node, *_inner_nodes(node)) if node.subgraphs else (node,):
        declared = find(each.type)
        if declared is None:
            continue
        if declared.has_effects or (declared.prototype.updates and written_variables(each)):
            return True
    return False


def latest_writes(nodes: Sequence[Node]) -> dict[tuple[Node, int], Value]:
    """The ports that name a variable or a `RefData` but see a later write, each with that write.

    `nodes` are in order. A read sees the writes that edges put before it; writes queue in order.
    """
    if not any(node.type in ("Variable", "RefData") or node.graph.parent for node in nodes):
        return {}
    position = {node: number for number, node in enumerate(nodes)}
    seen: dict[Node, dict[str, Value | Node]] = {}  # a node stands for a write in its subgraphs
    last: dict[str, Value | Node] = {}
    found: dict[tuple[Node, int], Value] = {}
    for node in nodes:
        writes = [write for other in node.predecessors() for write in seen.get(other, {}).items()]
        seen[node] = dict(sorted(writes, key=lambda write: position[_writer(write[1])]))
        updated = updated_ports(node)
        for port, value in enumerate(node.inputs):
            if value is None or not last or (storage := storage_of(value)) is None:
                continue
            name, is_target = storage.node.name, port in updated.values()
            write = (last if is_target else {} if updated_ports(value.node) else seen[node]).get(
                name
            )
            if isinstance(write, Node):
                raise GeError(
                    f"{node} uses the variable {name!r} after a subgraph of {write} wrote it; "
                    "make the new value an output of that subgraph, and use that"
                )
            if write is not None and write is not value:
                found[node, port] = write
        for name in (n for inner in _inner_nodes(node) for n in written_variables(inner).values()):
            last[name] = seen[node][name] = node
        for output in (node.outputs[index] for index in updated):
            if storage := storage_of(output):
                last[storage.node.name] = seen[node][storage.node.name] = output
    return found


def _writer(write: Value | Node) -> Node:
    return write if isinstance(write, Node) else write.node


def _inner_nodes(node: Node) -> list[Node]:
    return [inner for subgraph in node.subgraphs for inner in subgraph.get_all_nodes()]
