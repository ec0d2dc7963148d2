"""Finding inputs and values by the names that the source model gave them."""

import difflib
from collections.abc import Collection

from ge.error import GeError
from ge.graph import Graph, Value


class NameNotFound(GeError):
    """A flag names something that the model does not have."""


def entries(text: str, separator: str = ";") -> list[str]:
    """The items of a list, without the blanks and empty places that scripts leave in it."""
    return [item for part in text.split(separator) if (item := part.strip())]


def source_port(value: Value) -> str:
    """`node:index` as the source model has it, where one of its nodes became several of ours."""
    node = value.node
    index = node.output_port(value.index).attrs.get("_source_index", value.index)
    return f"{node.sources[-1] if node.sources else node.name}:{index}"


def inputs_by_name(graph: Graph) -> dict[str, Value]:
    """Each input under its tensor's name and its node's. Where two share one, the first has it."""
    inputs = reversed(graph.inputs)
    return {name: value for value in inputs for name in (value.name, value.node.name) if name}


def no_such_input(graph: Graph, name: str, flag: str) -> NameNotFound:
    names = [value.node.name for value in graph.inputs]
    inner = any(node.name == name for node in graph.nodes)
    problem = "is not an input" if inner else "is not in the model"
    hint = "Separate inputs with ';'. " if "," in name else suggestion(name, names)
    return NameNotFound(
        f"{flag}: {name!r} {problem}. {hint}The inputs are {listing(names)}",
        code="E10017" if inner else "E10016",
    )


def suggestion(name: str, known: Collection[str]) -> str:
    similar = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {similar[0]!r}? " if similar else ""


def listing(names: list[str], limit: int = 12) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return (", ".join(map(repr, names[:limit])) or "none") + more
