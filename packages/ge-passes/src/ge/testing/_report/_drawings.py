"""A rewrite as two lists of boxes, each `[kind, title, name, details, boxes that it reads]`."""

from typing import Any

from ge.error import GeError
from ge.graph import INPUT_TYPES, UNINFERRED, Edits, Graph, Node, Tensor, Value
from ge.testing._excerpts import Copy, excerpt_of
from ge.testing._rewrites import Region, Rewrite

_MOST_BOXES = 120
_SHOWN_ELEMENTS, _SHOWN_CHARACTERS = 4, 16


def drawings(edits: Edits) -> dict[str, Any]:
    rewrite = Rewrite(edits)
    sides: dict[str, list[Any]] = {"before": [], "after": []}
    omitted = 0
    for region in rewrite.regions():
        for boxes, more in zip(sides.values(), _boxes(rewrite, region), strict=True):
            offset, shown = len(boxes), more[: max(_MOST_BOXES - len(boxes), 0)]
            boxes += [[*box[:-1], [offset + source for source in box[-1]]] for box in shown]
            omitted += len(more) - len(shown)
    old, new = edits.removed[::-1] or edits.changed, list(edits.added)
    title = f"{_types(old)} → {_types(new) or ('nothing' if edits.removed else 'edited')}"
    return {"title": title, "place": next((n.name for n in old), ""), "omitted": omitted, **sides}


def _types(nodes: list[Node]) -> str:
    types = [node.type for node in nodes if not node.outputs or not node.outputs[0].is_constant]
    types = list(dict.fromkeys(types or (node.type for node in nodes)))
    return ", ".join(types) if len(types) <= 2 else f"{types[0]} … {types[-1]}"


def _boxes(rewrite: Rewrite, region: Region) -> tuple[list[Any], list[Any]]:
    try:
        excerpt = excerpt_of(rewrite, region)
    except GeError:  # a cycle, which the compiler is about to report
        return [], []
    if not excerpt.pairs:
        dead = (node for node in region.nodes if node.is_removed)
        return [["removed", node.type, node.name, "unused", []] for node in dead], []
    names = [str(old) for old, _ in excerpt.pairs]
    return _side(rewrite, excerpt.before, names), _side(rewrite, excerpt.after, names)


def _side(rewrite: Rewrite, copy: Copy, names: list[str]) -> list[Any]:
    graph: Graph = copy.graph
    real = {twin.node: value.node for value, twin in copy.twins.items()}
    nodes = [node for node in graph.nodes if any(value.uses for value in node.outputs)]
    places = {node: place for place, node in enumerate(nodes)}
    boxes = []
    for node in nodes:
        value, sources = node.outputs[0], [places[v.node] for v in node.inputs if v]
        if node.type in INPUT_TYPES:
            boxes.append(["edge", node.name, node.name, _type(value), sources])
        elif value.is_constant:
            boxes.append(["constant", _elements(value), node.name, _type(value), sources])
        else:
            source = real[node]
            kind = "added" if source in rewrite.added else "changed"
            kind = "removed" if source.is_removed else kind
            kind = kind if source in rewrite.added or source in rewrite.before else "kept"
            details = "\n".join([_type(value), *_attributes(node)])
            boxes.append([kind, node.type, node.name, details, sources])
    for name, value in zip(names, graph.outputs, strict=True):
        boxes.append(["edge", name, name, _type(value), [places[value.node]]])
    return boxes


def _type(value: Value) -> str:
    return "" if value.type is UNINFERRED else str(value.type)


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
