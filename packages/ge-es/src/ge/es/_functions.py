"""The function of each operator, derived from its declaration."""

from __future__ import annotations

import collections
import functools
import inspect
import keyword
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from ge import ops
from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import resolve_builder
from ge.graph import Graph, expect

ALIASES = {"Matmul": "MatMul"}
_WITHOUT_FUNCTION = frozenset(
    {"Variable", "Switch", "StreamSwitch", "Merge", "StreamMerge"}
    | {"Enter", "Exit", "LoopCond", "NextIteration"}
)
_REQUIRED: Any = inspect.Parameter.empty
_INPUT_ANNOTATIONS = {
    "required": "Operand",
    "optional": "Operand | None",
    "dynamic": "Sequence[Operand]",
}


class Parameter(NamedTuple):
    name: str
    field: Any  # the declaration that it stands for
    annotation: str
    default: Any = _REQUIRED


def names() -> list[str]:
    """All that `resolve` knows."""
    declared = {n: cls for n, cls in ops.operators().items() if n not in _WITHOUT_FUNCTION}
    results = [f"{name}Output" for name, cls in declared.items() if len(cls.prototype.outputs) > 1]
    return sorted([*declared, *results, *(a for a in ALIASES if ALIASES[a] in declared)])


def resolve(name: str) -> Any:
    """An operator's function, or the class of its several outputs; None if there is none."""
    if name in _WITHOUT_FUNCTION:
        return None
    if operator := ops.find(name) or ops.find(ALIASES.get(name, name)):
        return _function(operator.prototype, operator.__doc__)
    operator = ops.find(name.removesuffix("Output"))
    if operator is None or len(operator.prototype.outputs) < 2:
        return None
    return _result_class(operator.prototype)


def parameters(prototype: ops.Prototype) -> list[Parameter]:
    """Inputs, the counts of dynamic outputs, subgraphs, attributes: the positional order."""
    found = []
    for port in prototype.inputs:
        default = None if port.kind == "optional" else _REQUIRED
        found.append(Parameter(identifier(port.name), port, _INPUT_ANNOTATIONS[port.kind], default))
    found += [
        Parameter(f"{o.name}_num", o, "int") for o in prototype.outputs if o.kind == "dynamic"
    ]
    for slot in prototype.subgraphs:
        annotation = "Sequence[Graph]" if slot.kind == "dynamic" else "Graph"
        found.append(Parameter(identifier(slot.name), slot, annotation))
    for attr in prototype.attrs:
        default = _REQUIRED if attr.required else attr.default
        annotation = _annotation(attr.type) + " | None" * (default is None)
        found.append(Parameter(identifier(attr.name), attr, annotation, default))
    return found


def signature(prototype: ops.Prototype) -> inspect.Signature:
    """As near as Python can say it: a call may also give the keyword-only part by position."""
    listed = parameters(prototype)
    optional = next((i for i, p in enumerate(listed) if p.default is not _REQUIRED), len(listed))
    keywords = next(
        (i for i, p in enumerate(listed) if i > optional and p.default is _REQUIRED), None
    )
    if keywords is None:
        keywords = len(listed)
    else:
        keywords = min(keywords, len(listed) - len(prototype.attrs))
    listed += [
        Parameter("owner_builder", None, "GraphBuilder | None", None),
        Parameter("node_name", None, "str | None", None),
    ]
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    return inspect.Signature(
        [
            inspect.Parameter(
                p.name, kinds[i >= keywords], default=p.default, annotation=p.annotation
            )
            for i, p in enumerate(listed)
        ],
        return_annotation=_result_annotation(prototype),
    )


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def output_annotation(output: ops.Output) -> str:
    return "list[TensorHolder]" if output.kind == "dynamic" else "TensorHolder"


def _result_annotation(prototype: ops.Prototype) -> str:
    if len(prototype.outputs) > 1:
        return f"{prototype.type}Output"
    return output_annotation(prototype.outputs[0]) if prototype.outputs else "TensorHolder"


