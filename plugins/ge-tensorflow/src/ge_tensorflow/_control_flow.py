"""Building `If`, `Case` and `While` from Python functions, whose values may be tensor lists."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from ge.graph import Dim, SequenceType, TensorType, Value, ValueType, dims
from ge.ops import Term
from ge_tensorflow._building import Builder, shared_captures
from ge_tensorflow._tensor_lists import TensorList, common_shape, outside

Operand: TypeAlias = Value | TensorList
Branch: TypeAlias = Callable[[Builder], Sequence[Operand]]
Step: TypeAlias = Callable[[Builder, Sequence[Operand]], Sequence[Operand]]


def branch(b: Builder, type: str, selector: Term, branches: Sequence[Branch]) -> list[Operand]:
    """Add an `If` or a `Case`, and give its results."""
    builders = [b.inner(f"branch_{number}") for number in range(len(branches))]
    results = [build(inner) for build, inner in zip(branches, builders, strict=True)]
    if len({len(own) for own in results}) != 1:
        raise ValueError("its branches give different numbers of results")
    columns = [_alike(builders, column) for column in zip(*results, strict=True)]
    for number, inner in enumerate(builders):
        inner.graph.set_outputs([inner.value_of(_carrier(column[number])) for column in columns])
    captures = shared_captures([inner.region for inner in builders])
    graphs = [inner.graph for inner in builders]
    node = b.node(type, [selector, captures], main=True, outputs=len(columns), subgraphs=graphs)
    return [_joined(b, *pair) for pair in zip(columns, node.outputs, strict=True)]


def _alike(builders: Sequence[Builder], column: Sequence[Operand]) -> Sequence[Operand]:
    """One result of every branch. Lists become sequences, whether written or not."""
    lists = [operand for operand in column if isinstance(operand, TensorList)]
    if not lists:
        return column
    shape = next((written.item_shape for written in lists if written.items), None)
    pairs = zip(builders, lists, strict=True)
    return [own.expecting(outside(inner, shape)).as_sequence(inner) for inner, own in pairs]


def _joined(b: Builder, column: Sequence[Operand], result: Value) -> Operand:
    lists = [operand for operand in column if isinstance(operand, TensorList)]
    if not lists:
        return result
    shape = lists[0].item_shape
    for other in lists:
        shape = common_shape(shape, other.item_shape)
    length = lists[0].length if len({other.length for other in lists}) == 1 else None
    return replace(lists[0], item_shape=outside(b, shape), length=length, items=result)


def loop(b: Builder, initial: Sequence[Operand], cond: Step, body: Step) -> list[Operand]:
    """Add a `While` over the variables `initial`, and give their last values.

    Converters may rely on shapes, so the body is built again until the variables' types, which
    start as those of `initial`, also cover what the body makes of them.
    """
    state = [v.as_sequence(b) if isinstance(v, TensorList) and v.items else v for v in initial]
    types = [_type_of(variable) for variable in state]
    varying: set[Dim] = set()
    while True:
        inner = b.inner("body")
        parameters = _parameters(inner, state, types)
        results = body(inner, parameters)
        wider = [_covering(b, *three) for three in zip(state, parameters, results, strict=True)]
        wider_types = [
            _covering_type(old, _type_of(result), varying) if old else _type_of(variable)
            for old, variable, result in zip(types, wider, results, strict=True)
        ]
        if (wider, wider_types) == (state, types):
            break
        state, types = wider, wider_types

    carried = [position for position, value_type in enumerate(types) if value_type]
    ends = (r.as_sequence(inner) if isinstance(r, TensorList) and r.items else r for r in results)
    outputs = [inner.value_of(_carrier(end)) for end, type in zip(ends, types, strict=True) if type]
    test = b.inner("cond")
    (verdict,) = cond(test, _parameters(test, state, types))
    test.graph.set_outputs([test.value_of(_carrier(verdict))])
    captures = shared_captures([inner.region, test.region])
    inner.graph.set_outputs([*outputs, *map(inner.value_of, captures)])

    arguments = [*(_carrier(state[position]) for position in carried), *captures]
    graphs = [test.graph, inner.graph]
    node = b.node("While", [arguments], main=True, outputs=len(arguments), subgraphs=graphs)
    for position, last in zip(carried, node.outputs, strict=False):
        state[position] = _carried_by(state[position], last)
    return state


def _carrier(operand: Operand) -> Value:
    """The value that takes an operand into or out of a subgraph."""
    value = operand if isinstance(operand, Value) else operand.items
    if value is None:
        raise ValueError("it needs a tensor, and gets a list")
    return value


def _carried_by(operand: Operand, value: Value) -> Operand:
    return value if isinstance(operand, Value) else replace(operand, items=value)


def _type_of(operand: Operand) -> ValueType | None:
    """None for a list that is still unwritten, and so needs no value."""
    if isinstance(operand, Value):
        return operand.type
    if operand.items is None or operand.is_sequence:
        return operand.items.type if operand.items else None
    sizes = (size if isinstance(size, int) else dims.fresh() for size in operand.items.shape[1:])
    return SequenceType(TensorType(operand.dtype, tuple(sizes)))


def _parameters(
    inner: Builder, state: Sequence[Operand], types: Sequence[ValueType | None]
) -> list[Operand]:
    parameters = list(state)
    for position, value_type in enumerate(types):
        if value_type:
            value = inner.graph.add_input(value_type)
            inner.region.note_sizes(value)
            parameters[position] = _carried_by(state[position], value)
    return parameters


def _covering(b: Builder, variable: Operand, parameter: Operand, result: Operand) -> Operand:
    """`variable`, less whatever it claims of a list that is untrue after a turn."""
    if isinstance(variable, Value) and isinstance(result, Value):
        return variable
    if isinstance(variable, Value) or isinstance(result, Value):
        raise ValueError("one of its variables is both a tensor and a list")
    if result is parameter:
        return variable
    variable = variable.expecting(outside(b, result.item_shape)).as_sequence(b)
    return replace(
        variable,
        item_shape=common_shape(variable.item_shape, result.item_shape),
        length=variable.length if result.length is variable.length else None,
    )


def _covering_type(old: ValueType, new: ValueType | None, varying: set[Dim]) -> ValueType:
    """`old`, with a symbol of `varying` for each size that `new` changes."""
    if isinstance(old, SequenceType) and isinstance(new, SequenceType):
        element = _covering_type(old.element, new.element, varying | _symbolic_sizes(old.element))
        assert isinstance(element, TensorType)
        return SequenceType(element)
    if not isinstance(old, TensorType) or not isinstance(new, TensorType):
        return old
    if old.shape is None or new.shape is None or len(old.shape) != len(new.shape):
        return TensorType(old.dtype, None)
    sizes = []
    for before, after in zip(old.shape, new.shape, strict=True):
        if before != after and before not in varying:
            varying.add(before := dims.fresh())
        sizes.append(before)
    return TensorType(old.dtype, tuple(sizes))


def _symbolic_sizes(element: TensorType) -> set[Dim]:
    """In a sequence's type, any symbol already stands for any size."""
    return {size for size in element.shape or () if not isinstance(size, int)}
