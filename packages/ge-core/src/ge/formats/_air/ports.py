"""Which of a file's ports is which of a prototype's."""

from typing import Any

from ge import ops
from ge.formats._air.values import peek
from ge.ops._prototype import count_attribute


def bind_inputs(op: Any, count: int, prototype: ops.Prototype | None) -> list[int | None]:
    """For each port of the node to be made, the file's port; None for one that the file omits.

    Ports go by name where the file has names that the prototype knows, and otherwise by position.
    """
    by_position: list[int | None] = list(range(count))
    if prototype is None:
        return by_position
    named = _names(op, count)
    by_name: list[int | None] = []
    for field in prototype.inputs:
        if field.kind == "dynamic":
            by_name += _dynamic_ports(field.name, named)
        else:
            by_name.append(named.get(field.name))
    if sorted(port for port in by_name if port is not None) == by_position:
        return by_name
    missing = 0 if prototype.dynamic_inputs else len(prototype.inputs) - count
    return by_position + [None] * missing


def dynamic_counts(op: Any, count: int, prototype: ops.Prototype) -> dict[str, int]:
    """The attributes that tell several dynamic inputs apart, for a file that has only names."""
    named = _names(op, count)
    if len(prototype.dynamic_inputs) < 2 or not named:
        return {}
    return {
        count_attribute(field.name): len(_dynamic_ports(field.name, named))
        for field in prototype.dynamic_inputs
    }


def subgraph_input_index(parent_type: str, parent_port: int) -> int:
    """The `index` of the subgraph's input that a port of its node feeds."""
    if parent_type == "For":  # start, limit and delta give way to the counter
        return max(parent_port - 2, 0)
    declared = ops.find(parent_type)
    fixed = [f for f in declared.prototype.inputs if f.kind != "dynamic"] if declared else []
    return parent_port - len(fixed)


def _names(op: Any, count: int) -> dict[str, int]:
    keys, ports = peek(op, "_input_name_key", []), peek(op, "_input_name_value", [])
    named = {key.decode(): port for key, port in zip(keys, ports, strict=True)}
    named = named or {desc.name: port for port, desc in enumerate(op.input_desc) if desc.name}
    return {name: port for name, port in named.items() if 0 <= port < count}


def _dynamic_ports(name: str, named: dict[str, int]) -> list[int]:
    ports: list[int] = []
    while (port := named.get(f"{name}{len(ports)}")) is not None:
        ports.append(port)
    return ports
