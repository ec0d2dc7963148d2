"""Putting a replacement in the place of a region."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ge.graph import CONSTANT_TYPES, UNINFERRED, Graph, Node, Value, contradicts, move_nodes
from ge.passes._inference import Inference
from ge.passes._region import Region


class SpliceError(RuntimeError):
    """The replacement does not fit. The graph is as it was."""


class BoundaryChanged(SpliceError):
    """The replacement gives another shape or element type than the region did."""


class Fragment(NamedTuple):
    """A replacement that nobody else holds, so that its nodes can be moved and not copied."""

    nodes: list[Node]
    feeds: Mapping[Value, Value]
    """The real tensor for each placeholder."""
    results: list[Value]


def splice(
    region: Region, replacement: Graph | Fragment, inference: Inference
) -> tuple[list[Node], list[Node]]:
    """Put `replacement` in, give it the region's users and control edges, and drop the region.

    Returns the new nodes, and those of them that could be inferred.
    """
    graph, ordered = region.graph, False
    names: list[str] = []
    constants: list[Node] = []
    for node in region.nodes:
        names += node.sources or (node.name,)
        ordered |= node.has_control_edges
        for value in node.inputs:
            if value is not None and value.is_constant:
                constants.append(value.node)
                ordered |= value.node.has_control_edges
    users = [list(value.uses) for value in region.outputs]
    added, results = _insert(region, replacement, f"{names[-1]}/" if names else "")
    _keep_input_formats(region, added)
    inferred = inference.infer(added)
    _check_types(region, added, results, inferred is added)

    sources = tuple(dict.fromkeys(names))
    for node in added:
        node.sources = sources
    for index, old in enumerate(region.outputs):
        new = results[index]
        if new.node in added:
            new.name = old.name
            if new.type is UNINFERRED:
                new.type = old.type
        if old.is_constant:
            constants.append(old.node)
        for user, port in users[index]:
            if new is not old and user not in region.nodes:
                user.set_input(port, new)
    if ordered:
        _move_control_edges(region, constants, added, results, users)
    for node in reversed(region.nodes):
        graph.remove_node(node)
    if constants:
        graph.remove_unused(constants)
    return added, inferred


def _insert(
    region: Region, replacement: Graph | Fragment, prefix: str
) -> tuple[list[Node], list[Value]]:
    if isinstance(replacement, Fragment):
        nodes, feeds, results = replacement
        _check_count(region, len(results))
        move_nodes(nodes, region.graph, feeds, prefix)
        return nodes, [feeds.get(value, value) for value in results]
    if replacement.journal is region.graph.journal:
        raise SpliceError("the replacement is part of the graph itself; build a new one")
    try:
        _check_count(region, len(replacement.net_output.inputs) if replacement.net_output else 0)
        return region.graph.inline(replacement, region.inputs, prefix)
    except RuntimeError as error:  # it has a cycle, or an input or output that nothing feeds
        raise SpliceError(str(error)) from error


def _check_count(region: Region, count: int) -> None:
    if count != len(region.outputs):
        raise SpliceError(
            f"the replacement has {count} output{'s' * (count != 1)}, "
            f"and what it replaces has {len(region.outputs)}"
        )


def _check_types(region: Region, added: list[Node], results: list[Value], inferred: bool) -> None:
    for index, old in enumerate(region.outputs):
        new = results[index]
        if (inferred or new.node not in added) and contradicts(old.type, new.type):
            for node in reversed(added):
                region.graph.remove_node(node)
            raise BoundaryChanged(
                f"the replacement gives {new.type} where {old.node} gave {old.type}"
            )


def _keep_input_formats(region: Region, added: list[Node]) -> None:
    """A convolution's filter, say, has its layout only on the port that is about to go."""
    if formats := region.input_formats():
        for node in added:
            for port, value in enumerate(node.inputs):
                if value in formats and node.input_port(port).format is None:
                    node.label_input(port, format=formats[value])


def _move_control_edges(
    region: Region,
    constants: list[Node],
    added: list[Node],
    results: Sequence[Value],
    users: Sequence[Sequence[tuple[Node, int]]],
) -> None:
    """What came before the region comes before its heirs, and what came after, after them."""
    inside = region.nodes
    before = [n for old in (*inside, *constants) for n in old.get_in_control_nodes()]
    before = [node for node in before if node not in inside]
    after = [n for old in inside for n in old.get_out_control_nodes() if n not in inside]
    heirs = [node for node in added if node.type not in CONSTANT_TYPES]
    bypassing = [
        user
        for result, uses in zip(results, users, strict=True)
        if result.node not in heirs
        for user, _ in uses
        if user not in inside
    ]
    last = [*heirs, *(value.node for value in results if not value.is_constant)]
    for earlier, later in (before, heirs + bypassing + after * (not heirs)), (last, after):
        for source in earlier:
            for target in later:
                if source is not target:
                    region.graph.add_control_edge(source, target)
