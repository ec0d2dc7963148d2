"""`--export=FILE.air`: a graph for tools that know only GE's operator types."""

from collections import Counter
from pathlib import Path

from ge import ops
from ge.error import GeError
from ge.graph import Graph, SizeLimits


def export_air(graph: Graph, path: Path) -> None:
    graph = graph.clone()
    for node in graph.get_all_nodes():
        if _is_our_own(node.type) and (
            body := ops.expansion(node, again=lambda n: _is_our_own(n.type))
        ):
            ops.expand_node(node, body)
    for level in graph.walk():
        level.sort()
    foreign = [node for node in graph.get_all_nodes() if _is_our_own(node.type)]
    if foreign:
        types = ", ".join(Counter(node.type for node in foreign))
        raise GeError(
            f"cannot export {path}: GE has no operator for {types} (the first is {foreign[0]}). "
            "Export to .onnx instead, or cut those nodes off with --out_nodes.",
            code="E10055",
        )
    graph.size_limits = SizeLimits()  # choices of one compilation, not part of the model
    graph.save_to_air(path)


def _is_our_own(type: str) -> bool:
    """A user's custom operator may well exist on the other side; one of this engine's cannot."""
    declared = ops.lookup(type)
    return not declared.published and declared.__module__.startswith(("ge.ops.", "ge.onnx_plugin."))