def _annotation(attr_type: Any) -> str:
    item = get_args(attr_type)
    return f"Sequence[{_annotation(item[0])}]" if item else attr_type.__name__


@functools.cache
def _result_class(prototype: ops.Prototype) -> Any:
    fields = [identifier(output.name) for output in prototype.outputs]
    return collections.namedtuple(f"{prototype.type}Output", fields, module="ge.es.all")


@functools.cache
def _function(prototype: ops.Prototype, doc: str | None) -> Callable[..., Any]:
    call = _Call(prototype)

    def function(
        *args: Any,
        owner_builder: GraphBuilder | None = None,
        node_name: str | None = None,
        **keywords: Any,
    ) -> Any:
        return call.build(call.bind(args, keywords), owner_builder, node_name)

    function.__name__ = function.__qualname__ = prototype.type
    function.__module__, function.__doc__ = "ge.es.all", doc
    function.__signature__ = signature(prototype)  # type: ignore[attr-defined]
    return function


class _Call:
    """What a call of one operator's function does with its arguments."""

    def __init__(self, prototype: ops.Prototype) -> None:
        self._prototype, self._parameters = prototype, parameters(prototype)
        self._positions = {p.name: position for position, p in enumerate(self._parameters)}
        self._required = [i for i, p in enumerate(self._parameters) if p.default is _REQUIRED]

    def bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        """An argument for each parameter: None where there is none."""
        type, spare = self._prototype.type, len(self._parameters) - len(args)
        if spare < 0:
            raise TypeError(f"{type}() takes {len(self._parameters)} arguments, not {len(args)}")
        given = [*args, *[None] * spare]
        for key, argument in keywords.items():
            if (position := self._positions.get(identifier(key))) is None:
                known = ", ".join(self._positions)
                raise TypeError(f"{type}() has no argument {key!r}; it has {known}")
            if position < len(args):
                raise TypeError(f"{type}() got {key!r} twice")
            given[position] = argument
        for position in self._required:
            if given[position] is None:
                raise TypeError(f"{type}() needs {self._parameters[position].name!r}")
        return given

    def build(self, given: list[Any], owner: GraphBuilder | None, name: str | None) -> Any:
        prototype = self._prototype
        if owner is not None:
            expect(owner, GraphBuilder, "owner_builder")
        ports = len(prototype.inputs)
        builder = resolve_builder(*given[:ports], owner_builder=owner)
        inputs = given[:ports]
        for port in prototype.dynamic_inputs:
            _listed(inputs[prototype.inputs.index(port)], port.name)
        attrs, subgraphs, counts = {}, [], []
        for position in range(ports, len(given)):
            if (argument := given[position]) is None:
                continue
            key, field = self._parameters[position][:2]
            if isinstance(field, ops.Attr):
                attrs[field.name] = argument
            elif isinstance(field, ops.Output):
                counts.append(_count(argument, key))
            else:
                graphs = _listed(argument, key) if field.kind == "dynamic" else [argument]
                subgraphs += [expect(graph, Graph, key) for graph in graphs]
        first = builder._add_op(prototype.type, inputs, attrs, counts, subgraphs, name)
        if not counts and len(prototype.outputs) < 2:
            return first
        return _result(prototype, first)


def _listed(items: Any, name: str) -> list[Any]:
    return list(items) if isinstance(items, tuple) else expect(items, list, name)


def _count(count: int, name: str) -> int:
    if expect(count, int, name) < 0:
        raise ValueError(f"{name} must not be negative; got {count}")
    return count


def _result(prototype: ops.Prototype, first: TensorHolder) -> Any:
    holders = map(first.get_owner_builder().wrap, first.node.outputs)
    fields = [
        [next(holders) for _ in range(prototype.output_count(first.node, output))]
        if output.kind == "dynamic"
        else next(holders)
        for output in prototype.outputs
    ]
    return fields[0] if len(fields) == 1 else _result_class(prototype)(*fields)
