"""Putting a replacement in the place of a region."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ge import ops
from ge.error import GeError
from ge.graph import CONSTANT_TYPES, UNINFERRED, Graph, Node, Value
from ge.graph.compatibility import contradicts
from ge.passes._region import Region


class SpliceError(RuntimeError):
    """The replacement does not fit. The graph is as it was."""


class BoundaryChanged(SpliceError):
    """The replacement gives another shape or element type than the region did."""


class Spliced(NamedTuple):
    added: list[Node]
    inferred: list[Node]
    """Those of `added` whose types are worked out: all, unless one is invalid or too early."""


def splice(region: Region, replacement: Graph) -> Spliced:
    """Copy `replacement` in, give it the region's users and control edges, and drop the region."""
    graph = region.graph
    _check_fit(region, replacement)
    users = [list(value.uses) for value in region.outputs]
    sources = tuple(dict.fromkeys(s for node in region.nodes for s in node.sources or [node.name]))
    prefix = f"{sources[-1]}/" if sources else ""
    added, results = graph.inline(replacement, region.inputs, prefix)
    _keep_input_formats(region, added)
    inferred = _infer(added)
    is_new = set(added).__contains__
    for old, new in zip(region.outputs, results, strict=True):
        known = len(inferred) == len(added) or not is_new(new.node)
        if known and contradicts(old.type, new.type):
            for node in reversed(added):
                graph.remove_node(node)
            raise BoundaryChanged(
                f"the replacement gives {new.type} where {old.node} gave {old.type}"
            )

    for node in added:
        node.sources = sources
    for old, new, uses in zip(region.outputs, results, users, strict=True):
        if is_new(new.node):
            new.name = old.name
            if new.type is UNINFERRED:
                new.type = old.type
        for user, port in uses:
            if new is not old and user not in region.nodes:
                user.set_input(port, new)
    operands = [value.node for node in region.nodes for value in node.inputs if value is not None]
    constants = [node for node in operands if node.type in CONSTANT_TYPES]
    constants += [value.node for value in region.outputs if value.is_constant]
    if any(node.has_control_edges for node in (*region.nodes, *constants)):
        _move_control_edges(region, constants, added, results, users)
    for node in reversed(list(region.nodes)):
        graph.remove_node(node)
    graph.remove_unused(constants)
    return Spliced(added, inferred)


def _check_fit(region: Region, replacement: Graph) -> None:
    if replacement.journal is region.graph.journal:
        raise SpliceError("the replacement is part of the graph itself; build a new one")
    try:
        count = len(replacement.outputs)
    except RuntimeError as error:
        raise SpliceError(f"in the replacement, {error}") from error
    if count != len(region.outputs):
        raise SpliceError(
            f"the replacement has {count} output{'s' * (count != 1)}, "
            f"and what it replaces has {len(region.outputs)}"
        )
    for value in replacement.inputs:
        index = value.node.attrs["index"]
        if value.uses and (index >= len(region.inputs) or region.inputs[index] is None):
            raise SpliceError(f"the replacement reads input {index}, which nothing feeds")


def _keep_input_formats(region: Region, added: list[Node]) -> None:
    """A convolution's filter, say, has its layout only on the port that is about to go."""
    if formats := region.input_formats():
        for node in added:
            for port, value in enumerate(node.inputs):
                if value in formats and node.input_port(port).format is None:
                    node.label_input(port, format=formats[value])


def _infer(added: list[Node]) -> list[Node]:
    """A failure is left to the compiler's check of the pass, since a later pass may mend it."""
    for count, node in enumerate(added):
        if node.type in CONSTANT_TYPES and node.outputs[0].type is not UNINFERRED:
            continue
        if any(value is not None and value.type is UNINFERRED for value in node.inputs):
            return added[:count]
        try:
            ops.infer_node(node)
        except GeError:
            return added[:count]
    return added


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
