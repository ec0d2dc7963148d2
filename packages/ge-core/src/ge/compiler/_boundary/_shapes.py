"""Giving the inputs the shapes that the user chose: fixed sizes, ranges and gears."""

from collections.abc import Hashable, Mapping, Sequence

from ge.compiler._boundary._gears import GearRequest
from ge.compiler._boundary._grammar import FREE, Range, Size, parse_shapes
from ge.compiler._boundary._untying import Axis, own_name, size_groups, variant_name
from ge.error import GeError
from ge.graph import Dim, Gears, Graph, SizeLimits, TensorType, Value, dims
from ge.options import Options, standard


def read_input_shapes(options: Options) -> dict[str, list[Size]]:
    text, ranges = standard.INPUT_SHAPE.value(options), standard.INPUT_SHAPE_RANGE.value(options)
    return {
        **parse_shapes(text, "--input_shape", "E10002"),
        **parse_shapes(ranges, "--input_shape_range", "E10048"),
    }


def set_input_shapes(
    graph: Graph, shapes: Mapping[Value, Sequence[Size]], gears: GearRequest | None, layout: str
) -> None:
    """Retype the inputs, and record in the graph's attributes what each run must check."""
    for value, shape in shapes.items():
        _check_rank(value, shape)
    if shapes:  # what an earlier compilation recorded may speak of sizes that are about to go
        graph.size_limits = SizeLimits()
    asked = {(v, axis): size for v, shape in shapes.items() for axis, size in enumerate(shape)}
    for (value, axis), size in asked.items():
        if size == 0 and _own_dim((value, axis)) != 0:
            raise GeError(
                f"--input_shape: input {value.node.name!r} has size 0; a size is positive, or -1, "
                "unless the model itself has 0 there",
                code="E10011",
            )
    symbols = _Symbols(graph)
    chosen: dict[Axis, Dim] = {
        axis: size for axis, size in asked.items() if isinstance(size, int) and size != FREE
    }
    if gears is None:
        varying = {axis: size for axis, size in asked.items() if axis not in chosen}
        chosen |= _name_ranges(graph, varying, symbols)
    else:
        chosen |= _name_gears(graph, gears, gears.columns(shapes, layout), symbols)

    # What was said of a named size holds for the inputs that share it and were not listed.
    meanings: dict[Dim | None, set[Dim]] = {}
    for place, dim in chosen.items():
        if isinstance(own := _own_dim(place), dims.Expr):
            meanings.setdefault(own, set()).add(dim)
    agreed = {own: found.pop() for own, found in meanings.items() if len(found) == 1}
    for value in graph.inputs:
        if value in shapes:
            sizes = (chosen[value, axis] for axis in range(len(shapes[value])))
            value.type = TensorType(value.dtype, tuple(sizes))
        elif agreed and isinstance(value.type, TensorType) and value.type.shape:
            value.type = TensorType(value.dtype, tuple(agreed.get(d, d) for d in value.shape))
    if gears is not None:
        _check_covered(graph, gears, set(chosen.values()))


class _Symbols:
    """Hands out one symbol for each group of axes: the model's own while that is still free."""

    def __init__(self, graph: Graph) -> None:
        shapes = (v.type.shape or () for v in graph.inputs if isinstance(v.type, TensorType))
        self._in_model = dims.symbols(dim for shape in shapes for dim in shape)
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()

    def name(self, axis: Axis, group: Hashable, meaning: str = "") -> str:
        if group not in self._names:
            name = own_name(axis)
            if name is None or name in self._taken or name.startswith("?"):
                name = meaning or f"{axis[0].node.name}_{axis[1]}"
                while name in self._taken or name in self._in_model:
                    name += "_"
            self._names[group] = name
            self._taken.add(name)
        return self._names[group]


def _name_ranges(graph: Graph, asked: Mapping[Axis, Size], symbols: _Symbols) -> dict[Axis, Dim]:
    groups = size_groups(graph, asked)
    names = {axis: symbols.name(axis, groups[axis], variant_name(axis)) for axis in asked}
    ranges = {names[axis]: size for axis, size in asked.items() if isinstance(size, Range)}
    if ranges:
        graph.size_limits = SizeLimits(ranges)
    return {axis: dims.symbol(name) for axis, name in names.items()}


def _name_gears(
    graph: Graph, gears: GearRequest, columns: Mapping[Axis, int], symbols: _Symbols
) -> dict[Axis, Dim]:
    # Axes that agree in every gear are one size, which lets inference prove them equal.
    groups = list(zip(*gears.values, strict=True)) if gears.kind == "dims" else [0, 1]
    meaning = "batch" if gears.kind == "batch" else ""  # engines tune for a size by its name
    names = {axis: symbols.name(axis, groups[column], meaning) for axis, column in columns.items()}
    by_column = {columns[axis]: name for axis, name in names.items()}
    values = tuple(gears.values)
    graph.size_limits = SizeLimits(
        gears=Gears(gears.kind, tuple(by_column.values()), values, values)
    )
    return {axis: dims.symbol(name) for axis, name in names.items()}


def _own_dim(axis: Axis) -> Dim | None:
    value_type = axis[0].type
    return (
        value_type.shape[axis[1]]
        if isinstance(value_type, TensorType) and value_type.shape
        else None
    )


def _check_rank(value: Value, shape: Sequence[Size]) -> None:
    own = value.type
    # Only a parser names its values. Elsewhere a scalar is also what an unset shape looks like.
    unset = (None,) if value.name else (None, ())
    if not isinstance(own, TensorType) or (own.shape not in unset and value.rank != len(shape)):
        raise GeError(
            f"--input_shape gives input {value.node.name!r} {len(shape)} axes, but the model "
            f"has it as {own}",
            code="E10049",
        )


def _check_covered(graph: Graph, gears: GearRequest, chosen: set[Dim]) -> None:
    for value in graph.inputs:
        shape = value.type.shape if isinstance(value.type, TensorType) else None
        if shape is None or not all(isinstance(dim, int) or dim in chosen for dim in shape):
            raise GeError(
                f"with {gears.flag} every size must be fixed or geared, but input "
                f"{value.node.name!r} is {value.type}; add it to --input_shape",
                code="E10040",
            )
