"""Replacement graphs, and inferring one as it will be once it is in place."""

from ge import ops
from ge.graph import UNINFERRED, Format, Graph, Node, Value, expect
from ge.passes._match import MatchResult
from ge.passes._rewriter import SubgraphBoundary

__all__ = ["create_replacement", "infer_shape"]


def create_replacement(graph: Graph) -> Graph:
    """Return `graph`, which needs no wrapper here. Raises `TypeError` if it is no `Graph`."""
    return expect(graph, Graph, "graph")


def infer_shape(replacement: Graph, source: MatchResult | Node | SubgraphBoundary) -> None:
    """Give `replacement` the input types and formats of `source`, and infer it in place.

    Raises `RuntimeError` if its inputs do not fit `source`, or a node of it is invalid.
    """
    expect(replacement, Graph, "replacement")
    if not isinstance(source, MatchResult | Node | SubgraphBoundary):
        raise TypeError(
            f"source must be MatchResult, Node or SubgraphBoundary, not {type(source).__name__}"
        )
    try:
        if not replacement.nodes:
            raise RuntimeError("it is empty")
        feeds = _feeds(source)
        for placeholder in replacement.inputs:
            index = placeholder.node.attrs["index"]
            if index in feeds:
                _describe(placeholder, *feeds[index])
            elif placeholder.uses or index > max(feeds, default=-1):
                raise RuntimeError(f"nothing stands for its input {index}")
        ops.infer_graph(replacement)
    except RuntimeError as error:
        what = "the SubgraphBoundary" if isinstance(source, SubgraphBoundary) else repr(source)
        raise RuntimeError(
            f"cannot infer replacement {replacement.name!r} for {type(source).__name__} "
            f"source, {what}: {error}"
        ) from error


def _feeds(source: MatchResult | Node | SubgraphBoundary) -> dict[int, tuple[Value, Format]]:
    """The tensor at each input position, with the format in which the source reads it."""
    if isinstance(source, MatchResult):
        if source._stale:
            raise RuntimeError("the match is stale")
        formats, inputs = source._region.input_formats(), source._region.inputs
        return {i: (v, formats.get(v, v.format)) for i, v in enumerate(inputs) if v is not None}
    if isinstance(source, SubgraphBoundary):
        ports = {index: entry[0] for index, entry in enumerate(source._entries()) if entry}
    elif source.is_removed:
        raise RuntimeError("the node was removed from its graph")
    else:
        ports = {port: (source, port) for port in range(len(source.inputs))}
    return {
        index: (value, node.input_format(port))
        for index, (node, port) in ports.items()
        if (value := node.inputs[port]) is not None
    }


def _describe(placeholder: Value, real: Value, format: Format) -> None:
    if real.type is UNINFERRED:
        raise RuntimeError(f"the type of {real} is not known yet")
    placeholder.type, placeholder.content = real.type, real.content
    if format is not Format.FORMAT_ND:  # ND says nothing, so a format set by hand stands
        placeholder.node.label_output(0, format=format)
