"""A prototype: an operator's fields in order, and how a node's ports map onto them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from ge.graph import Node
from ge.ops._fields import Attr, DynamicSubgraph, Field, InputField, Output, Subgraph

F = TypeVar("F")


def count_attribute(input_name: str) -> str:
    """The attribute that counts a dynamic input's ports, on a node that has several such inputs."""
    return f"__dynamic_input_{input_name}_cnt"


def output_count_attribute(output_name: str) -> str:
    """The attribute that counts a dynamic output's ports, on a node that has several."""
    return f"__dynamic_output_{output_name}_cnt"


@dataclass(frozen=True)
class Prototype:
    """An operator's signature: its type, and its fields of each kind in declaration order."""

    type: str
    inputs: tuple[InputField[Any], ...]
    outputs: tuple[Output, ...]
    attrs: tuple[Attr[Any], ...]
    subgraphs: tuple[Field[Any], ...]

    @classmethod
    def of(cls, operator: Any) -> Prototype:
        """The prototype of an operator class.

        Inherited fields come first, and one that is declared again keeps its place.
        """
        fields: dict[str, object] = {}
        for base in reversed(operator.__mro__):
            fields.update(item for item in vars(base).items() if isinstance(item[1], Field))

        def of_kind(*kinds: Any) -> tuple[Any, ...]:
            return tuple(field for field in fields.values() if isinstance(field, kinds))

        return cls(
            operator.__name__,
            of_kind(InputField),
            of_kind(Output),
            of_kind(Attr),
            of_kind(Subgraph, DynamicSubgraph),
        )

    @cached_property
    def dynamic_inputs(self) -> tuple[InputField[Any], ...]:
        """The inputs that are lists."""
        return tuple(field for field in self.inputs if field.kind == "dynamic")

    @cached_property
    def dynamic_outputs(self) -> tuple[Output, ...]:
        """The outputs that are lists."""
        return tuple(field for field in self.outputs if field.kind == "dynamic")

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The default of each attribute that has one."""
        return {attr.name: attr.default for attr in self.attrs if attr.default is not None}

    @cached_property
    def input_named(self) -> dict[str, InputField[Any]]:
        """The inputs by name."""
        return {field.name: field for field in self.inputs}

    @cached_property
    def updates(self) -> dict[int, str]:
        """For each output that updates an input in place, that input's name."""
        return {index: field.name for index, field in enumerate(self.outputs) if field.updates}

    @cached_property
    def _one_port_each(self) -> dict[str, range]:
        return {field.name: range(port, port + 1) for port, field in enumerate(self.inputs)}

    @cached_property
    def partners(self) -> dict[str, list[str]]:
        """For each input, those that share its element type, itself included."""
        return {
            field.name: [
                other.name for other in self.inputs if other.leader.name == field.leader.name
            ]
            for field in self.inputs
        }

    def input_ports(self, node: Node) -> Mapping[str, range]:
        """The ports of `node` that each input covers: none for a trailing one that it lacks."""
        total = len(node.inputs)
        if total == len(self.inputs) and not self.dynamic_inputs:
            return self._one_port_each
        spare = max(total - len(self.inputs) + len(self.dynamic_inputs), 0)
        ports, start = {}, 0
        for field in self.inputs:
            count = 1
            if field.kind == "dynamic":
                count = node.attrs.get(count_attribute(field.name), spare)
            ports[field.name] = range(start, min(start + count, total))
            start += count
        return ports

    def input_names(self, node: Node, separator: str = "") -> list[str]:
        """A name for each input port; those of a dynamic `x` are `x0`, `x1`, ..."""
        names = [f"__input{port}" for port in range(len(node.inputs))]
        for name, ports in self.input_ports(node).items():
            dynamic = self.input_named[name].kind == "dynamic"
            for position, port in enumerate(ports):
                names[port] = f"{name}{separator}{position}" if dynamic else name
        return names

    def output_count(self, node: Node, field: Output) -> int:
        """How many ports of `node` an output covers."""
        if field.kind != "dynamic":
            return 1
        spare = len(node.outputs) - len(self.outputs) + 1
        return min(node.attrs.get(output_count_attribute(field.name), spare), len(node.outputs))

    def output_fields(self, node: Node) -> Sequence[Output]:
        """The field behind each output port."""
        if not self.dynamic_outputs:
            return self.outputs
        return [field for field in self.outputs for _ in range(self.output_count(node, field))]
