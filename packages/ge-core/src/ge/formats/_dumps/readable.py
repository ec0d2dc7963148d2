"""The readable dump: a line for each node."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from ge import ops
from ge.error import GeError, printable
from ge.graph import Graph, Node, Tensor, Value, is_float, is_integer, topological_order

_SHOWN = 3  # elements at each end of a long constant


def readable(graph: Graph, *, types: bool = False) -> str:
    """With `types`, each line ends in its results' types, which the published form lacks."""
    blocks = (map(printable, _block(level, level is graph, types)) for level in graph.walk())
    return "\n\n".join(map("\n".join, blocks)) + "\n"


def _block(graph: Graph, top: bool, types: bool) -> Iterator[str]:
    try:
        nodes = topological_order(graph.nodes)
    except GeError:  # a graph with a cycle is the one that most needs looking at
        nodes = graph.nodes
    several = [value for node in nodes if len(node.outputs) > 1 for value in node.outputs]
    elements = {value: f"ret_{n}" if n else "ret" for n, value in enumerate(several)}

    def cite(value: Value | None) -> str:
        return "<unconnected>" if value is None else f"%{elements.get(value, value.node.name)}"

    yield f'graph("{graph.name}"):'
    for node in nodes:
        if node is graph.net_output:
            continue
        declared = ops.find(node.type)
        prototype = declared.prototype if declared else None
        ports = zip(_input_names(node, prototype), node.inputs, strict=True)
        inputs = ", ".join(f"{name}={cite(value)}" for name, value in ports if value is not None)
        attrs = ", ".join(f"{key}: {_value(value)}" for key, value in _attributes(node, prototype))
        parts = [f"inputs = ({inputs})"] * bool(inputs) + [f"attrs = {{{attrs}}}"] * bool(attrs)
        line = f"  %{node.name} : [#users={len(node.outputs)}] = Node[type={node.type}]"
        line += f" ({', '.join(parts)})" * bool(parts)
        shown = ", ".join(str(value.type) for value in node.outputs) if types else ""
        yield f"{line} -> {shown}" if shown else line
        for value in filter(elements.__contains__, node.outputs):
            source = f"get_element[node=%{node.name}]({value.index})"
            yield f"  {cite(value)} : [users={len(value.uses)}] = {source}"
    if graph.net_output is not None:
        results = [cite(value) for value in graph.net_output.inputs]
        if len(results) > 1:
            results = [f"output_{port}={result}" for port, result in enumerate(results)]
        yield from [""] * top
        yield f"  return ({', '.join(results)})"


def _input_names(node: Node, prototype: ops.Prototype | None) -> list[str]:
    if prototype is None:
        return [f"_input_{port}" for port in range(len(node.inputs))]
    return [name.replace("__input", "_input_") for name in prototype.input_names(node, "_")]


def _attributes(node: Node, prototype: ops.Prototype | None) -> Iterator[tuple[str, Any]]:
    for attr in prototype.attrs if prototype else ():
        if attr.name in node.attrs:
            yield attr.name, node.attrs[attr.name]
    slots: list[str] = []
    for field in prototype.subgraphs if prototype else ():
        dynamic = (f"{field.name}_{n}" for n in range(len(node.subgraphs)))
        slots += dynamic if field.kind == "dynamic" else [field.name]
    unnamed = (f"_graph_{n}" for n in itertools.count(len(slots)))
    yield from zip(itertools.chain(slots, unnamed), node.subgraphs, strict=False)


def _value(value: Any) -> str:
    match value:
        case bool() | str():
            return json.dumps(value, ensure_ascii=False)
        case int():
            return str(int(value))
        case float():  # six decimals, unless they would hide an epsilon
            return f"{value:.6e}" if 0 < abs(value) < 1e-6 else f"{value:.6f}"
        case list():
            return f"{{{', '.join(map(_value, value))}}}"
        case Graph():
            return f"%{value.name}"
        case Tensor():
            return _elements(value)
    return "<not_supported>"


def _elements(tensor: Tensor) -> str:
    kind = float if is_float(tensor.dtype) else int if is_integer(tensor.dtype) else bool
    if kind is bool and tensor.dtype != bool:
        return "<not_supported>"
    try:
        flat = tensor.numpy().flat
    except RuntimeError:  # its count disagrees with its shape
        return "<not_supported>"
    if not len(flat):
        return "<empty>"
    runs = [flat[:]] if len(flat) <= 2 * _SHOWN else [flat[:_SHOWN], flat[-_SHOWN:]]
    show = "{:.6f}".format if kind is float else _value
    return f"[{' ... '.join(' '.join(show(kind(item)) for item in run) for run in runs)}]"
