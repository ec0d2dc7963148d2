"""Adding a node by its prototype."""

from collections.abc import Mapping, Sequence
from typing import Any

from ge.graph import Graph, Node, Value
from ge.ops._prototype import count_attribute, output_count_attribute
from ge.ops._registry import lookup


def add_op(
    graph: Graph,
    type: str,
    inputs: Sequence[Value | Sequence[Value] | None] = (),
    attrs: Mapping[str, Any] | None = None,
    *,
    dynamic_outputs: int | Sequence[int] = 1,
    subgraphs: Sequence[Graph] = (),
    name: str | None = None,
) -> Node:
    """Add a node with all the ports and defaults of its prototype.

    `inputs` has an entry for each declared input: a list for a dynamic one, and None (or nothing,
    at the end) for one left out. `dynamic_outputs` is the length of every dynamic output, or of
    each in turn. Shapes and element types are not looked at.
    """
    prototype = lookup(type).prototype
    if len(inputs) > len(prototype.inputs):
        raise TypeError(f"{type} takes {len(prototype.inputs)} inputs, not {len(inputs)}")
    values = dict(prototype.defaults)
    if attrs:
        values.update(attrs)
        for attr in prototype.attrs:
            if attr.name in attrs:
                values[attr.name] = attr.convert(attrs[attr.name])
    ports: list[Any] = [*inputs, *[None] * (len(prototype.inputs) - len(inputs))]
    if prototype.dynamic_inputs:
        declared, ports = ports, []
        for field, given in zip(prototype.inputs, declared, strict=True):
            ports += (given or ()) if field.kind == "dynamic" else [given]
            if field.kind == "dynamic" and len(prototype.dynamic_inputs) > 1:
                values[count_attribute(field.name)] = len(given or ())
    lists, outputs = prototype.dynamic_outputs, len(prototype.outputs)
    if lists:
        one_for_all = not isinstance(dynamic_outputs, Sequence)
        counts: Any = [dynamic_outputs] * len(lists) if one_for_all else dynamic_outputs
        for output, count in zip(lists, counts, strict=True):
            outputs += count - 1
            if len(lists) > 1:
                values[output_count_attribute(output.name)] = count
    return graph.add_node(type, ports, values, outputs=outputs, name=name, subgraphs=subgraphs)
