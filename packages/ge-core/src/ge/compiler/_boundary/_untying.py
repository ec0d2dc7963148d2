"""Axes that the model gives one name, and that `--input_shape` lists with -1 or a range each.

Each becomes a size of its own, as exporters often reuse a name for sizes that differ. The exception
is the usual recipe for a text model, `ids:-1,-1;mask:-1,-1`: inference must know that those sizes
are equal, or every sum could broadcast either way and attention would not be fused.
"""

from collections.abc import Hashable, Mapping

from ge.compiler._boundary._grammar import Size
from ge.graph import Graph, TensorType, Value, dims, is_integer

Axis = tuple[Value, int]

_ANY_SIZE = 7


def variant_name(axis: Axis) -> str:
    """For when another axis keeps the model's name. It stays inside, as engines tune by names."""
    name = own_name(axis)
    return name + _suffix(axis) if name and not name.startswith("?") else ""


def size_groups(graph: Graph, asked: Mapping[Axis, Size]) -> dict[Axis, Hashable]:
    """A key for each axis; those with one key are one size.

    Axes share a key if they had one name, are listed alike, are matched element by element, and
    one is of an integer input. Only a graph that was inferred with the axes apart shows that.
    """
    axis_named = {name: axis for axis in asked if (name := own_name(axis))}
    kinds = {name: (name.removesuffix(_suffix(a)), asked[a]) for name, a in axis_named.items()}
    groups = {name: frozenset([name]) for name in axis_named}
    for need in {need for node in graph.nodes for need in node.requirements}:
        sides = (need.left, need.right)
        names = dims.symbols(sides)
        if need.relation == "at most" or not names <= kinds.keys():
            continue
        # A side such as n + m says nothing of whether n is m.
        alike = dict.fromkeys(names, _ANY_SIZE)
        if len({kinds[name] for name in names}) == 1 and all(
            dims.evaluate(side, alike) == _ANY_SIZE for side in sides
        ):
            merged = frozenset[str]().union(*(groups[name] for name in names))
            groups.update(dict.fromkeys(merged, merged))
    keys: dict[Axis, Hashable] = {axis: axis for axis in asked}
    for name, group in groups.items():
        if any(is_integer(axis_named[member][0].dtype) for member in group):
            keys[axis_named[name]] = group
    return keys


def own_name(axis: Axis) -> str | None:
    """The name of the size that `axis` has now, if that is a plain name."""
    value_type = axis[0].type
    shape = value_type.shape if isinstance(value_type, TensorType) else None
    return dims.symbol_name(shape[axis[1]]) if shape else None


def _suffix(axis: Axis) -> str:
    return f"_{axis[0].node.name}_{axis[1]}"
