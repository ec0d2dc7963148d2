"""TensorFlow's graph as plain records. The model, a branch and a loop body are all functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ge.error import GeError

_FUNCTION_ATTRIBUTES = ("f", "cond", "body", "then_branch", "else_branch", "branches")


class Tensor(NamedTuple):
    """One output of a node."""

    node: str
    port: int = 0

    @classmethod
    def parse(cls, text: str) -> Tensor:
        """From `node` or `node:port`."""
        node, colon, port = text.rpartition(":")
        is_number = port.isdecimal() and len(port) < 10
        return cls(node, int(port)) if colon and is_number else cls(text)

    def __str__(self) -> str:
        return f"{self.node}:{self.port}"


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    op: str
    inputs: Sequence[Tensor] = ()
    controls: Sequence[str] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def functions(self) -> list[Function]:
        """The functions that it calls."""
        found = (self.attrs[name] for name in _FUNCTION_ATTRIBUTES if name in self.attrs)
        items = (item for entry in found for item in (entry if type(entry) is list else [entry]))
        return [item for item in items if isinstance(item, Function)]


@dataclass(frozen=True, eq=False)
class Function:
    """The part of `nodes` that lies between `parameters` and `results`."""

    name: str
    nodes: Mapping[str, Node]
    parameters: Sequence[Tensor]
    results: Sequence[Tensor]
    has_own_names: bool = False
    """Its nodes are not those of the graph around it, so their names need the caller's in front."""

    @functools.cached_property
    def steps(self) -> list[Node]:
        """The nodes whose data the results need, each after its inputs."""
        given = set(self.parameters)
        nodes = (self.nodes.get(tensor.node) for tensor in given)
        fed = {node.name for node in nodes if node and node.op.startswith("Placeholder")}

        def producers(tensors: Iterable[Tensor]) -> Iterable[str]:
            return (t.node for t in tensors if t not in given and t.node not in fed)

        return in_order(self.nodes, producers(self.results), lambda node: producers(node.inputs))

    def passes_on(self, position: int) -> bool:
        """Whether the result at this position is the parameter at the same position."""
        return origin(self.nodes, self.results[position]) == self.parameters[position]


def origin(nodes: Mapping[str, Node], tensor: Tensor) -> Tensor:
    """The tensor of which `tensor` is a copy, through any `Identity` nodes."""
    seen = set()
    while (node := nodes.get(tensor.node)) and node.op in ("Identity", "IdentityN"):
        if tensor in seen:
            raise _cycle(node.name)
        if tensor.port >= len(node.inputs):
            break
        seen.add(tensor)
        tensor = node.inputs[tensor.port]
    return tensor


def needed_by(
    nodes: Mapping[str, Node], names: Iterable[str], given: Collection[str] = ()
) -> set[str]:
    """`names`, and the nodes whose data they need. The inputs of those `given` are not needed."""
    needed = set(names)
    pending = [name for name in needed if name in nodes]
    while pending:
        node = nodes[pending.pop()]
        for name, _ in () if node.name in given else node.inputs:
            if name not in needed:
                needed.add(name)
                pending += [name] * (name in nodes)
    return needed


def in_order(
    nodes: Mapping[str, Node], roots: Iterable[str], sources: Callable[[Node], Iterable[str]]
) -> list[Node]:
    """`roots` and all that `sources` leads to from them, each node after its sources."""
    ordered, is_done = [], dict[str, bool]()
    path = [("", iter(roots))]
    while path:
        reader, remaining = path[-1]
        name = next(remaining, None)
        if name is None:
            path.pop()
            if path:
                is_done[reader] = True
                ordered.append(nodes[reader])
        elif name not in nodes:
            subject = f"node {reader!r}" if reader else "an output"
            raise GeError(f"{subject} reads {name!r}, which is not in the graph", code="E16001")
        elif name not in is_done:
            is_done[name] = False
            path.append((name, iter(sources(nodes[name]))))
        elif not is_done[name]:
            raise _cycle(name)
    return ordered


def _cycle(name: str) -> GeError:
    return GeError(f"node {name!r} depends on itself, and is in no loop", code="E16001")
