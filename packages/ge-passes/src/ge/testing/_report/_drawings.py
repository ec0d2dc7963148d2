"""A rewrite as two lists of boxes, each `[kind, title, name, details, operands, id]`.

An operand is `[index of its box, port, shape]`, and the id is that of the node in the history.
"""

from collections.abc import Callable
from typing import Any

from ge.error import GeError
from ge.graph import INPUT_TYPES, UNINFERRED, Edits, Graph, Node, Tensor, TensorType, Value, dims
from ge.testing._excerpts import Copy, excerpt_of
from ge.testing._rewrites import Region, Rewrite

_MOST_PLACES = 20  # of one step of a pass that edits many at once
_SHOWN_ELEMENTS, _SHOWN_CHARACTERS = 4, 16


_Identify = Callable[[Node], int]


def drawings(edits: Edits, id_of: _Identify) -> dict[str, Any]:
    """The page's entry for one rewrite."""
    rewrite = Rewrite(edits)
    sides: dict[str, list[Any]] = {"before": [], "after": []}
    regions = rewrite.regions()
    for region in regions[:_MOST_PLACES]:
        for boxes, more in zip(sides.values(), _boxes(rewrite, region, id_of), strict=True):
            for box in more:
                box[4] = [[len(boxes) + source, *rest] for source, *rest in box[4]]
            boxes += more
    old, new = edits.removed[::-1] or edits.changed, list(edits.added)
    title = f"{_types(old)} → {_types(new) or ('nothing' if edits.removed else 'edited')}"
    return {
        "title": title,
        "place": next((node.name for node in old), ""),
        "omitted": max(len(regions) - _MOST_PLACES, 0),
        "results": [id_of(node) for node in new or edits.changed],
        **sides,
    }


def describe(node: Node) -> list[str]:
    """The kind, title, name and details of its box."""
    types = [str(value.type) for value in node.outputs if value.type is not UNINFERRED]
    if node.type in INPUT_TYPES:
        return ["edge", node.name, node.name, "\n".join(types)]
    if node.outputs and node.outputs[0].is_constant:
        return ["constant", _elements(node.outputs[0]), node.name, "\n".join(types)]
    return ["kept", node.type, node.name, "\n".join([*types, *_attributes(node)])]


def edge_label(value: Value) -> str:
    """Its shape, if that is known and not plain from the box of a small constant."""
    if value.type is UNINFERRED or (value.is_constant and _elements(value) != "Const"):
        return ""
    return dims.show(value.type.shape) if isinstance(value.type, TensorType) else str(value.type)


def _types(nodes: list[Node]) -> str:
    types = [node.type for node in nodes if not node.outputs or not node.outputs[0].is_constant]
    types = list(dict.fromkeys(types or (node.type for node in nodes)))
    return ", ".join(types) if len(types) <= 2 else f"{types[0]} … {types[-1]}"


def _boxes(rewrite: Rewrite, region: Region, id_of: _Identify) -> tuple[list[Any], list[Any]]:
    try:
        excerpt = excerpt_of(rewrite, region)
    except GeError:  # a cycle, which the compiler is about to report
        return [], []
    if not excerpt.pairs:
        dead = (node for node in region.nodes if node.is_removed)
        return [["removed", node.type, node.name, "unused", [], id_of(node)] for node in dead], []
    names = [str(old) for old, _ in excerpt.pairs]
    before, after = (_side(rewrite, copy, names, id_of) for copy in (excerpt.before, excerpt.after))
    return before, after


def _side(rewrite: Rewrite, copy: Copy, names: list[str], id_of: _Identify) -> list[Any]:
    graph: Graph = copy.graph
    real = {copied.node: value.node for value, copied in copy.copies.items()}
    nodes = [node for node in graph.nodes if any(value.uses for value in node.outputs)]
    places = {node: place for place, node in enumerate(nodes)}
    boxes: list[Any] = []
    for node in nodes:
        (kind, *words), source = describe(node), real[node]
        if kind == "kept" and source in rewrite.added:
            kind = "added"
        elif kind == "kept" and source in rewrite.before:
            kind = "removed" if source.is_removed else "changed"
        operands = [
            [places[v.node], port, edge_label(v)] for port, v in enumerate(node.inputs) if v
        ]
        boxes.append([kind, *words, operands, id_of(source)])
    for name, value in zip(names, graph.outputs, strict=True):
        operand = [places[value.node], 0, edge_label(value)]
        boxes.append(["edge", name, name, "", [operand], id_of(real[value.node])])
    return boxes


def _elements(value: Value) -> str:
    array = value.constant
    if array is None or array.size > _SHOWN_ELEMENTS:
        return "Const"
    items = array.ravel().tolist()
    text = ", ".join(f"{item:.4g}" if isinstance(item, float) else str(item) for item in items)
    return text if 0 < len(text) <= _SHOWN_CHARACTERS else "Const"


def _attributes(node: Node) -> list[str]:
    plain = (item for item in node.attrs.items() if not isinstance(item[1], Tensor | bytes))
    return [f"{name} = {value!r:.80}" for name, value in plain if not name.startswith("_")]
